use std::error::Error;
use std::fmt;
use std::time::Duration;

use super::Verdict;
use crate::BoxError;

/// Marks an error that no retry can mend: the row is abandoned at once.
///
/// ```
/// fn quantity(text: &str) -> Result<u32, modulith_runtime::HandlerError> {
///     text.parse().map_err(modulith_runtime::permanent)
/// }
/// assert!(quantity("many").is_err());
/// ```
pub fn permanent(error: impl Into<BoxError>) -> HandlerError {
    HandlerError(Mark { verdict: Verdict::Permanent, cause: error.into() })
}

/// Puts the event off for `delay`. That uses up none of `max_attempts`, and is not taken for an outage.
///
/// ```
/// # use std::time::Duration;
/// let error = modulith_runtime::retry_after(Duration::from_secs(30), "rate limited");
/// assert_eq!(error.to_string(), "rate limited");
/// ```
pub fn retry_after(delay: Duration, error: impl Into<BoxError>) -> HandlerError {
    HandlerError(Mark { verdict: Verdict::RetryAfter(delay), cause: error.into() })
}

pub(crate) fn unavailable(delay: Duration, error: impl Into<BoxError>) -> HandlerError {
    HandlerError(Mark { verdict: Verdict::Unavailable(delay), cause: error.into() })
}

/// An error marked by [`permanent`] or [`retry_after`]. The mark survives any wrapper that keeps
/// the `source` chain, such as anyhow's `context`.
#[derive(Debug)]
pub struct HandlerError(Mark);

/// Sits one step down the chain, because anyhow and `#[error(transparent)]` hide the type of the
/// outermost error.
#[derive(Debug)]
pub(super) struct Mark {
    pub verdict: Verdict,
    cause: BoxError,
}

impl fmt::Display for HandlerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for HandlerError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl Error for Mark {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.source()
    }
}

/// Lets `?` work in a handler that returns `sqlx::Result`.
#[cfg(feature = "sql")]
impl From<HandlerError> for sqlx::Error {
    fn from(error: HandlerError) -> Self {
        Self::Encode(error.into())
    }
}

/// Lets `?` work in a handler that returns SeaORM's errors.
#[cfg(all(feature = "sea-orm", feature = "sql"))]
impl From<HandlerError> for sea_orm::DbErr {
    fn from(error: HandlerError) -> Self {
        Self::Exec(sea_orm::RuntimeErr::SqlxError(std::sync::Arc::new(error.into())))
    }
}
