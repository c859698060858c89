//! The store's work inside the application's transactions.

use std::sync::Arc;

use async_trait::async_trait;
use modulith_core::store::{
    Begin, Capabilities, Commit, Epoch, Fate, Finish, HandlerRun, InboxRecords, InterestCache,
    Interests, NewEvent,
};
use modulith_core::{Error, Result};
use sqlx::mysql::MySqlQueryResult;
use sqlx::{AssertSqlSafe, Executor, MySql, MySqlConnection, Transaction};
use uuid::Uuid;

use super::text::{has_number, list, render, with_parameters};
use super::{EPOCH, MySqlDialect};
use crate::connections::half_of;
use crate::insert::{AutoIncrement, insert};
use crate::statement::Value;
use crate::transactions::{Driver, InTransaction, Session, change_all};
use crate::{Access, Columns, Dialect, SqlStore, Statement, Tables, pool_like};

/// Outside a transaction, as after a deadlock, no savepoint is kept, and so this fails.
const PROBE: &str = "SAVEPOINT modulith; RELEASE SAVEPOINT modulith";
/// Fails unless the transaction is still the one that was begun for the handler.
const RELEASE_RUN: &str = "RELEASE SAVEPOINT modulith_run";
const NO_SUCH_SAVEPOINT: u16 = 1305;
/// From MariaDB's `innodb_snapshot_isolation`.
const RECORD_CHANGED: u16 = 1020;
/// The errors over which the server rolls a transaction back: a deadlock, a changed record, and,
/// if it is told to, a lock that timed out.
const ROLLS_BACK: &str = "1213, 1020, 1205";

/// The name of a lock by which a connection shows that it runs handlers of `instance`.
pub(super) fn tag(instance: Uuid, connection: &str) -> String {
    format!("concat('modulith {} ', {connection})", instance.simple())
}

/// The name of a lock by which a connection shows that its last handler was `run`.
fn run_tag(run: HandlerRun) -> String {
    format!("'modulith run {} {:x}'", run.instance.simple(), run.number)
}

#[async_trait]
impl InTransaction for MySqlDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities { handler_transactions: half_of(&self.pool), ..Capabilities::default() }
    }

    fn settings(&self, run: HandlerRun) -> String {
        let (instance, run) = (tag(run.instance, "connection_id()"), run_tag(run));
        format!(
            "DO IF(is_used_lock({instance}) IS NULL, get_lock({instance}, 0), 0), \
             release_lock(coalesce(@modulith_run, {run})), get_lock({run}, 0); \
             SET @modulith_run = {run}, @modulith_error = 0; SAVEPOINT modulith_run"
        )
    }

    async fn ensure_open(session: &mut dyn Session) -> Result<()> {
        session.script(PROBE.into()).await.map(drop).map_err(ended)
    }

    async fn insert(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        events: &[NewEvent],
        cache: &InterestCache,
    ) -> Result<Arc<Interests>> {
        insert(self, tables, session, events, cache).await
    }

    async fn remember_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        records: &InboxRecords,
    ) -> Result<u64> {
        session.change(remembering(tables, records)).await
    }

    async fn complete_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        Finish { rows, epoch: Epoch { server: epoch, .. }, completion }: Finish<'_>,
    ) -> Result<Commit> {
        // A script tells only how many rows it has affected.
        let probe = format!(
            "{RELEASE_RUN}; SELECT 1 INTO @modulith_found FROM DUAL WHERE {EPOCH} = {epoch}"
        );
        match session.script(probe).await.map_err(ended)? {
            0 => Ok(Commit::Unchanged),
            _ => change_all(session, Self::complete(tables, rows, completion), rows.len()).await,
        }
    }

    /// The savepoint ends with the transaction. Only the last error tells whether the server ended that.
    async fn fate(session: &mut dyn Session, _: HandlerRun) -> Result<Fate> {
        let probe =
            format!("GET DIAGNOSTICS CONDITION 1 @modulith_error = MYSQL_ERRNO; {RELEASE_RUN}");
        match session.script(probe).await {
            Err(error) if has_number(&error, NO_SUCH_SAVEPOINT) => {}
            result => return result.map(|_| Fate::Open),
        }
        let by_server = format!(
            "SELECT 1 INTO @modulith_found FROM DUAL WHERE @modulith_error IN ({ROLLS_BACK})"
        );
        Ok(if session.script(by_server).await? == 0 { Fate::Committed } else { Fate::RolledBack })
    }

    /// MySQL would go on with the handler's query, and keep its locks.
    async fn terminate(&self, run: HandlerRun) -> Result<()> {
        let find = format!("SELECT coalesce(is_used_lock({}), 0)", run_tag(run));
        match self.run(Access::Direct, vec![find]).await?.count()? {
            0 => Ok(()),
            session => self.run(Access::Direct, vec![format!("KILL {session}")]).await.map(drop),
        }
    }

    fn is_conflict(error: &Error) -> bool {
        has_number(error, RECORD_CHANGED)
    }
}

