use std::time::Duration;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Result;

use crate::arguments::{Arguments, string};
use crate::{optional, private};

/// The options that every handler has.
pub(super) const COMMON: [&str; 6] =
    ["unordered", "concurrency", "timeout", "backoff", "max_attempts", "batch_size"];
const LONGEST_DURATION: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub(super) fn common(arguments: &Arguments) -> Result<TokenStream> {
    let unordered = optional(arguments.flag("unordered")?.then_some(true));
    let concurrency =
        optional(arguments.count("concurrency", 100_000)?.map(|count| count as usize));
    let batch_size = optional(arguments.count("batch_size", 10_000)?.map(|count| count as usize));
    let max_attempts = optional(arguments.count("max_attempts", u32::MAX)?);
    let timeout = span(arguments, "timeout", "30s")?;
    let backoff = arguments.value("backoff", "\"1s..10m\"", |value| {
        let text = string(value)?;
        let (first, longest) = text.split_once("..").unwrap_or((&text, &text));
        Some((duration(first)?, duration(longest)?)).filter(|(first, longest)| first <= longest)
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
    let span = arguments.value(name, &format!("{example:?}"), |value| duration(&string(value)?))?;
    Ok(optional(span.map(constant)))
}

fn duration(text: &str) -> Option<Duration> {
    // humantime reads `M` as months, and whoever writes it means minutes.
    let is_ambiguous = text.split(|it: char| !it.is_alphabetic()).any(|unit| unit == "M");
    let span = humantime::parse_duration(&text.trim().to_lowercase()).ok();
    span.filter(|span| !is_ambiguous && !span.is_zero() && *span <= LONGEST_DURATION)
}

fn constant(span: Duration) -> TokenStream {
    let (seconds, nanos) = (span.as_secs(), span.subsec_nanos());
    quote!(::core::time::Duration::new(#seconds, #nanos))
}
