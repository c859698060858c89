//! PostgreSQL: leases run on the server's clock, and hints travel by NOTIFY.

mod batches;
mod connection_cache;
mod hints;
mod horizon;
mod insert;
mod read;
mod setup;
mod transactions;
mod values;

use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use connection_cache::ConnectionCache;
use horizon::Horizon;
use modulith_core::store::{Completion, Hint, Row, RowId, Selection, stable_hash};
use modulith_core::timeout::with_timeout;
use modulith_core::{CompletionMode, Config, Result};
use setup::Defaults;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Executor, PgPool, Postgres};
use transactions::application_name;
use uuid::Uuid;
use values::{Batch, run};

use super::connections::{Connections, close_read_only};
use super::migrations::{DROP_OLD_TABLES, create_schema, create_version_table, select_version};
use super::partial::{self, PartialIndexes};
use super::{Access, Columns, Dialect, Located, Migration, SqlStore, Statement, Tables, Written};
use crate::Backend;
use crate::statement::Value;

const ENGINE_CONNECTIONS: usize = 4;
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
    cache: ConnectionCache,
    horizon: Horizon,
    channel: String,
    defaults: OnceLock<Defaults>,
    config: Config,
}

impl Backend for Postgres {
    type Dialect = PostgresDialect;

    fn open(pool: PgPool, config: &Config) -> Result<SqlStore<PostgresDialect>> {
        let tables = Tables::new(config)?;
        let dialect = PostgresDialect {
            engine: Connections::new(pool.clone(), ENGINE_CONNECTIONS, config.long_timeout()),
            lease: Connections::new(pool.clone(), 1, config.long_timeout()),
            cache: ConnectionCache::new(pool.clone(), config.database_timeout),
            horizon: Horizon::default(),
            channel: format!("modulith_{:x}", stable_hash(&tables.qualifier)),
            defaults: OnceLock::new(),
            config: config.clone(),
            pool,
        };
        Ok(SqlStore::new(dialect, tables, config))
    }
}

impl PostgresDialect {
    fn defaults(&self) -> &Defaults {
        static ASSUMED: LazyLock<Defaults> = LazyLock::new(Defaults::assumed);
        self.defaults.get().unwrap_or(&ASSUMED)
    }

    /// Without a transaction, the server would finish and commit a change that was interrupted.
    async fn run_as_operator(&self, statements: &[Statement]) -> Result<Written<PgRow>> {
        with_timeout(self.config.long_timeout(), async {
            let begin =
                format!("BEGIN ISOLATION LEVEL READ COMMITTED; {}", self.defaults().set_role());
            let mut transaction = self.pool.begin_with(AssertSqlSafe(begin)).await?;
            let mut written = Written::default();
            for statement in statements {
                written = run(&mut transaction, statement, false).await?;
            }
            transaction.commit().await?;
            Ok(written)
        })
        .await
    }

    /// Ends the handlers' sessions whose name is like `pattern`. A role may end its own; those of
    /// another end by their idle timeout.
    async fn terminate_handlers(&self, access: Access, pattern: &str) -> Result<()> {
        let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
                   WHERE application_name LIKE $1 AND usename = current_user";
        self.write(access, vec![Statement::new(sql.into()).bind(pattern)]).await.map(drop)
    }
}

#[async_trait]
impl Dialect for PostgresDialect {
    type Row = PgRow;

    const MIGRATIONS: &[Migration] = &[
        Migration::breaking(include_str!("migrations/1.sql")),
        Migration::breaking(concat!(
            include_str!("migrations/2.sql"),
            "\n",
            include_str!("migrations/functions.sql")
        )),
        Migration::breaking(include_str!("migrations/3.sql")),
        DROP_OLD_TABLES,
    ];
    const AROUND_SCRIPT: [&str; 2] = ["BEGIN;\n", "COMMIT;\n"];
    const DATE: &str = "TIMESTAMPTZ";
    const FIND: &str = "strpos";

    fn among(column: &str, parameter: &str) -> String {
        format!("{column} = ANY ({parameter})")
    }

    fn has_key(parameter: &str) -> String {
        format!("hashtext(ordering_key) = hashtext({parameter}) AND ordering_key = {parameter}")
    }

    fn triples(statement: &mut Statement, rows: Vec<[i64; 3]>) -> (String, [String; 3]) {
        let columns = [0, 1, 2]
            .map(|at| statement.parameter(Value::Ints(rows.iter().map(|row| row[at]).collect())));
        (
            format!("unnest({}) AS item (a, b, c)", columns.join(", ")),
            ["item.a", "item.b", "item.c"].map(String::from),
        )
    }

