//! A message in AMQP 0-9-1.

use lapin::BasicProperties;
use lapin::message::Delivery;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use modulith_runtime::transport::{EVENT_ID, EVENT_TYPE, Incoming, Message};

use crate::feed::id_or_new;

const PERSISTENT: u8 = 2;
/// RabbitMQ takes these headers for more routing keys, and refuses a text in them.
const RESERVED: [&str; 2] = ["CC", "BCC"];

pub(super) struct Outgoing {
    pub routing_key: ShortString,
    pub properties: BasicProperties,
    pub body: Vec<u8>,
}

pub(super) fn short(text: &str, what: &str) -> Result<ShortString, String> {
    ShortString::try_new(text).map_err(|_| {
        format!("in RabbitMQ {what} has at most 255 bytes, and this one has {}", text.len())
    })
}

pub(super) fn outgoing(message: Message) -> Result<Outgoing, String> {
    let mut headers = FieldTable::default();
    for (name, value) in &message.attributes {
        if RESERVED.contains(&name.as_str()) {
            return Err(format!(
                "RabbitMQ reserves the header `{name}`; give the metadata another name"
            ));
        }
        headers
            .insert(short(name, "a header's name")?, AMQPValue::LongString(value.as_str().into()));
    }
    let [id, kind] = [EVENT_ID, EVENT_TYPE]
        .map(|name| ShortString::truncated(message.attribute(name).unwrap_or_default()));
    Ok(Outgoing {
        routing_key: short(message.key.as_deref().unwrap_or_default(), "a key")?,
        properties: BasicProperties::default()
            .with_delivery_mode(PERSISTENT)
            .with_message_id(id)
            .with_type(kind)
            .with_headers(headers),
        body: message.body,
    })
}

pub(super) fn incoming(delivery: Delivery) -> Incoming {
    let Delivery { data, routing_key, properties, .. } = delivery;
    let mut message = Message::new(data);
    message.key = Some(routing_key.to_string()).filter(|key| !key.is_empty());
    let headers = properties.headers().iter().flat_map(FieldTable::inner);
    message.attributes = headers
        .filter_map(|(name, value)| Some((name.to_string(), value.as_long_string()?.to_string())))
        .collect();
    if let Some(kind) = properties.kind().as_ref().filter(|kind| !kind.is_empty()) {
        message.attributes.entry(EVENT_TYPE.into()).or_insert_with(|| kind.to_string());
    }
    Incoming::new(message, id_or_new(properties.message_id().as_ref().map(ShortString::to_string)))
}
