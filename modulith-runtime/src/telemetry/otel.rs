//! Ties the spans to OpenTelemetry, through the application's `tracing-opentelemetry` layer.
//!
//! The global propagator is not asked: by default it carries nothing.

use std::collections::HashMap;

use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::{Metadata, limits};

/// An SDK keeps no more by default.
const MOST_LINKS: usize = 128;

pub(super) fn inject(span: &Span, metadata: &Metadata, event_type: &str) -> Option<Metadata> {
    span.record("otel.name", format_args!("publish {event_type}")).record("otel.kind", "producer");
    let current = Span::current().context();
    if !is_traced(&current) {
        // Outside any span, the trace goes on from a `traceparent` that was set or passed on.
        _ = span.set_parent(extract(metadata));
    }
    // The application's filter may leave our spans out.
    let context = [span.context(), current].into_iter().find(is_traced)?;
    let mut entries = HashMap::new();
    TraceContextPropagator::new().inject_context(&context, &mut entries);
    let mut traced = metadata.clone();
    for name in [Metadata::TRACEPARENT, Metadata::TRACESTATE] {
        let fits = |value: &String| (1..=limits::METADATA_VALUE_BYTES).contains(&value.len());
        match entries.remove(name).filter(fits) {
            Some(value) => traced.insert(name, value),
            None => traced.remove(name),
        }
    }
    Some(traced)
}

/// One event's run is a child of its publication. A batch is linked to those of all its events.
pub(super) fn continue_from(
    span: &Span,
    listener: &str,
    events: impl ExactSizeIterator<Item = Metadata>,
) {
    span.record("otel.name", format_args!("deliver {listener}")).record("otel.kind", "consumer");
    let is_batch = events.len() > 1;
    for context in events.take(MOST_LINKS).map(|it| extract(&it)).filter(is_traced) {
        match is_batch {
            true => span.add_link(context.span().span_context().clone()),
            false => _ = span.set_parent(context),
        }
    }
}

fn extract(metadata: &Metadata) -> Context {
    let entries: HashMap<String, String> = [Metadata::TRACEPARENT, Metadata::TRACESTATE]
        .into_iter()
        .filter_map(|name| Some((name.into(), metadata.get(name)?.into())))
        .collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &entries)
}

fn is_traced(context: &Context) -> bool {
    context.span().span_context().is_valid()
}
