//! The dispatcher's statements.
//!
//! None may scan the history or the backlog, whatever the planner's statistics say, and on a queue
//! they are always out of date. Hence two habits here:
//!
//! - `x BETWEEN v AND v … ORDER BY x, id` in place of `x = v … ORDER BY id`, which an index of all
//!   rows could serve by walking past every other listener's.
//! - `coalesce(waits_for, '') = …` in writes by id, so that no other partial index matches.

use std::time::SystemTime;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{
    Completion, Epoch, Failure, Lane, Lanes, Outcomes, Page, PollStatus, Promoted, Queue, Row,
    RowId, Sweep,
};

use super::PartialIndexes;
use super::index::{BLOCKING, FAILED, Index, PARKED, READY, TIMED, of_key};
use crate::rows::{MARK, UNMARK, lane, next_release, ready_row, waits_after};
use crate::statement::{Columns, Statement, Value, date_text, escape};
use crate::{Access, SqlStore};

const STILL_READY: &str = "coalesce(waits_for, '') = ''";

fn in_lanes(parameter: &str) -> String {
    format!("({parameter} >> CAST(lane AS INTEGER)) & 1 = 1")
}

fn bits(lanes: Lanes) -> i64 {
    lanes.bits().into()
}

impl<D: PartialIndexes> SqlStore<D> {
    pub(super) fn first(&self, index: Index, column: &str, condition: &str) -> String {
        index.front::<D>(&self.tables, column, condition, "1")
    }

    /// The key that follows `key` among those with parked rows.
    fn next_parked_key(&self, listener: &str, comparison: &str) -> String {
        self.first(
            PARKED,
            "ordering_key",
            &format!("listener_id = {listener} AND ordering_key {comparison}"),
        )
    }

    fn is_stalled(&self, listener: &str, key: &str) -> String {
        let [blocking, parked] =
            [BLOCKING, PARKED].map(|index| index.first_of_key::<D>(&self.tables, listener, key));
        format!("coalesce({blocking} > {parked}, TRUE)")
    }

    /// The position, lane and, if it is ordered, key of the newest row that `page` could run.
    async fn newest(
        &self,
        listener: &str,
        page: &Page,
    ) -> Result<Option<(i64, Lane, Option<String>)>> {
        let [blocking, parked] = [BLOCKING, PARKED]
            .map(|index| index.first_of_key::<D>(&self.tables, "$1", "newest.ordering_key"));
        let sql = format!(
            "SELECT event, lane, ordering_key FROM {} AS newest {} \
             WHERE {STILL_READY} AND listener_id = $1 AND {} AND NOT {} \
             AND (ordering_key IS NULL OR coalesce({blocking}, {parked}) IS NULL) ORDER BY event DESC LIMIT 1",
            self.tables.delivery,
            D::using(&format!("{}modulith_delivery_event", self.tables.prefix)),
            in_lanes("$2"),
            D::among("event", "$3"),
        );
        let statement = Statement::new(sql)
            .bind(listener)
            .bind(bits(page.lanes))
            .bind(Value::Ints(page.held.concat()));
        let rows = self.dialect.query(Access::Engine, statement).await?;
        rows.first().map(|row| Ok((row.int(0)?, lane(row, 1)?, row.optional_text(2)?))).transpose()
    }

    fn fail(&self, failures: &[Failure], now: SystemTime) -> Statement {
        let items = failures.iter().map(|failure| {
            let (status, waits_for, due) = waits_after(failure, now);
            let Failure { row, reason, attempts, failures, crashes, .. } = failure;
            let (due, reason) = (due.map(date_text), escape(reason));
            (row.id, status, waits_for, due, reason, attempts, failures, crashes, row.event_id)
        });
        let sql = format!(
            "UPDATE {} AS failed SET requeued = TRUE, status = item.value ->> 1, waits_for = item.value ->> 2, \
             next_attempt_date = CAST(item.value ->> 3 AS {}), last_error = item.value ->> 4, \
             processing_date = $3, first_failure_date = coalesce(first_failure_date, $3), \
             completion_attempts = CAST(item.value ->> 5 AS BIGINT), \
             failures = CAST(item.value ->> 6 AS BIGINT), crashes = CAST(item.value ->> 7 AS BIGINT) \
             FROM {} WHERE failed.id = CAST(item.value ->> 0 AS BIGINT) AND {} \
             AND (event_id = CAST(item.value ->> 8 AS {})) IS TRUE",
            self.tables.delivery,
            D::DATE,
            D::each("$1"),
            D::among("failed.id", "$2"),
            D::UUID,
        );
        Statement::new(sql)
            .bind(Value::items(items))
            .bind(Value::Ints(failures.iter().map(|it| it.row.id).collect()))
            .bind(now)
    }

    fn park(&self, rows: &[RowId]) -> Statement {
        let (table, among) = (&self.tables.delivery, D::IS_AMONG_ROWS);
        Statement::new(format!(
            "UPDATE {table} SET requeued = TRUE, waits_for = 'KEY' WHERE {among} AND {STILL_READY}"
        ))
        .bind_rows(rows)
    }

