//! Makes one run of a subscriber, and says how to answer the broker.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::RwLock;

use super::Subscribers;
use crate::dispatcher::complaints::Complaints;
use crate::dispatcher::slot::Slot;
use crate::dispatcher::{RetryPolicy, caught};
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
    /// The one message failed, and is to be given back after this long.
    Nack(Refusal, Duration),
    /// The subscriber never ran, and none should for the refusal's delay.
    Wait(Refusal),
}

pub(super) struct Runner {
    /// That of the listener which stands for the subscription.
    pub slot: Arc<Slot>,
    pub subscribers: Box<dyn Subscribers>,
    pub retry: RetryPolicy,
    /// Absent for pushed messages: their sender may be a run of this instance, which has the lock.
    pub solitude: Option<Arc<RwLock<()>>>,
    pub complaints: Complaints,
}

impl Runner {
    pub async fn run(self: Arc<Self>, mut rows: Vec<Row>) -> (Vec<Row>, Answer) {
        let _company = match &self.solitude {
            Some(solitude) => Some(solitude.read().await),
            None => None,
        };
        let reserved = self.subscribers.reserve(&rows[0]).await;
        let delivery = caught(self.subscribers.deliver(&rows, reserved));
        let answer = match self.slot.meter.measure(&rows, delivery).await {
            Ok(_) => {
                self.complaints.succeeded(&self.slot.listener, &rows[0]);
                Answer::Ack
            }
            Err(Fault { verdict: Verdict::NotStarted, reason }) => {
                self.complaints.waits(&self.slot.listener, &reason);
                Answer::Wait(Refusal::new(reason, PAUSE_AFTER_INTERRUPTION))
            }
            Err(_) if rows.len() > 1 => Answer::Split,
            Err(fault) => self.failed(&mut rows[0], fault).await,
        };
        (rows, answer)
    }

    async fn failed(&self, row: &mut Row, fault: Fault) -> Answer {
        let verdict = fault.verdict;
        let failure = self.retry.judge(row, fault);
        self.slot.meter.count(&failure);
        self.complaints.failed(&self.slot.listener, row, verdict, &failure);
        row.failures = failure.failures;
        let (reason, delay) = match failure.retry {
            Retry::Now => (failure.reason, Duration::ZERO),
            Retry::After(delay) => (failure.reason, delay),
            Retry::Never => match caught(self.subscribers.set_aside(row, &failure)).await {
                Ok(()) => return Answer::Ack,
                Err(fault) => {
                    self.complaints.waits(&self.slot.listener, &fault.reason);
                    (fault.reason, self.retry.backoff.start)
                }
            },
        };
        let asked_for = matches!(verdict, Verdict::RetryAfter(_));
        let longest = if asked_for { LONGEST_RETRY_AFTER } else { LONGEST_BACKOFF };
        Answer::Nack(Refusal::new(reason, delay), delay.min(longest))
    }
}
