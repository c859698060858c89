use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{EVENT_ID, EVENT_TYPE};
use crate::store::Row;
use crate::{BoxError, Metadata};

/// An event as it goes on the wire.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The contract, or the event if it has none: JSON, unless the contract is Avro.
    pub body: Vec<u8>,
    /// The event's ordering key.
    pub key: Option<String>,
    /// [`EVENT_ID`], [`EVENT_TYPE`], any [`SCHEMA_VERSION`](super::SCHEMA_VERSION), and the event's metadata and attributes.
    pub attributes: BTreeMap<String, String>,
}

impl Message {
    /// A message with no key and no attributes.
    pub fn new(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), key: None, attributes: BTreeMap::new() }
    }

    /// The value of one attribute.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    /// Parses the body.
    pub fn json<T: serde::de::DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.body)
    }

    /// The bytes of the body, the key and the attributes.
    pub fn size(&self) -> usize {
        let attributes = self.attributes.iter().map(|(name, value)| name.len() + value.len());
        self.body.len() + self.key.as_ref().map_or_default(String::len) + attributes.sum::<usize>()
    }

    /// A body as the text that a row holds. `metadata` notes if that took base64.
    pub(crate) fn body_as_text(body: Vec<u8>, metadata: &mut Metadata) -> String {
        String::from_utf8(body).unwrap_or_else(|not_text| {
            metadata.insert(Metadata::BODY, "base64");
            STANDARD.encode(not_text.as_bytes())
        })
    }

    /// The message that `row` holds, given its deserialized payload and its metadata.
    pub(crate) fn in_row(row: &Row, text: String, metadata: &Metadata) -> Result<Self, BoxError> {
        let body = match metadata.get(Metadata::BODY) {
            Some(_) => STANDARD.decode(text)?,
            None => text.into_bytes(),
        };
        let key = metadata.get(Metadata::KEY).or(row.key.as_deref()).filter(|key| !key.is_empty());
        let mut attributes = BTreeMap::from([(EVENT_ID.into(), row.event_id.to_string())]);
        if !row.event_type.is_empty() {
            attributes.insert(EVENT_TYPE.into(), row.event_type.clone());
        }
        attributes.extend(
            metadata
                .cause_attributes()
                .chain(metadata.iter())
                .map(|(name, value)| (name.into(), value.into())),
        );
        Ok(Self { body, key: key.map(String::from), attributes })
    }
}
