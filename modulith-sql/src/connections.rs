use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use modulith_core::timeout::with_timeout;
use modulith_core::{Error, Result};
use sqlx::{Connection, Database, Pool};
use tokio::sync::Semaphore;

use crate::pool_like;

/// How long a connection is trusted to lead to the primary.
const TRUST: Duration = Duration::from_secs(5);

/// The [`Job`] that asks whether a connection's server takes writes.
pub(crate) struct IsWritable;

/// How many of the connections of `pool` handlers may hold.
pub(crate) fn half_of<DB: Database>(pool: &Pool<DB>) -> usize {
    (pool.options().get_max_connections() as usize / 2).max(1)
}

/// Closes the connections of `pool` that take no writes. The pool hands its idle ones out in turn.
pub(crate) async fn close_read_only<DB: Database>(pool: &Pool<DB>) -> Result<()>
where
    IsWritable: Job<DB, Output = bool>,
{
    for _ in 0..pool.size() {
        let mut connection = pool.acquire().await?;
        if !matches!(IsWritable.run(&mut connection).await, Ok(true)) {
            connection.close_on_drop();
        }
    }
    Ok(())
}

/// Connections of the store's own, which neither handlers nor the application can use up.
///
/// Unlike an sqlx pool it spends no round trip on pings, and a call that is cancelled closes its
/// connection, so a link that died in silence holds nothing up. It keeps no connection to a standby,
/// where reads would go on without an error and never see a new row.
pub(crate) struct Connections<DB: Database> {
    model: Pool<DB>,
    /// Each with the time until which it is trusted.
    idle: Mutex<Vec<(DB::Connection, Instant)>>,
    permits: Semaphore,
    timeout: Duration,
}

/// Work for one connection. If it fails, the connection is closed, and with it any transaction.
#[async_trait]
pub(crate) trait Job<DB: Database>: Sync {
    type Output;

    /// Whether it does no harm to run it again after an error that hid its success.
    fn is_repeatable(&self) -> bool {
        true
    }

    async fn run(&self, connection: &mut DB::Connection) -> Result<Self::Output>;
}

impl<DB: Database> Connections<DB>
where
    IsWritable: Job<DB, Output = bool>,
{
    pub fn new(model: Pool<DB>, most: usize, timeout: Duration) -> Self {
        Self { model, idle: Mutex::default(), permits: Semaphore::new(most), timeout }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(DB::Connection, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn run<J: Job<DB>>(&self, job: &J) -> Result<J::Output> {
        with_timeout(self.timeout, self.run_on_any(job)).await
    }

    async fn run_on_any<J: Job<DB>>(&self, job: &J) -> Result<J::Output> {
        let _permit = self.permits.acquire().await.map_err(|_| Error::Stopped)?;
        let idle = self.idle().pop();
        // The server may have closed an idle connection, so its error proves nothing.
        if let Some((mut connection, trusted_until)) = idle {
            if job.is_repeatable() {
                if let Ok(output) = self.run_on(connection, trusted_until, job).await {
                    return Ok(output);
                }
            } else if connection.ping().await.is_ok() {
                return self.run_on(connection, trusted_until, job).await;
            }
        }
        self.run_on(pool_like(&self.model).acquire().await?.detach(), Instant::now(), job).await
    }

    async fn run_on<J: Job<DB>>(
        &self,
        mut connection: DB::Connection,
        trusted_until: Instant,
        job: &J,
    ) -> Result<J::Output> {
        let output = job.run(&mut connection).await?;
        if Instant::now() < trusted_until {
            self.idle().push((connection, trusted_until));
        } else if matches!(IsWritable.run(&mut connection).await, Ok(true)) {
            self.idle().push((connection, Instant::now() + TRUST));
        }
        Ok(output)
    }
}
