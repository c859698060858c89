use std::any::TypeId;
use std::sync::Arc;

use super::{Event, EventDef};
use crate::store::ANY_TYPE;

/// A listener's first parameter that takes every event of the application, as for an audit trail.
///
/// It gets the events of all modules and all processes, also those whose type it cannot name. It
/// gets neither time events nor the messages of a broker.
///
/// ```
/// # use modulith_runtime::AnyEvent;
/// fn describe(event: &AnyEvent) -> String {
///     format!("{} for {}: {}", event.name(), event.key().unwrap_or("nobody"), event.json())
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AnyEvent {
    pub(crate) name: String,
    pub(crate) key: Option<Arc<str>>,
    pub(crate) json: String,
}

impl AnyEvent {
    pub(crate) const DEFINITION: &EventDef = &EventDef {
        name: ANY_TYPE,
        module: "modulith",
        type_name: "AnyEvent",
        type_id: TypeId::of::<Self>(),
        key: None,
        outbound: None,
        // It is made of more than its JSON.
        read: |_| Ok(Box::new(())),
    };

    /// The [name](Event::NAME) of its type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its ordering key.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Its JSON.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The event as an `E`, or `None` if it is of another type.
    pub fn parse<E: Event>(&self) -> serde_json::Result<Option<E>> {
        (self.name == E::NAME).then(|| E::JSON.read(&self.json)).transpose()
    }
}
