//! The service's limits, from its page on quotas. The emulator checks few of them, and a request
//! far past them fails in a way that looks like an outage.

use modulith_runtime::transport::Message;

pub(crate) const REQUEST_BYTES: usize = 10_000_000;
pub(crate) const REQUEST_MESSAGES: usize = 1000;
const ATTRIBUTES: usize = 100;
const ATTRIBUTE_NAME_BYTES: usize = 256;
const ATTRIBUTE_VALUE_BYTES: usize = 1024;
const KEY_BYTES: usize = 1024;
/// At least what protobuf adds to each message and attribute, and the topic's name to a request.
const FRAMING: usize = 20;
const REQUEST_FRAMING: usize = 512;

/// Says why Pub/Sub would refuse a request of `messages`.
pub(super) fn check(messages: &[Message]) -> Result<(), String> {
    let framed = |message: &Message| message.size() + FRAMING * (1 + message.attributes.len());
    let bytes = REQUEST_FRAMING + messages.iter().map(framed).sum::<usize>();
    within("bytes in a request", bytes, REQUEST_BYTES)?;
    within("messages in a request", messages.len(), REQUEST_MESSAGES)?;
    for Message { body, key, attributes, .. } in messages {
        if body.is_empty() && attributes.is_empty() {
            return Err("Pub/Sub takes no message without a body or an attribute".into());
        }
        within("bytes in an ordering key", key.as_ref().map_or_default(String::len), KEY_BYTES)?;
        within("attributes", attributes.len(), ATTRIBUTES)?;
        for (name, value) in attributes {
            within("bytes in an attribute's name", name.len(), ATTRIBUTE_NAME_BYTES)?;
            within("bytes in an attribute's value", value.len(), ATTRIBUTE_VALUE_BYTES)?;
            if name.is_empty() || name.get(..4).is_some_and(|it| it.eq_ignore_ascii_case("goog")) {
                return Err(format!("Pub/Sub takes no attribute named {name:?}"));
            }
        }
    }
    Ok(())
}

fn within(what: &str, found: usize, most: usize) -> Result<(), String> {
    if found > most {
        Err(format!("Pub/Sub takes at most {most} {what}, and this has {found}"))
    } else {
        Ok(())
    }
}
