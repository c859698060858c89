//! SQLite: everything runs on the application's pool, one writer at a time.

mod presence;
mod transactions;
mod turns;
mod values;

use std::time::Duration;

use async_trait::async_trait;
use modulith_core::store::{Completion, Hint, READ_ONLY, Row, RowId};
use modulith_core::{Config, Result};
use presence::Presence;
use sqlx::pool::PoolConnection;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Connection, Executor, Sqlite, SqlitePool};
use turns::Turns;
use uuid::Uuid;
use values::run;

use super::migrations::{DROP_OLD_TABLES, create_version_table, select_version};
use super::partial::{self, BLOCKING, PARKED, PartialIndexes};
use super::{Access, Columns, Dialect, Located, Migration, SqlStore, Statement, Tables, Written};
use crate::Backend;
use crate::rows::{completing, ready_rows};
use crate::statement::Value;

/// A plain BEGIN takes the write lock late, and then fails at once if another writer came between.
const BEGIN: &str = "BEGIN IMMEDIATE";

/// With less room than this, the database counts as full.
const LEAST_FREE_BYTES: u64 = 64 << 10;

pub struct SqliteDialect {
    pool: SqlitePool,
    turns: Turns,
    presence: Presence,
}

impl Backend for Sqlite {
    type Dialect = SqliteDialect;

    fn open(pool: SqlitePool, config: &Config) -> Result<SqlStore<SqliteDialect>> {
        let turns = Turns::new(pool.options().get_acquire_timeout());
        let dialect = SqliteDialect { pool, turns, presence: Presence::default() };
        Ok(SqlStore::new(
            dialect,
            Tables::without_schema(config, <Self as sqlx::Database>::NAME)?,
            config,
        ))
    }
}

impl SqliteDialect {
    /// In a task of its own, since the pool closes a connection if the wait for it is cancelled at the
    /// wrong moment. A database in memory would go with its last one.
    async fn acquire(&self) -> Result<PoolConnection<Sqlite>> {
        let acquired = tokio::spawn(self.pool.acquire()).await;
        Ok(acquired.map_err(|error| modulith_core::Error::Database(error.into()))??)
    }
}

#[async_trait]
impl Dialect for SqliteDialect {
    type Row = SqliteRow;

    const MIGRATIONS: &[Migration] = &[
        Migration::breaking(include_str!("migrations/1.sql")),
        Migration::breaking(include_str!("migrations/2.sql")),
        Migration::breaking(include_str!("migrations/3.sql")),
        DROP_OLD_TABLES,
    ];
    const DATE: &str = "TEXT";
    const FOR_UPDATE: &str = "";

    fn among(column: &str, parameter: &str) -> String {
        format!("{column} IN (SELECT value FROM json_each({parameter}))")
    }

    fn triples(statement: &mut Statement, rows: Vec<[i64; 3]>) -> (String, [String; 3]) {
        let items = Self::each(&statement.parameter(Value::items(rows)));
        (items, [0, 1, 2].map(|at| format!("(item.value ->> {at})")))
    }

    /// Whoever changed the interests had the write lock, and a transaction with an older snapshot
    /// cannot get that any more.
    async fn wait_for_older_transactions(&self, _: &Tables) -> Result<()> {
        Ok(())
    }

    fn complete(tables: &Tables, rows: &[RowId], completion: Completion<'_>) -> Vec<Statement> {
        let source =
            format!("{} WHERE {} AND listener_id = $4", tables.delivery, Self::IS_AMONG_ROWS);
        let statements = completing::<Self>(tables, ("DELETE", &source), rows, completion);
        statements.into_iter().map(|statement| statement.bind(completion.listener)).collect()
    }

    async fn query(&self, _: Access, statement: Statement) -> Result<Vec<SqliteRow>> {
        Ok(run(&mut *self.acquire().await?, vec![statement]).await?.rows)
    }

    async fn write(&self, _: Access, statements: Vec<Statement>) -> Result<Written<SqliteRow>> {
        let _turn = self.turns.take().await?;
        let mut connection = self.acquire().await?;
        let mut transaction = connection.begin_with(BEGIN).await?;
        let written = run(&mut transaction, statements).await?;
        transaction.commit().await?;
        Ok(written)
    }

    async fn version(&self, tables: &Located) -> Result<usize> {
        let mut connection = self.acquire().await?;
        let facts = "SELECT file, EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $1) \
                     FROM pragma_database_list WHERE name = 'main'";
        let facts = connection.fetch_one(sqlx::query(facts).bind(&tables.version)).await?;
        self.presence.locate(facts.stored_text(0)?.unwrap_or_default());
        if !facts.flag(1)? {
            return Ok(0);
        }
        Ok(connection.fetch_one(AssertSqlSafe(select_version::<Self>(tables))).await?.count(0)?
            as usize)
    }

