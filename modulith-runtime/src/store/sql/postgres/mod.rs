//! PostgreSQL: leases run on the server's clock, and hints travel by NOTIFY.

mod horizon;
mod spares;
mod transactions;
mod values;

use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use sqlx::postgres::{PgListener, PgRow};
use sqlx::{AssertSqlSafe, Executor, PgPool, Postgres};
use uuid::Uuid;

use horizon::Horizon;
use spares::Spares;
use transactions::{SessionLimits, application_name};
use values::{Batch, run};

use super::connections::{Connections, pool_like};
use super::migrations::{create_schema, create_version_table, select_version};
use super::partial::{self, PartialIndexes};
use super::{Access, Columns, Dialect, SqlStore, Statement, Tables, Written};
use crate::store::{Completion, Database, Hint, Pool, stable_hash};
use crate::{CompletionMode, Config, Error, Result};

const ENGINE_CONNECTIONS: usize = 4;
/// A NOTIFY payload must be shorter than 8000 bytes.
const HINT_BYTES: usize = 7999;

/// The timeout frees the locks of an instance that freezes in here.
const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'";
/// The settings are local, because behind a pooler those of a session would reach other clients.
const BEGIN_ON_INDEXES: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; \
    SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL lock_timeout = '20s'; \
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off; \
    SET LOCAL jit = off";

pub struct PostgresDialect {
    pool: PgPool,
    engine: Connections<Postgres>,
    lease: Connections<Postgres>,
    spares: Spares,
    horizon: Horizon,
    channel: String,
    session_limits: OnceLock<SessionLimits>,
}

impl Pool for PgPool {
    type Database = Postgres;
}

impl Database for Postgres {
    const NAME: &'static str = "PostgreSQL";

    type Pool = PgPool;
    type Connection = sqlx::PgConnection;
    type Transaction<'c> = sqlx::Transaction<'c, Postgres>;
    type Store = SqlStore<PostgresDialect>;

    fn connection<'t>(transaction: &'t mut Self::Transaction<'_>) -> &'t mut Self::Connection {
        transaction
    }

    fn store(pool: PgPool, config: &Config) -> Result<Self::Store> {
        let tables = Tables::new(config)?;
        let dialect = PostgresDialect {
            engine: Connections::new(pool.clone(), ENGINE_CONNECTIONS),
            lease: Connections::new(pool.clone(), 1),
            spares: Spares::new(pool.clone()),
            horizon: Horizon::default(),
            channel: format!("modulith_{:x}", stable_hash(&tables.qualifier)),
            session_limits: OnceLock::new(),
            pool,
        };
        Ok(SqlStore::new(dialect, tables))
    }
}

impl PostgresDialect {
    async fn run_as_operator(&self, statements: &[Statement]) -> Result<Written<PgRow>> {
        // Without a transaction, the server would finish and commit a change that was interrupted.
        let mut transaction = self.pool.begin().await?;
        let mut written = Written::default();
        for statement in statements {
            written = run(&mut transaction, statement, false).await?;
        }
        transaction.commit().await?;
        Ok(written)
    }
}

#[async_trait]
impl Dialect for PostgresDialect {
    type Row = PgRow;

    const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

    fn among(column: &str, parameter: &str) -> String {
        format!("{column} = ANY ({parameter})")
    }

    fn has_key(parameter: &str) -> String {
        format!("hashtext(ordering_key) = hashtext({parameter}) AND ordering_key = {parameter}")
    }

    fn complete(tables: &Tables, ids: &[i64], completion: Completion) -> Vec<Statement> {
        let sql = format!("SELECT {}modulith_complete($1, $2, $3, FALSE)", tables.qualifier);
        vec![Statement::new(sql).bind(ids).bind(mode_name(completion.mode)).bind(completion.now)]
    }

    async fn query(&self, access: Access, statement: Statement) -> Result<Vec<PgRow>> {
        Ok(match access {
            Access::Operator => {
                run(&mut *self.pool.acquire().await?, &statement, false).await?.rows
            }
            _ => self.write(access, vec![statement]).await?.rows,
        })
    }

    async fn write(&self, access: Access, statements: Vec<Statement>) -> Result<Written<PgRow>> {
        let begin_if_several = (statements.len() > 1).then_some(BEGIN);
        match access {
            Access::Engine => self.engine.run(&Batch(Some(BEGIN_ON_INDEXES), &statements)).await,
            Access::Direct => self.engine.run(&Batch(begin_if_several, &statements)).await,
            Access::Lease => self.lease.run(&Batch(begin_if_several, &statements)).await,
            Access::Operator => self.run_as_operator(&statements).await,
        }
    }

    async fn version(&self, tables: &Tables) -> Result<usize> {
        let mut connection = self.pool.acquire().await?;
        let facts = "SELECT to_regclass($1) IS NOT NULL, current_setting('server_encoding')";
        let (exists, encoding): (bool, String) =
            sqlx::query_as(facts).bind(&tables.version).fetch_one(&mut *connection).await?;
        if !["UTF8", "SQL_ASCII"].contains(&&*encoding) {
            let fix = "which cannot hold every event; use a database created with ENCODING 'UTF8'";
            return Err(Error::Schema(format!("the database's encoding is {encoding}, {fix}")));
        }
        _ = self.session_limits.set(SessionLimits::of(&mut connection).await?);
        if !exists {
            return Ok(0);
        }
        Ok(connection.fetch_one(AssertSqlSafe(select_version::<Self>(tables))).await?.count(0)?
            as usize)
    }

