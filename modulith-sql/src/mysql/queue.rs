//! The dispatcher's writes.

use std::time::SystemTime;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{
    Completion, Failure, Lanes, Page, ParkedKey, PollStatus, Promoted, Queue, Row, RowId,
    Transition,
};

use super::MySqlDialect;
use super::snapshot::{HasWork, ParkedKeys, Polling, Read, next_due};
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

    fn reset_misdated(&self, listener: &str, latest: SystemTime, now: SystemTime) -> String {
        let [listener, latest, now] = [literal(listener), literal(latest), literal(now)];
        format!(
            "UPDATE {} FORCE INDEX (by_failure) SET next_attempt_date = {now}, processing_date = {now} \
             WHERE failure = 'FAILED' AND listener_id = {listener} AND waits_for = 'TIME' \
             AND processing_date > {latest}",
            self.tables.delivery
        )
    }

    fn transition(
        &self,
        listener: &str,
        transition: Transition<'_>,
        now: SystemTime,
    ) -> Vec<String> {
        match transition {
            Transition::Start(rows) => {
                let assignments = format!("{MARK}, processing_date = {}", literal(now));
                vec![self.update_rows(
                    rows,
                    &assignments,
                    "queue = 'READY' AND status <> 'PROCESSING'",
                )]
            }
            Transition::Unstart(rows) => {
                vec![self.update_rows(rows, UNMARK, "status = 'PROCESSING'")]
            }
            Transition::Fail(failures) => failures.iter().map(|it| self.fail(it, now)).collect(),
            Transition::Park(rows) => {
                vec![self.update_rows(rows, "waits_for = 'KEY'", "queue = 'READY'")]
            }
            Transition::Unpark { keys, rows } => {
                keys.iter().map(|key| self.unpark(listener, key, rows)).collect()
            }
            Transition::ResetMisdated(latest) => vec![self.reset_misdated(listener, latest, now)],
        }
    }
}

#[async_trait]
impl Queue for SqlStore<MySqlDialect> {
    async fn read(&self, listener: &str, page: &Page) -> Result<Vec<Row>> {
        self.dialect.engine.run(&Read(&self.tables, listener, page)).await
    }

    async fn apply(
        &self,
        listener: &str,
        transitions: &[Transition<'_>],
        now: SystemTime,
    ) -> Result<()> {
        let statements =
            Vec::from_iter(transitions.iter().flat_map(|&it| self.transition(listener, it, now)));
        for part in statements.chunks(STATEMENTS) {
            self.dialect.run(Access::Engine, part.to_vec()).await?;
        }
        Ok(())
    }

    async fn complete(&self, rows: &[RowId], completion: Completion<'_>) -> Result<u64> {
        let statements = MySqlDialect::complete(&self.tables, rows, completion);
        self.dialect.write(Access::Direct, statements).await?.count()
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

    async fn parked_keys(
        &self,
        listener: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ParkedKey>> {
        self.dialect.engine.run(&ParkedKeys(&self.tables, listener, after, limit)).await
    }

    async fn poll(&self, listeners: &[&str]) -> Result<Vec<PollStatus>> {
        self.dialect.engine.run(&Polling(&self.tables, listeners)).await
    }

    async fn has_work(&self, listeners: &[&str], now: SystemTime) -> Result<bool> {
        self.dialect.engine.run(&HasWork(&self.tables, listeners, now)).await
    }
}
