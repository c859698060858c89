//! What differs between SQL databases.

use async_trait::async_trait;
use modulith_core::store::{Completion, RowId, Selection};
use modulith_core::{Result, Status};

use crate::{Columns, Located, Statement, Tables};

pub(crate) const IS_FAILED: &str = "status IN ('FAILED', 'ABANDONED')";

/// On whose behalf statements run, which decides the connection that they get.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The dispatcher's, with plans that must stay on the indexes.
    Engine,
    /// The dispatcher's, for a single statement that needs no such care.
    Direct,
    /// The heartbeat's, which must never wait behind other work.
    Lease,
    /// An operator's, on the application's pool.
    Operator,
}

/// What leads from one version of the tables to the next.
pub struct Migration {
    pub script: &'static str,
    /// Whether the releases before it can no longer work on the tables.
    pub is_breaking: bool,
}

impl Migration {
    pub const fn breaking(script: &'static str) -> Self {
        Self { script, is_breaking: true }
    }
}

/// The defaults are standard SQL.
#[async_trait]
pub trait Dialect: Send + Sync + 'static {
    type Row: Columns + Send + Sync;

    /// One for each version, in order.
    const MIGRATIONS: &[Migration];
    /// What stands before and after the script for people to run, so that an error leaves no half of it.
    const AROUND_SCRIPT: [&str; 2] = ["", ""];
    /// What to cast a number to.
    const INTEGER: &str = "BIGINT";
    /// What to cast a date to.
    const DATE: &str;
    /// What makes a SELECT lock its rows.
    const FOR_UPDATE: &str = "FOR UPDATE";
    /// The function that gives the place of its second text in its first, or 0.
    const FIND: &str = "instr";

    /// Whether `column` is among the ids in `parameter`.
    fn among(column: &str, parameter: &str) -> String;

    /// Whether the event's key is `parameter`, in a form that the index of all keys serves.
    fn has_key(parameter: &str) -> String {
        format!("ordering_key = {parameter}")
    }

    /// A condition that failed and abandoned rows of `statuses` meet, and that their index serves.
    fn is_failed(_statuses: &[Status]) -> String {
        IS_FAILED.into()
    }

    /// NULL if any part is.
    fn concat(parts: &[&str]) -> String {
        parts.join(" || ")
    }

    /// What leads from an INSERT to the assignments for a row with the same `key`.
    fn on_conflict(key: &str) -> String {
        format!("ON CONFLICT ({key}) DO UPDATE SET")
    }

    /// In those assignments, the value that was to be inserted.
    fn offered(column: &str) -> String {
        format!("excluded.{column}")
    }

    /// A table `item` of rows with three numbers each, and the expressions for those.
    fn triples(statement: &mut Statement, rows: Vec<[i64; 3]>) -> (String, [String; 3]);

    /// See [`Events::wait_for_older_transactions`](modulith_core::store::Events::wait_for_older_transactions).
    async fn wait_for_older_transactions(&self, tables: &Tables) -> Result<()>;

    /// The listeners that have incomplete rows.
    async fn listeners_with_rows(&self, tables: &Tables) -> Result<Vec<String>>;

    /// Completes rows. The last statement gives their number, or else changes so many.
    fn complete(tables: &Tables, rows: &[RowId], completion: Completion<'_>) -> Vec<Statement>;

    /// If completions are also kept in batches: the view of their rows, which is ordered by `id_block`
    /// and then `id`, and conditions that keep a search for `selection` on its indexes.
    fn in_batches(
        _tables: &Tables,
        _statement: &mut Statement,
        _selection: &Selection,
    ) -> Option<(String, Vec<String>)> {
        None
    }

    /// What follows FROM, for those batches that have a row of the event at `position`.
    fn batches_of(_tables: &Tables, _position: &str) -> Option<String> {
        None
    }

    /// Deletes the finished rows with the ids `$1`. It gives their number, or else changes so many.
    fn purging(tables: &Tables) -> String {
        format!("DELETE FROM {} WHERE {}", tables.completion, Self::among("id", "$1"))
    }

    /// Runs a statement that only reads.
    async fn query(&self, access: Access, statement: Statement) -> Result<Vec<Self::Row>>;

    /// Runs statements in one transaction, and returns what the last one gave.
    async fn write(&self, access: Access, statements: Vec<Statement>)
    -> Result<Written<Self::Row>>;

    /// Locates the tables, and gives their version: 0 if there are none.
    async fn version(&self, tables: &Located) -> Result<usize>;

    /// What keeps modulith from working on the database, each with its fix.
    async fn faults(&self, tables: &Tables) -> Result<Vec<String>>;

    /// See [`Store::close_read_only_connections`](modulith_core::store::Store::close_read_only_connections).
    async fn close_read_only_connections(&self) -> Result<()>;

    /// Runs the script that `script_from` gives for the current version, while no one else can.
    async fn upgrade(
        &self,
        tables: &Tables,
        script_from: &(dyn Fn(usize) -> String + Sync),
    ) -> Result<()>;
}

pub struct Written<R> {
    pub rows: Vec<R>,
    pub changed: u64,
}

impl<R> Default for Written<R> {
    fn default() -> Self {
        Self { rows: Vec::new(), changed: 0 }
    }
}

impl<R: Columns> Written<R> {
    /// The number that the statement gave, or else how many rows it changed.
    pub(crate) fn count(&self) -> Result<u64> {
        self.rows.first().map_or(Ok(self.changed), |row| row.total(0))
    }

    /// The first column of the first row.
    pub(crate) fn text(&self) -> Result<Option<String>> {
        self.rows.first().map_or(Ok(None), |row| row.optional_text(0))
    }
}

impl<R> Written<R> {
    /// Gathers what a driver's `fetch_many` yields.
    pub(crate) async fn from_stream<Q>(
        mut results: futures_util::stream::BoxStream<'_, sqlx::Result<sqlx::Either<Q, R>>>,
        changed: fn(&Q) -> u64,
    ) -> Result<Self> {
        let mut written = Self::default();
        while let Some(result) = futures_util::TryStreamExt::try_next(&mut results).await? {
            match result {
                sqlx::Either::Left(done) => written.changed += changed(&done),
                sqlx::Either::Right(row) => written.rows.push(row),
            }
        }
        Ok(written)
    }
}
