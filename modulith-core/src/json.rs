//! How the operations' results are serialized: dates in RFC 3339, and spans in seconds.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serializer;

/// The last second of the year 9999. PostgreSQL can hold later dates, and RFC 3339 cannot.
const LATEST: Duration = Duration::from_secs(253_402_300_799);

/// Writes a date.
pub fn date<S: Serializer>(date: &SystemTime, to: S) -> Result<S::Ok, S::Error> {
    let date = (*date).clamp(UNIX_EPOCH, UNIX_EPOCH + LATEST);
    to.collect_str(&humantime::format_rfc3339_millis(date))
}

/// Writes a date or `null`.
pub fn optional_date<S: Serializer>(value: &Option<SystemTime>, to: S) -> Result<S::Ok, S::Error> {
    match value {
        Some(value) => date(value, to),
        None => to.serialize_none(),
    }
}

/// Writes a span.
pub fn seconds<S: Serializer>(span: &Duration, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(span.as_millis() as f64 / 1e3)
}
