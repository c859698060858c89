//! The store on SQL databases. What they share is written once, over a [`Dialect`].

mod inbox;
mod insight;
mod leases;
mod migrations;
#[cfg(feature = "postgres")]
mod postgres;
mod queue;
mod records;
#[cfg(feature = "sqlite")]
mod sqlite;
mod statement;
mod tables;

use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use statement::{Columns, Statement};
use tables::Tables;

use super::{Completion, Hint};
use crate::Result;

/// A store on the database that `D` speaks to.
pub struct SqlStore<D> {
    dialect: D,
    tables: Tables,
}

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

/// What differs between SQL databases.
#[async_trait]
pub trait Dialect: Send + Sync + 'static {
    type Row: Columns + Send + Sync;

    /// Each version's script, in order.
    const MIGRATIONS: &[&str];
    /// The type of a date column.
    const DATE: &str;
    /// Whether, as far as SQL can tell, the lease of a row of the instance table holds.
    const LEASE_HOLDS: &str;

    /// A table `item`, with a row for each element `value` of the JSON array in `parameter`.
    fn each(parameter: &str) -> String;

    /// Whether `column` is among the ids in `parameter`.
    fn among(column: &str, parameter: &str) -> String;

    /// Whether the row's key is `parameter`, in a form that the index of all keys serves.
    fn has_key(parameter: &str) -> String {
        format!("ordering_key = {parameter}")
    }

    /// What follows a table's name to keep the query on `index`.
    fn using(index: &str) -> String;

    /// The condition that `id` is among those that `subquery` yields for any `item` of `parameter`.
    fn among_each(tables: &Tables, parameter: &str, subquery: &str) -> String;

    /// Reads ready rows. Its parameters and columns are those that `queue` binds and decodes.
    fn read(tables: &Tables) -> String;

    /// See [`Queue::settled`](super::Queue::settled).
    async fn settled(&self, _tables: &Tables) -> Result<i64> {
        Ok(0)
    }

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

    /// Begins the instance's lease, and gives the statement that adds its row.
    fn enroll(
        &self,
        tables: &Tables,
        instance: Uuid,
        manifest: String,
        lease: Duration,
    ) -> Result<Statement>;

    async fn renew(
        &self,
        tables: &Tables,
        instance: Uuid,
        lease: Duration,
        leaving: bool,
    ) -> Result<bool>;

    fn is_alive(&self, instance: Uuid, lease_holds: bool) -> Result<bool>;

    /// Frees what an instance held, once its row is gone.
    async fn clean_up_after(&self, instance: Uuid) -> Result<()>;

    async fn send_hint(&self, hint: &Hint) -> Result<()>;

    async fn receive_hints(&self, receive: &(dyn Fn(Hint) + Send + Sync)) -> Result<()>;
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
    async fn from_stream<Q>(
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
