//! Takes rows from the store to their handlers, and their outcomes back.
//!
//! The scheduler holds the rules. Around it, for each listener, a `fetch_loop` talks to the store, and
//! a `runner` calls one of the `targets`. For the whole instance, the `coordinator` leases lanes, the
//! `poller` finds work that nothing announced, and the `notifier` passes on wake-ups. A `consumer`
//! feeds a runner from a broker's subscription.

mod consumer;
mod coordinator;
mod delays;
mod dispatcher;
mod failure_log;
mod fetch_loop;
mod instance;
mod interests;
mod isolation;
mod listener_state;
mod marks;
mod notifier;
mod pacer;
mod poller;
mod retry;
mod runner;
mod target;
mod targets;

pub use consumer::SubscriptionCounts;
use consumer::{Consumed, Subscribers};
pub(crate) use consumer::{Consumer, Counter};
pub(crate) use dispatcher::Dispatcher;
pub(crate) use instance::{Instance, Stall};
pub(crate) use notifier::Notifier;
pub(crate) use retry::RetryPolicy;
pub(crate) use target::Target;
use target::{Delivered, PAUSED};
pub(crate) use targets::{
    Bodies, Invoker, ListenerTarget, MessageOrigin, SubscriptionTarget, TopicTarget,
};
