//! MySQL and MariaDB: leases run on the server's clock, and other instances' rows are found by polling.

mod inbox;
mod leases;
mod queue;
mod snapshot;
mod stats;
mod text;
mod transactions;

use std::time::Duration;

use async_trait::async_trait;
use modulith_core::store::{Completion, READ_ONLY, RowId};
use modulith_core::timeout::with_timeout;
use modulith_core::{Config, Error, Result, Status};
use sqlx::mysql::MySqlRow;
use sqlx::{AssertSqlSafe, Connection, Executor, MySql, MySqlConnection, MySqlPool};
use text::{Script, list, literal, render};
#[cfg(feature = "sea-orm")]
pub(super) use text::{render as as_text, with_parameters};

use super::connections::{Connections, IsWritable, Job, close_read_only};
use super::migrations::{DROP_OLD_TABLES, create_version_table, select_version};
use super::{
    Access, Columns, Dialect, Located, Migration, SqlStore, Statement, Tables, Written, pool_like,
};
use crate::Backend;
use crate::rows::completing;

const ENGINE_CONNECTIONS: usize = 4;
const OPERATOR_CONNECTIONS: usize = 3;
const NO_SUCH_TABLE: u16 = 1146;
const LOCK_TIMED_OUT: u16 = 1205;
/// How many events one statement of a wait locks.
const LOCKED_EVENTS: usize = 20_000;

/// The upper bits of these numbers are the server's id and the second in which it started.
const EPOCH: &str = "CAST(uuid_short() >> 24 AS SIGNED)";
/// Gives a row if the session takes no writes. MySQL and MariaDB name the last two differently.
const READ_ONLY_SETTINGS: &str = "SHOW SESSION VARIABLES WHERE value <> 'OFF' AND variable_name IN \
    ('read_only', 'innodb_read_only', 'transaction_read_only', 'tx_read_only')";
/// Whether a row is among those that `Statement::bind_rows` has bound as `$1` and `$2`.
const IS_AMONG_ROWS: &str = "id IN ($1) AND event_id IN ($2)";

pub struct MySqlDialect {
    pool: MySqlPool,
    engine: Connections<MySql>,
    lease: Connections<MySql>,
    operator: Connections<MySql>,
    timeout: Duration,
}

impl Backend for MySql {
    type Dialect = MySqlDialect;

    fn open(pool: MySqlPool, config: &Config) -> Result<SqlStore<MySqlDialect>> {
        let timeout = config.long_timeout();
        let connections = |most| Connections::new(pool.clone(), most, timeout);
        let (engine, lease, operator) =
            (connections(ENGINE_CONNECTIONS), connections(1), connections(OPERATOR_CONNECTIONS));
        Ok(SqlStore::new(
            MySqlDialect { pool, engine, lease, operator, timeout },
            Tables::without_schema(config, <Self as sqlx::Database>::NAME)?,
            config,
        ))
    }
}

impl MySqlDialect {
    async fn run(&self, access: Access, statements: Vec<String>) -> Result<Written<MySqlRow>> {
        let connections = match access {
            _ if statements.is_empty() => return Ok(Written::default()),
            Access::Engine | Access::Direct => &self.engine,
            Access::Lease => &self.lease,
            Access::Operator => &self.operator,
        };
        connections.run(&Script { statements, is_repeatable: access != Access::Operator }).await
    }
}

#[async_trait]
impl Dialect for MySqlDialect {
    type Row = MySqlRow;

    const MIGRATIONS: &[Migration] = &[
        Migration::breaking(include_str!("migrations/1.sql")),
        Migration::breaking(include_str!("migrations/2.sql")),
        Migration::breaking(include_str!("migrations/3.sql")),
        DROP_OLD_TABLES,
    ];
    const INTEGER: &str = "SIGNED";
    const DATE: &str = "DATETIME(6)";

    fn among(column: &str, parameter: &str) -> String {
        format!("{column} IN ({parameter})")
    }

    fn has_key(parameter: &str) -> String {
        format!("key_hash = crc32({parameter}) AND ordering_key = {parameter}")
    }

    fn is_failed(statuses: &[Status]) -> String {
        format!("failure IN ({})", list(statuses.iter().map(|status| status.as_str())))
    }

    fn concat(parts: &[&str]) -> String {
        format!("concat({})", parts.join(", "))
    }

    fn on_conflict(_: &str) -> String {
        "ON DUPLICATE KEY UPDATE".into()
    }

    fn offered(column: &str) -> String {
        format!("VALUES({column})")
    }

    /// One at a time: with stale statistics, GROUP BY would read the whole backlog.
    async fn listeners_with_rows(&self, tables: &Tables) -> Result<Vec<String>> {
        let mut listeners = Vec::<String>::new();
        loop {
            let (table, last) =
                (&tables.delivery, literal(listeners.last().map_or_default(String::as_str)));
            let firsts = ["READY", "TIME", "DELAY", "OPERATOR", "KEY"].map(|queue| {
                format!(
                    "(SELECT listener_id FROM {table} FORCE INDEX (by_queue) WHERE queue = '{queue}' \
                     AND listener_id > {last} ORDER BY listener_id LIMIT 1)"
                )
            });
            let next = firsts.join(" UNION ALL ") + " ORDER BY listener_id LIMIT 1";
            match self.run(Access::Engine, vec![next]).await?.rows.first() {
                Some(row) => listeners.push(row.text(0)?),
                None => return Ok(listeners),
            }
        }
    }

