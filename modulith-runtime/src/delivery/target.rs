use async_trait::async_trait;

use crate::fault::Fault;
use crate::publish::HandlerPermit;
use crate::store::Row;

/// Why the run of a paused subscription does not start.
pub(crate) const PAUSED: &str = "an operator has paused the subscription";

/// Where a listener's rows go: to its handlers, or to a broker.
#[async_trait]
pub(crate) trait Target: Send + Sync {
    /// Waits for what a run of rows like `first` must hold before it begins.
    async fn reserve(&self, _first: &Row) -> Option<HandlerPermit> {
        None
    }

    /// Whether marking rows like `first` during their run would make that fail.
    fn minds_marks(&self, _first: &Row) -> bool {
        false
    }

    async fn deliver(
        &self,
        rows: &[Row],
        reserved: Option<HandlerPermit>,
    ) -> Result<Delivered, Fault>;
}

pub(crate) enum Delivered {
    /// The completion is yet to be recorded.
    Handled,
    /// The rows are complete in the store.
    Committed,
}
