//! The dispatcher's writes.

use std::time::SystemTime;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{
    Completion, Failure, Lanes, Outcomes, Page, PollStatus, Promoted, Queue, Row, RowId, Sweep,
};

use super::MySqlDialect;
use super::snapshot::{HasWork, Polling, Read, Sweeping, next_due};
use super::text::{list, literal};
use crate::rows::{MARK, UNMARK, lane, waits_after};
use crate::{Access, Columns, Dialect, SqlStore};

/// With the longest errors or keys, so many statements stay within MariaDB's packets.
const STATEMENTS: usize = 100;

impl SqlStore<MySqlDialect> {
    fn update(&self, ids: &[i64], assignments: &str, condition: &str) -> String {
        let (table, ids) = (&self.tables.delivery, list(ids.iter().copied()));
        format!(
            "UPDATE {table} FORCE INDEX (PRIMARY) SET {assignments} WHERE id IN ({ids}) AND {condition}"
        )
    }

    fn update_rows(&self, rows: &[RowId], assignments: &str, condition: &str) -> String {
        let event_ids = list(rows.iter().map(|row| row.event_id));
        let ids = Vec::from_iter(rows.iter().map(|row| row.id));
        self.update(&ids, assignments, &format!("event_id IN ({event_ids}) AND {condition}"))
    }

    fn fail(&self, failure: &Failure, now: SystemTime) -> String {
        let (Failure { row, reason, attempts, failures, crashes, .. }, (status, waits_for, due)) =
            (failure, waits_after(failure, now));
        let assignments = format!(
            "status = '{status}', waits_for = {}, next_attempt_date = {}, last_error = {}, \
             completion_attempts = {attempts}, failures = {failures}, crashes = {crashes}, \
             processing_date = {3}, first_failure_date = coalesce(first_failure_date, {})",
            literal(waits_for),
            literal(due),
            literal(reason.as_str()),
            literal(now)
        );
        self.update_rows(&[*row], &assignments, "TRUE")
    }

    fn unpark(&self, listener: &str, key: &str, rows: usize) -> String {
        format!(
            "UPDATE {} FORCE INDEX (by_hold) SET waits_for = NULL \
             WHERE listener_id = {} AND hold = 'PARKED' AND held_key = {} ORDER BY event LIMIT {rows}",
            self.tables.delivery,
            literal(listener),
            literal(key)
        )
    }

    async fn write(&self, statements: Vec<String>) -> Result<()> {
        self.dialect.run(Access::Engine, statements).await.map(drop)
    }
}

#[async_trait]
impl Queue for SqlStore<MySqlDialect> {
    async fn read(&self, listener: &str, page: &Page) -> Result<Vec<Row>> {
        self.dialect.engine.run(&Read(&self.tables, listener, page)).await
    }

    async fn record(&self, listener: &str, outcomes: &Outcomes, now: SystemTime) -> Result<()> {
        let Outcomes { failed, parked, unparked, unpark_rows } = outcomes;
        let mut statements = Vec::from_iter(failed.iter().map(|failure| self.fail(failure, now)));
        statements.extend(
            (!parked.is_empty())
                .then(|| self.update_rows(parked, "waits_for = 'KEY'", "queue = 'READY'")),
        );
        statements.extend(unparked.iter().map(|key| self.unpark(listener, key, *unpark_rows)));
        for part in statements.chunks(STATEMENTS) {
            self.write(part.to_vec()).await?;
        }
        Ok(())
    }

    async fn complete(&self, rows: &[RowId], completion: Completion<'_>) -> Result<u64> {
        let statements = MySqlDialect::complete(&self.tables, rows, completion);
        self.dialect.write(Access::Direct, statements).await?.count()
    }

    async fn mark_started(&self, rows: &[RowId], now: SystemTime) -> Result<()> {
        let assignments = format!("{MARK}, processing_date = {}", literal(now));
        let unmarked = "queue = 'READY' AND status <> 'PROCESSING'";
        self.write(vec![self.update_rows(rows, &assignments, unmarked)]).await
    }

    async fn unmark_started(&self, rows: &[RowId]) -> Result<()> {
        self.write(vec![self.update_rows(rows, UNMARK, "status = 'PROCESSING'")]).await
    }

    async fn reset_misdated(
        &self,
        listener: &str,
        latest: SystemTime,
        now: SystemTime,
    ) -> Result<()> {
        let [listener, latest, now] = [literal(listener), literal(latest), literal(now)];
        self.write(vec![format!(
            "UPDATE {} FORCE INDEX (by_failure) SET next_attempt_date = {now}, processing_date = {now} \
             WHERE failure = 'FAILED' AND listener_id = {listener} AND waits_for = 'TIME' \
             AND processing_date > {latest}",
            self.tables.delivery
        )])
        .await
    }

    async fn promote(
        &self,
        listener: &str,
        lanes: Lanes,
        now: SystemTime,
        limit: usize,
    ) -> Result<Promoted> {
        let (ours, is_due) = (
            format!("({} >> lane) & 1", lanes.bits()),
            format!("waits_for = 'TIME' AND next_attempt_date <= {}", literal(now)),
        );
        let select = format!(
            "SELECT id, lane FROM {} FORCE INDEX (by_due) WHERE listener_id = {} AND {is_due} AND {ours} ORDER BY next_attempt_date LIMIT {limit}",
            self.tables.delivery,
            literal(listener)
        );
        let due = self.dialect.run(Access::Engine, vec![select]).await?.rows;
        let ids = due.iter().map(|row| row.int(0)).collect::<Result<Vec<_>>>()?;
        let mut statements = Vec::from_iter(
            (!ids.is_empty()).then(|| self.update(&ids, "waits_for = NULL", &is_due)),
        );
        statements.push(format!("SELECT {}", next_due(&self.tables, listener, "TIME", &ours)));
        let next = self.dialect.run(Access::Engine, statements).await?.rows;
        Ok(Promoted {
            lanes: due.iter().map(|row| lane(row, 1)).collect::<Result<_>>()?,
            next_due: next.first().map_or(Ok(None), |row| row.optional_date(0))?,
        })
    }

    async fn sweep(&self, listener: &str, after: Option<&str>, limit: usize) -> Result<Sweep> {
        self.dialect.engine.run(&Sweeping(&self.tables, listener, after, limit)).await
    }

    async fn poll(&self, listeners: &[&str]) -> Result<Vec<PollStatus>> {
        self.dialect.engine.run(&Polling(&self.tables, listeners)).await
    }

    async fn has_work(&self, listeners: &[&str], now: SystemTime) -> Result<bool> {
        self.dialect.engine.run(&HasWork(&self.tables, listeners, now)).await
    }
}
