//! Whole-system tests, through the public API and on real servers.
//!
//! `suite` is compiled once for each store. A test that needs a server is marked `ignore` and has
//! `postgres` or `pubsub_emulator` in its name; `scripts/test` runs them all.

#![allow(clippy::duplicate_mod)]

/// The module around it, for `Builder::modules`. These tests have no boundaries to declare.
macro_rules! selectable {
    () => {
        pub const MODULE: modulith::Module = modulith::Module::at(module_path!());
    };
}

mod chaos;
mod contracts;
mod dashboard;
mod events;
mod producing;
mod pubsub;
mod source_commands;
mod support;
mod telemetry;
mod wiring;

#[path = "."]
mod sqlite {
    pub type Db = sqlx::Sqlite;

    macro_rules! scenario {
        ($test:item) => {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            $test
        };
    }

    mod sqlite_only;
    pub mod suite;
}

#[path = "."]
mod postgres {
    pub type Db = sqlx::Postgres;

    macro_rules! scenario {
        ($test:item) => {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL; run scripts/test"]
            $test
        };
    }

    mod postgres_only;
    pub mod suite;
}