    fn unpark(&self, listener: &str, outcomes: &Outcomes) -> Statement {
        let page = PARKED.front::<D>(&self.tables, "id", &of_key("$1", "(item.value ->> 0)"), "$3");
        let sql = format!(
            "UPDATE {} SET waits_for = NULL WHERE {} AND coalesce(waits_for, '') = 'KEY'",
            self.tables.delivery,
            D::among_each(&self.tables, "$2", &page)
        );
        let keys = Value::items(outcomes.unparked.iter().map(|key| [escape(key)]));
        Statement::new(sql).bind(listener).bind(keys).bind(outcomes.unpark_rows)
    }

    /// The part of a query that selects the row `known` of each listener in `parameter`.
    fn listeners_in(&self, parameter: &str) -> String {
        let (table, each) = (&self.tables.listener, D::each(parameter));
        format!("FROM {table} AS known WHERE known.id IN (SELECT item.value ->> 0 FROM {each})")
    }
}

#[async_trait]
impl<D: PartialIndexes> Queue for SqlStore<D> {
    async fn read(&self, listener: &str, page: &Page) -> Result<Vec<Row>> {
        let (lanes, from_id, key) = match page.newest {
            false => (page.lanes, 0, None),
            true => match self.newest(listener, page).await? {
                Some((id, lane, key)) => (lane.into(), if key.is_some() { 0 } else { id }, key),
                None => return Ok(Vec::new()),
            },
        };
        let (mut above, mut under) = (Vec::new(), Vec::new());
        for (held, watermark) in page.held.iter().zip(page.watermarks) {
            held.iter()
                .for_each(|&id| (if id > watermark { &mut above } else { &mut under }).push(id));
        }
        let statement = Statement::new(D::read(&self.tables))
            .bind(listener)
            .bind(Value::Ints(lanes.iter().map(|lane| lane.index() as i64).collect()))
            .bind(Value::Ints(above))
            .bind(page.per_lane)
            .bind(page.bytes)
            .bind(from_id)
            .bind(key.as_deref())
            .bind(&page.watermarks[..])
            .bind(Value::Ints(under))
            .bind(Value::items(page.skipped_keys.iter().map(|key| escape(key))));
        let rows = self.dialect.query(Access::Direct, statement).await?;
        let mut rows = rows.iter().map(ready_row).collect::<Result<Vec<_>>>()?;
        // SQLite would copy every payload to sort them.
        rows.sort_by_key(|row| row.position);
        Ok(rows)
    }

    async fn commit_horizon(&self) -> Result<i64> {
        self.dialect.commit_horizon(&self.tables).await
    }

    async fn record(&self, listener: &str, outcomes: &Outcomes, now: SystemTime) -> Result<()> {
        let mut statements = Vec::new();
        if !outcomes.failed.is_empty() {
            statements.push(self.fail(&outcomes.failed, now));
        }
        if !outcomes.parked.is_empty() {
            statements.push(self.park(&outcomes.parked));
        }
        if !outcomes.unparked.is_empty() {
            statements.push(self.unpark(listener, outcomes));
        }
        self.dialect.write(Access::Engine, statements).await.map(drop)
    }

    async fn complete(&self, rows: &[RowId], completion: Completion<'_>) -> Result<u64> {
        self.dialect
            .write(Access::Direct, D::complete(&self.tables, rows, completion))
            .await?
            .count()
    }

