//! The dispatcher's reads. Each names its index, and has only constants to look up in it.

use std::collections::BTreeSet;
use std::time::SystemTime;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{
    Candidate, Epoch, Hold, Lane, Page, ParkedKey, PollStatus, Row, Snapshot,
};
use sqlx::mysql::MySqlRow;
use sqlx::{AssertSqlSafe, Executor, MySql, MySqlConnection};

use super::EPOCH;
use super::text::{list, literal};
use crate::connections::Job;
use crate::rows::{lane, next_release, ready_rows};
use crate::{Columns, Tables};

fn begin() -> String {
    format!(
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY; \
         SET @modulith_epoch = {EPOCH}; "
    )
}

pub(super) struct Reader<'a> {
    connection: &'a mut MySqlConnection,
    tables: &'a Tables,
    /// It shares the first query's round trip.
    begin: String,
}

/// Makes a [`Job`] of each of the snapshot's provided methods.
macro_rules! jobs {
    ($($job:ident: $method:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        pub(super) struct $job<'a>(pub &'a Tables, $(pub $type),*);

        #[async_trait]
        impl<'a> Job<MySql> for $job<'a> {
            type Output = $output;

            async fn run(&self, connection: &mut MySqlConnection) -> Result<$output> {
                let Self(tables, $($argument),*) = *self;
                let output = Reader { connection, tables, begin: begin() }.$method($($argument),*).await?;
                connection.execute("COMMIT").await?;
                Ok(output)
            }
        }
    )*};
}

jobs! {
    Read: read(listener: &'a str, page: &'a Page) -> Vec<Row>;
    ParkedKeys: parked_keys(listener: &'a str, after: Option<&'a str>, limit: usize) -> Vec<ParkedKey>;
    Polling: poll(listeners: &'a [&'a str]) -> Vec<PollStatus>;
    HasWork: has_work(listeners: &'a [&'a str], now: SystemTime) -> bool;
}

impl Reader<'_> {
    async fn query(&mut self, sql: String) -> Result<Vec<MySqlRow>> {
        Ok(self.connection.fetch_all(AssertSqlSafe(std::mem::take(&mut self.begin) + &sql)).await?)
    }
}

/// What follows FROM, for the ready rows of one lane that are not held.
fn in_lane(tables: &Tables, listener: &str, page: &Page, lane: Lane) -> String {
    format!(
        "{} FORCE INDEX (by_queue) WHERE queue = 'READY' AND listener_id = {} AND lane = {} AND event + 0 NOT IN ({})",
        tables.delivery,
        literal(listener),
        lane.index(),
        list(page.held[lane.index()].iter().copied().chain([0]))
    )
}

#[async_trait]
impl Snapshot for Reader<'_> {
    async fn ready(
        &mut self,
        listener: &str,
        page: &Page,
        only: Option<&Candidate>,
    ) -> Result<Vec<Row>> {
        let only = match only {
            Some(Candidate { key: Some(key), .. }) => {
                format!("ordering_key = {}", literal(key.as_str()))
            }
            Some(Candidate { position, .. }) => format!("event = {position}"),
            None if page.skipped_keys.is_empty() => "TRUE".into(),
            None => {
                let keys = list(page.skipped_keys.iter().map(|key| &**key));
                format!("(ordering_key IN ({keys})) IS NOT TRUE")
            }
        };
        let fronts = page.lanes.iter().map(|lane| {
            let source = in_lane(self.tables, listener, page, lane);
            format!(
                "(SELECT id, event FROM {source} AND {only} ORDER BY event LIMIT {})",
                page.per_lane
            )
        });
        let sql = format!(
            include_str!("sql/read.sql"),
            event = self.tables.event,
            delivery = self.tables.delivery,
            listeners = self.tables.listener,
            listener = literal(listener),
            fronts = Vec::from_iter(fronts).join(" UNION ALL "),
            bytes = page.bytes,
        );
        ready_rows(&self.query(sql).await?)
    }

    async fn latest(
        &mut self,
        listener: &str,
        page: &Page,
        below: i64,
        limit: usize,
    ) -> Result<Vec<Candidate>> {
        let backs = page.lanes.iter().map(|lane| {
            let source = in_lane(self.tables, listener, page, lane);
            format!("(SELECT event, lane, ordering_key FROM {source} AND event < {below} ORDER BY event DESC LIMIT {limit})")
        });
        let sql = format!(
            "SELECT * FROM ({}) AS backs ORDER BY event DESC LIMIT {limit}",
            Vec::from_iter(backs).join(" UNION ALL ")
        );
        let candidate = |row: &MySqlRow| {
            Ok(Candidate { position: row.int(0)?, lane: lane(row, 1)?, key: row.optional_text(2)? })
        };
        self.query(sql).await?.iter().map(candidate).collect()
    }

    async fn holding(
        &mut self,
        listener: &str,
        hold: Hold,
        among: Option<&BTreeSet<&str>>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(String, i64)>> {
        let sql = format!(
            "SELECT held_key, event FROM {} FORCE INDEX (by_hold) WHERE listener_id = {} AND hold = '{}' AND {} AND {} \
             ORDER BY held_key, event LIMIT {limit}",
            self.tables.delivery,
            literal(listener),
            if hold == Hold::Parked { "PARKED" } else { "BLOCKING" },
            among.map_or("TRUE".into(), |keys| format!(
                "held_key IN ({})",
                list(keys.iter().copied())
            )),
            after.map_or("TRUE".into(), |key| format!("held_key > {}", literal(key))),
        );
        self.query(sql).await?.iter().map(|row| Ok((row.text(0)?, row.int(1)?))).collect()
    }

    async fn poll(&mut self, listeners: &[&str]) -> Result<Vec<PollStatus>> {
        let sql = format!(
            include_str!("sql/poll.sql"),
            delivery = self.tables.delivery,
            listeners = self.tables.listener,
            next_release = next_release(self.tables),
            ids = list(listeners.iter().copied()),
        );
        let (mut statuses, mut timed) = (Vec::new(), Vec::new());
        for row in self.query(sql).await? {
            let (listener, paused, revision) = (row.text(0)?, row.flag(1)?, row.int(2)?);
            if row.flag(5)? {
                let earliest = next_due(self.tables, &listener, "TIME", "TRUE");
                timed.push(format!("SELECT {}, {earliest}", statuses.len()));
            }
            statuses.push(PollStatus {
                listener,
                paused,
                backfilling: row.flag(7)?,
                next_release: row.optional_date(8)?,
                ready: row.flag(3)?,
                parked: row.flag(4)?,
                next_due: None,
                epoch: Epoch { server: row.int(6)?, revision },
            });
        }
        if !timed.is_empty() {
            for row in self.query(timed.join("; ")).await? {
                statuses[row.count(0)? as usize].next_due = row.optional_date(1)?;
            }
        }
        Ok(statuses)
    }
}

/// A subquery for the earliest time that a row which meets `condition` waits for.
pub(super) fn next_due(
    tables: &Tables,
    listener: &str,
    waits_for: &str,
    condition: &str,
) -> String {
    format!(
        "(SELECT next_attempt_date FROM {} FORCE INDEX (by_due) WHERE waits_for = '{waits_for}' \
         AND listener_id = {} AND {condition} ORDER BY next_attempt_date LIMIT 1)",
        tables.delivery,
        literal(listener)
    )
}
