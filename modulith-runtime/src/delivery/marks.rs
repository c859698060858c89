//! Runs a listener's rows, with the marks that let the next owner tell which row killed a process.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;

use futures_util::future::OptionFuture;

use super::isolation::SUSPECT;
use super::runner::Runner;
use super::{Delivered, Instance};
use crate::fault::{Fault, Verdict};
use crate::publish::SLOW;
use crate::scheduler::{Outcome, Run};
use crate::store::{Row, RowId, Transition};

impl Runner {
    pub async fn run_rows(&self, run: &Run) -> Outcome {
        let crashes = run.rows[0].crashes;
        let _guard = self.isolation.enter(crashes).await;

        let mut marked = false;
        let mut result = self.attempt(run, &mut marked).await;
        if marked && result.as_ref().is_err_and(|fault| fault.verdict == Verdict::Conflict) {
            // Our own mark changed the row under the handler's snapshot. It will not again.
            result = self.attempt(run, &mut marked).await;
        }
        let outcome = self.conclude(&run.rows, result);

        // A mark must not outlive its run where no outcome replaces it, nor outlive the isolation:
        // the next death would be laid at this row's door.
        let is_unrecorded = matches!(outcome, Outcome::Interrupted | Outcome::BatchFailed);
        let is_isolated = crashes >= SUSPECT && !matches!(outcome, Outcome::Committed);
        if marked && (is_isolated || is_unrecorded) {
            _ = self.apply(Transition::Unstart(&ids(run))).await;
        }
        outcome
    }

    async fn attempt(&self, run: &Run, marked: &mut bool) -> Result<Delivered, Fault> {
        let not_started = || Fault::new(Verdict::NotStarted, "");
        let cancellation = self.state.cancellation();
        let reserved = self.target.reserve(&run.rows[0]).await;
        if !self.state.with(|scheduler, now| scheduler.may_begin(run, now)) {
            return Err(not_started());
        }
        if run.marks_first {
            *marked = true;
            self.mark(run).await.map_err(|error| Fault::of(&error).with(Verdict::NotStarted))?;
        }

        let mut delivery = pin!(async {
            let mut delivery = pin!(Some(self.deliver(&run.rows, reserved)));
            tokio::select! {
                biased;
                Some(result) = OptionFuture::from(delivery.as_mut().as_pin_mut()) => return result,
                () = cancellation.cancelled() => {}
            }
            // What the handler holds may panic as it is dropped.
            _ = catch_unwind(AssertUnwindSafe(|| delivery.set(None)));
            Err(not_started())
        });
        if *marked || self.target.minds_marks(&run.rows[0]) {
            return delivery.await;
        }
        if let Ok(result) = tokio::time::timeout(SLOW, &mut delivery).await {
            return result;
        }
        *marked = true;
        // The mark may have to wait for the handler's own transaction, so both must go on.
        tokio::join!(delivery, self.mark(run)).0
    }

    async fn mark(&self, run: &Run) -> crate::Result<()> {
        self.apply(Transition::Start(&ids(run))).await
    }

    /// Boxed, because it is rare and would otherwise swell the future of every run.
    async fn apply(&self, transition: Transition<'_>) -> crate::Result<()> {
        let (Instance { store, clock, .. }, listener) = (&*self.instance, &self.state.listener);
        Box::pin(self.instance.with_timeout(store.apply(listener, &[transition], clock.now())))
            .await
    }
}

fn ids(run: &Run) -> Vec<RowId> {
    run.rows.iter().map(Row::row_id).collect()
}
