//! The store on SQL databases. What they all share is written once, over a [`Dialect`]. PostgreSQL
//! and SQLite also share the dispatcher's statements, in `partial`.

// Each database uses its own part of what is shared.
#![cfg_attr(
    not(all(feature = "sqlite", feature = "postgres", feature = "mysql")),
    allow(dead_code)
)]

#[cfg(any(feature = "postgres", feature = "mysql"))]
mod connections;
mod dialect;
mod inbox;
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
pub(crate) mod sea_orm;
#[cfg(feature = "sqlite")]
mod sqlite;
mod statement;
mod tables;
mod transactions;

use std::time::Duration;

use sqlx::{ConnectOptions, Database, Pool};

use dialect::{Access, Dialect, Migration, Written};
use statement::{Columns, Statement};
use tables::{Located, Tables};

/// A store on the database that `D` speaks to.
pub struct SqlStore<D> {
    dialect: D,
    tables: Located,
    /// Where transactions begin, if the application uses SeaORM.
    #[cfg(feature = "sea-orm")]
    orm: ::sea_orm::DatabaseConnection,
}

impl<D> SqlStore<D> {
    fn new(dialect: D, tables: Tables) -> Self {
        Self {
            dialect,
            tables: Located::new(tables),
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
