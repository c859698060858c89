//! From an event to one message.

use std::any::Any;
use std::sync::Arc;

use crate::Metadata;
use crate::event::{Address, Codec, ContractDef, EventDef, Outbound};
use crate::transport::{AVRO_FINGERPRINT, Message, MessageType, SCHEMA_VERSION};

pub(super) type Read<T> = Arc<dyn Fn(&dyn Any) -> T + Send + Sync>;

/// One way in which a type leaves the application: as itself, as a contract, or by a route.
#[derive(Clone)]
pub(crate) struct Destination {
    /// The topic as it was written, with any placeholders.
    pub topic: String,
    pub message: MessageType,
    /// Where it was declared, for errors.
    pub origin: String,
    pub is_route: bool,
    pub codec: Option<Arc<Codec>>,
    pub(super) address: Read<Option<Address>>,
    /// In place of the event's own key.
    pub(super) key: Option<Read<Option<String>>>,
    /// Writes JSON in place of the event's own.
    pub(super) write: Option<Read<Result<String, String>>>,
}

/// A message in the form that a row holds.
pub(crate) struct Outgoing {
    pub text: String,
    pub key: Option<String>,
    pub metadata: Metadata,
}

impl Destination {
    /// Sends the event as it is.
    pub fn of_event(event: &EventDef, outbound: Outbound) -> Self {
        let json_schema = (outbound.json_schema)();
        Self {
            topic: outbound.topic.into(),
            message: MessageType {
                name: event.name.into(),
                version: None,
                avro: None,
                json_schema,
            },
            origin: event.path(),
            is_route: false,
            codec: None,
            address: Arc::new(outbound.address),
            key: None,
            write: None,
        }
    }

    pub fn of_contract(contract: &ContractDef, outbound: Outbound) -> Result<Self, String> {
        let avro = contract.avro.map(|schema| schema());
        let codec = avro.as_ref().map(Codec::new).transpose();
        Ok(Self {
            topic: contract.topic.unwrap_or(outbound.topic).into(),
            message: MessageType {
                name: contract.name.into(),
                version: contract.version.map(String::from),
                avro,
                json_schema: (contract.json_schema)(),
            },
            origin: contract.path.into(),
            is_route: false,
            codec: codec
                .map_err(|why| format!("the contract `{}`: {why}", contract.path))?
                .map(Arc::new),
            address: Arc::new(outbound.address),
            key: None,
            write: Some(Arc::new(contract.write)),
        })
    }

    /// Stands in for a destination that could not be made, so that publishing fails with the reason.
    pub fn refusing(self, reason: String) -> Self {
        Self { write: Some(Arc::new(move |_| Err(reason.clone()))), ..self }
    }

    /// The message for `value`, whose own JSON and key are given; `None` if it is not selected.
    pub fn message(
        &self,
        value: &dyn Any,
        (json, key): (&str, Option<&str>),
        metadata: &Metadata,
    ) -> Result<Option<Outgoing>, String> {
        let Some(Address { placeholders, attributes }) = (self.address)(value) else {
            return Ok(None);
        };
        let mut metadata = metadata.clone();
        for (name, value) in attributes {
            match value {
                Some(value) => metadata
                    .set(name.into(), value)
                    .map_err(|why| format!("an attribute is refused: {why}"))?,
                // Else the value of the event that led to this one would stand in for it.
                None => metadata.remove(name),
            }
        }
        if self.topic.contains('{') {
            metadata.insert(Metadata::TOPIC, fill(&self.topic, placeholders)?);
        }
        if let Some(version) = &self.message.version {
            metadata.insert(SCHEMA_VERSION, version);
        }
        let mut text = self.write.as_ref().map_or_else(|| Ok(json.into()), |write| write(value))?;
        if let Some(codec) = &self.codec {
            metadata.insert(AVRO_FINGERPRINT, codec.fingerprint());
            text = Message::body_as_text(codec.encode(&text)?, &mut metadata);
        }
        let key = self.key.as_ref().map_or_else(|| key.map(String::from), |key| key(value));
        Ok(Some(Outgoing { text, key, metadata }))
    }
}

/// A value has no `/`, so that an event's data cannot name another project's topic.
fn fill(template: &str, values: Vec<(&str, Option<String>)>) -> Result<String, String> {
    let is_fit = |value: &String| {
        (1..=255).contains(&value.len())
            && value.chars().all(|it| it.is_ascii_alphanumeric() || "-_.~+%".contains(it))
    };
    let mut topic = template.to_owned();
    for (name, value) in values {
        let placeholder = format!("{{{name}}}");
        if topic.contains(&placeholder) {
            let value = value.filter(is_fit).ok_or_else(|| {
                format!("`{name}` is part of its topic, so it must be 1 to 255 letters, digits and `-_.~+%`")
            })?;
            topic = topic.replace(&placeholder, &value);
        }
    }
    Ok(topic)
}
