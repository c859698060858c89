//! Whole-system tests, through the public API and on real servers.
//!
//! `suite` is compiled once for each store. A test that needs a server is marked `ignore` and has
//! that server in its name; `scripts/test` runs them all.

#![allow(clippy::duplicate_mod)]

/// The module around it, for `Builder::modules`. These tests have no boundaries to declare.
macro_rules! selectable {
    () => {
        pub const MODULE: modulith::Module = modulith::Module::at(module_path!());
    };
}

mod brokers;
mod chaos;
mod contracts;
mod dashboard;
mod events;
mod manual;
mod producing;
mod pubsub;
mod source_commands;
mod support;
#[path = "../tables.rs"]
mod tables;
mod telemetry;
mod wiring;

macro_rules! scenarios {
    ($(#[$needs:meta])?) => {
        macro_rules! scenario {
            ($test:item) => {
                #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
                $(#[$needs])?
                $test
            };
        }
    };
}

#[path = "."]
mod sqlite {
    pub type Db = sqlx::Sqlite;
    scenarios!();

    mod sea_orm_only;
    mod sql_only;
    mod sqlite_only;
    pub mod suite;
}

#[path = "."]
mod postgres {
    pub type Db = sqlx::Postgres;
    scenarios!(#[ignore = "needs PostgreSQL; run scripts/test"]);

    mod postgres_failover;
    mod postgres_history;
    mod postgres_only;
    mod postgres_roles;
    mod postgres_sessions;
    mod sea_orm_only;
    mod servers_only;
    mod sql_only;
    pub mod suite;
}

#[path = "."]
mod postgres_orm {
    pub type Db = crate::tables::PostgresOrm;
    scenarios!(#[ignore = "needs PostgreSQL; run scripts/test"]);

    mod postgres_sessions;
    mod servers_only;
    pub mod suite;
}

#[path = "."]
mod mysql {
    pub type Db = sqlx::MySql;
    scenarios!(#[ignore = "needs MySQL; run scripts/test"]);

    mod mysql_only;
    mod sea_orm_only;
    mod servers_only;
    mod sql_only;
    pub mod suite;
}

#[path = "."]
mod mongodb {
    pub type Db = modulith::mongodb::Mongo;
    scenarios!(#[ignore = "needs MongoDB; run scripts/test"]);

    mod mongodb_only;
    mod servers_only;
    pub mod suite;
}
