//! Takes rows from the store to their handlers, and their outcomes back.
//!
//! The `scheduler` holds the rules. Around it, for each listener, a `pump` talks to the store and a
//! `runner` calls the handler. For the whole instance, the `coordinator` leases lanes, the `poller`
//! finds work that nothing announced, and the `hub` passes on wake-ups. A `consumer` does the same
//! job for a broker's subscription.

mod complaints;
mod consumer;
mod coordinator;
mod hub;
mod instance;
mod isolation;
mod pacer;
mod poller;
mod pump;
mod queues;
mod retry;
mod runner;
mod scheduler;
mod slot;
mod target;
mod tasks;

pub use consumer::SubscriptionCounts;
pub(crate) use consumer::{Consumer, Counter, Outcome as Consumed, Subscribers};
pub(crate) use hub::Hub;
pub(crate) use instance::Instance;
pub(crate) use retry::RetryPolicy;
pub(crate) use scheduler::{Batching, SLOW, Settings};
pub(crate) use target::{Delivered, PAUSED, Target, caught};
pub(crate) use tasks::Dispatcher;