    async fn mark_started(&self, rows: &[RowId], now: SystemTime) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET {MARK}, processing_date = $3 WHERE {} AND {STILL_READY} AND status <> 'PROCESSING'",
            self.tables.delivery,
            D::IS_AMONG_ROWS
        );
        let statement = Statement::new(sql).bind_rows(rows).bind(now);
        self.dialect.write(Access::Engine, vec![statement]).await.map(drop)
    }

    async fn unmark_started(&self, rows: &[RowId]) -> Result<()> {
        let sql = format!(
            "UPDATE {} SET {UNMARK} WHERE {} AND status = 'PROCESSING'",
            self.tables.delivery,
            D::IS_AMONG_ROWS
        );
        self.dialect
            .write(Access::Engine, vec![Statement::new(sql).bind_rows(rows)])
            .await
            .map(drop)
    }

    async fn reset_misdated(
        &self,
        listener: &str,
        latest: SystemTime,
        now: SystemTime,
    ) -> Result<()> {
        let misdated =
            "listener_id = $1 AND status BETWEEN 'FAILED' AND 'FAILED' AND processing_date > $2";
        let misdated = FAILED.front::<D>(&self.tables, "id", misdated, "$4");
        let sql = format!(
            "UPDATE {} SET next_attempt_date = $3, processing_date = $3 \
             WHERE {} AND coalesce(waits_for, '') = 'TIME'",
            self.tables.delivery,
            D::among_each(&self.tables, "'[0]'", &misdated)
        );
        let statement = Statement::new(sql).bind(listener).bind(latest).bind(now).bind(i64::MAX);
        self.dialect.write(Access::Engine, vec![statement]).await.map(drop)
    }

    async fn promote(
        &self,
        listener: &str,
        lanes: Lanes,
        now: SystemTime,
        limit: usize,
    ) -> Result<Promoted> {
        let ours = format!("listener_id = $1 AND {}", in_lanes("$2"));
        let due = TIMED.front::<D>(
            &self.tables,
            "id",
            &format!("{ours} AND next_attempt_date <= $3"),
            "$4",
        );
        let update = format!(
            "UPDATE {} SET requeued = TRUE, waits_for = NULL \
             WHERE {} AND coalesce(waits_for, '') = 'TIME' RETURNING lane",
            self.tables.delivery,
            D::among_each(&self.tables, "'[0]'", &due)
        );
        let update = Statement::new(update).bind(listener).bind(bits(lanes)).bind(now).bind(limit);
        let promoted = self.dialect.write(Access::Engine, vec![update]).await?.rows;

        let next =
            Statement::new(format!("SELECT {}", self.first(TIMED, "next_attempt_date", &ours)));
        let next =
            self.dialect.query(Access::Engine, next.bind(listener).bind(bits(lanes))).await?;
        Ok(Promoted {
            lanes: promoted.iter().map(|row| lane(row, 0)).collect::<Result<_>>()?,
            next_due: next.first().map_or(Ok(None), |row| row.optional_date(0))?,
        })
    }

    async fn sweep(&self, listener: &str, after: Option<&str>, limit: usize) -> Result<Sweep> {
        let sql = format!(
            "WITH RECURSIVE walk (head, step) AS (SELECT {}, 1 UNION ALL \
             SELECT {}, step + 1 FROM walk WHERE head IS NOT NULL AND step < $3) \
             SELECT head, {} FROM walk WHERE head IS NOT NULL",
            self.next_parked_key("$1", if after.is_some() { "> $2" } else { ">= $2" }),
            self.next_parked_key("$1", "> head"),
            self.is_stalled("$1", "head"),
        );
        let statement = Statement::new(sql).bind(listener).bind(after.unwrap_or("")).bind(limit);
        let rows = self.dialect.query(Access::Engine, statement).await?;
        let mut sweep = Sweep::default();
        for row in &rows {
            let key = row.optional_text(0)?;
            sweep.resume_after = key.clone().filter(|_| rows.len() == limit);
            sweep.stalled.extend(if row.flag(1)? { key } else { None });
        }
        Ok(sweep)
    }

    async fn poll(&self, listeners: &[&str]) -> Result<Vec<PollStatus>> {
        let first = |index, column| self.first(index, column, "listener_id = known.id");
        let sql = format!(
            "SELECT known.id, paused, revision, {} IS NOT NULL, {} IS NOT NULL, {}, {}, backfill IS NOT NULL, {} {}",
            first(READY, "id"),
            first(PARKED, "id"),
            first(TIMED, "next_attempt_date"),
            D::epoch(&self.tables),
            next_release(&self.tables),
            self.listeners_in("$1"),
        );
        let rows =
            self.dialect.query(Access::Engine, Statement::new(sql).bind(names(listeners))).await?;
        let status = |row: &D::Row| {
            Ok(PollStatus {
                listener: row.text(0)?,
                paused: row.flag(1)?,
                backfilling: row.flag(7)?,
                next_release: row.optional_date(8)?,
                ready: row.flag(3)?,
                parked: row.flag(4)?,
                next_due: row.optional_date(5)?,
                epoch: Epoch { server: row.int(6)?, revision: row.int(2)? },
            })
        };
        rows.iter().map(status).collect()
    }

    async fn has_work(&self, listeners: &[&str], now: SystemTime) -> Result<bool> {
        let active = format!("{} AND NOT paused", self.listeners_in("$1"));
        let sql = format!(
            "WITH RECURSIVE walk (listener, head) AS (SELECT known.id, {} {active} UNION ALL \
             SELECT listener, {} FROM walk WHERE head IS NOT NULL) \
             SELECT EXISTS (SELECT 1 {active} AND (backfill IS NOT NULL OR {} IS NOT NULL OR {} <= $2 OR {} <= $2)) \
             OR EXISTS (SELECT 1 FROM walk WHERE head IS NOT NULL AND {})",
            self.next_parked_key("known.id", ">= ''"),
            self.next_parked_key("listener", "> head"),
            self.first(READY, "id", "listener_id = known.id"),
            self.first(TIMED, "next_attempt_date", "listener_id = known.id"),
            next_release(&self.tables),
            self.is_stalled("listener", "head"),
        );
        let rows = self
            .dialect
            .query(Access::Engine, Statement::new(sql).bind(names(listeners)).bind(now))
            .await?;
        rows.first().map_or(Ok(false), |row| row.flag(0))
    }
}

pub(super) fn names(listeners: &[&str]) -> Value {
    Value::items(listeners.iter().map(|listener| [escape(listener)]))
}
