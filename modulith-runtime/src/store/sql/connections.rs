use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use sqlx::{Connection, Database, Pool};
use tokio::sync::Semaphore;

use super::pool_like;
use crate::timeout::with_timeout;
use crate::{Error, Result};

/// Closes the connections of `pool` on which `is_writable` does not give `true`. The pool hands its
/// idle ones out in turn.
pub(super) async fn close_read_only<DB: Database>(
    pool: &Pool<DB>,
    is_writable: &impl Job<DB, Output = bool>,
) -> Result<()> {
    for _ in 0..pool.size() {
        let mut connection = pool.acquire().await?;
        if !matches!(is_writable.run(&mut connection).await, Ok(true)) {
            connection.close_on_drop();
        }
    }
    Ok(())
}

/// Connections of the store's own, which neither handlers nor the application can use up.
///
/// Unlike an sqlx pool it spends no round trip on pings, and a call that is cancelled closes its
/// connection, so a link that died in silence holds nothing up.
pub(super) struct Connections<DB: Database> {
    model: Pool<DB>,
    idle: Mutex<VecDeque<DB::Connection>>,
    permits: Semaphore,
    timeout: Duration,
}

/// Work for one connection. If it fails, the connection is closed, and with it any transaction.
#[async_trait]
pub(super) trait Job<DB: Database>: Sync {
    type Output;

    /// Whether it does no harm to run it again after an error that hid its success.
    fn is_repeatable(&self) -> bool {
        true
    }

    async fn run(&self, connection: &mut DB::Connection) -> Result<Self::Output>;
}

impl<DB: Database> Connections<DB> {
    pub fn new(model: Pool<DB>, most: usize, timeout: Duration) -> Self {
        Self { model, idle: Mutex::default(), permits: Semaphore::new(most), timeout }
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<DB::Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Closes the idle connections on which `is_writable` does not give `true`.
    pub async fn close_read_only(&self, is_writable: &impl Job<DB, Output = bool>) {
        // Each is put back at the other end.
        let count = self.idle().len();
        for _ in 0..count {
            let Ok(_permit) = self.permits.acquire().await else { return };
            let Some(mut connection) = self.idle().pop_front() else { return };
            if matches!(is_writable.run(&mut connection).await, Ok(true)) {
                self.idle().push_back(connection);
            }
        }
    }

    pub async fn run<J: Job<DB>>(&self, job: &J) -> Result<J::Output> {
        with_timeout(self.timeout, self.run_on_any(job)).await
    }

    async fn run_on_any<J: Job<DB>>(&self, job: &J) -> Result<J::Output> {
        let _permit = self.permits.acquire().await.map_err(|_| Error::Stopped)?;
        let idle = self.idle().pop_back();
        // The server may have closed an idle connection, so its error proves nothing.
        if let Some(mut connection) = idle {
            if job.is_repeatable() {
                if let Ok(output) = self.run_on(connection, job).await {
                    return Ok(output);
                }
            } else if connection.ping().await.is_ok() {
                return self.run_on(connection, job).await;
            }
        }
        self.run_on(pool_like(&self.model).acquire().await?.detach(), job).await
    }

    async fn run_on<J: Job<DB>>(
        &self,
        mut connection: DB::Connection,
        job: &J,
    ) -> Result<J::Output> {
        let output = job.run(&mut connection).await?;
        self.idle().push_back(connection);
        Ok(output)
    }
}
