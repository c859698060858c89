//! The spans of publishing and delivery, and the W3C trace context between them.

use std::borrow::Cow;

use tracing::field::{Empty, display};
use tracing::{Span, info_span};
use uuid::Uuid;

use crate::Metadata;
use crate::store::Row;

pub(crate) fn publishing(event_type: &str, event_id: Uuid) -> Span {
    info_span!(
        target: "modulith",
        "publish",
        event_type,
        %event_id,
        otel.name = Empty,
        otel.kind = Empty,
    )
}

/// `metadata`, with the context of `span` if OpenTelemetry traces it.
#[cfg_attr(not(feature = "opentelemetry"), expect(unused_variables))]
pub(crate) fn with_trace<'a>(
    metadata: &'a Metadata,
    span: &Span,
    event_type: &str,
) -> Cow<'a, Metadata> {
    #[cfg(feature = "opentelemetry")]
    if let Some(traced) = super::otel::inject(span, metadata, event_type) {
        return Cow::Owned(traced);
    }
    Cow::Borrowed(metadata)
}

/// The span of one run. It continues the publisher's trace, and no span of the dispatcher's task.
pub(super) fn delivering(listener: &str, rows: &[Row]) -> Span {
    let first = &rows[0];
    let span = info_span!(
        target: "modulith",
        parent: None,
        "deliver",
        listener,
        event_type = first.event_type,
        event_id = %first.event_id,
        attempt = first.attempts.saturating_add(1),
        events = (rows.len() > 1).then_some(rows.len()),
        trace_id = Empty,
        otel.name = Empty,
        otel.kind = Empty,
        otel.status_code = Empty,
    );
    if !span.is_disabled() {
        let metadata = |row: &Row| Metadata::read(row.metadata.as_deref()).unwrap_or_default();
        #[cfg(feature = "opentelemetry")]
        super::otel::continue_from(&span, listener, rows.iter().map(metadata));
        if let [only] = rows
            && let Some(id) = trace_id(&metadata(only))
        {
            span.record("trace_id", display(id));
        }
    }
    span
}

pub(super) fn note_failure(span: &Span) {
    if cfg!(feature = "opentelemetry") {
        span.record("otel.status_code", "error");
    }
}

/// A `traceparent` may come from outside, so only hex digits of it reach a log.
fn trace_id(metadata: &Metadata) -> Option<&str> {
    let id = metadata.get(Metadata::TRACEPARENT)?.split('-').nth(1)?;
    (id.len() == 32 && id.bytes().all(|it| it.is_ascii_hexdigit())).then_some(id)
}
