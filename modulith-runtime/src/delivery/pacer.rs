//! Keeps handlers that compute from freezing the application, whose runtime they share.
//!
//! Tokio's own budget counts operations, not time. Nor is it enough for each worker to yield: the
//! runtime looks at its sockets and timers only after all that are ready have had their turn.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Semaphore;

/// How long a worker may compute before it gives way.
const SLICE: Duration = Duration::from_millis(1);

/// One listener's. Workers that have used up their slice come back one for each thread at a time.
pub(super) struct Pacer {
    turns: Arc<Semaphore>,
    /// Whether the last run took a whole slice. If so, a new worker starts with none.
    is_heavy: AtomicBool,
}

impl Pacer {
    pub fn new() -> Self {
        let threads = Handle::current().metrics().num_workers();
        Self { turns: Arc::new(Semaphore::new(threads)), is_heavy: AtomicBool::new(true) }
    }

    /// For another listener of the same instance.
    pub fn sibling(&self) -> Self {
        Self { turns: self.turns.clone(), is_heavy: AtomicBool::new(true) }
    }

    /// What a new worker counts as used.
    pub fn head_start(&self) -> Duration {
        if self.is_heavy.load(Ordering::Relaxed) { SLICE } else { Duration::ZERO }
    }

    /// `used` is how long the worker has computed since it last gave way.
    pub async fn run<T>(&self, used: &mut Duration, run: impl Future<Output = T>) -> T {
        if *used >= SLICE {
            let _turn = self.turns.acquire().await;
            tokio::task::yield_now().await;
            *used = Duration::ZERO;
        }
        let (mut run, before) = (pin!(run), *used);
        let output = poll_fn(|context| {
            let began = Instant::now();
            let poll = run.as_mut().poll(context);
            *used += began.elapsed();
            poll
        })
        .await;
        let is_heavy = *used - before >= SLICE;
        if self.is_heavy.load(Ordering::Relaxed) != is_heavy {
            self.is_heavy.store(is_heavy, Ordering::Relaxed);
        }
        output
    }
}
