//! The dispatcher's statements. The longer ones are in `sql/`.
//!
//! None may scan the history or the backlog, whatever the planner's statistics say, and on a queue
//! they are always out of date. Hence two habits here:
//!
//! - `x BETWEEN v AND v … ORDER BY x, id` in place of `x = v … ORDER BY id`, which an index of all
//!   rows could serve by walking past every other listener's.
//! - `coalesce(waits_for, '') = …` in writes by id, so that no other partial index matches.

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{
    Completion, Epoch, Failure, Lane, Lanes, Page, ParkedKey, PollStatus, Promoted, Queue, Row,
    RowId, Transition,
};

use super::PartialIndexes;
use super::index::{BLOCKING, FAILED, Index, PARKED, READY, TIMED, of_key};
use crate::rows::{MARK, UNMARK, lane, next_release, waits_after};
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

    /// The first key with parked rows that meets `comparison`.
    fn parked_key(&self, listener: &str, comparison: &str) -> String {
        self.first(
            PARKED,
            "ordering_key",
            &format!("listener_id = {listener} AND ordering_key {comparison}"),
        )
    }

    /// The position, lane and, if it is ordered, key of the newest row that `page` could run.
    async fn newest(
        &self,
        listener: &str,
        page: &Page,
    ) -> Result<Option<(i64, Lane, Option<String>)>> {
        let first =
            |index: Index| index.first_of_key::<D>(&self.tables, "$1", "newest.ordering_key");
        let sql = format!(
            include_str!("sql/newest.sql"),
            delivery = self.tables.delivery,
            by_event = D::using(&format!("{}modulith_delivery_event", self.tables.prefix)),
            in_lanes = in_lanes("$2"),
            is_held = D::among("event", "$3"),
            first_blocking = first(BLOCKING),
            first_parked = first(PARKED),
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
            include_str!("sql/fail.sql"),
            delivery = self.tables.delivery,
            date = D::DATE,
            uuid = D::UUID,
            items = D::each("$1"),
            is_among_ids = D::among("failed.id", "$2"),
        );
        Statement::new(sql)
            .bind(Value::items(items))
            .bind(Value::Ints(failures.iter().map(|it| it.row.id).collect()))
            .bind(now)
    }

    fn transition(&self, listener: &str, transition: Transition<'_>, now: SystemTime) -> Statement {
        let update = |rows, assignments: &str, condition: &str| {
            let (table, among) = (&self.tables.delivery, D::IS_AMONG_ROWS);
            Statement::new(format!(
                "UPDATE {table} SET {assignments} WHERE {among} AND {condition}"
            ))
            .bind_rows(rows)
        };
        match transition {
            Transition::Start(rows) => {
                let unmarked = format!("{STILL_READY} AND status <> 'PROCESSING'");
                update(rows, &format!("{MARK}, processing_date = $3"), &unmarked).bind(now)
            }
            Transition::Unstart(rows) => update(rows, UNMARK, "status = 'PROCESSING'"),
            Transition::Fail(failures) => self.fail(failures, now),
            Transition::Park(rows) => {
                update(rows, "requeued = TRUE, waits_for = 'KEY'", STILL_READY)
            }
            Transition::Unpark { keys, rows } => self.unpark(listener, keys, rows),
            Transition::ResetMisdated(latest) => self.reset_misdated(listener, latest, now),
        }
    }

    fn reset_misdated(&self, listener: &str, latest: SystemTime, now: SystemTime) -> Statement {
        let misdated =
            "listener_id = $1 AND status BETWEEN 'FAILED' AND 'FAILED' AND processing_date > $2";
        let misdated = FAILED.front::<D>(&self.tables, "id", misdated, "$4");
        let sql = format!(
            "UPDATE {} SET next_attempt_date = $3, processing_date = $3 \
             WHERE {} AND coalesce(waits_for, '') = 'TIME'",
            self.tables.delivery,
            D::among_each(&self.tables, "'[0]'", &misdated)
        );
        Statement::new(sql).bind(listener).bind(latest).bind(now).bind(i64::MAX)
    }

    fn unpark(&self, listener: &str, keys: &[Arc<str>], rows: usize) -> Statement {
        let page = PARKED.front::<D>(&self.tables, "id", &of_key("$1", "(item.value ->> 0)"), "$3");
        let sql = format!(
            "UPDATE {} SET waits_for = NULL WHERE {} AND coalesce(waits_for, '') = 'KEY'",
            self.tables.delivery,
            D::among_each(&self.tables, "$2", &page)
        );
        let keys = Value::items(keys.iter().map(|key| [escape(key)]));
        Statement::new(sql).bind(listener).bind(keys).bind(rows)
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
        D::ready_rows(&self.dialect.query(Access::Direct, statement).await?, page.bytes)
    }

    async fn commit_horizon(&self) -> Result<i64> {
        self.dialect.commit_horizon(&self.tables).await
    }

    async fn apply(
        &self,
        listener: &str,
        transitions: &[Transition<'_>],
        now: SystemTime,
    ) -> Result<()> {
        let statements = transitions.iter().map(|&it| self.transition(listener, it, now));
        self.dialect.write(Access::Engine, statements.collect()).await.map(drop)
    }

    async fn complete(&self, rows: &[RowId], completion: Completion<'_>) -> Result<u64> {
        self.dialect
            .write(Access::Direct, D::complete(&self.tables, rows, completion))
            .await?
            .count()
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

    async fn parked_keys(
        &self,
        listener: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ParkedKey>> {
        let first = |index: Index| index.first_of_key::<D>(&self.tables, "$1", "head");
        let sql = format!(
            include_str!("sql/parked_keys.sql"),
            first_key = self.parked_key("$1", if after.is_some() { "> $2" } else { ">= $2" }),
            next_key = self.parked_key("$1", "> head"),
            first_parked = first(PARKED),
            first_blocking = first(BLOCKING),
        );
        let statement = Statement::new(sql).bind(listener).bind(after.unwrap_or("")).bind(limit);
        let key = |row: &D::Row| {
            Ok(ParkedKey {
                key: row.text(0)?.into(),
                parked: row.int(1)?,
                blocking: row.position(2)?,
            })
        };
        self.dialect.query(Access::Engine, statement).await?.iter().map(key).collect()
    }

    async fn poll(&self, listeners: &[&str]) -> Result<Vec<PollStatus>> {
        let first = |index, column| self.first(index, column, "listener_id = known.id");
        let sql = format!(
            include_str!("sql/poll.sql"),
            listener = self.tables.listener,
            items = D::each("$1"),
            first_ready = first(READY, "id"),
            first_parked = first(PARKED, "id"),
            next_due = first(TIMED, "next_attempt_date"),
            epoch = D::epoch(&self.tables),
            next_release = next_release(&self.tables),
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
        let sql = format!(
            include_str!("sql/has_work.sql"),
            listener = self.tables.listener,
            items = D::each("$1"),
            first_key = self.parked_key("known.id", ">= ''"),
            next_key = self.parked_key("listener", "> head"),
            first_ready = self.first(READY, "id", "listener_id = known.id"),
            next_due = self.first(TIMED, "next_attempt_date", "listener_id = known.id"),
            next_release = next_release(&self.tables),
            first_blocking = BLOCKING.first_of_key::<D>(&self.tables, "listener", "head"),
            first_parked = PARKED.first_of_key::<D>(&self.tables, "listener", "head"),
        );
        let statement = Statement::new(sql).bind(names(listeners)).bind(now);
        self.dialect
            .query(Access::Engine, statement)
            .await?
            .first()
            .map_or(Ok(false), |row| row.flag(0))
    }
}

pub(super) fn names(listeners: &[&str]) -> Value {
    Value::items(listeners.iter().map(|listener| [escape(listener)]))
}
