use std::panic::AssertUnwindSafe;

use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::sync::OwnedSemaphorePermit;

use crate::handler::Fault;
use crate::store::Row;

/// Where a listener's rows go: to its handlers, or to a broker.
#[async_trait]
pub(crate) trait Target: Send + Sync {
    /// Waits for what a run of rows like `first` must hold before it begins.
    async fn reserve(&self, _first: &Row) -> Option<OwnedSemaphorePermit> {
        None
    }

    /// Whether marking rows like `first` during their run would make that fail.
    fn minds_marks(&self, _first: &Row) -> bool {
        false
    }

    async fn deliver(
        &self,
        rows: &[Row],
        reserved: Option<OwnedSemaphorePermit>,
    ) -> Result<Delivered, Fault>;
}

pub(crate) enum Delivered {
    /// The completion is yet to be recorded.
    Handled,
    /// The rows are complete in the store.
    Committed,
}

/// Makes a panic in the application's code a failure like any other.
pub(super) async fn caught<T>(run: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let result = AssertUnwindSafe(run).catch_unwind().await;
    result.unwrap_or_else(|panic| Err(Fault::panicked(&*panic)))
}
