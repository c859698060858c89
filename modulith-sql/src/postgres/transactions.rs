//! The store's work inside the application's transactions. It goes through the functions of
//! `migrations/functions.sql`, which depend on neither the session's role nor its search path.

use std::sync::Arc;

use async_trait::async_trait;
use modulith_core::store::{
    Begin, Capabilities, Commit, Epoch, Fate, Finish, HandlerRun, InboxRecords, InterestCache,
    Interests, NewEvent, Permit, RowId, Transactions,
};
use modulith_core::{Error, Result};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Postgres, Transaction};
use uuid::Uuid;

use super::insert::Insert;
use super::values::{has_code, literal};
use super::{PostgresDialect, ascending, mode_name};
use crate::connections::half_of;
use crate::insert::by_size;
use crate::statement::date_text;
use crate::transactions::{InTransaction, Session, turning_calendar};
use crate::{Access, Columns, SqlStore, Tables, partial, pool_like};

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

    /// The statement that makes a `call` of one of our functions.
    fn select(&self, tables: &Tables, call: &str) -> String {
        format!("SELECT {}{call}{}", tables.qualifier, self.role_switch().after)
    }

    /// Only without parameters can it share a round trip with COMMIT.
    fn completing(
        &self,
        tables: &Tables,
        Finish { rows, epoch: Epoch { server: epoch, .. }, completion }: Finish<'_>,
    ) -> String {
        let call = match &ascending(rows)[..] {
            [RowId { id, event_id, .. }] => format!("modulith_finish_one({id}, '{event_id}'"),
            rows => {
                let (ids, event_ids): (Vec<_>, Vec<_>) =
                    rows.iter().map(|row| (row.id.to_string(), row.event_id.to_string())).unzip();
                format!("modulith_finish('{{{}}}', '{{{}}}'", ids.join(","), event_ids.join(","))
            }
        };
        let call = format!(
            "{call}, {}, '{}', '{}', {epoch}, {})",
            literal(completion.listener),
            mode_name(completion.mode),
            date_text(completion.now),
            literal(&self.defaults().role),
        );
        self.role_switch().before + &self.select(tables, &call)
    }
}

#[async_trait]
impl Transactions<Postgres> for SqlStore<PostgresDialect> {
    type Connection = PgConnection;
    type Transaction = Transaction<'static, Postgres>;

    fn capabilities(&self) -> Capabilities {
        self.dialect.capabilities()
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
        connection.is_in_transaction().ok_or(Error::TransactionEnded)?;
        if events.is_empty() || !begun_here {
            is_in_block(connection).await.map_err(ended)?.ok_or(Error::TransactionEnded)?;
        }
        let mut interests = cache.get();
        for events in by_size(events, INSERT_BYTES) {
            loop {
                self.dialect.role_switch().enter(connection).await?;
                let insert =
                    Insert::new(&self.dialect.defaults().role, begun_here, events, &interests);
                let query = insert.into_query(|call| self.dialect.select(&self.tables, call));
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

    async fn commit(
        &self,
        mut transaction: Transaction<'static, Postgres>,
        finish: Option<Finish<'_>>,
    ) -> Result<Commit> {
        let Some(finish) = finish else {
            return Ok(transaction.commit().await.map(|()| Commit::Done)?);
        };
        transaction.is_in_transaction().ok_or(Error::TransactionEnded)?;
        let sql = match finish.rows {
            [] => "COMMIT".into(),
            _ => self.dialect.completing(&self.tables, finish) + "; COMMIT",
        };
        let Err(error) = transaction.script(sql).await else {
            self.dialect.cache.keep(transaction);
            return Ok(Commit::Done);
        };
        let rolled_back = transaction.rollback().await;
        not_completed(error).and_then(|commit| Ok(rolled_back.map(|()| commit)?))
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

    async fn rollback(
        &self,
        mut transaction: Transaction<'static, Postgres>,
        run: Option<HandlerRun>,
    ) -> Result<Fate> {
        let Some(run) = run else { return Ok(transaction.rollback().await.map(|()| Fate::Open)?) };
        let fate = PostgresDialect::fate(&mut *transaction, run).await;
        _ = transaction.rollback().await;
        fate
    }

    fn is_conflict(&self, error: &Error) -> bool {
        PostgresDialect::is_conflict(error)
    }
}

#[async_trait]
impl InTransaction for PostgresDialect {
    fn capabilities(&self) -> Capabilities {
        let uses_snapshots = self.defaults().uses_snapshots;
        Capabilities {
            handler_transactions: half_of(&self.pool),
            has_one_writer: false,
            uses_snapshots,
        }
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
                let insert = Insert::new(&self.defaults().role, false, events, &interests);
                let statement = insert.into_statement(|call| self.select(tables, call));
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
        finish: Finish<'_>,
    ) -> Result<Commit> {
        let completed = session.script(self.completing(tables, finish)).await;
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
