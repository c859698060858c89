use std::any::{Any, TypeId, type_name};
use std::fmt::{self, Display};
use std::sync::Arc;

use serde::Serialize;

use super::Destination;
use crate::event::{Address, Writable};
use crate::transport::MessageType;

type Text<E> = Box<dyn Fn(&E) -> String + Send + Sync>;
type Condition<E> = Box<dyn Fn(&E) -> bool + Send + Sync>;

/// Sends a type to a topic without an attribute on it. Give it to the builder's `route`.
///
/// An event takes its routes when it is published, beside any topic of its own. Any other type
/// takes them in [`Tx::externalize`](crate::Tx::externalize).
///
/// ```
/// # struct Charge { id: u64, account: String, region: String, cents: i64 }
/// let route = modulith_runtime::Route::new("charges-{region}", "ChargedV1", |charge: &Charge| {
///     serde_json::json!({ "id": charge.id, "cents": charge.cents })
/// })
/// .when(|charge| charge.cents > 0)
/// .key(|charge| charge.account.clone())
/// .fill("region", |charge| charge.region.clone());
/// ```
#[must_use = "give it to the builder's `route`"]
pub struct Route<E> {
    destination: Destination,
    conditions: Vec<Condition<E>>,
    placeholders: Vec<(&'static str, Text<E>)>,
    attributes: Vec<(&'static str, Text<E>)>,
}

impl<E: 'static> Route<E> {
    /// Sends the JSON of what `map` returns to `topic`, with `event_type` as its `eventType`.
    pub fn new<M: Serialize>(
        topic: impl Into<String>,
        event_type: impl Into<String>,
        map: impl Fn(&E) -> M + Send + Sync + 'static,
    ) -> Self {
        let write = move |value: &dyn Any| {
            map(value.downcast_ref().ok_or("its route is for another type")?).to_json()
        };
        let destination = Destination {
            topic: topic.into(),
            message: MessageType {
                name: event_type.into(),
                version: None,
                avro: None,
                json_schema: None,
            },
            origin: format!("Route<{}>", type_name::<E>()),
            is_route: true,
            codec: None,
            address: Arc::new(|_| None),
            key: None,
            write: Some(Arc::new(write)),
        };
        Self {
            destination,
            conditions: Vec::new(),
            placeholders: Vec::new(),
            attributes: Vec::new(),
        }
    }

    /// Sends only the values for which `condition` holds.
    pub fn when(mut self, condition: impl Fn(&E) -> bool + Send + Sync + 'static) -> Self {
        self.conditions.push(Box::new(condition));
        self
    }

    /// Sets the ordering key. Default: the event's own, if it is one.
    pub fn key<K: Display>(mut self, key: impl Fn(&E) -> K + Send + Sync + 'static) -> Self {
        self.destination.key =
            Some(Arc::new(move |value| Some(key(value.downcast_ref()?).to_string())));
        self
    }

    /// Sets the attribute `schemaVersion`.
    pub fn version(mut self, version: impl Into<String>) -> Self {
        self.destination.message.version = Some(version.into());
        self
    }

    /// Names the type whose schema describes the body, for the contract check and AsyncAPI.
    #[cfg(feature = "contracts")]
    pub fn described_by<M: schemars::JsonSchema>(mut self) -> Self {
        self.destination.message.json_schema = crate::event::Described::<M>::json_schema();
        self
    }

    /// Adds an attribute.
    pub fn attribute<V: Display>(
        mut self,
        name: &'static str,
        value: impl Fn(&E) -> V + Send + Sync + 'static,
    ) -> Self {
        self.attributes.push((name, Box::new(move |event| value(event).to_string())));
        self
    }

    /// Gives the value of `{name}` in the topic.
    pub fn fill<V: Display>(
        mut self,
        name: &'static str,
        value: impl Fn(&E) -> V + Send + Sync + 'static,
    ) -> Self {
        self.placeholders.push((name, Box::new(move |event| value(event).to_string())));
        self
    }

    pub(crate) fn into_destination(self) -> Result<(TypeId, Destination), String> {
        let Self { mut destination, conditions, placeholders, attributes } = self;
        let Destination { topic, origin, message, .. } = &destination;
        let fixed = (placeholders.iter())
            .fold(topic.clone(), |topic, (name, _)| topic.replace(&format!("{{{name}}}"), "x"));
        if fixed.contains(['{', '}']) {
            return Err(format!(
                "`{origin}` leaves part of the topic `{topic}` open; call `fill` for each placeholder"
            ));
        }
        let names = [Some(topic), Some(&message.name), message.version.as_ref()];
        if names.into_iter().flatten().any(|name| !(1..=255).contains(&name.len())) {
            return Err(format!(
                "`{origin}` needs a topic, an event type and any version of 1 to 255 bytes"
            ));
        }
        destination.address = Arc::new(move |value| {
            let event =
                value.downcast_ref().filter(|event| conditions.iter().all(|it| it(event)))?;
            let read = |texts: &[(&'static str, Text<E>)]| {
                texts.iter().map(|(name, text)| (*name, Some(text(event)))).collect()
            };
            Some(Address { placeholders: read(&placeholders), attributes: read(&attributes) })
        });
        Ok((TypeId::of::<E>(), destination))
    }
}

impl<E> fmt::Debug for Route<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Route").field("topic", &self.destination.topic).finish_non_exhaustive()
    }
}
