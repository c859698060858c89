use std::any::{Any, TypeId, type_name};
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use uuid::Uuid;

use super::Destination;
use super::destination::Outgoing;
use crate::store::{Lane, NewRow};
use crate::{Error, Event, Externalize, Metadata, Result, Serializer, clock, limits, telemetry};

/// What all rows of a topic are ordered by when externalizing is serial.
const SERIAL_KEY: &str = "";

/// Who gets a row for each type.
pub(crate) struct FanOut {
    pub interests: HashMap<TypeId, Vec<Interest>>,
    /// Each with the id of its topic's listener.
    pub destinations: HashMap<TypeId, Vec<(Arc<str>, Destination)>>,
    pub externalize: Externalize,
    pub serializer: Arc<dyn Serializer>,
    /// Under the test kit every event gets one more row, for this listener.
    pub journal: Option<Arc<str>>,
}

/// One listener's interest in one type of event.
pub(crate) struct Interest {
    pub listener: Arc<str>,
    pub ordered: bool,
    pub condition: Option<fn(&dyn Any) -> bool>,
}

/// What all rows of one event share.
#[derive(Clone, Copy)]
pub(crate) struct PublishContext<'a> {
    pub event_id: Uuid,
    metadata: &'a Metadata,
    now: SystemTime,
    delay: Option<Duration>,
}

impl<'a> PublishContext<'a> {
    pub fn new(metadata: &'a Metadata, now: SystemTime, delay: Option<Duration>) -> Self {
        Self { event_id: Uuid::now_v7(), metadata, now, delay }
    }

    /// Makes rows in the span of their publication, with its trace context in their metadata.
    fn traced<T>(&self, event_type: &str, make: impl FnOnce(&PublishContext<'_>) -> T) -> T {
        let span = telemetry::publishing(event_type, self.event_id);
        let metadata = telemetry::with_trace(self.metadata, &span, event_type);
        span.in_scope(|| make(&PublishContext { metadata: &metadata, ..*self }))
    }

    fn row(&self, listener: &Arc<str>, ordered: bool, content: Content) -> NewRow {
        let Content { event_type, key, payload, metadata } = content;
        let order_key = key.as_deref().filter(|_| ordered && self.delay.is_none());
        NewRow {
            event_id: self.event_id,
            listener: listener.clone(),
            event_type,
            ordered: order_key.is_some(),
            lane: order_key.map_or_else(|| Lane::new(fastrand::u64(..)), Lane::of_key),
            key,
            payload,
            metadata,
            published_at: self.now,
            due: self.delay.map(|delay| clock::after(self.now, delay)),
        }
    }
}

#[derive(Clone)]
struct Content {
    event_type: Cow<'static, str>,
    key: Option<Arc<str>>,
    payload: Arc<str>,
    metadata: Option<String>,
}

impl FanOut {
    /// The rows for `event`: one for each listener that wants it, and one for each message.
    pub fn event<E: Event>(&self, event: E, context: &PublishContext<'_>) -> Result<Vec<NewRow>> {
        let rows = (E::JSON.write)(&event).and_then(|json| {
            context.traced(E::NAME, |it| self.rows(&event, E::NAME, json, event.ordering_key(), it))
        });
        rows.map_err(|why| Error::Refused(format!("cannot publish `{}`: {why}", E::NAME)))
    }

    /// The rows for the routes of a type that is no event.
    pub(super) fn routed<T: 'static>(
        &self,
        value: &T,
        context: &PublishContext<'_>,
    ) -> Result<Vec<NewRow>> {
        let destinations = self.destinations.get(&TypeId::of::<T>());
        let rows = match destinations {
            Some(destinations)
                if destinations.iter().all(|(_, destination)| destination.is_route) =>
            {
                context.traced(type_name::<T>(), |it| self.messages(value, ("", None), it))
            }
            Some(_) => Err("it is an event; call `publish`".into()),
            None => Err("it has no route; give the builder one with `.route(…)`".into()),
        };
        rows.map_err(|why| {
            Error::Refused(format!("cannot externalize `{}`: {why}", type_name::<T>()))
        })
    }

    fn rows(
        &self,
        event: &dyn Any,
        name: &'static str,
        json: String,
        key: Option<String>,
        context: &PublishContext<'_>,
    ) -> Result<Vec<NewRow>, String> {
        check_key(key.as_deref())?;
        let messages = self.messages(event, (&json, key.as_deref()), context)?;
        let content = Content {
            event_type: name.into(),
            key: key.map(Arc::from),
            payload: self.stored(name, json)?,
            metadata: context.metadata.write(),
        };
        let interests = self.interests.get(&event.type_id()).into_iter().flatten();
        Ok((interests.filter(|it| it.condition.is_none_or(|holds| holds(event))))
            .map(|it| context.row(&it.listener, it.ordered, content.clone()))
            .chain(messages)
            .chain(self.journal.iter().map(|journal| context.row(journal, false, content.clone())))
            .collect())
    }

    /// Messages are made now, so that a resend is the same one and the sender needs no event type.
    fn messages(
        &self,
        value: &dyn Any,
        own: (&str, Option<&str>),
        context: &PublishContext<'_>,
    ) -> Result<Vec<NewRow>, String> {
        let mut rows = Vec::new();
        let destinations = self
            .destinations
            .get(&value.type_id())
            .filter(|_| self.externalize != Externalize::Off);
        for (listener, destination) in destinations.into_iter().flatten() {
            let name = &destination.message.name;
            let made = destination.message(value, own, context.metadata);
            let made = made.map_err(|why| format!("as `{name}`, {why}"))?;
            let Some(Outgoing { text, mut key, mut metadata }) = made else { continue };
            check_key(key.as_deref())?;
            if self.externalize == Externalize::Serial {
                metadata.insert(Metadata::KEY, key.replace(SERIAL_KEY.into()).unwrap_or_default());
            }
            let content = Content {
                event_type: name.clone().into(),
                key: key.map(Arc::from),
                payload: self.stored(name, text)?,
                metadata: metadata.write(),
            };
            rows.push(context.row(listener, true, content));
        }
        Ok(rows)
    }

    pub fn stored(&self, event_type: &str, text: String) -> Result<Arc<str>, String> {
        let stored = self.serializer.serialize(event_type, text);
        stored.map(Arc::from).map_err(|error| format!("the serializer failed: {error}"))
    }
}

fn check_key(key: Option<&str>) -> Result<(), String> {
    match (key.map_or_default(str::len), limits::KEY_BYTES) {
        (bytes, limit) if bytes > limit => Err(format!(
            "its key has {bytes} bytes, and the limit is {limit}; choose a shorter key"
        )),
        _ => Ok(()),
    }
}