/// An insert whose number of rows is known gets its ids in one block, and reports the first.
#[async_trait]
impl AutoIncrement for MySqlDialect {
    const NUMBERS_PARAMETERS: bool = true;
    const ID_STEP: &str = "@@auto_increment_increment";

    fn first_id(first: i64, _: usize) -> i64 {
        first
    }

    /// The session's snapshot may be old, so this asks on another connection. A transaction that
    /// goes by outdated interests has thus inserted an event before they changed.
    async fn read_interests(
        &self,
        _: &mut dyn Session,
        query: Statement,
    ) -> Result<Option<String>> {
        self.write(Access::Direct, vec![query]).await?.text()
    }
}

pub(super) fn remembering(tables: &Tables, records: &InboxRecords) -> Statement {
    // In one order everywhere, so that two batches cannot wait for each other.
    let mut messages = Vec::from_iter(&records.messages);
    messages.sort();
    let tuples = messages.into_iter().map(|(key, published)| {
        let texts =
            [&records.subscriber, key, &records.listener].map(|text| Value::from(text.as_str()));
        list(texts.into_iter().chain([*published, records.now].map(Value::from)))
    });
    Statement::new(format!(
        "INSERT IGNORE INTO {} (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ({})",
        tables.inbox,
        Vec::from_iter(tuples).join("), (")
    ))
}

fn ended(error: Error) -> Error {
    if has_number(&error, NO_SUCH_SAVEPOINT) { Error::TransactionEnded } else { error }
}

#[async_trait]
impl Driver for MySql {
    type Dialect = MySqlDialect;
    type Connection = MySqlConnection;
    type Transaction = Transaction<'static, Self>;

    fn connection(transaction: &mut Self::Transaction) -> &mut MySqlConnection {
        transaction
    }

    async fn begin(
        store: &SqlStore<MySqlDialect>,
        begin: Begin,
    ) -> Result<Transaction<'static, Self>> {
        let pool = &store.dialect.pool;
        let pool = if begin.outside_pool { &pool_like(pool) } else { pool };
        Ok(pool.begin_with(begin.statement.unwrap_or("BEGIN")).await?)
    }

    async fn end(transaction: Transaction<'static, Self>, commit: bool) -> Result<()> {
        Ok(if commit { transaction.commit().await } else { transaction.rollback().await }?)
    }
}

#[async_trait]
impl Session for MySqlConnection {
    async fn script(&mut self, sql: String) -> Result<u64> {
        Ok(self.execute(AssertSqlSafe(sql)).await?.rows_affected())
    }

    async fn change(&mut self, statement: Statement) -> Result<u64> {
        Ok(execute(self, statement).await?.rows_affected())
    }

    async fn insert(&mut self, statement: Statement) -> Result<i64> {
        Ok(execute(self, statement).await?.last_insert_id().cast_signed())
    }

    async fn text(&mut self, statement: Statement) -> Result<Option<String>> {
        let row = self.fetch_optional(AssertSqlSafe(render(&statement))).await?;
        row.map_or(Ok(None), |row| row.optional_text(0))
    }
}

async fn execute(
    connection: &mut MySqlConnection,
    statement: Statement,
) -> sqlx::Result<MySqlQueryResult> {
    let Some((sql, values)) = with_parameters(&statement) else {
        return connection.execute(AssertSqlSafe(render(&statement))).await;
    };
    let query =
        values.into_iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, it| query.bind(it));
    connection.execute(query).await
}
