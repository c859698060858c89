//! A subscription over a connection that is opened again whenever it breaks.
//!
//! Neither protocol puts a rejected message back ahead of those that were sent after it. So none
//! is rejected: what is not acknowledged returns, in order, when the connection ends.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use modulith_runtime::BoxError;
use modulith_runtime::transport::{
    Incoming, Receipt, Redelivery, Refusal, Source, Subscription, Trouble, async_trait,
};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::shared::in_time;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// One connection's consumer.
#[async_trait]
pub(crate) trait Link: Sized + Send + 'static {
    /// What acknowledges a message, on this link only.
    type Tag: Send;

    /// It may be cancelled, and then loses nothing.
    async fn receive(&mut self) -> Result<(Incoming, Self::Tag), BoxError>;

    async fn ack(&mut self, tag: Self::Tag) -> Result<(), BoxError>;

    async fn close(self);
}

type Arrival = (Incoming, Box<dyn Receipt>);

pub(crate) struct Feed {
    arrivals: mpsc::Receiver<Arrival>,
    task: JoinSet<()>,
    trouble: Trouble,
}

impl Feed {
    /// Returns after the first attempt to open a link, whether or not that has worked.
    pub async fn start<L: Link, F>(
        subscription: &Subscription,
        open: impl Fn() -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<L, BoxError>> + Send,
    {
        let ((sender, arrivals), (tried, first_try)) = (mpsc::channel(1), oneshot::channel::<()>());
        let (trouble, mut task, mut tried) =
            (Trouble::of(subscription), JoinSet::new(), Some(tried));
        let shared = trouble.clone();
        task.spawn(async move {
            while !sender.is_closed() {
                let opening = open();
                let connection = async {
                    let link = in_time(opening).await;
                    drop(tried.take());
                    let mut link = link?;
                    trouble.recovered();
                    let result = relay(&mut link, &sender).await;
                    _ = tokio::time::timeout(CLOSE_TIMEOUT, link.close()).await;
                    result
                };
                let result = AssertUnwindSafe(connection).catch_unwind().await;
                let result = result.unwrap_or_else(|_| Err("the client has panicked".into()));
                drop(tried.take());
                if let Err(error) = result {
                    tokio::select! {
                        biased;
                        () = trouble.back_off(&error) => {}
                        () = sender.closed() => {}
                    }
                }
            }
        });
        _ = first_try.await;
        Self { arrivals, task, trouble: shared }
    }
}

/// Until the link breaks, or the source is closed and every receipt answered.
async fn relay<L: Link>(link: &mut L, arrivals: &mpsc::Sender<Arrival>) -> Result<(), BoxError> {
    let (answers, mut handled) = mpsc::unbounded_channel();
    let mut room = None;
    loop {
        tokio::select! {
            biased;
            Some(tag) = handled.recv() => link.ack(tag).await?,
            () = arrivals.closed() => break,
            Ok(permit) = arrivals.reserve(), if room.is_none() => room = Some(permit),
            received = link.receive(), if room.is_some() => {
                let (incoming, tag) = received?;
                if let Some(room) = room.take() {
                    room.send((incoming, Box::new(Ticket { tag, answers: answers.clone() })));
                }
            }
        }
    }
    drop((answers, room));
    while let Some(tag) = handled.recv().await {
        link.ack(tag).await?;
    }
    Ok(())
}

#[async_trait]
impl Source for Feed {
    async fn next(&mut self) -> Arrival {
        match self.arrivals.recv().await {
            Some(arrival) => arrival,
            None => std::future::pending().await,
        }
    }

    fn redelivery(&self) -> Redelivery {
        Redelivery::Kept
    }

    fn trouble(&self) -> Option<Trouble> {
        Some(self.trouble.clone())
    }

    async fn close(self: Box<Self>) {
        let Self { arrivals, mut task, .. } = *self;
        drop(arrivals);
        task.join_next().await;
    }
}

struct Ticket<T> {
    tag: T,
    answers: mpsc::UnboundedSender<T>,
}

impl<T: Send> Receipt for Ticket<T> {
    fn ack(self: Box<Self>) {
        _ = self.answers.send(self.tag);
    }

    fn nack(self: Box<Self>, _: &Refusal) {}

    fn is_void(&self) -> bool {
        self.answers.is_closed()
    }
}

/// A message without an id of its sender's gets a new one each time, since equal ones need not be the same.
pub(crate) fn id_or_new(id: Option<String>) -> String {
    id.filter(|id| !id.is_empty()).unwrap_or_else(|| uuid::Uuid::now_v7().to_string())
}
