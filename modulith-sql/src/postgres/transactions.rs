//! The store's work inside the application's transactions. It goes through the functions of
//! `migrations/functions.sql`, which depend on neither the session's role nor its search path.

use std::sync::Arc;

use async_trait::async_trait;
use modulith_core::store::{
    Begin, Commit, Completion, Epoch, Fate, HandlerRun, InboxRecords, InterestCache, Interests,
    NewEvent, Permit, RowId, Transactions,
};
use modulith_core::{Error, Result};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Postgres, Transaction};
use uuid::Uuid;

use super::insert::arrays;
use super::values::{has_code, literal};
use super::{PostgresDialect, ascending, mode_name};
use crate::insert::by_size;
use crate::statement::date_text;
use crate::transactions::{InTransaction, Session, turning_calendar};
use crate::{Access, Columns, SqlStore, Statement, Tables, partial, pool_like};

/// A setting that ends with the transaction. Our writes ask for it, which shows at no extra round
/// trip that they are not about to commit on their own.
const MARK_OPEN: &str = "SET LOCAL modulith.open = 'yes'";

/// After a failed statement PostgreSQL refuses all others, and would answer COMMIT by rolling back.
const ABORTED: &str = "25P02";
const NO_TRANSACTION: &str = "25P01";
/// What `modulith_finish` raises.
const UNCHANGED: &str = "P0002";

/// With the largest event, one statement stays under the protocol's limit of 1 GB.
const INSERT_BYTES: usize = 32 << 20;

/// How a run's transaction shows in `pg_stat_activity`.
pub(super) fn application_name(instance: Uuid, run: &str) -> String {
    format!("modulith handler {instance} {run}")
}

fn name_of(run: HandlerRun) -> String {
    application_name(run.instance, &format!("{:x}", run.number))
}

/// Takes our role ahead of a call and gives the session's back in it, where that one may have no
/// right even to name our functions. Otherwise both parts are empty.
#[derive(Default)]
struct RoleSwitch {
    /// A script.
    before: String,
    /// The end of a select list.
    after: &'static str,
}

impl RoleSwitch {
    async fn enter(&self, session: &mut dyn Session) -> Result<()> {
        if !self.before.is_empty() {
            session.script(self.before.clone()).await.map_err(ended)?;
        }
        Ok(())
    }
}

impl PostgresDialect {
    fn role_switch(&self) -> RoleSwitch {
        let defaults = self.defaults();
        if defaults.are_functions_public {
            return RoleSwitch::default();
        }
        let remember = "SELECT set_config('modulith.role', current_setting('role'), TRUE)";
        RoleSwitch {
            before: format!("{remember}; {};", defaults.set_role()),
            after: ", set_config('role', current_setting('modulith.role'), TRUE)",
        }
    }

    /// `$1` is the role, `$2` whether the transaction was marked as open, and `$3` the interests' revision.
    fn inserting(&self, tables: &Tables, arrays: &str) -> String {
        let after = self.role_switch().after;
        format!("SELECT {}modulith_insert($1, $2, $3, {arrays}){after}", tables.qualifier)
    }

    /// Only without parameters can it share a round trip with COMMIT.
    fn completing(
        &self,
        tables: &Tables,
        rows: &[RowId],
        Epoch { server: epoch, .. }: Epoch,
        completion: Completion<'_>,
    ) -> String {
        let RoleSwitch { before, after } = self.role_switch();
        let (ids, event_ids): (Vec<_>, Vec<_>) = ascending(rows)
            .iter()
            .map(|row| (row.id.to_string(), row.event_id.to_string()))
            .unzip();
        format!(
            "{before}SELECT {}modulith_finish('{{{}}}', '{{{}}}', {}, '{}', '{}', {epoch}, {}){after}",
            tables.qualifier,
            ids.join(","),
            event_ids.join(","),
            literal(completion.listener),
            mode_name(completion.mode),
            date_text(completion.now),
            literal(&self.defaults().role),
        )
    }
}

#[async_trait]
impl Transactions<Postgres> for SqlStore<PostgresDialect> {
    type Connection = PgConnection;
    type Transaction = Transaction<'static, Postgres>;

