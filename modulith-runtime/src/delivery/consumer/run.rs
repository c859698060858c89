//! Makes one run of a subscriber, and says how to answer the broker.

use std::sync::Arc;
use std::time::Duration;

use super::Subscribers;
use crate::delivery::runner::Runner;
use crate::fault::caught;
use crate::scheduler::Outcome;
use crate::store::{Failure, Retry, Row};
use crate::transport::Refusal;

/// A message that waits out its backoff takes room from others, so long waits are left to the broker.
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
const PAUSE_AFTER_INTERRUPTION: Duration = Duration::from_millis(500);

pub(super) enum Answer {
    Ack,
    /// Some message of the batch failed.
    Split,
    /// The messages failed, and are to be given back after this long.
    Nack(Refusal, Duration),
    /// The subscriber never ran, and none should for the refusal's delay.
    Wait(Refusal),
}

impl Runner<dyn Subscribers> {
    /// A message that `is_pushed` may come from a run of this instance, which has the lock of isolation.
    pub(super) async fn run_messages(
        self: Arc<Self>,
        mut rows: Vec<Row>,
        is_pushed: bool,
    ) -> (Vec<Row>, Answer) {
        let (mut answer, mut used) = (None, self.pacer.head_start());
        let paced = async {
            answer = Some(self.pacer.run(&mut used, self.answer(&mut rows, is_pushed)).await)
        };
        self.instance.panicked("a run", paced).await;
        (rows, answer.unwrap_or_else(|| wait("the run has panicked".into())))
    }

    async fn answer(&self, rows: &mut [Row], is_pushed: bool) -> Answer {
        let _guard = if is_pushed { None } else { Some(self.isolation.enter(0).await) };
        let reserved = self.target.reserve(&rows[0]).await;
        let result = self.deliver(rows, reserved).await;
        let reason = result.as_ref().err().map_or_default(|fault| fault.reason.clone());
        match self.conclude(rows, result) {
            Outcome::Handled | Outcome::Committed => Answer::Ack,
            Outcome::Interrupted => wait(reason),
            Outcome::BatchFailed => Answer::Split,
            Outcome::Failed { failures, is_deferral } => {
                for (row, failure) in rows.iter_mut().zip(failures) {
                    if let nack @ Answer::Nack(..) = self.failed(row, failure, is_deferral).await {
                        return nack;
                    }
                }
                Answer::Ack
            }
        }
    }

    async fn failed(&self, row: &mut Row, failure: Failure, is_deferral: bool) -> Answer {
        (row.attempts, row.failures) = (failure.attempts, failure.failures);
        let (reason, delay) = match failure.retry {
            Retry::Now => (failure.reason, Duration::ZERO),
            Retry::After(delay) => (failure.reason, delay),
            Retry::Never => match caught(self.target.set_aside(row, &failure)).await {
                Ok(()) => return Answer::Ack,
                Err(fault) => {
                    self.failure_log.waits(&self.state, &fault.reason);
                    (fault.reason, self.retry.backoff.start)
                }
            },
        };
        let longest = if is_deferral { LONGEST_RETRY_AFTER } else { LONGEST_BACKOFF };
        Answer::Nack(Refusal { reason, delay, is_deferral }, delay.min(longest))
    }
}

fn wait(reason: String) -> Answer {
    Answer::Wait(Refusal::new(reason, PAUSE_AFTER_INTERRUPTION))
}
