//! The part of a store that works inside the application's transactions.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use uuid::Uuid;

use super::{Completion, InboxRecords, Lane, Store};
use crate::{Config, Error, Result};

/// A kind of database, such as `sqlx::Sqlite` or `sqlx::Postgres`.
#[diagnostic::on_unimplemented(
    message = "modulith has no store for `{Self}`",
    note = "turn on the matching feature of modulith: `sqlite`, `postgres`, `mysql`, `mongodb` or `sea-orm`"
)]
pub trait Database: Sized + Send + Sync + 'static {
    /// The name for messages.
    const NAME: &'static str;

    /// What the application hands to the builder.
    type Pool: Pool<Database = Self>;
    /// What the application runs its own statements on.
    type Connection: Send;
    /// The driver's transaction. Dropping it rolls back.
    type Transaction<'c>: Send;
    /// The store for this database.
    type Store: Store + Transactions<Self>;

    /// Where the statements of `transaction` run.
    fn connection<'t>(transaction: &'t mut Self::Transaction<'_>) -> &'t mut Self::Connection;

    /// Makes the store, without touching the database.
    fn store(pool: Self::Pool, config: &Config) -> Result<Self::Store>;
}

/// Names the database of a pool, so that `Modulith::builder(pool)` needs no annotation.
#[diagnostic::on_unimplemented(
    message = "modulith has no store for `{Self}`",
    note = "pass an sqlx pool by value, and turn on the matching feature of modulith: `sqlite`, `postgres`, `mysql`, `mongodb` or `sea-orm`"
)]
pub trait Pool: Clone + Send + Sync + 'static {
    /// The kind of database behind the pool.
    type Database: Database<Pool = Self>;
}

/// Something to hold until a transaction has ended.
pub type Permit = Box<dyn Send + Sync>;

/// Who begins a transaction.
#[derive(Debug, Clone)]
pub enum Begin {
    /// The application, with its own statement or the store's.
    Application(Option<&'static str>),
    /// A handler. Its locks must not outlast `timeout` by much, nor the eviction of `instance`.
    Handler {
        /// The instance that runs it.
        instance: Uuid,
        /// How long it may run.
        timeout: Duration,
    },
}

/// A row to insert.
#[derive(Debug, Clone)]
pub struct NewRow {
    /// The same in all rows of one event.
    pub event_id: Uuid,
    /// Who receives it.
    pub listener: Arc<str>,
    /// The name of the event or contract.
    pub event_type: Cow<'static, str>,
    /// The ordering key.
    pub key: Option<Arc<str>>,
    /// Whether the row waits for earlier rows of its key, and later ones for it.
    pub ordered: bool,
    /// Its lane.
    pub lane: Lane,
    /// The serialized event.
    pub payload: Arc<str>,
    /// A JSON object.
    pub metadata: Option<String>,
    /// When it was published.
    pub published_at: SystemTime,
    /// When a delayed row becomes ready.
    pub due: Option<SystemTime>,
}

/// Begins, writes in and ends the application's transactions.
#[async_trait]
pub trait Transactions<DB: Database> {
    /// How many transactions handlers may have open while the application still gets connections.
    fn handler_transactions(&self) -> usize;

    /// Begins a transaction on the application's pool.
    async fn begin(&self, begin: Begin) -> Result<(DB::Transaction<'static>, Option<Permit>)>;

    /// Inserts `rows`, of which there may be none, with ids that ascend in their order.
    ///
    /// If the database has ended the transaction, it inserts nothing and fails with
    /// [`Error::TransactionEnded`]. `begun_here` says that [`begin`](Self::begin) made it.
    async fn insert(
        &self,
        connection: &mut DB::Connection,
        rows: &[NewRow],
        begun_here: bool,
    ) -> Result<()>;

    /// Adds inbox records in a handler's transaction, and says how many were new. If another
    /// transaction has added the same, it waits for that or fails. It also fails as [`insert`](Self::insert) does.
    async fn remember_in(
        &self,
        connection: &mut DB::Connection,
        records: &InboxRecords,
    ) -> Result<u64>;

    /// Replaces the text that says how far a listener's time events have been published, if that
    /// is `from`. Of two transactions that try, one gets `false`.
    async fn turn_calendar(
        &self,
        connection: &mut DB::Connection,
        listener: &str,
        from: &str,
        to: &str,
    ) -> Result<bool>;

    /// Commits.
    async fn commit(&self, transaction: DB::Transaction<'static>) -> Result<()>;

    /// Completes `ids`, of which there may be none, and commits a handler's transaction. If one of
    /// them is no longer incomplete, it rolls back and returns `false`. It fails as
    /// [`insert`](Self::insert) does if the transaction has ended.
    async fn commit_handled(
        &self,
        transaction: DB::Transaction<'static>,
        ids: &[i64],
        completion: Completion,
    ) -> Result<bool>;

    /// Rolls back.
    async fn rollback(&self, transaction: DB::Transaction<'static>) -> Result<()>;

    /// Whether a handler's transaction fails if its row changes meanwhile. Its row is then not
    /// marked as running, however long it takes.
    fn handlers_use_snapshots(&self) -> bool {
        false
    }

    /// Whether `error` means that a row changed after the transaction's snapshot was taken.
    fn is_conflict(&self, error: &Error) -> bool;
}
