use std::mem::discriminant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::shape;
use crate::limits;

/// How to write and read an `E`. It stands in for serde bounds on `Event`, so that a missing
/// derive is one error, at the type, and not one more at every use.
#[doc(hidden)]
pub struct Json<E> {
    /// It refuses a value that `read` would not give back.
    pub(crate) write: fn(&E) -> Result<String, String>,
    read: fn(&str) -> serde_json::Result<E>,
}

impl<E> Json<E> {
    pub fn read(&self, json: &str) -> serde_json::Result<E> {
        (self.read)(json)
    }
}

#[diagnostic::on_unimplemented(
    message = "the event `{Self}` cannot be stored and read back",
    label = "needs both `Serialize` and `Deserialize`",
    note = "add `#[derive(serde::Serialize, serde::Deserialize)]` to it"
)]
#[doc(hidden)]
pub trait Readable: Sized {
    const JSON: Json<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Readable for T {
    const JSON: Json<Self> = Json { write: write_event, read: |json| serde_json::from_str(json) };
}

#[diagnostic::on_unimplemented(
    message = "the contract `{Self}` cannot be sent",
    label = "needs `Serialize`",
    note = "add `#[derive(serde::Serialize)]` to it"
)]
#[doc(hidden)]
pub trait Writable {
    /// The value as JSON, or why it is refused.
    fn to_json(&self) -> Result<String, String>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Writable for T {
    fn to_json(&self) -> Result<String, String> {
        write(self).map(|(json, _)| json)
    }
}

/// The JSON of `value`, and its fingerprint.
fn write(value: &impl Serialize) -> Result<(String, u64), String> {
    let fingerprint = shape::fingerprint(value).map_err(|error| error.to_string())?;
    let json = serde_json::to_string(value).map_err(|error| error.to_string())?;
    if json.len() > limits::EVENT_BYTES {
        return Err(format!(
            "its JSON has {} bytes, and the limit is {}; store large content elsewhere and \
             publish a reference to it",
            json.len(),
            limits::EVENT_BYTES
        ));
    }
    Ok((json, fingerprint))
}

fn write_event<E: Serialize + DeserializeOwned>(event: &E) -> Result<String, String> {
    let (json, fingerprint) = write(event)?;
    let copy: E = serde_json::from_str(&json).map_err(|error| {
        format!("its own JSON cannot be read back ({error}); make its `Serialize` and `Deserialize` agree")
    })?;
    let is_alike = |other| shape::fingerprint(other).is_ok_and(|it| it == fingerprint);
    // One that is written differently each time, as when it encrypts a field, cannot be compared.
    if discriminant(&copy) == discriminant(event) && (is_alike(&copy) || !is_alike(event)) {
        return Ok(json);
    }
    Err("a listener would read another value from its JSON; look for an untagged enum in which \
         an earlier variant fits too, for `Some(None)`, and for a field that is written but not read"
        .into())
}