    fn handler_transactions(&self) -> usize {
        self.dialect.handler_transactions()
    }

    async fn begin(
        &self,
        begin: Begin,
    ) -> Result<(Transaction<'static, Postgres>, Option<Permit>)> {
        let PostgresDialect { pool, cache, .. } = &self.dialect;
        let pool = if begin.outside_pool { &pool_like(pool) } else { pool };
        let statement = begin.statement.unwrap_or("BEGIN");
        let transaction = match begin.run {
            Some(run) => {
                cache.begin(pool, format!("BEGIN; {}", self.dialect.settings(run))).await?
            }
            None => pool.begin_with(AssertSqlSafe(format!("{statement}\n; {MARK_OPEN}"))).await?,
        };
        Ok((transaction, None))
    }

    async fn insert(
        &self,
        connection: &mut PgConnection,
        events: &[NewEvent],
        cache: &InterestCache,
        begun_here: bool,
    ) -> Result<Arc<Interests>> {
        const ARRAYS: &str = "$4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18";
        connection.is_in_transaction().ok_or(Error::TransactionEnded)?;
        if events.is_empty() || !begun_here {
            is_in_block(connection).await.map_err(ended)?.ok_or(Error::TransactionEnded)?;
        }
        let mut interests = cache.get();
        for events in by_size(events, INSERT_BYTES) {
            loop {
                self.dialect.role_switch().enter(connection).await?;
                let query =
                    sqlx::query(AssertSqlSafe(self.dialect.inserting(&self.tables, ARRAYS)));
                let query = query
                    .bind(&self.dialect.defaults().role)
                    .bind(begun_here)
                    .bind(interests.revision);
                let query =
                    arrays(events, &interests).into_iter().fold(query, |query, it| it.bind(query));
                let answer = match connection.fetch_all(query).await {
                    Ok(rows) => rows,
                    Err(error) => return Err(why_failed(connection, error.into()).await),
                };
                let Some(json) = answer.first().map_or(Ok(None), |row| row.stored_text(0))? else {
                    break;
                };
                interests = cache.set(json)?;
            }
        }
        Ok(interests)
    }

    async fn commit_handled(
        &self,
        mut transaction: Transaction<'static, Postgres>,
        rows: &[RowId],
        epoch: Epoch,
        completion: Completion<'_>,
    ) -> Result<Commit> {
        transaction.is_in_transaction().ok_or(Error::TransactionEnded)?;
        let sql = match rows {
            [] => "COMMIT".into(),
            _ => self.dialect.completing(&self.tables, rows, epoch, completion) + "; COMMIT",
        };
        let Err(error) = transaction.script(sql).await else {
            self.dialect.cache.keep(transaction);
            return Ok(Commit::Done);
        };
        let rolled_back = transaction.rollback().await;
        not_completed(error).and_then(|commit| Ok(rolled_back.map(|()| commit)?))
    }

    async fn fate(&self, connection: &mut PgConnection, run: HandlerRun) -> Result<Fate> {
        PostgresDialect::fate(connection, run).await
    }

    async fn terminate(&self, run: HandlerRun) -> Result<()> {
        self.dialect.terminate(run).await
    }

    async fn remember_in(
        &self,
        connection: &mut PgConnection,
        records: &InboxRecords,
    ) -> Result<u64> {
        connection.is_in_transaction().ok_or(Error::TransactionEnded)?;
        self.dialect.remember_in(&self.tables, connection, records).await
    }

    async fn turn_calendar(
        &self,
        connection: &mut PgConnection,
        listener: &str,
        from: &str,
        to: &str,
    ) -> Result<bool> {
        Ok(connection.change(turning_calendar(&self.tables, listener, from, to)).await? == 1)
    }

    async fn commit(&self, transaction: Transaction<'static, Postgres>) -> Result<()> {
        Ok(transaction.commit().await?)
    }

    async fn rollback(&self, transaction: Transaction<'static, Postgres>) -> Result<()> {
        Ok(transaction.rollback().await?)
    }

