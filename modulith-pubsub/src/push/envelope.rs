//! Reads a push request, wrapped or not.

use std::collections::BTreeMap;
use std::time::SystemTime;

use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use modulith_runtime::transport::{
    AVRO_FINGERPRINT, EVENT_ID, EVENT_TYPE, Incoming, METADATA_NAMES, Message, SCHEMA_VERSION,
};
use serde::Deserialize;

use super::Push;
use super::router::Rejection;

const ATTRIBUTES: [&str; 8] = [
    METADATA_NAMES,
    EVENT_ID,
    EVENT_TYPE,
    SCHEMA_VERSION,
    AVRO_FINGERPRINT,
    "googclient_schemaname",
    "googclient_schemaencoding",
    "googclient_schemarevisionid",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    message: Wrapped,
    subscription: Option<String>,
    delivery_attempt: Option<u32>,
}

/// The id and the time come in two spellings at once, so an alias would be a duplicate field.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wrapped {
    data: Option<String>,
    attributes: Option<BTreeMap<String, String>>,
    message_id: String,
    publish_time: Option<String>,
    ordering_key: Option<String>,
}

pub(super) fn open(
    push: &Push,
    subscription: &str,
    headers: &HeaderMap,
    body: Vec<u8>,
) -> Result<Incoming, Rejection> {
    let header =
        |name: &str| Some(String::from_utf8_lossy(headers.get(name)?.as_bytes()).into_owned());
    let (incoming, meant_for) = match header("x-goog-pubsub-message-id") {
        Some(id) => {
            let mut message = Message::new(body);
            // The first is the service's, and the second the emulator's.
            message.key = header("x-goog-pubsub-ordering-key").or_else(|| header("x-goog-ordering-key"));
            let names = ATTRIBUTES.into_iter().chain(push.attributes.iter().map(String::as_str));
            message.attributes.extend(names.filter_map(|name| Some((name.into(), header(name)?))));
            let mut incoming = Incoming::new(message, id);
            incoming.published_at = time(header("x-goog-pubsub-publish-time"));
            (incoming, header("x-goog-pubsub-subscription-name"))
        }
        None => unwrap(&body).ok_or((
            StatusCode::BAD_REQUEST,
            "this is not a Pub/Sub message; if the subscription pushes unwrapped, have it write metadata",
        ))?,
    };
    // Another subscription's types would be acknowledged unread.
    if meant_for.is_some_and(|name| name.rsplit('/').next() != Some(subscription)) {
        return Err((
            StatusCode::BAD_REQUEST,
            "the message is of another subscription; end the push endpoint in its id",
        ));
    }
    Ok(incoming)
}

fn unwrap(body: &[u8]) -> Option<(Incoming, Option<String>)> {
    let Envelope { message: wrapped, subscription, delivery_attempt } =
        serde_json::from_slice(body).ok()?;
    let mut message = Message::new(STANDARD.decode(wrapped.data.unwrap_or_default()).ok()?);
    message.key = wrapped.ordering_key;
    message.attributes = wrapped.attributes.unwrap_or_default();
    let mut incoming = Incoming::new(message, wrapped.message_id);
    incoming.published_at = time(wrapped.publish_time);
    incoming.attempt = delivery_attempt;
    Some((incoming, subscription))
}

fn time(text: Option<String>) -> Option<SystemTime> {
    humantime::parse_rfc3339(&text?).ok()
}
