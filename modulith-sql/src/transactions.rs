//! The store's work inside the application's transactions, through any driver that can run SQL
//! there. Only sqlx on PostgreSQL has a faster way of its own.

use async_trait::async_trait;
use modulith_core::store::{
    Begin, Commit, Completion, Epoch, Fate, HandlerRun, InboxRecords, NewRow, Permit, RowId,
    Transactions,
};
use modulith_core::{Error, Result};

use crate::{Dialect, SqlStore, Statement, Tables};

/// Inserts come in these sizes only, so that they do not crowd the connection's statement cache.
const INSERT_SIZES: [usize; 3] = [64, 8, 1];
/// With one largest event more, that fits MariaDB's default `max_allowed_packet` of 16 MiB.
const INSERT_BYTES: usize = 4 << 20;

pub(crate) const ROW_VALUES: usize = 10;

/// An open transaction. Both methods say how many rows were changed.
#[async_trait]
pub trait Session: Send {
    /// Runs statements that have no parameters.
    async fn script(&mut self, sql: String) -> Result<u64>;

    async fn change(&mut self, statement: Statement) -> Result<u64>;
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
    /// Whether an insert's parameters must be numbered. SQLite prepares `?` much faster.
    const NUMBERS_PARAMETERS: bool = true;
    const HAS_ONE_WRITER: bool = false;

    fn handler_transactions(&self) -> usize;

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
        rows: &[NewRow],
    ) -> Result<()> {
        Self::ensure_open(session).await?;
        for part in in_fixed_sizes(rows) {
            session.change(insertion::<Self>(tables, part)).await?;
        }
        Ok(())
    }

    async fn remember_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        records: &InboxRecords,
    ) -> Result<u64>;

    /// All of [`Transactions::commit_handled`] but the end of the transaction.
    async fn complete_in(
        &self,
        tables: &Tables,
        session: &mut dyn Session,
        rows: &[RowId],
        epoch: Epoch,
        completion: Completion<'_>,
    ) -> Result<Commit>;

    async fn fate(session: &mut dyn Session, run: HandlerRun) -> Result<Fate>;

    async fn terminate(&self, run: HandlerRun) -> Result<()>;

    fn is_conflict(error: &Error) -> bool;
}

#[async_trait]
impl<D: InTransaction, DB: Driver<Dialect = D>> Transactions<DB> for SqlStore<D> {
    type Connection = DB::Connection;
    type Transaction = DB::Transaction;

    fn handler_transactions(&self) -> usize {
        self.dialect.handler_transactions()
    }

    fn has_one_writer(&self) -> bool {
        D::HAS_ONE_WRITER
    }

    async fn begin(&self, begin: Begin) -> Result<(DB::Transaction, Option<Permit>)> {
        let permit = self.dialect.admit(&begin).await?;
        let mut transaction = DB::begin(self, begin).await?;
        if let Some(run) = begin.run {
            DB::connection(&mut transaction).script(self.dialect.settings(run)).await?;
        }
        Ok((transaction, permit))
    }

    async fn insert(&self, session: &mut DB::Connection, rows: &[NewRow], _: bool) -> Result<()> {
        self.dialect.insert(&self.tables, session, rows).await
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

    async fn commit(&self, transaction: DB::Transaction) -> Result<()> {
        DB::end(transaction, true).await
    }

    async fn commit_handled(
        &self,
        mut transaction: DB::Transaction,
        rows: &[RowId],
        epoch: Epoch,
        completion: Completion<'_>,
    ) -> Result<Commit> {
        let session = DB::connection(&mut transaction);
        let commit = match rows {
            [] => Ok(Commit::Done),
            _ => self.dialect.complete_in(&self.tables, session, rows, epoch, completion).await,
        };
        let ended = DB::end(transaction, matches!(commit, Ok(Commit::Done))).await;
        commit.and_then(|commit| ended.map(|()| commit))
    }

    async fn fate(&self, session: &mut DB::Connection, run: HandlerRun) -> Result<Fate> {
        D::fate(session, run).await
    }

    async fn terminate(&self, run: HandlerRun) -> Result<()> {
        self.dialect.terminate(run).await
    }

    async fn rollback(&self, transaction: DB::Transaction) -> Result<()> {
        DB::end(transaction, false).await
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

pub(crate) fn in_fixed_sizes(rows: &[NewRow]) -> Vec<&[NewRow]> {
    let mut all = Vec::new();
    for mut rows in by_size(rows, INSERT_BYTES) {
        for size in INSERT_SIZES {
            let parts = rows.chunks_exact(size);
            rows = parts.remainder();
            all.extend(parts);
        }
    }
    all
}

/// Binds the [`ROW_VALUES`] of `row`.
pub(crate) fn bind_row(statement: Statement, row: &NewRow) -> Statement {
    (statement.bind(row.event_id).bind(&*row.listener).bind(&*row.event_type))
        .bind(row.key.as_deref())
        .bind(row.ordered)
        .bind(row.lane.index())
        .bind(&*row.payload)
        .bind(row.metadata.as_deref())
        .bind(row.published_at)
        .bind(row.due)
}

fn insertion<D: InTransaction + ?Sized>(tables: &Tables, rows: &[NewRow]) -> Statement {
    const COLUMNS: usize = ROW_VALUES + 1;
    let parameter = |number| if D::NUMBERS_PARAMETERS { format!("${number}") } else { "?".into() };
    let tuple = |row| {
        Vec::from_iter((1..=COLUMNS).map(|column| parameter(row * COLUMNS + column))).join(", ")
    };
    let statement = Statement::new(format!(
        "INSERT INTO {} (event_id, listener_id, event_type, ordering_key, ordered, lane, serialized_event, \
         metadata, publication_date, next_attempt_date, waits_for) VALUES ({})",
        tables.publication,
        Vec::from_iter((0..rows.len()).map(tuple)).join("), (")
    ));
    rows.iter()
        .fold(statement, |statement, row| bind_row(statement, row).bind(row.due.map(|_| "TIME")))
}

/// Divides `rows` into runs of at most about `bytes`, or of one row.
pub(crate) fn by_size(rows: &[NewRow], bytes: usize) -> Vec<&[NewRow]> {
    let mut so_far = 0;
    let fits = move |last: &NewRow, next: &NewRow| {
        so_far += last.size();
        let fits = so_far + next.size() <= bytes;
        so_far *= usize::from(fits);
        fits
    };
    rows.chunk_by(fits).collect()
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
