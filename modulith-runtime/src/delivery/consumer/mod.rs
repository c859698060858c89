//! Takes one subscription's messages to its subscribers, and their answers back to the broker.
//!
//! A message queues by key and runs as a row does. But the broker keeps it, not the store: it is
//! acknowledged once it is handled or set aside, and otherwise given back or kept for a retry.

mod counts;
mod intake;
mod redelivery;
mod run;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
pub use counts::SubscriptionCounts;
pub(crate) use counts::{Consumed, Counter};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, FuturesUnordered, StreamExt};
use intake::Intake;
use run::Answer;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::isolation::Isolation;
use super::pacer::Pacer;
use super::runner::Runner;
use super::{Instance, RetryPolicy, Target};
use crate::fault::Fault;
use crate::scheduler::Settings;
use crate::store::{Failure, Row};
use crate::transport::{Redelivery, Refusal, Source, Subscription};

const SHORTEST_BACKOFF: Duration = Duration::from_secs(1);

/// Where a subscription's messages go.
#[async_trait]
pub(crate) trait Subscribers: Target {
    /// Puts a message that will never be handled where an operator can find it.
    async fn set_aside(&self, row: &Row, failure: &Failure) -> Result<(), Fault>;
}

pub(crate) struct Consumer {
    pub listener: Arc<str>,
    pub subscription: Subscription,
    pub settings: Settings,
    pub retry: RetryPolicy,
    pub source: Box<dyn Source>,
    pub subscribers: Box<dyn Subscribers>,
    pub counter: Counter,
}

/// The two steps by which consumers end.
#[derive(Clone, Default)]
pub(super) struct Ending {
    /// Take and start nothing more.
    pub stop: CancellationToken,
    /// Cut short what still runs.
    pub cancel: CancellationToken,
}

type Runs = JoinSet<(Vec<Row>, Answer)>;

/// The messages that wait out a backoff. They outlast a panic of the source.
#[derive(Default)]
struct Waiting {
    to_give_back: FuturesUnordered<BoxFuture<'static, (Vec<Row>, Refusal)>>,
    to_retry: FuturesUnordered<BoxFuture<'static, Vec<Row>>>,
}

impl Consumer {
    pub(super) async fn run(
        self,
        instance: Arc<Instance>,
        pacer: Pacer,
        isolation: Arc<Isolation>,
        ending: Ending,
    ) {
        let Self { listener, subscription, settings, retry, mut source, subscribers, counter } =
            self;
        let Some(state) = instance.notifier.state(&listener).cloned() else { return };
        let pushed = source.redelivery() == Redelivery::Pushed;
        if let Some(trouble) = source.trouble() {
            _ = state.incidents.source.set(trouble.incident);
        }
        let runner = Arc::new(Runner {
            instance: instance.clone(),
            pacer,
            state,
            target: subscribers,
            retry,
            isolation,
            failure_log: Default::default(),
        });
        let mut intake = Intake::new(&subscription, settings, pushed, counter);
        let (mut runs, mut waiting) = (Runs::new(), Waiting::default());
        let consuming = async {
            loop {
                let consume = consume(&mut *source, &runner, &mut intake, &mut runs, &mut waiting);
                instance.panicked("receiving messages", consume).await;
            }
        };
        ending.stop.run_until_cancelled(consuming).await;

        let finishing = async {
            while let Some(Some(ended)) = ending.cancel.run_until_cancelled(runs.join_next()).await
            {
                if let Ok((rows, Answer::Ack)) = ended {
                    intake.ack(&rows);
                }
            }
            runs.shutdown().await;
            // Only now: given back earlier, they could run elsewhere beside the first of their key.
            intake.close();
        };
        tokio::join!(finishing, source.close());
    }
}

async fn consume(
    source: &mut dyn Source,
    runner: &Arc<Runner<dyn Subscribers>>,
    intake: &mut Intake,
    runs: &mut Runs,
    Waiting { to_give_back, to_retry }: &mut Waiting,
) -> ! {
    let redelivery = source.redelivery();
    let (pushed, kept) = (redelivery == Redelivery::Pushed, redelivery == Redelivery::Kept);
    // As a stream, a call of `next` survives the turns in which something else happens first.
    let mut arrivals =
        pin!(stream::unfold(source, async |source| Some((source.next().await, source))));

    let is_full = watch::Sender::new(false);
    let mut paused_until = None::<Instant>;
    loop {
        is_full.send_if_modified(|full| std::mem::replace(full, !intake.has_room()) != *full);
        while paused_until.is_none()
            && let Some(rows) = intake.next_run(runs.len())
        {
            runs.spawn(runner.clone().run_messages(rows, pushed));
        }
        tokio::select! {
            biased;
            Some(Ok((rows, answer))) = runs.join_next() => match answer {
                Answer::Ack => intake.ack(&rows),
                Answer::Split => {
                    let half = rows.len() / 2;
                    intake.put_back(rows, half);
                }
                Answer::Nack(refusal, _) | Answer::Wait(refusal) if pushed => intake.give_back(rows, &refusal),
                Answer::Nack(refusal, _) if kept => to_retry.push(sleep(refusal.delay).map(|()| rows).boxed()),
                Answer::Nack(refusal, backoff) => to_give_back.push(wait_out(backoff, is_full.subscribe()).map(|()| (rows, refusal)).boxed()),
                // Kept, because each nack brings a message nearer to the dead-letter topic.
                Answer::Wait(refusal) => {
                    paused_until = Some(Instant::now() + refusal.delay);
                    let all = rows.len();
                    intake.put_back(rows, all);
                }
            },
            Some(rows) = to_retry.next() => intake.put_back(rows, 1),
            Some((rows, refusal)) = to_give_back.next() => intake.give_back(rows, &refusal),
            Some(()) = async { sleep_until(paused_until?).await; Some(()) } => paused_until = None,
            Some((incoming, receipt)) = arrivals.next(), if intake.has_room() => {
                intake.admit(incoming, receipt, runner.instance.clock.now());
            }
            else => {}
        }
    }
}

/// Ends early while what waits leaves no room for other keys.
async fn wait_out(backoff: Duration, mut is_full: watch::Receiver<bool>) {
    let crowded = async {
        sleep(SHORTEST_BACKOFF).await;
        _ = is_full.wait_for(|&full| full).await;
    };
    _ = timeout(backoff, crowded).await;
}
