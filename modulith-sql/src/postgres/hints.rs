//! Hints between instances, by NOTIFY.

use modulith_core::Result;
use modulith_core::store::Hint;
use modulith_core::timeout::{self, with_timeout};
use sqlx::Executor;
use sqlx::postgres::PgListener;

use super::PostgresDialect;
use crate::{Access, Dialect, Statement, pool_like};

/// A NOTIFY payload must be shorter than 8000 bytes.
const HINT_BYTES: usize = 7999;

impl PostgresDialect {
    pub(super) async fn notify(&self, hint: &Hint) -> Result<()> {
        let json = |hint: &Hint| serde_json::json!(hint).to_string();
        let payload = Some(json(hint))
            .filter(|json| json.len() <= HINT_BYTES)
            .unwrap_or_else(|| json(&Hint::Poll));
        // A hint may be lost, so its commit need not wait for the disk.
        let sql = "SELECT pg_notify($1, $2), set_config('synchronous_commit', 'off', TRUE)";
        let statement = Statement::new(sql.into()).bind(&*self.channel).bind(&*payload);
        // The heartbeat sends these, and must not wait behind the engine.
        let access = if *hint == Hint::Members { Access::Lease } else { Access::Direct };
        self.write(access, vec![statement]).await.map(drop)
    }

    pub(super) async fn listen(&self, receive: &(dyn Fn(Hint) + Send + Sync)) -> Result<()> {
        let mut listener = PgListener::connect_with(&pool_like(&self.pool)).await?;
        listener.eager_reconnect(false);
        let result = self.relay(&mut listener, receive).await;
        timeout::close(listener);
        result
    }

    async fn relay(
        &self,
        listener: &mut PgListener,
        receive: &(dyn Fn(Hint) + Send + Sync),
    ) -> Result<()> {
        let limit = self.config.database_timeout;
        with_timeout(limit, async { Ok(listener.listen(&self.channel).await?) }).await?;
        receive(Hint::Poll);
        loop {
            match tokio::time::timeout(limit, listener.try_recv()).await {
                Ok(Ok(Some(hint))) => {
                    receive(serde_json::from_str(hint.payload()).unwrap_or(Hint::Poll));
                }
                Ok(ended) => return Ok(ended.map(drop)?),
                // Nothing else tells a quiet connection from one that has died.
                Err(_) => {
                    _ = with_timeout(limit, async { Ok(listener.execute("").await?) }).await?
                }
            }
        }
    }
}
