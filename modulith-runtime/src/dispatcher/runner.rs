//! Makes one run, with the marks that let the next owner tell which row killed a process.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::OptionFuture;

use super::complaints::Complaints;
use super::isolation::{Isolation, SUSPECT};
use super::pacer::Pacer;
use super::scheduler::{Outcome, Run, SLOW};
use super::slot::Slot;
use super::{Delivered, Instance, RetryPolicy, Target, caught};
use crate::handler::{Fault, Verdict};
use crate::store::{Failure, Row, RowId};

pub(super) struct Runner {
    pub instance: Arc<Instance>,
    pub slot: Arc<Slot>,
    target: Box<dyn Target>,
    retry: RetryPolicy,
    pub pacer: Pacer,
    isolation: Arc<Isolation>,
    complaints: Complaints,
}

impl Runner {
    pub fn new(
        instance: Arc<Instance>,
        slot: Arc<Slot>,
        target: Box<dyn Target>,
        retry: RetryPolicy,
        pacer: Pacer,
        isolation: Arc<Isolation>,
    ) -> Self {
        Self { instance, slot, target, retry, pacer, isolation, complaints: Complaints::default() }
    }

    pub async fn run(&self, run: &Run) -> Outcome {
        let crashes = run.rows[0].crashes;
        let _guard = self.isolation.enter(crashes).await;

        let mut marked = false;
        let mut result = self.attempt(run, &mut marked).await;
        if marked && result.as_ref().is_err_and(|fault| fault.verdict == Verdict::Conflict) {
            // Our own mark changed the row under the handler's snapshot. It will not again.
            result = self.attempt(run, &mut marked).await;
        }
        match &result {
            Err(Fault { verdict: Verdict::NotStarted, reason }) => {
                self.complaints.waits(&self.slot, reason)
            }
            Err(_) => self.slot.incidents.runs.close(),
            Ok(_) => self.complaints.succeeded(&self.slot, &run.rows[0]),
        }
        let outcome = match result {
            Ok(Delivered::Handled) => Outcome::Handled,
            Ok(Delivered::Committed) => return Outcome::Committed,
            Err(Fault { verdict: Verdict::NotStarted, .. }) => Outcome::Interrupted,
            Err(fault) if run.rows.len() > 1 && fault.verdict != Verdict::Escaped => {
                Outcome::BatchFailed
            }
            Err(fault) => Outcome::Failed {
                failures: run.rows.iter().map(|row| self.judge(row, &fault)).collect(),
                is_deferral: matches!(fault.verdict, Verdict::RetryAfter(_)),
            },
        };

        // A mark must not outlive its run where no outcome replaces it, nor outlive the isolation:
        // the next death would be laid at this row's door.
        if marked
            && (crashes >= SUSPECT
                || matches!(outcome, Outcome::Interrupted | Outcome::BatchFailed))
        {
            _ = self.instance.with_timeout(self.instance.store.unmark_started(&ids(run))).await;
        }
        outcome
    }

    async fn attempt(&self, run: &Run, marked: &mut bool) -> Result<Delivered, Fault> {
        let not_started = || Fault::new(Verdict::NotStarted, "");
        let cancellation = self.slot.cancellation();
        let reserved = self.target.reserve(&run.rows[0]).await;
        if !self.slot.with(|scheduler, now| scheduler.may_begin(run, now)) {
            return Err(not_started());
        }
        if run.marks_first {
            *marked = true;
            self.mark(run).await.map_err(|error| Fault::of(&error).with(Verdict::NotStarted))?;
        }

        let mut delivery = pin!(async {
            let delivery = caught(self.target.deliver(&run.rows, reserved));
            let mut delivery = pin!(Some(self.slot.meter.measure(&run.rows, delivery)));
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

    /// Boxed, because it is rare and would otherwise swell the future of every run.
    async fn mark(&self, run: &Run) -> crate::Result<()> {
        let Instance { store, clock, .. } = &*self.instance;
        Box::pin(self.instance.with_timeout(store.mark_started(&ids(run), clock.now()))).await
    }

    fn judge(&self, row: &Row, fault: &Fault) -> Failure {
        let failure = self.retry.judge(row, fault);
        self.report(row, fault.verdict, &failure);
        failure
    }

    pub fn report(&self, row: &Row, verdict: Verdict, failure: &Failure) {
        self.slot.meter.count(failure);
        self.complaints.failed(&self.slot.listener, row, verdict, failure);
    }
}

fn ids(run: &Run) -> Vec<RowId> {
    run.rows.iter().map(Row::row_id).collect()
}