    /// A transaction that has neither a number nor a snapshot will read the present interests.
    async fn wait_for_older_transactions(&self, _: &Tables) -> Result<()> {
        let running = async || -> Result<HashSet<String>> {
            let query = Statement::new(include_str!("sql/running_transactions.sql").into());
            self.query(Access::Direct, query).await?.iter().map(|row| row.text(0)).collect()
        };
        let older = running().await?;
        while !older.is_disjoint(&running().await?) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    fn complete(tables: &Tables, rows: &[RowId], completion: Completion<'_>) -> Vec<Statement> {
        let sql = format!("SELECT {}modulith_finish($1, $2, $3, $4, $5)", tables.qualifier);
        let statement = Statement::new(sql).bind_rows(&ascending(rows)).bind(completion.listener);
        vec![statement.bind(mode_name(completion.mode)).bind(completion.now)]
    }

    fn in_batches(
        tables: &Tables,
        statement: &mut Statement,
        selection: &Selection,
    ) -> Option<(String, Vec<String>)> {
        Some((
            format!("{}_batch_row", tables.completion),
            batches::narrowed(tables, statement, selection),
        ))
    }

    fn batches_of(tables: &Tables, position: &str) -> Option<String> {
        Some(batches::of_event(tables, position))
    }

    fn purging(tables: &Tables) -> String {
        batches::purging(tables)
    }

    async fn query(&self, access: Access, statement: Statement) -> Result<Vec<PgRow>> {
        Ok(self.write(access, vec![statement]).await?.rows)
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

    async fn version(&self, tables: &Located) -> Result<usize> {
        with_timeout(self.config.long_timeout(), async {
            let mut transaction = self.pool.begin().await?;
            let mut version = 0;
            if setup::locate(&mut transaction, tables).await? {
                let select = AssertSqlSafe(select_version::<Self>(tables));
                version = transaction.fetch_one(select).await?.count(0)? as usize;
            }
            if version == Self::MIGRATIONS.len() {
                _ = self.defaults.set(Defaults::of(&mut transaction, tables).await?);
            }
            transaction.commit().await?;
            Ok(version)
        })
        .await
    }

    async fn faults(&self, tables: &Tables) -> Result<Vec<String>> {
        let faults = self.query(Access::Direct, setup::faults(tables, &self.config)).await?;
        faults.iter().map(|row| row.text(0)).collect()
    }

    async fn close_read_only_connections(&self) -> Result<()> {
        close_read_only(&self.pool).await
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
        // The scripts may have bare names, and what they add belongs beside the tables.
        let beside = "SELECT set_config('search_path', CAST(CAST(relnamespace AS REGNAMESPACE) AS TEXT), TRUE) \
                      FROM pg_class WHERE oid = to_regclass($1)";
        transaction.execute(sqlx::query(beside).bind(&tables.version)).await?;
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
    const UUID: &str = "UUID";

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

    const IS_AMONG_ROWS: &str = "id = ANY ($1) AND (event_id IN (SELECT unnest($2))) IS TRUE";

    fn epoch(tables: &Tables) -> String {
        format!("(SELECT {}modulith_epoch())", tables.qualifier)
    }

    fn read(tables: &Tables) -> String {
        format!(
            "SELECT * FROM {}modulith_read($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            tables.qualifier
        )
    }

    fn ready_rows(result: &[PgRow], bytes: usize) -> Result<Vec<Row>> {
        read::ready_rows(result, bytes)
    }

    async fn commit_horizon(&self, tables: &Tables) -> Result<i64> {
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
            "INSERT INTO {} (id, lease_end, manifest, format) VALUES ($1, {LEASE_END}, $3, 2) \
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

    /// A frozen instance's handlers would keep their row locks from the new owner.
    async fn clean_up_after(&self, instance: Uuid) -> Result<()> {
        self.terminate_handlers(Access::Lease, &application_name(instance, "%")).await
    }

    async fn send_hint(&self, hint: &Hint) -> Result<()> {
        self.notify(hint).await
    }

    async fn receive_hints(&self, receive: &(dyn Fn(Hint) + Send + Sync)) -> Result<()> {
        self.listen(receive).await
    }
}

/// As `modulith_finish` takes them.
fn ascending(rows: &[RowId]) -> Vec<RowId> {
    let mut rows = rows.to_vec();
    rows.sort_by_key(|row| row.id);
    rows
}

fn mode_name(mode: CompletionMode) -> &'static str {
    match mode {
        CompletionMode::Delete => "DELETE",
        CompletionMode::Archive => "ARCHIVE",
        _ => "UPDATE",
    }
}

const LEASE_END: &str = "now() + $2 * INTERVAL '1 millisecond'";
