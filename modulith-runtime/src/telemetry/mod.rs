//! Spans, metrics, and the failures that health reports. With no subscriber and no recorder they
//! cost next to nothing.

mod incident;
mod log_limiter;
mod meter;
#[cfg(feature = "opentelemetry")]
mod otel;
mod spans;

pub(crate) use incident::Incident;
pub(crate) use log_limiter::LogLimiter;
pub(crate) use meter::{Meter, describe};
pub(crate) use spans::{publishing, with_trace};
