//! The store's work inside the application's transactions.

use std::sync::Arc;

use async_trait::async_trait;
use modulith_core::store::{
    Begin, Capabilities, Commit, Fate, Finish, HandlerRun, InboxRecords, InterestCache, Interests,
    NewEvent, Permit,
};
use modulith_core::{Error, Result};
use sqlx::{AssertSqlSafe, Executor, Sqlite, SqliteConnection, Transaction};

use super::values::{query, run};
use super::{BEGIN, SqliteDialect};
use crate::insert::{AutoIncrement, insert};
use crate::transactions::{Driver, InTransaction, Session, change_all, of_server};
use crate::{Dialect, SqlStore, Statement, Tables, partial};

/// Holds the number of the last run whose transaction committed on a connection.
const RUNS: &str = "CREATE TEMP TABLE IF NOT EXISTS modulith_run (id INTEGER PRIMARY KEY, number)";

#[async_trait]
impl InTransaction for SqliteDialect {
    fn capabilities(&self) -> Capabilities {
        Capabilities { handler_transactions: 1, has_one_writer: true, uses_snapshots: false }
    }

    async fn admit(&self, begin: &Begin) -> Result<Option<Permit>> {
        Ok(Some(Box::new(match begin {
            Begin { run: Some(_), .. } => self.turns.take_for_handler().await?,
            Begin { statement: None, .. } => self.turns.take().await?,
            // It may well be one that only reads.
            _ => return Ok(None),
        })))
    }

    fn settings(&self, run: HandlerRun) -> String {
        format!("{RUNS}; REPLACE INTO temp.modulith_run VALUES (1, {})", run.number)
    }

    /// BEGIN succeeds only outside a transaction.
    async fn ensure_open(session: &mut dyn Session) -> Result<()> {
        match session.script("BEGIN".into()).await {
            Err(error)
                if of_server(&error)
                    .is_some_and(|it| it.message().contains("within a transaction")) =>
            {
                Ok(())
            }
            Err(error) => Err(error),
            Ok(_) => session.script("ROLLBACK".into()).await.and(Err(Error::TransactionEnded)),
        }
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
        session.change(partial::remembering::<Self>(tables, records)).await
    }

    async fn complete_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        Finish { rows, completion, .. }: Finish<'_>,
    ) -> Result<Commit> {
        Self::ensure_open(session).await?;
        change_all(session, Self::complete(tables, rows, completion), rows.len()).await
    }

    async fn fate(session: &mut dyn Session, run: HandlerRun) -> Result<Fate> {
        let is_open = session.script("ROLLBACK".into()).await.is_ok();
        session.script(format!("BEGIN; {RUNS}")).await?;
        let find = format!("DELETE FROM temp.modulith_run WHERE number = {}", run.number);
        Ok(match session.script(find).await? {
            0 if is_open => Fate::Open,
            0 => Fate::RolledBack,
            _ => Fate::Committed,
        })
    }

    async fn terminate(&self, _: HandlerRun) -> Result<()> {
        Ok(())
    }

    fn is_conflict(_: &Error) -> bool {
        false
    }
}

#[async_trait]
impl AutoIncrement for SqliteDialect {
    const NUMBERS_PARAMETERS: bool = false;
    const ID_STEP: &str = "1";

    fn first_id(last: i64, count: usize) -> i64 {
        last + 1 - count as i64
    }

    /// The one writer sees the latest.
    async fn read_interests(
        &self,
        session: &mut dyn Session,
        query: Statement,
    ) -> Result<Option<String>> {
        session.text(query).await
    }
}

#[async_trait]
impl Driver for Sqlite {
    type Dialect = SqliteDialect;
    type Connection = SqliteConnection;
    type Transaction = Transaction<'static, Self>;

    fn connection(transaction: &mut Self::Transaction) -> &mut SqliteConnection {
        transaction
    }

    async fn begin(
        store: &SqlStore<SqliteDialect>,
        begin: Begin,
    ) -> Result<Transaction<'static, Self>> {
        Ok(store.dialect.pool.begin_with(begin.statement.unwrap_or(BEGIN)).await?)
    }

    async fn end(transaction: Transaction<'static, Self>, commit: bool) -> Result<()> {
        Ok(if commit { transaction.commit().await } else { transaction.rollback().await }?)
    }
}

#[async_trait]
impl Session for SqliteConnection {
    async fn script(&mut self, sql: String) -> Result<u64> {
        Ok(self.execute(AssertSqlSafe(sql)).await?.rows_affected())
    }

    async fn change(&mut self, statement: Statement) -> Result<u64> {
        Ok(run(self, vec![statement]).await?.changed)
    }

    async fn insert(&mut self, statement: Statement) -> Result<i64> {
        Ok(self.execute(query(statement)).await?.last_insert_rowid())
    }

    async fn text(&mut self, statement: Statement) -> Result<Option<String>> {
        run(self, vec![statement]).await?.text()
    }
}
