//! Keeps handlers from taking all of the application's connections, and from starving each other.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

use crate::store::Capabilities;

/// A run that takes longer is marked `PROCESSING`, and holds up neither the rest of its lane nor
/// other listeners' transactions.
pub(crate) const SLOW: Duration = Duration::from_secs(1);

/// The most connections that an instance opens beside its pool for listeners that would starve.
const OVERFLOW: usize = 16;

/// The transactions that all handlers of an instance may have open.
pub(crate) struct Permits {
    pool: Arc<Semaphore>,
    overflow: Arc<Semaphore>,
    /// When one of `pool` was last taken. If none is free, all have been held since then.
    last_taken: Mutex<Instant>,
}

/// One listener's way to the [`Permits`].
pub(crate) struct ListenerPermits {
    shared: Arc<Permits>,
    /// Only one of its runs waits for a permit, so listeners take turns whatever their concurrency.
    queue: tokio::sync::Mutex<()>,
    /// Held with one of its transactions, so a listener that has any gets no overflow.
    first: Arc<Semaphore>,
}

pub(crate) struct HandlerPermit {
    pub outside_pool: bool,
    _held: [Option<OwnedSemaphorePermit>; 2],
}

impl Permits {
    pub fn new(
        Capabilities { handler_transactions, has_one_writer, .. }: Capabilities,
    ) -> Arc<Self> {
        Arc::new(Self {
            pool: Arc::new(Semaphore::new(handler_transactions)),
            overflow: Arc::new(Semaphore::new(if has_one_writer { 0 } else { OVERFLOW })),
            last_taken: Mutex::new(Instant::now()),
        })
    }

    pub fn for_listener(self: &Arc<Self>) -> Arc<ListenerPermits> {
        let (queue, first) = (Default::default(), Arc::new(Semaphore::new(1)));
        Arc::new(ListenerPermits { shared: self.clone(), queue, first })
    }

    fn last_taken(&self) -> MutexGuard<'_, Instant> {
        self.last_taken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ListenerPermits {
    pub async fn acquire(&self) -> HandlerPermit {
        let _turn = self.queue.lock().await;
        let in_pool = tokio::select! {
            biased;
            in_pool = self.shared.pool.clone().acquire_owned() => in_pool,
            overflow = self.overflow() => return overflow,
        };
        *self.shared.last_taken() = Instant::now();
        let first = self.first.clone().try_acquire_owned();
        HandlerPermit { outside_pool: false, _held: [in_pool.ok(), first.ok()] }
    }

    /// Waits until this listener has no transaction, and all that others have are slow.
    async fn overflow(&self) -> HandlerPermit {
        let first = self.first.clone().acquire_owned().await;
        loop {
            let all_slow = *self.shared.last_taken() + SLOW;
            if all_slow <= Instant::now() {
                break;
            }
            sleep_until(all_slow).await;
        }
        let overflow = self.shared.overflow.clone().acquire_owned().await;
        HandlerPermit { outside_pool: true, _held: [overflow.ok(), first.ok()] }
    }
}
