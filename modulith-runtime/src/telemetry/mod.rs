//! Spans and metrics. With no subscriber and no recorder they cost next to nothing.

mod meter;
#[cfg(feature = "opentelemetry")]
mod otel;
mod spans;

pub(crate) use meter::{Meter, describe, set_gauges};
pub(crate) use spans::{publishing, with_trace};
