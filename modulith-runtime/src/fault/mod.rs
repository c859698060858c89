//! Why a run did not succeed, and what should follow from that.

mod handler_error;

use std::any::Any;
use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use handler_error::Mark;
pub(crate) use handler_error::unavailable;
pub use handler_error::{HandlerError, permanent, retry_after};

use crate::limits;

/// Why a run did not succeed, and what should follow.
#[derive(Debug)]
#[doc(hidden)]
pub struct Fault {
    pub(crate) verdict: Verdict,
    pub(crate) reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Retry,
    /// Neither a failure nor a sign of an outage.
    RetryAfter(Duration),
    /// The receiver takes nothing for this long. It counts its own attempts, so none is used up here.
    Unavailable(Duration),
    Permanent,
    /// The handler has ended its transaction itself, so a retry would repeat its effects.
    Escaped,
    /// This instance cannot read the row. A newer one may, so it is never abandoned.
    Unreadable,
    /// A message that its subscriber cannot read. Like `Permanent`, but the reason may quote it.
    Malformed,
    /// The row changed under a transaction whose isolation level forbids that.
    Conflict,
    /// Only another instance can take it. It is retried, however often.
    Elsewhere,
    /// The handler never ran, so no attempt is used up.
    NotStarted,
}

impl Fault {
    pub(crate) fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        let mut reason = reason.into();
        if reason.len() > limits::ERROR_BYTES {
            reason.truncate(reason.floor_char_boundary(limits::ERROR_BYTES - '…'.len_utf8()));
            reason.push('…');
        }
        Self { verdict, reason }
    }

    /// Reads an error's whole chain: its messages, and the outermost mark.
    pub(crate) fn of(error: &(dyn Error + 'static)) -> Self {
        let chain = || std::iter::successors(Some(error), |&error| source(error)).take(100);
        let mut reason = String::new();
        for message in chain().filter(|&error| !only_carries(error)).map(ToString::to_string) {
            // Many errors repeat their source in their own message.
            if reason.is_empty() {
                reason = message;
            } else if !reason.ends_with(&message) {
                reason = format!("{reason}: {message}");
            }
        }
        let mark = chain().find_map(|error| error.downcast_ref::<Mark>());
        Self::new(mark.map_or(Verdict::Retry, |mark| mark.verdict), reason)
    }

    pub(crate) fn unreadable(event_type: &str, cause: impl std::fmt::Display) -> Self {
        Self::new(Verdict::Unreadable, format!("cannot read the stored `{event_type}`: {cause}"))
    }

    pub(crate) fn malformed(cause: impl std::fmt::Display) -> Self {
        Self::new(Verdict::Malformed, format!("cannot read the message: {cause}"))
    }

    pub(crate) fn panicked(payload: &(dyn Any + Send)) -> Self {
        let message = (payload.downcast_ref::<String>().map(String::as_str))
            .or_else(|| payload.downcast_ref::<&str>().copied());
        Self::new(Verdict::Retry, format!("panicked: {}", message.unwrap_or("no message")))
    }

    pub(crate) fn with(self, verdict: Verdict) -> Self {
        Self { verdict, ..self }
    }
}

/// Makes a panic in the application's code a failure like any other.
pub(crate) async fn caught<T>(run: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let result = AssertUnwindSafe(run).catch_unwind().await;
    result.unwrap_or_else(|panic| Err(Fault::panicked(&*panic)))
}

/// SeaORM does not give sqlx's error as its source.
fn source<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    #[cfg(all(feature = "sea-orm", feature = "sql"))]
    if let Some(sea_orm::DbErr::Exec(sea_orm::RuntimeErr::SqlxError(inner))) = error.downcast_ref()
    {
        return Some(&**inner);
    }
    error.source()
}

/// Whether this is the `sqlx::Error` that one of our errors was converted into. Its own message,
/// about encoding, would mislead.
fn only_carries(error: &(dyn Error + 'static)) -> bool {
    #[cfg(feature = "sql")]
    if let Some(sqlx::Error::Encode(inner)) = error.downcast_ref() {
        return inner.is::<HandlerError>() || inner.is::<crate::Error>();
    }
    #[cfg(all(feature = "sea-orm", feature = "sql"))]
    if error.is::<sea_orm::DbErr>() {
        return source(error).is_some_and(only_carries);
    }
    let _ = error;
    false
}
