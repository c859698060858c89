use std::any::{Any, TypeId, type_name};
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use uuid::Uuid;

use super::Destination;
use super::destination::Outgoing;
use crate::store::{Decided, EventKind, NewEvent, Recipient};
use crate::{
    Error, Event, Externalize, Metadata, RejectionKind, Result, Serializer, clock, limits,
    telemetry,
};

/// What all rows of a topic are ordered by when externalizing is serial.
const SERIAL_KEY: &str = "";

/// Who gets each type, as far as this instance knows.
pub(crate) struct FanOut {
    pub listeners: HashMap<TypeId, Vec<Listening>>,
    /// Each with the id of its topic's listener.
    pub destinations: HashMap<TypeId, Vec<(Arc<str>, Destination)>>,
    pub externalize: Externalize,
    pub serializer: Arc<dyn Serializer>,
    decided: HashMap<TypeId, Arc<Decided>>,
    /// For a type that none of its listeners and topics is for.
    nobody: Arc<Decided>,
}

/// One listener's interest in one type of event.
pub(crate) struct Listening {
    pub recipient: Recipient,
    pub condition: Option<fn(&dyn Any) -> bool>,
}

/// What an event and its messages share.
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

    /// Makes events in the span of their publication, with its trace context in their metadata.
    fn traced<T>(&self, event_type: &str, make: impl FnOnce(&PublishContext<'_>) -> T) -> T {
        let span = telemetry::publishing(event_type, self.event_id);
        let metadata = telemetry::with_trace(self.metadata, &span, event_type);
        span.in_scope(|| make(&PublishContext { metadata: &metadata, ..*self }))
    }
}

struct Content {
    event_type: Cow<'static, str>,
    key: Option<String>,
    text: String,
    metadata: Option<String>,
}

impl FanOut {
    /// `namesakes` pairs a type with each listener that hears another type of the same name.
    pub fn new(
        listeners: HashMap<TypeId, Vec<Listening>>,
        destinations: HashMap<TypeId, Vec<(Arc<str>, Destination)>>,
        namesakes: &[(TypeId, Arc<str>)],
        externalize: Externalize,
        serializer: Arc<dyn Serializer>,
    ) -> Self {
        let nobody = Decided { all_topics: externalize == Externalize::Off, ..Decided::default() };
        let heard = listeners
            .iter()
            .flat_map(|(id, all)| all.iter().map(|it| (*id, &it.recipient.listener)));
        let sent =
            destinations.iter().flat_map(|(id, all)| all.iter().map(|(topic, _)| (*id, topic)));
        let mut decided = HashMap::<_, Arc<Decided>>::new();
        for (type_id, listener) in
            heard.chain(sent).chain(namesakes.iter().map(|(id, listener)| (*id, listener)))
        {
            let known = decided.entry(type_id).or_insert_with(|| Arc::new(nobody.clone()));
            Arc::make_mut(known).listeners.insert(listener.clone());
        }
        Self { listeners, destinations, externalize, serializer, decided, nobody: Arc::new(nobody) }
    }

    /// What is stored for `event`: itself, and each message that is made of it.
    pub fn event<E: Event>(&self, event: E, context: &PublishContext<'_>) -> Result<Vec<NewEvent>> {
        let events = (E::JSON.write)(&event).and_then(|json| {
            context
                .traced(E::NAME, |it| self.events(&event, E::NAME, json, event.ordering_key(), it))
        });
        events.map_err(|why| {
            Error::refused(RejectionKind::Event, format!("cannot publish `{}`: {why}", E::NAME))
        })
    }

    /// The messages for the routes of a type that is no event.
    pub(super) fn routed<T: 'static>(
        &self,
        value: &T,
        context: &PublishContext<'_>,
    ) -> Result<Vec<NewEvent>> {
        let destinations = self.destinations.get(&TypeId::of::<T>());
        let events = match destinations {
            Some(destinations)
                if destinations.iter().all(|(_, destination)| destination.is_route) =>
            {
                context.traced(type_name::<T>(), |it| self.messages(value, ("", None), it))
            }
            Some(_) => Err("it is an event; call `publish`".into()),
            None => Err("it has no route; give the builder one with `.route(…)`".into()),
        };
        events.map_err(|why| {
            Error::refused(
                RejectionKind::Event,
                format!("cannot externalize `{}`: {why}", type_name::<T>()),
            )
        })
    }

    fn events(
        &self,
        event: &dyn Any,
        name: &'static str,
        json: String,
        key: Option<String>,
        context: &PublishContext<'_>,
    ) -> Result<Vec<NewEvent>, String> {
        check_key(key.as_deref())?;
        let messages = self.messages(event, (&json, key.as_deref()), context)?;
        let listeners = self.listeners.get(&event.type_id()).into_iter().flatten();
        let wanting = listeners.filter(|it| it.condition.is_none_or(|holds| holds(event)));
        let content = Content {
            event_type: name.into(),
            key,
            text: json,
            metadata: context.metadata.write(),
        };
        let stored = NewEvent {
            decided: self.decided.get(&event.type_id()).unwrap_or(&self.nobody).clone(),
            ..self.new_event(
                EventKind::Event,
                content,
                wanting.map(|it| it.recipient.clone()).collect(),
                context,
            )?
        };
        Ok([stored].into_iter().chain(messages).collect())
    }

    fn new_event(
        &self,
        kind: EventKind,
        content: Content,
        recipients: Vec<Recipient>,
        context: &PublishContext<'_>,
    ) -> Result<NewEvent, String> {
        let Content { event_type, key, text, metadata } = content;
        Ok(NewEvent {
            event_id: context.event_id,
            correlation_id: context.metadata.correlation_id(),
            kind,
            payload: self.stored(&event_type, text)?,
            event_type,
            key: key.map(Arc::from),
            metadata,
            published_at: context.now,
            due: context.delay.map(|delay| clock::after(context.now, delay)),
            recipients,
            decided: self.nobody.clone(),
        })
    }

    /// Messages are made now, so that a resend is the same one and the sender needs no event type.
    fn messages(
        &self,
        value: &dyn Any,
        own: (&str, Option<&str>),
        context: &PublishContext<'_>,
    ) -> Result<Vec<NewEvent>, String> {
        let mut events = Vec::new();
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
            let content =
                Content { event_type: name.clone().into(), key, text, metadata: metadata.write() };
            let topic = Recipient { listener: listener.clone(), ordered: true };
            events.push(self.new_event(EventKind::Message, content, vec![topic], context)?);
        }
        Ok(events)
    }

    pub fn stored(&self, event_type: &str, text: String) -> Result<String, String> {
        let stored = self.serializer.serialize(event_type, text);
        stored.map_err(|error| format!("the serializer failed: {error}"))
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
