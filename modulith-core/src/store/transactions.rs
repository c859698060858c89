//! The part of a store that works inside the application's transactions.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use uuid::Uuid;

use super::{Completion, Epoch, InboxRecords, InterestCache, Interests, NewEvent, RowId};
use crate::{Error, Result};

/// Something to hold until a transaction has ended.
pub type Permit = Box<dyn Send + Sync>;

/// How to begin a transaction. The default is the application's, on its pool.
#[derive(Debug, Clone, Copy, Default)]
pub struct Begin {
    /// In place of the store's own BEGIN.
    pub statement: Option<&'static str>,
    /// The run, if the transaction is a handler's parameter.
    pub run: Option<HandlerRun>,
    /// Whether it gets a connection of its own, because slow handlers hold their share of the pool.
    pub outside_pool: bool,
}

/// One run of a handler. Its locks must not outlast `timeout` by much, nor the eviction of `instance`.
#[derive(Debug, Clone, Copy)]
pub struct HandlerRun {
    /// The instance that runs it.
    pub instance: Uuid,
    /// Tells it from the instance's other runs.
    pub number: u32,
    /// How long it may run.
    pub timeout: Duration,
}

/// What became of the transaction that a handler was given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// A rollback undoes all that the handler did.
    Open,
    /// It was rolled back. Any statement after that has committed on its own.
    RolledBack,
    /// The handler has committed it, or has ended it in a way that may have.
    Committed,
}

/// What a store's transactions allow.
#[derive(Debug, Clone, Copy, Default)]
pub struct Capabilities {
    /// How many handlers may have open while the application still gets connections.
    pub handler_transactions: usize,
    /// Whether all that write take turns, so that one more connection is of no use.
    pub has_one_writer: bool,
    /// Whether a handler's fails if its row changes meanwhile. Its row is then not marked as running,
    /// however long it takes.
    pub uses_snapshots: bool,
}

/// The rows that a handler's transaction completes as it commits.
#[derive(Debug, Clone, Copy)]
pub struct Finish<'a> {
    /// There may be none.
    pub rows: &'a [RowId],
    /// The epoch in which they were read.
    pub epoch: Epoch,
    /// How they are completed.
    pub completion: Completion<'a>,
}

/// The result of [`Transactions::commit`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Commit {
    /// It has committed.
    Done,
    /// It was rolled back, because a row was not changed or the epoch is another.
    Unchanged,
    /// It was rolled back, because one of the handler's statements had failed.
    Aborted,
}

/// Begins, writes in and ends the application's transactions. One store may serve several drivers,
/// which `DB` tells apart.
#[async_trait]
pub trait Transactions<DB> {
    /// What the application runs its own statements on.
    type Connection: Send;
    /// The driver's transaction. Dropping it rolls back.
    type Transaction: Send;

    /// What its transactions allow, as far as [`Store::migrate`](super::Store::migrate) has found out.
    fn capabilities(&self) -> Capabilities;

    /// Begins a transaction.
    async fn begin(&self, begin: Begin) -> Result<(Self::Transaction, Option<Permit>)>;

    /// Inserts `events`, of which there may be none, at positions that ascend in their order, each
    /// with its [rows](Interests::rows). It returns the interests that it went by. Those are no older
    /// than the transaction, and are the ones in `cache` if that has their revision.
    ///
    /// If the database has ended the transaction, it inserts nothing and fails with
    /// [`Error::TransactionEnded`]. `begun_here` says that [`begin`](Self::begin) made it.
    async fn insert(
        &self,
        connection: &mut Self::Connection,
        events: &[NewEvent],
        cache: &InterestCache,
        begun_here: bool,
    ) -> Result<Arc<Interests>>;

    /// Adds inbox records in a handler's transaction, and says how many were new. If another
    /// transaction has added the same, it waits for that or fails. It also fails as [`insert`](Self::insert) does.
    async fn remember_in(
        &self,
        connection: &mut Self::Connection,
        records: &InboxRecords,
    ) -> Result<u64>;

    /// Replaces the text that says how far a listener's time events have been published, if that
    /// is `from`. Of two transactions that try, one gets `false`.
    async fn turn_calendar(
        &self,
        connection: &mut Self::Connection,
        listener: &str,
        from: &str,
        to: &str,
    ) -> Result<bool>;

    /// Commits. A handler's transaction comes with a `finish`, and commits only if those rows are all
    /// incomplete and their epoch still lasts. It fails with [`Error::TransactionEnded`] if the handler's
    /// statements have run outside the transaction.
    async fn commit(
        &self,
        transaction: Self::Transaction,
        finish: Option<Finish<'_>>,
    ) -> Result<Commit>;

    /// Has the server end the transaction of `run`, whose connection was closed without an answer.
    async fn terminate(&self, _run: HandlerRun) -> Result<()> {
        Ok(())
    }

    /// Rolls back. For the transaction of a `run`, it finds out first whether that comes too late.
    async fn rollback(
        &self,
        transaction: Self::Transaction,
        run: Option<HandlerRun>,
    ) -> Result<Fate>;

    /// Whether `error` means that a row changed after the transaction's snapshot was taken.
    fn is_conflict(&self, error: &Error) -> bool;
}
