//! The store's work inside the application's transactions.

use std::time::Duration;

use async_trait::async_trait;
use sqlx::postgres::PgHasArrayType;
use sqlx::{
    AssertSqlSafe, Connection, Encode, Executor, PgConnection, Postgres, Transaction, Type,
};
use uuid::Uuid;

use super::values::{Date, run};
use super::{PostgresDialect, mode_name};
use crate::store::sql::statement::{date_text, escape};
use crate::store::sql::transactions::{
    InTransaction, Session, by_size, of_server, turning_calendar,
};
use crate::store::sql::{Columns, SqlStore, Statement, Tables, partial};
use crate::store::{Begin, Completion, InboxRecords, NewRow, Permit, Transactions};
use crate::{Error, Result};

/// A setting that ends with the transaction. Our writes ask for it, which shows at no extra round
/// trip that they are not about to commit on their own.
const MARK_OPEN: &str = "SET LOCAL modulith.open = 'yes'";
const IS_OPEN: &str = "current_setting('modulith.open', TRUE) = 'yes'";

/// Gives the transaction its number before it draws an id, which the `horizon` relies on.
const IS_NUMBERED: &str = "pg_current_xact_id() IS NOT NULL";

/// What `modulith_complete` raises.
const FINISHED_ELSEWHERE: &str = "P0002";

/// With the largest event, one statement stays under the protocol's limit of 1 GB.
const INSERT_BYTES: usize = 32 << 20;

/// The session's own isolation, and its timeouts in milliseconds, which a handler's must not loosen.
#[derive(Default, Clone, Copy, Debug)]
pub(super) struct SessionLimits {
    statement: i64,
    idle: i64,
    uses_snapshots: bool,
}

impl SessionLimits {
    pub async fn of(connection: &mut PgConnection) -> Result<Self> {
        let millis = |name| {
            format!("(SELECT CAST(setting AS BIGINT) FROM pg_settings WHERE name = '{name}')")
        };
        let sql = format!(
            "SELECT {}, {}, current_setting('default_transaction_isolation') NOT LIKE 'read %'",
            millis("statement_timeout"),
            millis("idle_in_transaction_session_timeout")
        );
        let (statement, idle, uses_snapshots) =
            sqlx::query_as(AssertSqlSafe(sql)).fetch_one(connection).await?;
        Ok(Self { statement, idle, uses_snapshots })
    }

    /// Makes the server, too, end the work of a handler that has timed out.
    fn for_handler(self, timeout: Duration) -> String {
        let ours = (timeout + Duration::from_secs(1)).as_millis().min(i32::MAX as u128) as i64;
        let tighter = |theirs: i64| if theirs == 0 { ours } else { theirs.min(ours) };
        format!(
            "SET LOCAL statement_timeout = {}; SET LOCAL idle_in_transaction_session_timeout = {}",
            tighter(self.statement),
            tighter(self.idle)
        )
    }
}

/// How an instance's handler transactions show in `pg_stat_activity`.
pub(super) fn application_name(instance: Uuid) -> String {
    format!("modulith handler {instance}")
}

#[async_trait]
impl Transactions<Postgres> for SqlStore<PostgresDialect> {
    fn handler_transactions(&self) -> usize {
        self.dialect.handler_transactions()
    }

    async fn begin(
        &self,
        begin: Begin,
    ) -> Result<(Transaction<'static, Postgres>, Option<Permit>)> {
        let PostgresDialect { pool, spares, .. } = &self.dialect;
        let transaction = match (&begin, self.dialect.settings(&begin)) {
            (Begin::Application(Some(statement)), _) => {
                pool.begin_with(AssertSqlSafe(format!("{statement}\n; {MARK_OPEN}"))).await?
            }
            (_, Some(for_handler)) => spares.begin(format!("BEGIN; {for_handler}")).await?,
            (_, None) => pool.begin_with(AssertSqlSafe(format!("BEGIN; {MARK_OPEN}"))).await?,
        };
        Ok((transaction, None))
    }

