use std::collections::BTreeMap;

use uuid::Uuid;

use crate::attributes::{
    AVRO_FINGERPRINT, CAUSATION_ID, CORRELATION_ID, EVENT_ID, EVENT_TYPE, METADATA_NAMES,
    SCHEMA_VERSION,
};
use crate::limits::{METADATA_ENTRIES, METADATA_NAME_BYTES, METADATA_VALUE_BYTES};

/// Named texts that travel beside an event, such as a tenant. See `Tx::set_metadata`.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Metadata(BTreeMap<String, String>);

/// Begins the names of entries that only a row carries.
const OWN: &str = "modulith.";
/// The entries that say what caused an event, each with the attribute that carries it in a message.
const CAUSE: (&str, &str) = ("modulith.cause", CAUSATION_ID);
const ROOT: (&str, &str) = ("modulith.root", CORRELATION_ID);
/// Stands for a list of names that would not fit one attribute.
const ALL_NAMES: &str = "*";

impl Metadata {
    /// The value of one entry.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Every entry, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        entries.filter(|(name, _)| !name.starts_with(OWN))
    }
}

/// For the runtime and the stores.
#[doc(hidden)]
impl Metadata {
    /// How a body that is not text is stored.
    pub const BODY: &str = "modulith.body";
    /// The message's key, where the row is ordered by another.
    pub const KEY: &str = "modulith.key";
    /// The topic, where it was computed.
    pub const TOPIC: &str = "modulith.topic";
    /// The W3C trace context. Its two entries do not count towards the limit.
    pub const TRACEPARENT: &str = "traceparent";
    pub const TRACESTATE: &str = "tracestate";

    pub fn set(&mut self, name: String, value: String) -> Result<(), String> {
        let fault = if name.is_empty() || name.len() > METADATA_NAME_BYTES {
            format!("a name has 1 to {METADATA_NAME_BYTES} bytes, and this one has {}", name.len())
        } else if is_reserved(&name) {
            format!("the name {name:?} is reserved for messages; choose another")
        } else if value.len() > METADATA_VALUE_BYTES {
            format!(
                "{name:?} has {} bytes, and the limit is {METADATA_VALUE_BYTES}; put it in the event",
                value.len()
            )
        } else if self.is_full() && !self.0.contains_key(&name) && !is_trace(&name) {
            format!("the limit is {METADATA_ENTRIES} entries; put {name:?} in the event")
        } else {
            self.0.insert(name, value);
            return Ok(());
        };
        Err(fault)
    }

    pub fn set_by_user(&mut self, name: String, value: String) -> crate::Result<()> {
        self.set(name, value).map_err(|why| {
            crate::Error::refused(
                crate::RejectionKind::Metadata,
                format!("metadata refused: {why}"),
            )
        })
    }

    fn is_full(&self) -> bool {
        self.iter().filter(|(name, _)| !is_trace(name)).count() >= METADATA_ENTRIES
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Sets an entry of ours, which the limits and reserved names are not for.
    pub fn insert(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// A message's attributes, without any that would pass for a row's own entries.
    pub fn received(mut attributes: BTreeMap<String, String>) -> Self {
        attributes.retain(|name, _| !name.starts_with(OWN));
        for (entry, attribute) in [CAUSE, ROOT] {
            let id = attributes.get(attribute).and_then(|id| id.parse::<Uuid>().ok());
            attributes.extend(id.map(|id| (entry.into(), id.to_string())));
        }
        Self(attributes)
    }

    /// The id of the event whose handler published this one.
    pub fn causation_id(&self) -> Option<Uuid> {
        self.get(CAUSE.0)?.parse().ok()
    }

    /// The id of the first event in the chain of causes, unless this one is the first.
    pub fn correlation_id(&self) -> Option<Uuid> {
        self.get(ROOT.0)?.parse().ok()
    }

    pub fn set_cause(&mut self, cause: Uuid, root: Uuid) {
        self.insert(CAUSE.0, cause);
        self.insert(ROOT.0, root);
    }

    /// The attributes by which a message says what caused it.
    pub fn cause_attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        [CAUSE, ROOT]
            .into_iter()
            .filter_map(|(entry, attribute)| Some((attribute, self.get(entry)?)))
    }

    /// The value of [`METADATA_NAMES`] for the message of a topic's row, if the application has set any.
    pub fn names(&self) -> Option<String> {
        let names = self.iter().map(|(name, _)| name);
        let names = Vec::from_iter(names.filter(|name| !is_reserved(name) && !is_trace(name)));
        let list = (!names.is_empty()).then(|| serde_json::json!(names).to_string())?;
        Some(if list.len() <= METADATA_VALUE_BYTES { list } else { ALL_NAMES.into() })
    }

    /// What a handler passes on to its own events. Of a message, that is only the trace and what its
    /// sender has listed: another sender's type or id would be false for ours.
    pub fn passed_on(&self, is_message: bool) -> Self {
        let list = self.get(METADATA_NAMES);
        let listed: Vec<String> =
            list.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let is_listed = |name: &str| match list {
            Some(ALL_NAMES) => !name.starts_with("deadLetter") && !name.starts_with("CloudPubSub"),
            _ => listed.iter().any(|it| it.eq_ignore_ascii_case(name)),
        };
        let mut passed = Self::default();
        for (name, value) in self.iter() {
            if !is_message || is_trace(name) || is_listed(name) {
                _ = passed.set(name.into(), value.into());
            }
        }
        passed
    }

    /// The stored form: a JSON object, or nothing.
    pub fn write(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| serde_json::Value::from_iter(self.0.clone()).to_string())
    }

    /// Reads the JSON object that a row holds.
    pub fn read(stored: Option<&str>) -> serde_json::Result<Self> {
        stored.map_or(Ok(Self::default()), |json| serde_json::from_str(json).map(Self))
    }
}

fn is_trace(name: &str) -> bool {
    [Metadata::TRACEPARENT, Metadata::TRACESTATE].contains(&name)
}

/// Pub/Sub rejects a message with an attribute that starts with `goog`.
fn is_reserved(name: &str) -> bool {
    [EVENT_ID, EVENT_TYPE, SCHEMA_VERSION, AVRO_FINGERPRINT, METADATA_NAMES].contains(&name)
        || [CAUSATION_ID, CORRELATION_ID].contains(&name)
        || name.starts_with(OWN)
        || name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("goog"))
}
