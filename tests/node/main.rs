//! An instance in a process of its own, for the tests that kill and freeze one.
//!
//! Its one argument is the database's URL. These variables set it up:
//!
//! - `LEASE_MS`: the lease, and with it short polls and backoffs. Without it, all is default.
//! - `PUBLISH_UP_TO`, `ACCOUNTS`, `PUBLISH_PAUSE_MS`: it publishes until each account has so many entries.
//! - `FAIL_ONE_IN`: so often a handler fails.
//! - `HOLD_SEQ`: the transactional handler stops in this entry, after its writes, until told `go`.
//! - `ABORT_SEQ`: the other handler aborts the process at this entry of account 0.
//! - `JOURNAL`: the other handler appends each entry to this file.
//! - `OLD_BUILD`: it lacks that handler, as before a deploy.
//! - `LATE_JOURNAL`: it has one more such handler, which starts at the beginning and appends to this file.
//! - `EMULATOR`, `PROJECT`: entries also go to this Pub/Sub emulator.
//!
//! Commands come as lines: `go`, `stop`, and `publish ACCOUNT COUNT`.

#![allow(clippy::duplicate_mod)]

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use modulith::{Module, State, externalized, module_listener};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

#[externalized("entries::account")]
#[derive(Serialize, Deserialize)]
struct Entry {
    account: i64,
    /// Counts from 1 within the account.
    seq: i64,
    /// Published in a transaction that was rolled back.
    phantom: bool,
}

#[derive(Clone, Default)]
struct Script {
    go: watch::Sender<bool>,
    hold_seq: Option<i64>,
    abort_seq: Option<i64>,
    fail_one_in: Option<u32>,
    journal: Option<Arc<File>>,
    late_journal: Option<Arc<File>>,
}

impl Script {
    fn perhaps_fail(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.fail_one_in.is_none_or(|one_in| fastrand::u32(..one_in) > 0),
            "a failure by chance"
        );
        Ok(())
    }
}

impl Entry {
    fn append_to(&self, journal: Option<&File>) -> anyhow::Result<()> {
        if let Some(mut journal) = journal {
            // One write of a fixed size that divides a page, so that no kill can tear a line.
            journal.write_all(
                format!("{:>12} {:>12} {:>5}\n", self.account, self.seq, self.phantom).as_bytes(),
            )?;
        }
        Ok(())
    }
}

fn setting<T: FromStr>(name: &str) -> Option<T> {
    std::env::var(name).ok()?.parse().ok()
}

mod journal {
    use super::*;

    pub const MODULE: Module = Module::at(module_path!());

    #[module_listener(id = "journal")]
    async fn append(entry: Entry, State(script): State<Script>) -> anyhow::Result<()> {
        if script.abort_seq.is_some() {
            // Long enough for other entries to be in flight beside it.
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        if entry.account == 0 && script.abort_seq == Some(entry.seq) {
            std::process::abort();
        }
        script.perhaps_fail()?;
        entry.append_to(script.journal.as_deref())
    }
}

mod late {
    use super::*;

    pub const MODULE: Module = Module::at(module_path!());

    #[module_listener(id = "late", start = "beginning")]
    async fn append(entry: Entry, State(script): State<Script>) -> anyhow::Result<()> {
        entry.append_to(script.late_journal.as_deref())
    }
}

#[path = "."]
mod sqlite {
    type Db = sqlx::Sqlite;
    pub mod ledger;
}

#[path = "."]
mod postgres {
    type Db = sqlx::Postgres;
    pub mod ledger;
}

#[path = "."]
mod orm {
    type Db = crate::tables::PostgresOrm;
    pub mod ledger;
}

#[path = "."]
mod mysql {
    type Db = sqlx::MySql;
    pub mod ledger;
}

#[path = "."]
mod mongodb {
    type Db = modulith::mongodb::Mongo;
    pub mod ledger;
}

#[path = "../tables.rs"]
mod tables;

#[tokio::main(worker_threads = 2)]
async fn main() -> anyhow::Result<ExitCode> {
    match std::env::args().next().as_deref() {
        Some("modulith") => Ok(modulith_cli::run().await),
        _ => node().await.map(|()| ExitCode::SUCCESS),
    }
}

async fn node() -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).init();
    let url = std::env::args().nth(1).expect("the database's URL");
    let open = |name| {
        setting::<String>(name)
            .map(|path| File::options().append(true).create(true).open(path).map(Arc::new))
            .transpose()
    };
    let script = Script {
        hold_seq: setting("HOLD_SEQ"),
        abort_seq: setting("ABORT_SEQ"),
        fail_one_in: setting("FAIL_ONE_IN"),
        journal: open("JOURNAL")?,
        late_journal: open("LATE_JOURNAL")?,
        ..Script::default()
    };
    match url.split(':').next() {
        Some("sqlite") => sqlite::ledger::run(&url, script).await,
        Some("mysql") => mysql::ledger::run(&url, script).await,
        Some("mongodb") => mongodb::ledger::run(&url, script).await,
        _ if url.ends_with(tables::THROUGH_ORM) => orm::ledger::run(&url, script).await,
        _ => postgres::ledger::run(&url, script).await,
    }
}
