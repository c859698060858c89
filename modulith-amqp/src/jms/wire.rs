//! A message in AMQP 1.0, as JMS clients map it.

use fe2o3_amqp::types::messaging::{
    AmqpValue, ApplicationProperties, Body, Data, Header, Message as Wire, MessageId, Outcome,
    Properties,
};
use fe2o3_amqp::types::primitives::{SimpleValue, Value};
use modulith_runtime::BoxError;
use modulith_runtime::transport::{EVENT_ID, EVENT_TYPE, Incoming, Message};

use crate::feed::id_or_new;

/// Text becomes a `TextMessage`, and other bytes a `BytesMessage`. The subject is its `JMSType`.
pub(super) fn outgoing(message: Message) -> Wire<Body<Value>> {
    let properties = Properties {
        message_id: message.attribute(EVENT_ID).map(|id| MessageId::String(id.into())),
        subject: message.attribute(EVENT_TYPE).map(String::from),
        group_id: message.key,
        ..Properties::default()
    };
    let attributes =
        message.attributes.into_iter().map(|(name, value)| (name, SimpleValue::String(value)));
    let body = match String::from_utf8(message.body) {
        Ok(text) => Body::Value(AmqpValue(Value::String(text))),
        Err(bytes) => Body::Data(vec![Data(bytes.into_bytes().into())].into()),
    };
    let header = Header { durable: true, ..Header::default() };
    Wire::builder()
        .header(header)
        .properties(properties)
        .application_properties(ApplicationProperties(attributes.collect()))
        .body(body)
        .build()
}

pub(super) fn incoming(wire: Wire<Body<Value>>) -> Incoming {
    let mut message = Message::new(match wire.body {
        Body::Value(AmqpValue(Value::String(text))) => text.into_bytes(),
        Body::Value(AmqpValue(Value::Binary(bytes))) => bytes.into_vec(),
        Body::Data(parts) => parts.into_iter().flat_map(|part| part.0.into_vec()).collect(),
        // No subscriber can read it, so it is kept for an operator in this form.
        other => format!("{other:?}").into_bytes(),
    });
    let Properties { message_id, subject, group_id, .. } = wire.properties.unwrap_or_default();
    message.key = group_id;
    message.attributes.extend(subject.map(|kind| (EVENT_TYPE.into(), kind)));
    for (name, value) in wire.application_properties.into_iter().flat_map(|all| all.0) {
        if let SimpleValue::String(text) = value {
            message.attributes.insert(name, text);
        }
    }
    let id = message_id.map(|id| match id {
        MessageId::String(text) => text,
        MessageId::Ulong(number) => number.to_string(),
        MessageId::Uuid(id) => format!("{:02x?}", id.as_inner()),
        MessageId::Binary(bytes) => format!("{:02x?}", &bytes[..]),
    });
    Incoming::new(message, id_or_new(id))
}

pub(super) fn judge(outcome: Outcome, address: &str) -> Result<(), BoxError> {
    let why = match outcome {
        Outcome::Accepted(_) => return Ok(()),
        Outcome::Rejected(rejected) => {
            rejected.error.and_then(|it| it.description).unwrap_or_else(|| "it was rejected".into())
        }
        _ => "no queue took it".into(),
    };
    Err(format!("`{address}` did not accept the message: {why}").into())
}