    async fn insert(
        &self,
        connection: &mut PgConnection,
        rows: &[NewRow],
        begun_here: bool,
    ) -> Result<()> {
        ensure(connection.is_in_transaction())?;
        if rows.is_empty() || !begun_here {
            ensure_in_block(connection).await?;
        }
        for part in by_size(rows, INSERT_BYTES) {
            let inserted = self.insert_part(connection, part, begun_here).await.map_err(aborted)?;
            ensure(inserted == part.len() as u64)?;
        }
        Ok(())
    }

    async fn commit_handled(
        &self,
        mut transaction: Transaction<'static, Postgres>,
        ids: &[i64],
        completion: Completion,
    ) -> Result<bool> {
        ensure(transaction.is_in_transaction())?;
        let sql = format!("{}; COMMIT", completing(&self.tables, ids, completion));
        let Err(error) = transaction.execute(AssertSqlSafe(sql)).await.map_err(Error::from) else {
            self.dialect.spares.keep(transaction).await;
            return Ok(true);
        };
        let rolled_back = transaction.rollback().await;
        not_completed(error).and_then(|completed| Ok(rolled_back.map(|()| completed)?))
    }

    async fn remember_in(
        &self,
        connection: &mut PgConnection,
        records: &InboxRecords,
    ) -> Result<u64> {
        ensure(connection.is_in_transaction())?;
        let statement = partial::remembering::<PostgresDialect>(&self.tables, records, IS_OPEN);
        let added = run(connection, &statement, true).await.map_err(aborted)?.changed;
        if added == 0 {
            // Nothing is added either if the transaction has ended.
            ensure_in_block(connection).await?;
        }
        Ok(added)
    }

    async fn turn_calendar(
        &self,
        connection: &mut PgConnection,
        listener: &str,
        from: &str,
        to: &str,
    ) -> Result<bool> {
        Ok(run(connection, &turning_calendar(&self.tables, listener, from, to), true)
            .await?
            .changed
            == 1)
    }

    async fn commit(&self, transaction: Transaction<'static, Postgres>) -> Result<()> {
        Ok(transaction.commit().await?)
    }

    async fn rollback(&self, transaction: Transaction<'static, Postgres>) -> Result<()> {
        Ok(transaction.rollback().await?)
    }

    fn handlers_use_snapshots(&self) -> bool {
        self.dialect.session_limits.get().is_some_and(|session| session.uses_snapshots)
    }

    fn is_conflict(&self, error: &Error) -> bool {
        PostgresDialect::is_conflict(error)
    }
}

#[async_trait]
impl InTransaction for PostgresDialect {
    fn handler_transactions(&self) -> usize {
        (self.pool.options().get_max_connections() as usize / 2).max(1)
    }

    fn settings(&self, begin: &Begin) -> Option<String> {
        let Begin::Handler { instance, timeout } = *begin else { return None };
        let limits = self.session_limits.get().copied().unwrap_or_default().for_handler(timeout);
        Some(format!(
            "{MARK_OPEN}; SET LOCAL application_name = '{}'; {limits}",
            application_name(instance)
        ))
    }

    async fn ensure_open(session: &mut dyn Session) -> Result<()> {
        let probe = format!("SAVEPOINT modulith; RELEASE modulith; SELECT {IS_NUMBERED}");
        session.script(probe).await.map(drop).map_err(aborted)
    }

    async fn complete_in(
        tables: &Tables,
        session: &mut dyn Session,
        ids: &[i64],
        completion: Completion,
    ) -> Result<bool> {
        session
            .script(completing(tables, ids, completion))
            .await
            .map_or_else(not_completed, |_| Ok(true))
    }

    fn remembering(tables: &Tables, records: &InboxRecords) -> Statement {
        partial::remembering::<Self>(tables, records, "TRUE")
    }

    fn is_conflict(error: &Error) -> bool {
        has_code(error, "40001")
    }
}

