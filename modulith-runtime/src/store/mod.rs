//! The seam to a database. Applications need nothing from here.
//!
//! **Except for naming [`Database`] as a bound, this module is outside semantic versioning.** A store
//! of your own must pin modulith's exact version.
//!
//! A store keeps rows and leases and decides nothing: the rules of order, retry and ownership live
//! in the dispatcher. Three rules bind all of its methods:
//!
//! - A write to a row changes it only while it is incomplete.
//! - No call depends on what the application has set in a session, such as its schema or role.
//! - Any call may be cancelled, or repeated after an error that hid its success.

#[cfg(feature = "sql")]
mod sql;

pub use modulith_core::store::*;

use crate::{Config, Result};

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
    type Store: Store
        + Transactions<Self, Connection = Self::Connection, Transaction = Self::Transaction<'static>>;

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