    /// On a small table MySQL would rather scan, and in a handler's transaction lock every row.
    fn complete(tables: &Tables, rows: &[RowId], completion: Completion<'_>) -> Vec<Statement> {
        let source = format!(
            "{} AS done FORCE INDEX (PRIMARY) WHERE {IS_AMONG_ROWS} AND listener_id = {}",
            tables.delivery,
            literal(completion.listener)
        );
        completing::<Self>(tables, ("DELETE done", &source), rows, completion)
    }

    fn triples(_: &mut Statement, rows: Vec<[i64; 3]>) -> (String, [String; 3]) {
        let columns = "a BIGINT PATH '$[0]', b BIGINT PATH '$[1]', c BIGINT PATH '$[2]'";
        let items = format!(
            "JSON_TABLE('{}', '$[*]' COLUMNS ({columns})) AS item",
            serde_json::json!(rows)
        );
        (items, ["item.a", "item.b", "item.c"].map(String::from))
    }

    /// Such a transaction has inserted an event already, and a locking read waits for that.
    async fn wait_for_older_transactions(&self, tables: &Tables) -> Result<()> {
        let last_of = async |rest: String| loop {
            let sql = format!(
                "SELECT coalesce(max(id), 0) FROM (SELECT id FROM {} FORCE INDEX (PRIMARY) {rest} \
                 LOCK IN SHARE MODE) AS locked",
                tables.event
            );
            match self.run(Access::Operator, vec![sql]).await {
                Err(error) if text::has_number(&error, LOCK_TIMED_OUT) => {}
                result => return result?.count(),
            }
        };
        let until = last_of("ORDER BY id DESC LIMIT 1".into()).await?;
        let mut after = 0;
        loop {
            after = last_of(format!(
                "WHERE id > {after} AND id <= {until} ORDER BY id LIMIT {LOCKED_EVENTS}"
            ))
            .await?;
            if after == 0 {
                return Ok(());
            }
        }
    }

    async fn query(&self, access: Access, statement: Statement) -> Result<Vec<MySqlRow>> {
        Ok(self.write(access, vec![statement]).await?.rows)
    }

    async fn write(&self, access: Access, statements: Vec<Statement>) -> Result<Written<MySqlRow>> {
        self.run(access, statements.iter().map(render).collect()).await
    }

    async fn version(&self, tables: &Located) -> Result<usize> {
        with_timeout(self.timeout, async {
            let mut connection = self.pool.acquire().await?;
            let facts = "SELECT @@character_set_results = 'utf8mb4' AND @@autocommit, database()";
            let facts = connection.fetch_one(facts).await?;
            if facts.stored_text(0)? != Some("1") {
                let fix = "leave sqlx's `charset` as it is, and turn `autocommit` on";
                return Err(Error::Schema(format!(
                    "modulith needs connections in utf8mb4 and with autocommit; {fix}"
                )));
            }
            if let Some(database) = facts.stored_text(1)? {
                tables.locate(&format!("`{}`", database.replace('`', "``")));
            }
            let version = connection.fetch_one(AssertSqlSafe(select_version::<Self>(tables)));
            match version.await.map_err(Error::from) {
                Err(error) if text::has_number(&error, NO_SUCH_TABLE) => Ok(0),
                row => Ok(row?.count(0)? as usize),
            }
        })
        .await
    }

    async fn faults(&self, tables: &Tables) -> Result<Vec<String>> {
        let names =
            ["modulith_event", "modulith_delivery", "modulith_completion", "modulith_inbox"];
        let names = names.map(|name| format!("{}{name}", tables.prefix));
        let engines = format!(
            "SELECT concat('`', table_name, '` has no transactions; run `ALTER TABLE ', table_name, \
                 ' ENGINE = InnoDB`') FROM information_schema.tables WHERE table_schema = database() \
                 AND table_name IN ('{}') AND engine <> 'InnoDB'",
            names.join("', '")
        );
        let engines = self.run(Access::Direct, vec![engines]).await?.rows;
        let is_read_only = !self.engine.run(&IsWritable).await?;
        engines
            .iter()
            .map(|row| row.text(0))
            .chain(is_read_only.then(|| Ok(READ_ONLY.into())))
            .collect()
    }

    async fn close_read_only_connections(&self) -> Result<()> {
        close_read_only(&self.pool).await
    }

    /// On a connection of its own, whose end frees the lock.
    async fn upgrade(
        &self,
        tables: &Tables,
        script_from: &(dyn Fn(usize) -> String + Sync),
    ) -> Result<()> {
        let mut connection = pool_like(&self.pool).acquire().await?.detach();
        if !connection
            .fetch_one(
                "SELECT get_lock(concat('modulith migration ', crc32(database())), 600) <=> 1",
            )
            .await?
            .flag(0)?
        {
            return Err(Error::Schema(
                "no database is selected, or another instance has been migrating for 10 minutes"
                    .into(),
            ));
        }
        connection.execute(AssertSqlSafe(create_version_table(tables))).await?;
        let script = script_from(
            connection.fetch_one(AssertSqlSafe(select_version::<Self>(tables))).await?.count(0)?
                as usize,
        );
        if !script.is_empty() {
            connection.execute(AssertSqlSafe(script)).await?;
        }
        Ok(connection.close().await?)
    }
}

#[async_trait]
impl Job<MySql> for IsWritable {
    type Output = bool;

    async fn run(&self, connection: &mut MySqlConnection) -> Result<bool> {
        Ok(connection.fetch_all(READ_ONLY_SETTINGS).await?.is_empty())
    }
}
