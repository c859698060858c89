//! The function behind a listener or a subscriber: how it is registered, called and judged.

mod delivery;
mod input;
mod param;
mod result;
mod subscriber;

use std::ops::Range;
use std::time::Duration;

pub use delivery::Delivery;
use futures_util::future::BoxFuture;
pub use input::{Input, holds};
pub use param::{Call, Need, Param, State, Transaction};
pub(crate) use param::{States, checked};
pub use result::HandlerResult;
pub use subscriber::{
    Body, OneBody, Readable as ReadableMessage, SubscriberDef, SubscriptionOptions,
};

use crate::event::EventDef;
use crate::fault::Fault;

/// What `#[module_listener]` registers.
#[derive(Debug)]
#[doc(hidden)]
pub struct ListenerDef {
    pub handler: HandlerDef,
    pub id: &'static str,
    /// Whether `id` names a group, which other handlers may share.
    pub grouped: bool,
    pub replaces: Option<&'static [&'static str]>,
    pub starts_at_beginning: Option<bool>,
    pub condition: Option<fn(&dyn std::any::Any) -> bool>,
    pub event: &'static EventDef,
}

inventory::collect!(ListenerDef);

/// The function of a listener or a subscriber.
#[derive(Debug)]
#[doc(hidden)]
pub struct HandlerDef {
    pub module: &'static str,
    pub function: &'static str,
    pub options: Options,
    pub takes_batch: bool,
    pub needs: &'static [Need],
    pub call: for<'a> fn(Call<'a>) -> BoxFuture<'a, Result<(), Fault>>,
}

/// The options that a handler sets for its whole listener or subscription.
#[derive(Debug, Clone, Default)]
#[doc(hidden)]
pub struct Options {
    pub unordered: Option<bool>,
    pub concurrency: Option<usize>,
    pub timeout: Option<Duration>,
    pub backoff: Option<Range<Duration>>,
    pub max_attempts: Option<u32>,
    pub batch_size: Option<usize>,
}

impl HandlerDef {
    pub(crate) fn path(&self) -> String {
        format!("{}::{}", self.module, self.function)
    }

    pub(crate) fn transaction(&self) -> Option<Transaction> {
        self.needs.iter().find_map(Need::transaction)
    }
}
