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

use dialect::{Access, Dialect, Written};
use statement::{Columns, Statement};
use tables::Tables;

/// A store on the database that `D` speaks to.
pub struct SqlStore<D> {
    dialect: D,
    tables: Tables,
    /// Where transactions begin, if the application uses SeaORM.
    #[cfg(feature = "sea-orm")]
    orm: ::sea_orm::DatabaseConnection,
}

impl<D> SqlStore<D> {
    fn new(dialect: D, tables: Tables) -> Self {
        Self {
            dialect,
            tables,
            #[cfg(feature = "sea-orm")]
            orm: Default::default(),
        }
    }
}
