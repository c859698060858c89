//! Passes a connection from one handler's transaction to the next. By way of sqlx's pool it would
//! cost two pings, which is as many round trips as the rest of a handler's transaction.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use modulith_core::timeout::with_timeout;
use sqlx::{AssertSqlSafe, Executor, PgPool, Postgres};

/// How long a connection waits for the next handler.
const LINGER: Duration = Duration::from_millis(20);
/// So that the pool's limits and hooks still apply under steady load.
const RETURN_ONE_IN: u8 = 100;

/// sqlx lets go of a connection only with its transaction. So a cached one is a transaction that has committed
/// without sqlx knowing.
type Transaction = sqlx::Transaction<'static, Postgres>;

pub(super) struct ConnectionCache {
    pool: PgPool,
    kept: Arc<Mutex<Kept>>,
    timeout: Duration,
}

#[derive(Default)]
struct Kept {
    connections: Vec<Transaction>,
    /// The fewest that there have been since the last return: so many were not needed.
    fewest: usize,
    is_watched: bool,
}

impl ConnectionCache {
    pub fn new(pool: PgPool, timeout: Duration) -> Self {
        Self { pool, kept: Arc::default(), timeout }
    }

    /// With none cached, it takes a connection of `pool`.
    pub async fn begin(&self, pool: &PgPool, sql: String) -> sqlx::Result<Transaction> {
        let cached = lock(&self.kept).take();
        if let Some(mut cached) = cached
            && cached.execute(AssertSqlSafe(&*sql)).await.is_ok()
        {
            return Ok(cached);
        }
        pool.begin_with(AssertSqlSafe(sql)).await
    }

    pub fn keep(&self, committed: Transaction) {
        let is_only_one = self.pool.options().get_max_connections() == 1;
        if is_only_one || self.pool.is_closed() || fastrand::u8(..RETURN_ONE_IN) == 0 {
            return give_back(committed, self.timeout);
        }
        let mut kept = lock(&self.kept);
        kept.connections.push(committed);
        if !std::mem::replace(&mut kept.is_watched, true) {
            tokio::spawn(give_back_unneeded(self.kept.clone(), self.timeout));
        }
    }
}

impl Kept {
    fn take(&mut self) -> Option<Transaction> {
        let cached = self.connections.pop();
        self.fewest = self.fewest.min(self.connections.len());
        cached
    }
}

async fn give_back_unneeded(kept: Arc<Mutex<Kept>>, timeout: Duration) {
    loop {
        tokio::time::sleep(LINGER).await;
        let mut kept = lock(&kept);
        let unneeded = kept.fewest;
        kept.connections.drain(..unneeded).for_each(|cached| give_back(cached, timeout));
        kept.fewest = kept.connections.len();
        if kept.connections.is_empty() {
            kept.is_watched = false;
            return;
        }
    }
}

/// Without the BEGIN, the server would log a warning about sqlx's COMMIT.
fn give_back(mut cached: Transaction, timeout: Duration) {
    tokio::spawn(with_timeout(timeout, async move {
        cached.execute("BEGIN").await?;
        Ok(cached.commit().await?)
    }));
}

fn lock(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
}