    fn handlers_use_snapshots(&self) -> bool {
        self.dialect.defaults().uses_snapshots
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

    /// `modulith.run` outlives the transaction only if that commits.
    fn settings(&self, run: HandlerRun) -> String {
        format!(
            "{MARK_OPEN}; SET modulith.run = '{}'; SET LOCAL application_name = '{}'; {}",
            run.number,
            name_of(run),
            self.defaults().limit_to(run.timeout)
        )
    }

    async fn ensure_open(session: &mut dyn Session) -> Result<()> {
        session.script("SAVEPOINT modulith; RELEASE modulith".into()).await.map(drop).map_err(ended)
    }

    async fn insert(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        events: &[NewEvent],
        cache: &InterestCache,
    ) -> Result<Arc<Interests>> {
        Self::ensure_open(session).await?;
        let mut interests = cache.get();
        for events in by_size(events, INSERT_BYTES) {
            loop {
                let mut statement = Statement::default()
                    .bind(&*self.defaults().role)
                    .bind(false)
                    .bind(interests.revision);
                let arrays = arrays(events, &interests).map(|array| {
                    let (text, kind) = array.into_text();
                    format!("CAST({} AS {kind})", statement.parameter(text))
                });
                statement.sql = self.inserting(tables, &arrays.join(", "));
                self.role_switch().enter(session).await?;
                let Some(json) = session.text(statement).await? else { break };
                interests = cache.set(&json)?;
            }
        }
        Ok(interests)
    }

    /// A session tells only how many rows a statement gave.
    async fn remember_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        records: &InboxRecords,
    ) -> Result<u64> {
        let switch = self.role_switch();
        let sql = format!(
            "SELECT 1{} FROM generate_series(1, {}modulith_remember($1, $2, $3, $4, $5))",
            switch.after, tables.qualifier
        );
        let statement = partial::about_records(sql, records).bind(records.now);
        switch.enter(session).await?;
        match session.change(statement.bind(&*self.defaults().role)).await {
            Err(error) => Err(why_failed(session, error).await),
            added => added,
        }
    }

    async fn complete_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        rows: &[RowId],
        epoch: Epoch,
        completion: Completion<'_>,
    ) -> Result<Commit> {
        let completed = session.script(self.completing(tables, rows, epoch, completion)).await;
        completed.map_or_else(not_completed, |_| Ok(Commit::Done))
    }

    /// PostgreSQL never ends a transaction by itself, and nothing tells a handler's ROLLBACK from
    /// its COMMIT once a pooler has given the session away.
    async fn fate(session: &mut dyn Session, run: HandlerRun) -> Result<Fate> {
        let has = |name, value: &str| {
            format!("SELECT WHERE current_setting('modulith.{name}', TRUE) = '{value}'")
        };
        let is_open = match session.script(has("open", "yes")).await {
            Err(error) if has_code(&error, ABORTED) => {
                let survives = has("run", &run.number.to_string());
                session.script(format!("ROLLBACK; BEGIN; {survives}")).await? == 0
            }
            found => found? == 1,
        };
        Ok(if is_open { Fate::Open } else { Fate::Committed })
    }

    async fn terminate(&self, run: HandlerRun) -> Result<()> {
        self.terminate_handlers(Access::Direct, &name_of(run)).await
    }

    fn is_conflict(error: &Error) -> bool {
        has_code(error, "40001")
    }
}

fn not_completed(error: Error) -> Result<Commit> {
    match error {
        _ if has_code(&error, UNCHANGED) => Ok(Commit::Unchanged),
        _ if has_code(&error, ABORTED) => Ok(Commit::Aborted),
        _ => Err(ended(error)),
    }
}

/// Asks the server. Outside a transaction block, a simple query is as old as its transaction.
async fn is_in_block(session: &mut dyn Session) -> Result<bool> {
    Ok(session.script("SELECT WHERE now() <> statement_timestamp()".into()).await? == 1)
}

/// Once the transaction has ended, a pooler may break a statement before it can tell us that.
async fn why_failed(session: &mut dyn Session, error: Error) -> Error {
    match is_in_block(session).await {
        Ok(false) => Error::TransactionEnded,
        _ => ended(error),
    }
}

fn ended(error: Error) -> Error {
    match has_code(&error, ABORTED) || has_code(&error, NO_TRANSACTION) {
        true => Error::TransactionEnded,
        false => error,
    }
}
