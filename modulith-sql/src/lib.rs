//! modulith's store on PostgreSQL, MySQL and SQLite. Turn on one of modulith's features instead of
//! depending on this crate.
//!
//! What all three share is written once, over a `Dialect`. PostgreSQL and SQLite also share the
//! statements of delivery, in `partial`.

// Each database uses its own part of what is shared.
#![cfg_attr(
    not(all(feature = "sqlite", feature = "postgres", feature = "mysql")),
    allow(dead_code)
)]

#[cfg(any(feature = "postgres", feature = "mysql"))]
mod connections;
mod dialect;
mod documents;
mod events;
mod inbox;
mod insert;
mod migrations;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod partial;
#[cfg(feature = "postgres")]
mod postgres;
mod records;
mod rows;
mod samples;
#[cfg(feature = "sea-orm")]
pub mod sea_orm;
mod selection;
#[cfg(feature = "sqlite")]
mod sqlite;
mod statement;
mod tables;
mod transactions;

use std::time::Duration;

use dialect::{Access, Dialect, Migration, Written};
use modulith_core::{Config, Result};
use sqlx::{ConnectOptions, Database, Pool};
use statement::{Columns, Statement};
use tables::{Located, Tables};

/// An sqlx database that there is a store for.
pub trait Backend: Database {
    /// Its SQL.
    type Dialect: transactions::InTransaction;

    /// Makes the store, without touching the database.
    fn open(pool: Pool<Self>, config: &Config) -> Result<SqlStore<Self::Dialect>>;
}

/// A store on the database that `D` speaks to.
pub struct SqlStore<D> {
    dialect: D,
    tables: Located,
    lease: Duration,
    /// Where transactions begin, if the application uses SeaORM.
    #[cfg(feature = "sea-orm")]
    orm: ::sea_orm::DatabaseConnection,
}

impl<D> SqlStore<D> {
    fn new(dialect: D, tables: Tables, config: &Config) -> Self {
        Self {
            dialect,
            tables: Located::new(tables),
            lease: config.lease,
            #[cfg(feature = "sea-orm")]
            orm: Default::default(),
        }
    }
}

/// A pool of one connection that is set up like the application's: the same hooks, and the
/// credentials that it has now. It logs no statements, which on MySQL hold their values.
fn pool_like<DB: Database>(pool: &Pool<DB>) -> Pool<DB> {
    const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
    (pool.options().clone().min_connections(0).max_connections(1).acquire_timeout(CONNECT_TIMEOUT))
        .connect_lazy_with((*pool.connect_options()).clone().disable_statement_logging())
}
