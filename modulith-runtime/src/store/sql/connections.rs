use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use sqlx::{ConnectOptions, Connection, Database, Pool};
use tokio::sync::Semaphore;

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A pool of one connection that is set up like the application's: the same hooks, and the
/// credentials that it has now. It logs no statements, which on MySQL hold their values.
pub(super) fn pool_like<DB: Database>(pool: &Pool<DB>) -> Pool<DB> {
    (pool.options().clone().min_connections(0).max_connections(1).acquire_timeout(CONNECT_TIMEOUT))
        .connect_lazy_with((*pool.connect_options()).clone().disable_statement_logging())
}

/// Connections of the store's own, which neither handlers nor the application can use up.
///
/// Unlike an sqlx pool it spends no round trip on pings, and a call that is cancelled closes its
/// connection, so a link that died in silence holds nothing up.
pub(super) struct Connections<DB: Database> {
    model: Pool<DB>,
    idle: Mutex<Vec<DB::Connection>>,
    permits: Semaphore,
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
    pub fn new(model: Pool<DB>, most: usize) -> Self {
        Self { model, idle: Mutex::default(), permits: Semaphore::new(most) }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<DB::Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn run<J: Job<DB>>(&self, job: &J) -> Result<J::Output> {
        let _permit = self.permits.acquire().await.map_err(|_| Error::Stopped)?;
        let idle = self.idle().pop();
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
        self.idle().push(connection);
        Ok(output)
    }
}
