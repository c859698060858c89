//! Gives up on a database that does not answer.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};

use crate::{Error, Result};

/// A runtime that has shut down, and so drops each task that is spawned on it.
static CLOSED_RUNTIME: LazyLock<Option<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().build().ok()?;
    let handle = runtime.handle().clone();
    runtime.shutdown_background();
    Some(handle)
});

#[derive(Debug, thiserror::Error)]
#[error("the database did not answer within {0:?}")]
struct TimedOut(Duration);

/// Fails if `call` takes longer than `limit`, and then closes the connections that it holds.
pub async fn with_timeout<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    let mut call = Box::pin(call);
    tokio::time::timeout(limit, &mut call).await.unwrap_or_else(|_| {
        close(call);
        Err(Error::Database(TimedOut(limit).into()))
    })
}

/// Whether `error` comes from [`with_timeout`].
pub fn is_timeout(error: &Error) -> bool {
    matches!(error, Error::Database(cause) if cause.is::<TimedOut>())
}

/// Drops `holder` so that its pooled connections are closed.
///
/// sqlx returns a connection in a task that pings it first, with no timeout, so one that has gone
/// silent would keep its place in the pool for ever. A transaction, of sqlx or of SeaORM, offers no
/// way to close its connection. Without that task, the socket closes and the place is free.
pub fn close<T>(holder: T) {
    let _no_tasks = CLOSED_RUNTIME.as_ref().map(Handle::enter);
    drop(holder);
}
