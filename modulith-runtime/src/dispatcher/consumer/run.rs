//! Makes one run of a subscriber, and says how to answer the broker.

use std::sync::Arc;
use std::time::Duration;

use super::Subscribers;
use crate::dispatcher::complaints::Complaints;
use crate::dispatcher::isolation::Isolation;
use crate::dispatcher::pacer::Pacer;
use crate::dispatcher::slot::Slot;
use crate::dispatcher::{Instance, RetryPolicy, caught};
use crate::handler::{Fault, Verdict};
use crate::store::{Retry, Row};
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

pub(super) struct Runner {
    pub instance: Arc<Instance>,
    pub pacer: Pacer,
    /// That of the listener which stands for the subscription.
    pub slot: Arc<Slot>,
    pub subscribers: Box<dyn Subscribers>,
    pub retry: RetryPolicy,
    /// Absent for pushed messages: their sender may be a run of this instance, which has the lock.
    pub isolation: Option<Arc<Isolation>>,
    pub complaints: Complaints,
}

impl Runner {
    pub async fn run(self: Arc<Self>, mut rows: Vec<Row>) -> (Vec<Row>, Answer) {
        let (mut answer, mut used) = (None, self.pacer.head_start());
        let paced =
            async { answer = Some(self.pacer.run(&mut used, self.answer(&mut rows)).await) };
        self.instance.panicked("a run", paced).await;
        (rows, answer.unwrap_or_else(|| wait("the run has panicked".into())))
    }

    async fn answer(&self, rows: &mut [Row]) -> Answer {
        let _guard = match &self.isolation {
            Some(isolation) => Some(isolation.enter(0).await),
            None => None,
        };
        let reserved = self.subscribers.reserve(&rows[0]).await;
        let delivery = caught(self.subscribers.deliver(rows, reserved));
        match self.slot.meter.measure(rows, delivery).await {
            Ok(_) => {
                self.complaints.succeeded(&self.slot, &rows[0]);
                Answer::Ack
            }
            Err(Fault { verdict: Verdict::NotStarted, reason }) => {
                self.complaints.waits(&self.slot, &reason);
                wait(reason)
            }
            Err(fault) if rows.len() > 1 && fault.verdict != Verdict::Escaped => Answer::Split,
            Err(fault) => {
                self.slot.incidents.runs.close();
                for row in rows {
                    if let nack @ Answer::Nack(..) = self.failed(row, &fault).await {
                        return nack;
                    }
                }
                Answer::Ack
            }
        }
    }

    async fn failed(&self, row: &mut Row, fault: &Fault) -> Answer {
        let failure = self.retry.judge(row, fault);
        self.slot.meter.count(&failure);
        self.complaints.failed(&self.slot.listener, row, fault.verdict, &failure);
        (row.attempts, row.failures) = (failure.attempts, failure.failures);
        let (reason, delay) = match failure.retry {
            Retry::Now => (failure.reason, Duration::ZERO),
            Retry::After(delay) => (failure.reason, delay),
            Retry::Never => match caught(self.subscribers.set_aside(row, &failure)).await {
                Ok(()) => return Answer::Ack,
                Err(fault) => {
                    self.complaints.waits(&self.slot, &fault.reason);
                    (fault.reason, self.retry.backoff.start)
                }
            },
        };
        let is_deferral = matches!(fault.verdict, Verdict::RetryAfter(_));
        let longest = if is_deferral { LONGEST_RETRY_AFTER } else { LONGEST_BACKOFF };
        Answer::Nack(Refusal { reason, delay, is_deferral }, delay.min(longest))
    }
}

fn wait(reason: String) -> Answer {
    Answer::Wait(Refusal::new(reason, PAUSE_AFTER_INTERRUPTION))
}
