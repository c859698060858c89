use std::marker::PhantomData;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::{Call, HandlerDef};
use crate::fault::Fault;

/// What `#[subscriber]` registers.
#[derive(Debug)]
#[doc(hidden)]
pub struct SubscriberDef {
    pub handler: HandlerDef,
    /// What its inbox records store.
    pub id: &'static str,
    pub subscription: &'static str,
    pub topic: &'static str,
    /// With none, it takes what no other subscriber names.
    pub event_type: Option<&'static str>,
    pub dedupe: Option<BusinessKey>,
    pub options: SubscriptionOptions,
}

/// Reads a key from a message's JSON.
type BusinessKey = fn(&str) -> Result<Option<String>, Fault>;

inventory::collect!(SubscriberDef);

/// The options that a subscriber sets for its whole subscription, besides those of any handler.
#[derive(Debug, Clone, Default)]
#[doc(hidden)]
pub struct SubscriptionOptions {
    pub filter: Option<&'static str>,
    pub dead_letter: Option<&'static str>,
    pub retention: Option<Duration>,
    pub retain_acked: bool,
    pub exactly_once: bool,
    pub max_messages: Option<usize>,
    pub max_bytes: Option<usize>,
}

#[diagnostic::on_unimplemented(
    message = "a subscriber's first parameter must be the message, and `{Self}` cannot be read from one",
    label = "needs `Deserialize`",
    note = "take the message first and by value, or a `Vec` of it, and add `#[derive(serde::Deserialize)]` to its type"
)]
#[doc(hidden)]
pub trait Readable: Sized {
    fn read(json: &str) -> Result<Self, Fault>;
}

#[diagnostic::do_not_recommend]
impl<M: DeserializeOwned> Readable for M {
    fn read(json: &str) -> Result<Self, Fault> {
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(Fault::malformed)
    }
}

/// A subscriber's first parameter. A `Vec` could be read from one message too, so no trait tells
/// the two apart: for a `Vec` generated code finds the inherent items, and else [`OneBody`]'s.
#[doc(hidden)]
pub struct Body<T>(PhantomData<T>);

type Read<M> = fn(&str) -> Result<M, Fault>;

impl<M> Body<Vec<M>> {
    pub const IS_BATCH: bool = true;

    pub fn take(call: &mut Call<'_>, read: Read<M>) -> Result<Vec<M>, Fault> {
        call.bodies.iter().map(|json| read(json)).collect()
    }

    pub fn one(json: &str, read: Read<M>) -> Result<M, Fault> {
        read(json)
    }
}

#[doc(hidden)]
pub trait OneBody<M> {
    const IS_BATCH: bool = false;

    fn take(call: &mut Call<'_>, read: Read<M>) -> Result<M, Fault> {
        read(&call.bodies[0])
    }

    fn one(json: &str, read: Read<M>) -> Result<M, Fault> {
        read(json)
    }
}

impl<M> OneBody<M> for Body<M> {}
