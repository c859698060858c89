//! Spans of time, as settings, attributes and arguments write them.

use std::ops::Range;
use std::time::Duration;

/// Longer spans mean "never". Cutting them here keeps every date and timer from overflowing.
pub const FOREVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Reads a span in any letter case. The error says what to write.
///
/// ```
/// assert_eq!(modulith_util::duration::parse("1 Min 30s").unwrap().as_secs(), 90);
/// ```
pub fn parse(text: &str) -> Result<Duration, &'static str> {
    // humantime reads `M` as months, and whoever writes it may mean minutes.
    if text.split(|it: char| !it.is_alphabetic()).any(|unit| unit == "M") {
        return Err("`M` could be minutes or months; write `m` or `months`");
    }
    humantime::parse_duration(&text.trim().to_lowercase())
        .map_err(|_| "write a number and a unit, such as `500ms`, `30s`, `10m`, `2h` or `7d`")
}

/// Reads `1s..10m`, or one span for both ends.
pub fn parse_range(text: &str) -> Result<Range<Duration>, &'static str> {
    let (start, end) = text.split_once("..").unwrap_or((text, text));
    Ok(parse(start)?..parse(end)?)
}
