//! The store's work inside the application's transactions, through any driver that can run SQL
//! there. Only sqlx on PostgreSQL has a faster way of its own.

use std::sync::Arc;

use async_trait::async_trait;
use modulith_core::store::{
    Begin, Capabilities, Commit, Fate, Finish, HandlerRun, InboxRecords, InterestCache, Interests,
    NewEvent, Permit, Transactions,
};
use modulith_core::{Error, Result};

use crate::{Dialect, SqlStore, Statement, Tables};

/// An open transaction.
#[async_trait]
pub trait Session: Send {
    /// Runs statements that have no parameters, and says how many rows they changed.
    async fn script(&mut self, sql: String) -> Result<u64>;

    /// Says how many rows it changed.
    async fn change(&mut self, statement: Statement) -> Result<u64>;

    /// Gives the id that the driver reports for an insert. PostgreSQL reports none.
    async fn insert(&mut self, statement: Statement) -> Result<i64> {
        self.change(statement).await.map(|_| 0)
    }

    /// Gives the first column of the first row.
    async fn text(&mut self, statement: Statement) -> Result<Option<String>>;
}

/// Begins and ends a library's transactions.
#[async_trait]
pub trait Driver: 'static {
    type Dialect: InTransaction;
    type Connection: Session;
    type Transaction: Send;

    fn connection(transaction: &mut Self::Transaction) -> &mut Self::Connection;

    async fn begin(store: &SqlStore<Self::Dialect>, begin: Begin) -> Result<Self::Transaction>;

    async fn end(transaction: Self::Transaction, commit: bool) -> Result<()>;
}

/// What a dialect runs in a [`Session`]. See [`Transactions`] for the promises.
#[async_trait]
pub trait InTransaction: Dialect {
    fn capabilities(&self) -> Capabilities;

    /// Waits until a transaction may begin.
    async fn admit(&self, _begin: &Begin) -> Result<Option<Permit>> {
        Ok(None)
    }

    /// What a handler's transaction runs first.
    fn settings(&self, run: HandlerRun) -> String;

    /// Asks the server, since no driver knows when that has ended a transaction.
    async fn ensure_open(session: &mut dyn Session) -> Result<()>;

    async fn insert(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        events: &[NewEvent],
        cache: &InterestCache,
    ) -> Result<Arc<Interests>>;

    async fn remember_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        records: &InboxRecords,
    ) -> Result<u64>;

    /// All of [`Transactions::commit`] but the end of the transaction.
    async fn complete_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        finish: Finish<'_>,
    ) -> Result<Commit>;

    /// The transaction is good only for a rollback afterwards.
    async fn fate(session: &mut dyn Session, run: HandlerRun) -> Result<Fate>;

    async fn terminate(&self, run: HandlerRun) -> Result<()>;

    fn is_conflict(error: &Error) -> bool;
}

#[async_trait]
impl<D: InTransaction, DB: Driver<Dialect = D>> Transactions<DB> for SqlStore<D> {
    type Connection = DB::Connection;
    type Transaction = DB::Transaction;

    fn capabilities(&self) -> Capabilities {
        self.dialect.capabilities()
    }

    async fn begin(&self, begin: Begin) -> Result<(DB::Transaction, Option<Permit>)> {
        let permit = self.dialect.admit(&begin).await?;
        let mut transaction = DB::begin(self, begin).await?;
        if let Some(run) = begin.run {
            DB::connection(&mut transaction).script(self.dialect.settings(run)).await?;
        }
        Ok((transaction, permit))
    }

    async fn insert(
        &self,
        session: &mut DB::Connection,
        events: &[NewEvent],
        cache: &InterestCache,
        _: bool,
    ) -> Result<Arc<Interests>> {
        self.dialect.insert(&self.tables, session, events, cache).await
    }

    async fn remember_in(
        &self,
        session: &mut DB::Connection,
        records: &InboxRecords,
    ) -> Result<u64> {
        D::ensure_open(session).await?;
        self.dialect.remember_in(&self.tables, session, records).await
    }

    async fn turn_calendar(
        &self,
        session: &mut DB::Connection,
        listener: &str,
        from: &str,
        to: &str,
    ) -> Result<bool> {
        Ok(session.change(turning_calendar(&self.tables, listener, from, to)).await? == 1)
    }

    async fn commit(
        &self,
        mut transaction: DB::Transaction,
        finish: Option<Finish<'_>>,
    ) -> Result<Commit> {
        let commit = match finish.filter(|it| !it.rows.is_empty()) {
            Some(finish) => {
                self.dialect
                    .complete_in(&self.tables, DB::connection(&mut transaction), finish)
                    .await
            }
            None => Ok(Commit::Done),
        };
        let ended = DB::end(transaction, matches!(commit, Ok(Commit::Done))).await;
        commit.and_then(|commit| ended.map(|()| commit))
    }

    async fn terminate(&self, run: HandlerRun) -> Result<()> {
        self.dialect.terminate(run).await
    }

    async fn rollback(
        &self,
        mut transaction: DB::Transaction,
        run: Option<HandlerRun>,
    ) -> Result<Fate> {
        let Some(run) = run else { return DB::end(transaction, false).await.map(|()| Fate::Open) };
        let fate = D::fate(DB::connection(&mut transaction), run).await;
        _ = DB::end(transaction, false).await;
        fate
    }

    fn is_conflict(&self, error: &Error) -> bool {
        D::is_conflict(error)
    }
}

/// Runs statements that must each change `rows` rows.
pub(crate) async fn change_all(
    session: &mut dyn Session,
    statements: Vec<Statement>,
    rows: usize,
) -> Result<Commit> {
    for statement in statements {
        if session.change(statement).await? < rows as u64 {
            return Ok(Commit::Unchanged);
        }
    }
    Ok(Commit::Done)
}

pub(crate) fn turning_calendar(tables: &Tables, listener: &str, from: &str, to: &str) -> Statement {
    let sql =
        format!("UPDATE {} SET calendar = $3 WHERE id = $1 AND calendar = $2", tables.listener);
    Statement::new(sql).bind(listener).bind(from).bind(to)
}

/// The server's own error, if `error` is one.
pub(crate) fn of_server(error: &Error) -> Option<&dyn sqlx::error::DatabaseError> {
    let Error::Database(error) = error else { return None };
    error.downcast_ref().and_then(sqlx::Error::as_database_error)
}
