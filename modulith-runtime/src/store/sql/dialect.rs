//! What differs between SQL databases.

use async_trait::async_trait;

use super::rows::IS_FAILED;
use super::{Columns, Statement, Tables};
use crate::Result;
use crate::operations::Status;
use crate::store::Completion;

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

/// The defaults are standard SQL.
#[async_trait]
pub trait Dialect: Send + Sync + 'static {
    type Row: Columns + Send + Sync;

    /// Each version's script, in order.
    const MIGRATIONS: &[&str];
    /// What to cast a number to.
    const INTEGER: &str = "BIGINT";

    /// Whether `column` is among the ids in `parameter`.
    fn among(column: &str, parameter: &str) -> String;

    /// Whether the row's key is `parameter`, in a form that the index of all keys serves.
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

    /// The listeners that have incomplete rows.
    async fn listeners_with_rows(&self, tables: &Tables) -> Result<Vec<String>>;

    /// Completes rows.
    fn complete(tables: &Tables, ids: &[i64], completion: Completion) -> Vec<Statement>;

    /// Runs a statement that only reads.
    async fn query(&self, access: Access, statement: Statement) -> Result<Vec<Self::Row>>;

    /// Runs statements in one transaction, and returns what the last one gave.
    async fn write(&self, access: Access, statements: Vec<Statement>)
    -> Result<Written<Self::Row>>;

    /// The version of the tables: 0 if there are none.
    async fn version(&self, tables: &Tables) -> Result<usize>;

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

impl<R> Written<R> {
    /// Gathers what a driver's `fetch_many` yields.
    pub(super) async fn from_stream<Q>(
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
