use std::sync::Arc;
use std::time::{Duration, Instant};

use modulith_core::{Error, Result};
use tokio::sync::{Mutex, OwnedMutexGuard};

/// After writing almost without a break for this long, delivery takes one.
const LONGEST_STRETCH: Duration = Duration::from_secs(1);
/// SQLite's busy handler tries the lock at least every 100 ms.
const BREAK: Duration = Duration::from_millis(110);

/// Lets this instance's writers take turns. SQLite's own lock is not fair: whoever finds it taken
/// sleeps and tries again, and can lose every time.
pub(super) struct Turns {
    load: Arc<Mutex<Load>>,
    timeout: Duration,
}

struct Load {
    /// How much longer handlers have lately held the lock than left it free.
    excess: Duration,
    since: Instant,
}

pub(super) struct Turn {
    load: OwnedMutexGuard<Load>,
    for_handler: bool,
}

impl Turns {
    pub fn new(timeout: Duration) -> Self {
        Self {
            load: Arc::new(Mutex::new(Load { excess: Duration::ZERO, since: Instant::now() })),
            timeout,
        }
    }

    pub async fn take(&self) -> Result<Turn> {
        let load = tokio::time::timeout(self.timeout, self.load.clone().lock_owned()).await.map_err(|_| {
            let cause = "SQLite has one writer, and another transaction has not ended; do not begin \
                         one while this task, or the handler it runs in, holds another";
            Error::Database(format!("no write lock within {:?}: {cause}", self.timeout).into())
        })?;
        Ok(Turn { load, for_handler: false })
    }

    /// Leaves gaps for writers that do not take turns: the application's plain statements, and
    /// other processes. A backlog of handlers would otherwise lock them out.
    pub async fn take_for_handler(&self) -> Result<Turn> {
        let mut turn = self.take().await?;
        turn.load.excess = turn.load.excess.saturating_sub(turn.load.since.elapsed());
        if turn.load.excess > LONGEST_STRETCH {
            turn.load.excess = Duration::ZERO;
            drop(turn);
            tokio::time::sleep(BREAK).await;
            turn = self.take().await?;
        }
        turn.load.since = Instant::now();
        turn.for_handler = true;
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if self.for_handler {
            let held = self.load.since.elapsed();
            *self.load = Load { excess: self.load.excess + held, since: Instant::now() };
        }
    }
}
