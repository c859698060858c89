//! Makes one run, of a listener's rows or of a broker's messages, and judges how it ended.

use std::sync::Arc;

use super::failure_log::FailureLog;
use super::isolation::Isolation;
use super::listener_state::ListenerState;
use super::pacer::Pacer;
use super::{Delivered, Instance, RetryPolicy, Target};
use crate::fault::{Fault, Verdict, caught};
use crate::publish::HandlerPermit;
use crate::scheduler::Outcome;
use crate::store::{Failure, Row};

pub(super) struct Runner<T: ?Sized = dyn Target> {
    pub instance: Arc<Instance>,
    pub state: Arc<ListenerState>,
    pub retry: RetryPolicy,
    pub pacer: Pacer,
    pub isolation: Arc<Isolation>,
    pub failure_log: FailureLog,
    pub target: Box<T>,
}

impl<T: Target + ?Sized> Runner<T> {
    pub async fn deliver(
        &self,
        rows: &[Row],
        reserved: Option<HandlerPermit>,
    ) -> Result<Delivered, Fault> {
        self.state.meter.measure(rows, caught(self.target.deliver(rows, reserved))).await
    }

    /// Logs and counts the `result` of a run, and says what becomes of its rows.
    pub fn conclude(&self, rows: &[Row], result: Result<Delivered, Fault>) -> Outcome {
        let fault = match result {
            Ok(delivered) => {
                self.failure_log.succeeded(&self.state, &rows[0]);
                return match delivered {
                    Delivered::Handled => Outcome::Handled,
                    Delivered::Committed => Outcome::Committed,
                };
            }
            Err(Fault { verdict: Verdict::NotStarted, reason }) => {
                self.failure_log.waits(&self.state, &reason);
                return Outcome::Interrupted;
            }
            Err(fault) => fault,
        };
        self.state.incidents.runs.close();
        if rows.len() > 1 && fault.verdict != Verdict::Escaped {
            return Outcome::BatchFailed;
        }
        let judge = |row| {
            let failure = self.retry.judge(row, &fault);
            self.report(row, fault.verdict, &failure);
            failure
        };
        let is_deferral = matches!(fault.verdict, Verdict::RetryAfter(_));
        Outcome::Failed { failures: rows.iter().map(judge).collect(), is_deferral }
    }

    pub fn report(&self, row: &Row, verdict: Verdict, failure: &Failure) {
        self.state.meter.count(failure);
        self.failure_log.failed(&self.state.listener, row, verdict, failure);
    }
}