    /// A write would be surer proof, but must wait for any handler.
    async fn faults(&self, _: &Tables) -> Result<Vec<String>> {
        let facts = "SELECT query_only, (max_page_count - page_count + freelist_count) * page_size, \
                     file FROM pragma_query_only, pragma_max_page_count, \
                     pragma_page_count, pragma_freelist_count, pragma_page_size, pragma_database_list \
                     WHERE name = 'main'";
        let facts = self.acquire().await?.fetch_one(facts).await?;
        // A database in memory has no file.
        let on_disk = fs4::available_space(facts.text(2)?).unwrap_or(u64::MAX);
        let faults = [
            (facts.flag(0)?, READ_ONLY),
            (
                facts.total(1)? < LEAST_FREE_BYTES,
                "it is full; raise `max_page_count`, or purge rows",
            ),
            (on_disk < LEAST_FREE_BYTES, "its disk is full; free some space"),
        ];
        Ok(faults.into_iter().filter(|(holds, _)| *holds).map(|(_, fault)| fault.into()).collect())
    }

    async fn close_read_only_connections(&self) -> Result<()> {
        Ok(())
    }

    async fn upgrade(
        &self,
        tables: &Tables,
        script_from: &(dyn Fn(usize) -> String + Sync),
    ) -> Result<()> {
        let mut connection = self.acquire().await?;
        let mut transaction = connection.begin_with(BEGIN).await?;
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
impl PartialIndexes for SqliteDialect {
    const UUID: &str = "TEXT";

    const LEASE_HOLDS: &str = "FALSE";

    fn each(parameter: &str) -> String {
        format!("json_each({parameter}) AS item")
    }

    fn using(index: &str) -> String {
        format!("INDEXED BY {index}")
    }

    fn among_each(tables: &Tables, parameter: &str, subquery: &str) -> String {
        let (each, table) = (Self::each(parameter), &tables.delivery);
        format!(
            "id IN (SELECT found.id FROM {each} CROSS JOIN {table} AS found ON found.id IN {subquery})"
        )
    }

    const IS_AMONG_ROWS: &str =
        "id IN (SELECT value FROM json_each($1)) AND event_id IN (SELECT value FROM json_each($2))";

    /// SQLite loses commits only with the power, and so with this process.
    fn epoch(_: &Tables) -> String {
        "0".into()
    }

    fn read(tables: &Tables) -> String {
        format!(
            include_str!("sql/read.sql"),
            prefix = tables.prefix,
            any_blocking = BLOCKING.front::<Self>(tables, "id", "listener_id = $1", "1"),
            any_parked = PARKED.front::<Self>(tables, "id", "listener_id = $1", "1"),
            first_blocking = BLOCKING.first_of_key::<Self>(tables, "$1", "page.ordering_key"),
            first_parked = PARKED.first_of_key::<Self>(tables, "$1", "page.ordering_key"),
        )
    }

    fn ready_rows(result: &[SqliteRow], _: usize) -> Result<Vec<Row>> {
        ready_rows(result)
    }

    fn enroll(
        &self,
        tables: &Tables,
        instance: Uuid,
        manifest: String,
        _: Duration,
    ) -> Result<Statement> {
        self.presence.enter(instance)?;
        let sql = format!(
            "INSERT INTO {} (id, manifest, format) VALUES ($1, $2, 2) ON CONFLICT DO NOTHING",
            tables.instance
        );
        Ok(Statement::new(sql).bind(instance).bind(&*manifest))
    }

    async fn renew(
        &self,
        tables: &Tables,
        instance: Uuid,
        _: Duration,
        leaving: bool,
    ) -> Result<bool> {
        let about_it = |sql| Statement::new(sql).bind(instance);
        let rows = self
            .query(
                Access::Lease,
                about_it(format!("SELECT leaving FROM {} WHERE id = $1", tables.instance)),
            )
            .await?;
        let Some(row) = rows.first() else { return Ok(false) };
        if leaving && !row.flag(0)? {
            let update =
                about_it(format!("UPDATE {} SET leaving = TRUE WHERE id = $1", tables.instance));
            self.write(Access::Lease, vec![update]).await?;
        }
        Ok(true)
    }

    fn is_alive(&self, instance: Uuid, _: bool) -> Result<bool> {
        self.presence.is_alive(instance)
    }

    async fn clean_up_after(&self, instance: Uuid) -> Result<()> {
        self.presence.remove(instance);
        Ok(())
    }

    /// SQLite has no channel between connections; other instances find out by their poll.
    async fn send_hint(&self, _: &Hint) -> Result<()> {
        Ok(())
    }

    async fn receive_hints(&self, _: &(dyn Fn(Hint) + Send + Sync)) -> Result<()> {
        std::future::pending().await
    }
}
