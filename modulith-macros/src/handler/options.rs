use std::ops::Range;
use std::time::Duration;

use modulith_util::duration;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Result;

use crate::arguments::{Arguments, string};
use crate::{optional, private};

/// The options that every handler has.
pub(super) const COMMON: [&str; 6] =
    ["unordered", "concurrency", "timeout", "backoff", "max_attempts", "batch_size"];

pub(super) fn common(arguments: &Arguments) -> Result<TokenStream> {
    let unordered = optional(arguments.flag("unordered")?.then_some(true));
    let concurrency =
        optional(arguments.count("concurrency", 100_000)?.map(|count| count as usize));
    let batch_size = optional(arguments.count("batch_size", 10_000)?.map(|count| count as usize));
    let max_attempts = optional(arguments.count("max_attempts", u32::MAX)?);
    let timeout = span(arguments, "timeout", "30s")?;
    let backoff = arguments.value("backoff", "\"1s..10m\"", |value| {
        let Range { start, end } = duration::parse_range(&string(value)?).ok()?;
        (is_usable(&start) && is_usable(&end) && start <= end).then_some((start, end))
    })?;
    let backoff = optional(backoff.map(|(first, longest)| {
        let (first, longest) = (constant(first), constant(longest));
        quote!(#first..#longest)
    }));
    let hidden = private(Span::call_site());
    Ok(quote!(#hidden::Options {
        unordered: #unordered,
        concurrency: #concurrency,
        timeout: #timeout,
        backoff: #backoff,
        max_attempts: #max_attempts,
        batch_size: #batch_size,
    }))
}

/// An option that is a span of time, as an `Option<Duration>`.
pub(super) fn span(arguments: &Arguments, name: &str, example: &str) -> Result<TokenStream> {
    let span = arguments.value(name, &format!("{example:?}"), |value| {
        duration::parse(&string(value)?).ok().filter(is_usable)
    })?;
    Ok(optional(span.map(constant)))
}

fn is_usable(span: &Duration) -> bool {
    !span.is_zero() && *span <= duration::FOREVER
}

fn constant(span: Duration) -> TokenStream {
    let (seconds, nanos) = (span.as_secs(), span.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanos))
}