    async fn upgrade(
        &self,
        tables: &Tables,
        script_from: &(dyn Fn(usize) -> String + Sync),
    ) -> Result<()> {
        let mut transaction = self.pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
        // One lock for all prefixes, since they may share a schema that is yet to be created.
        transaction.execute("SELECT pg_advisory_xact_lock(hashtext('modulith migration'))").await?;
        // Even `IF NOT EXISTS` needs the right to create schemas.
        let find_schema =
            sqlx::query("SELECT 1 FROM pg_namespace WHERE nspname = $1").bind(&tables.schema);
        if let (None, Some(create)) =
            (transaction.fetch_optional(find_schema).await?, create_schema(tables))
        {
            transaction.execute(AssertSqlSafe(create)).await?;
        }
        transaction.execute(AssertSqlSafe(create_version_table(tables))).await?;
        let version =
            transaction.fetch_one(AssertSqlSafe(select_version::<Self>(tables))).await?.count(0)?;
        transaction.execute(AssertSqlSafe(script_from(version as usize))).await?;
        Ok(transaction.commit().await?)
    }

    async fn listeners_with_rows(&self, tables: &Tables) -> Result<Vec<String>> {
        let query = Statement::new(partial::listeners_with_rows::<Self>(tables));
        self.query(Access::Engine, query).await?.iter().map(|row| row.text(0)).collect()
    }
}

#[async_trait]
impl PartialIndexes for PostgresDialect {
    const DATE: &str = "TIMESTAMPTZ";

    const LEASE_HOLDS: &str = "lease_end > now()";

    fn each(parameter: &str) -> String {
        format!("json_array_elements(CAST({parameter} AS json)) AS item")
    }

    fn using(_index: &str) -> String {
        String::new()
    }

    fn among_each(_: &Tables, parameter: &str, subquery: &str) -> String {
        format!(
            "id = ANY (ARRAY(SELECT found.id FROM {}, LATERAL {subquery} AS found))",
            Self::each(parameter)
        )
    }

    fn read(tables: &Tables) -> String {
        let qualifier = &tables.qualifier;
        format!("SELECT * FROM {qualifier}modulith_read($1, $2, $3, $4, $5, $6, $7, $8, $9)")
    }

    async fn settled(&self, tables: &Tables) -> Result<i64> {
        let rows = self.query(Access::Direct, self.horizon.question(tables)).await?;
        rows.first().map_or(Ok(0), |row| self.horizon.answer(row))
    }

    fn enroll(
        &self,
        tables: &Tables,
        instance: Uuid,
        manifest: String,
        lease: Duration,
    ) -> Result<Statement> {
        let sql = format!(
            "INSERT INTO {} (id, lease_end, manifest) VALUES ($1, {LEASE_END}, $3) \
             ON CONFLICT (id) DO UPDATE SET lease_end = excluded.lease_end",
            tables.instance
        );
        Ok(Statement::new(sql).bind(instance).bind(lease.as_millis() as i64).bind(&*manifest))
    }

    async fn renew(
        &self,
        tables: &Tables,
        instance: Uuid,
        lease: Duration,
        leaving: bool,
    ) -> Result<bool> {
        let sql = format!(
            "UPDATE {} SET lease_end = {LEASE_END}, leaving = $3 WHERE id = $1",
            tables.instance
        );
        let statement =
            Statement::new(sql).bind(instance).bind(lease.as_millis() as i64).bind(leaving);
        Ok(self.write(Access::Lease, vec![statement]).await?.changed == 1)
    }

    fn is_alive(&self, _: Uuid, lease_holds: bool) -> Result<bool> {
        Ok(lease_holds)
    }

    /// A frozen instance's handlers would keep their row locks from the new owner. A role may end
    /// its own sessions; those of another end by their idle timeout.
    async fn clean_up_after(&self, instance: Uuid) -> Result<()> {
        let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                   WHERE application_name = $1 AND usename = current_user";
        let statement = Statement::new(sql.into()).bind(&*application_name(instance));
        self.write(Access::Lease, vec![statement]).await.map(drop)
    }

    async fn send_hint(&self, hint: &Hint) -> Result<()> {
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

    async fn receive_hints(&self, receive: &(dyn Fn(Hint) + Send + Sync)) -> Result<()> {
        let mut listener = PgListener::connect_with(&pool_like(&self.pool)).await?;
        listener.eager_reconnect(false);
        listener.listen(&self.channel).await?;
        receive(Hint::Poll);
        while let Some(notification) = listener.try_recv().await? {
            receive(serde_json::from_str(notification.payload()).unwrap_or(Hint::Poll));
        }
        Ok(())
    }
}

fn mode_name(mode: CompletionMode) -> &'static str {
    match mode {
        CompletionMode::Update => "UPDATE",
        CompletionMode::Delete => "DELETE",
        CompletionMode::Archive => "ARCHIVE",
    }
}

const LEASE_END: &str = "now() + $2 * INTERVAL '1 millisecond'";