/// Only without parameters can it share a round trip with COMMIT. None of these is users' text.
fn completing(tables: &Tables, ids: &[i64], completion: Completion) -> String {
    format!(
        "SELECT {}modulith_complete('{{{}}}', '{}', '{}', TRUE)",
        tables.qualifier,
        Vec::from_iter(ids.iter().map(i64::to_string)).join(","),
        mode_name(completion.mode),
        date_text(completion.now),
    )
}

fn not_completed(error: Error) -> Result<bool> {
    if has_code(&error, FINISHED_ELSEWHERE) { Ok(false) } else { Err(aborted(error)) }
}

impl SqlStore<PostgresDialect> {
    async fn insert_part(
        &self,
        connection: &mut PgConnection,
        rows: &[NewRow],
        marked: bool,
    ) -> Result<u64> {
        let columns = "event_id, listener_id, event_type, ordering_key, ordered, lane, serialized_event, \
                       metadata, publication_date, next_attempt_date";
        let values = "$1, $2, $3, $4, $5, $6, $7, $8, $9, $10";
        let insert = |source: String, order| {
            sqlx::query(AssertSqlSafe(format!(
                "INSERT INTO {} ({columns}, waits_for) \
                 SELECT {columns}, CASE WHEN next_attempt_date IS NOT NULL THEN 'TIME' END \
                 FROM {source} WHERE (NOT $11 OR {IS_OPEN}) AND {IS_NUMBERED} {order}",
                self.tables.publication
            )))
        };
        // Most transactions have one row, and arrays would cost it more than the insert.
        let query = match rows {
            [_] => insert(format!("(VALUES ({values})) AS new ({columns})"), ""),
            _ => insert(
                format!("unnest({values}) WITH ORDINALITY AS new ({columns}, position)"),
                "ORDER BY position",
            ),
        };
        let query = bind(query, rows, |row| row.event_id);
        let query = bind(query, rows, |row| escape(&row.listener));
        let query = bind(query, rows, |row| escape(&row.event_type));
        let query = bind(query, rows, |row| row.key.as_deref().map(escape));
        let query = bind(query, rows, |row| row.ordered);
        let query = bind(query, rows, |row| row.lane.index() as i64);
        let query = bind(query, rows, |row| escape(&row.payload));
        let query = bind(query, rows, |row| row.metadata.as_deref());
        let query = bind(query, rows, |row| Date(row.published_at));
        let query = bind(query, rows, |row| row.due.map(Date));
        Ok(query.bind(marked).execute(connection).await?.rows_affected())
    }
}

type Query<'q> = sqlx::query::Query<'q, Postgres, sqlx::postgres::PgArguments>;

/// Binds one column: a value for one row, and an array for several.
fn bind<'q, 'r, T>(
    query: Query<'q>,
    rows: &'r [NewRow],
    column: impl Fn(&'r NewRow) -> T,
) -> Query<'q>
where
    T: Encode<'r, Postgres> + Type<Postgres> + PgHasArrayType,
{
    match rows {
        [row] => query.bind(column(row)),
        _ => query.bind(Vec::from_iter(rows.iter().map(column))),
    }
}

/// Asks the server. Outside a transaction block, a simple query is as old as its transaction.
async fn ensure_in_block(connection: &mut PgConnection) -> Result<()> {
    let in_block = connection.fetch_one("SELECT now() <> statement_timestamp()").await;
    ensure(in_block.map_err(|error| aborted(error.into()))?.flag(0)?)
}

fn ensure(open: bool) -> Result<()> {
    open.ok_or(Error::TransactionEnded)
}

/// After a failed statement PostgreSQL refuses all others, and would answer COMMIT by rolling back.
/// The other code is for no transaction at all.
fn aborted(error: Error) -> Error {
    if has_code(&error, "25P02") || has_code(&error, "25P01") {
        Error::TransactionEnded
    } else {
        error
    }
}

fn has_code(error: &Error, code: &str) -> bool {
    of_server(error).and_then(|error| error.code()).is_some_and(|found| found == code)
}
