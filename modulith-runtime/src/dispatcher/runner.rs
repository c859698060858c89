//! Makes one run, with the marks that let the next owner tell which row killed a process.

use std::pin::pin;
use std::sync::Arc;

use tokio::sync::RwLock;

use super::complaints::Complaints;
use super::scheduler::{Caution, Outcome, Run, SLOW};
use super::slot::Slot;
use super::{Delivered, Instance, RetryPolicy, Target, caught, in_time};
use crate::handler::{Fault, Verdict};
use crate::store::{Failure, Row};

pub(super) struct Runner {
    pub instance: Arc<Instance>,
    pub slot: Arc<Slot>,
    target: Box<dyn Target>,
    retry: RetryPolicy,
    /// Every run in the instance shares this lock, except one that must be alone.
    solitude: Arc<RwLock<()>>,
    complaints: Complaints,
}

impl Runner {
    pub fn new(
        instance: Arc<Instance>,
        slot: Arc<Slot>,
        target: Box<dyn Target>,
        retry: RetryPolicy,
        solitude: Arc<RwLock<()>>,
    ) -> Self {
        Self { instance, slot, target, retry, solitude, complaints: Complaints::default() }
    }

    pub async fn run(&self, run: &Run) -> Outcome {
        let alone = run.caution == Caution::Alone;
        let _company = if alone { None } else { Some(self.solitude.read().await) };
        let _solitude = if alone { Some(self.solitude.write().await) } else { None };

        let mut marked = false;
        let mut result = self.attempt(run, &mut marked).await;
        if marked && result.as_ref().is_err_and(|fault| fault.verdict == Verdict::Conflict) {
            // Our own mark changed the row under the handler's snapshot. It will not again.
            result = self.attempt(run, &mut marked).await;
        }
        if result.is_ok() {
            self.complaints.succeeded(&self.slot.listener, &run.rows[0]);
        }
        let outcome = match result {
            Ok(Delivered::Handled) => Outcome::Handled,
            Ok(Delivered::Committed) => return Outcome::Committed,
            Err(Fault { verdict: Verdict::NotStarted, reason: error }) => {
                self.complaints.waits(&self.slot.listener, &error);
                Outcome::Interrupted
            }
            Err(_) if run.rows.len() > 1 => Outcome::BatchFailed,
            Err(fault) => Outcome::Failed(self.judge(&run.rows[0], fault)),
        };

        // A mark must not outlive its run where no outcome replaces it, nor outlive the solitude:
        // the next death would be laid at this row's door.
        if marked && (alone || matches!(outcome, Outcome::Interrupted | Outcome::BatchFailed)) {
            _ = in_time(self.instance.store.unmark_started(&ids(run))).await;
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
        if run.caution != Caution::None {
            *marked = true;
            self.mark(run).await.map_err(|_| not_started())?;
        }

        let mut delivery = pin!(async {
            let delivery = caught(self.target.deliver(&run.rows, reserved));
            tokio::select! {
                biased;
                result = self.slot.meter.measure(&run.rows, delivery) => result,
                () = cancellation.cancelled() => Err(not_started()),
            }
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
        Box::pin(in_time(store.mark_started(&ids(run), clock.now()))).await
    }

    fn judge(&self, row: &Row, fault: Fault) -> Failure {
        let verdict = fault.verdict;
        let failure = self.retry.judge(row, fault);
        self.slot.meter.count(&failure);
        self.complaints.failed(&self.slot.listener, row, verdict, &failure);
        failure
    }
}

fn ids(run: &Run) -> Vec<i64> {
    run.rows.iter().map(|row| row.id).collect()
}
