//! The operator's statements.

use std::collections::BTreeMap;
use std::time::SystemTime;

use async_trait::async_trait;
use modulith_core::store::{Change, Detail, ListenerRecord, Listing, Records, Selection};
use modulith_core::{Metadata, Publication, Result};

use crate::events::cut;
use crate::rows::finishing;
use crate::selection::selected;
use crate::statement::{Columns, Statement, unexpected};
use crate::{Access, Dialect, SqlStore, Tables};

#[async_trait]
impl<D: Dialect> Records for SqlStore<D> {
    async fn list(&self, selection: &Selection, listing: Listing) -> Result<Vec<Publication>> {
        let Listing { detail, newest_first, limit } = listing;
        let direction = if newest_first { "DESC" } else { "ASC" };
        let columns = |state: &str| {
            format!(
                "id, event, listener_id, status, publication_date, completion_attempts, last_resubmission_date, \
                 next_attempt_date, {} AS error, {state}",
                cut("last_error", detail)
            )
        };
        let incomplete =
            columns(&format!("waits_for, CAST(NULL AS {}) AS completion_date", D::DATE));
        let finished = columns("NULL AS waits_for, completion_date");
        let mut statement = Statement::default().bind(limit);
        let columns = [&*incomplete, &finished];
        let Some(rows) =
            selected::<D>(&self.tables, &mut statement, selection, columns, Some(direction))
        else {
            return Ok(Vec::new());
        };
        statement.sql = format!(
            "SELECT own.*, event_id, event_type, ordering_key, {}, {} FROM (SELECT * FROM ({rows}) AS own \
             ORDER BY id {direction} LIMIT $1) AS own \
             LEFT JOIN {} AS its ON its.id = own.event ORDER BY own.id {direction}",
            cut("serialized_event", detail),
            if detail == Detail::Whole { "metadata" } else { "NULL" },
            self.tables.event
        );
        self.dialect.query(Access::Operator, statement).await?.iter().map(publication).collect()
    }

    async fn count(&self, selection: &Selection) -> Result<u64> {
        let mut statement = Statement::default();
        let Some(sql) =
            selected::<D>(&self.tables, &mut statement, selection, ["count(*)"; 2], None)
        else {
            return Ok(0);
        };
        let counts = self.dialect.query(Access::Operator, Statement { sql, ..statement }).await?;
        counts.iter().map(|row| row.total(0)).sum()
    }

    async fn change(&self, ids: &[i64], change: Change<'_>, now: SystemTime) -> Result<u64> {
        let Tables { delivery, listener, .. } = &*self.tables;
        let (among, on_ids) = (D::among("id", "$1"), |sql| Statement::new(sql).bind(ids));
        let statements = match change {
            Change::Resubmit => vec![
                on_ids(format!(
                    "UPDATE {delivery} SET status = 'RESUBMITTED', waits_for = NULL, next_attempt_date = NULL, \
                     failures = 0, crashes = 0, first_failure_date = NULL, last_resubmission_date = $2, \
                     requeued = TRUE WHERE {among} AND coalesce(waits_for, '') IN ('TIME', 'OPERATOR')"
                ))
                .bind(now),
            ],
            Change::Discard(reason) => {
                let revise = format!(
                    "UPDATE {listener} SET revision = revision + 1 \
                     WHERE id IN (SELECT listener_id FROM {delivery} WHERE {among})"
                );
                let keep = format!(
                    "INSERT {} completion_attempts, coalesce({}, $3), 'DISCARDED', $2, FALSE FROM {delivery} WHERE {among} {}",
                    finishing(&self.tables),
                    D::concat(&["$3", "'; last error: '", "last_error"]),
                    D::FOR_UPDATE
                );
                let keep = on_ids(keep).bind(now).bind(&*format!("discarded: {reason}"));
                vec![on_ids(revise), keep, on_ids(format!("DELETE FROM {delivery} WHERE {among}"))]
            }
            Change::Reassign(heir) => {
                let sql = format!("UPDATE {delivery} SET listener_id = $2, requeued = TRUE WHERE {among}");
                vec![on_ids(sql).bind(heir)]
            }
            // Two at once would miss what the other leaves of a batch.
            Change::Purge => return self.in_turn(Access::Operator, [on_ids(D::purging(&self.tables))]).await,
        };
        Ok(self.dialect.write(Access::Operator, statements).await?.changed)
    }

    async fn listeners(&self) -> Result<Vec<ListenerRecord>> {
        let mut listeners = BTreeMap::new();
        for id in self.dialect.listeners_with_rows(&self.tables).await? {
            listeners.insert(id.clone(), ListenerRecord { id, ..Default::default() });
        }
        let table = &self.tables.listener;
        let sql = format!(
            "SELECT id, profile, paused, calendar, backfill, last_start = \
             (SELECT last_start FROM {table} ORDER BY last_start DESC LIMIT 1) FROM {table}"
        );
        for row in self.dialect.query(Access::Direct, Statement::new(sql)).await? {
            let record = ListenerRecord {
                id: row.text(0)?,
                profile: serde_json::from_str(&row.text(1)?)
                    .map_err(|_| unexpected("broken JSON", 1))?,
                paused: row.flag(2)?,
                calendar: row.text(3)?,
                backfill: row.optional_text(4)?,
                in_latest_start: row.flag(5)?,
            };
            listeners.insert(record.id.clone(), record);
        }
        Ok(listeners.into_values().collect())
    }

    async fn set_paused(&self, listener: &str, paused: bool) -> Result<()> {
        let update = Statement::new(format!(
            "UPDATE {} SET paused = $2 WHERE id = $1",
            self.tables.listener
        ));
        self.dialect
            .write(Access::Operator, vec![update.bind(listener).bind(paused)])
            .await
            .map(drop)
    }
}

fn publication(row: &impl Columns) -> Result<Publication> {
    let status = row.text(3)?;
    let mut it = Publication::new(row.int(0)?, row.uuid(11)?, row.date(4)?);
    it.position = row.int(1)?;
    it.listener_id = row.text(2)?;
    it.status = status.parse().map_err(|_| unexpected(format_args!("the status {status:?}"), 3))?;
    it.completion_attempts = row.count(5)?;
    it.last_resubmission_date = row.optional_date(6)?;
    it.next_attempt_date = row.optional_date(7)?;
    it.last_error = row.optional_text(8)?;
    it.parked = row.stored_text(9)? == Some("KEY");
    it.completion_date = row.optional_date(10)?;
    it.event_type = row.text(12)?;
    it.ordering_key = row.optional_text(13)?;
    it.serialized_event = row.optional_text(14)?.unwrap_or_default();
    // A row whose metadata is broken must still be listed, so that it can be dealt with.
    it.metadata = Metadata::read(row.stored_text(15)?).unwrap_or_default();
    Ok(it)
}
