//! The statements on events, and on who hears them.

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{
    BackfillStep, Detail, EventKind, EventQuery, Events, Interests, SUMMARY_CHARS, StoredEvent,
};

use crate::statement::unexpected;
use crate::{Access, Columns, Dialect, SqlStore, Statement, Tables};

/// The columns of an event that stay the same when it is released.
const CONTENT: &str = "publication_date, event_id, correlation_id, kind, event_type, ordering_key, metadata, serialized_event";

impl<D: Dialect> SqlStore<D> {
    /// Runs `statements` while nobody else releases, backfills or purges.
    async fn in_turn(
        &self,
        access: Access,
        statements: impl IntoIterator<Item = Statement>,
    ) -> Result<u64> {
        let lock =
            format!("UPDATE {} SET revision = revision + 1 WHERE name = 'lock'", self.tables.state);
        let statements = Vec::from_iter([Statement::new(lock)].into_iter().chain(statements));
        Ok(self.dialect.write(access, statements).await?.changed)
    }

    async fn state(&self, name: &str) -> Result<D::Row> {
        let sql = format!("SELECT revision, value FROM {} WHERE name = $1", self.tables.state);
        let mut rows = self.dialect.query(Access::Direct, Statement::new(sql).bind(name)).await?;
        rows.pop().ok_or_else(|| unexpected(format_args!("no `{name}`"), 0))
    }
}

/// As much of a text `column` as `detail` has.
pub(crate) fn cut(column: &str, detail: Detail) -> String {
    match detail {
        Detail::Facts => "NULL".into(),
        Detail::Summary => format!("substr({column}, 1, {SUMMARY_CHARS})"),
        Detail::Whole => column.into(),
    }
}

/// The condition that the listener `$1` has the backfill `$2`.
fn has_backfill(text: Option<&str>) -> &'static str {
    if text.is_some() { "id = $1 AND backfill = $2" } else { "id = $1 AND backfill IS NULL" }
}

#[async_trait]
impl<D: Dialect> Events for SqlStore<D> {
    async fn events(
        &self,
        which: EventQuery,
        detail: Detail,
        limit: usize,
    ) -> Result<Vec<StoredEvent>> {
        let mut statement = Statement::default().bind(limit);
        let (access, rest) = match which {
            EventQuery::After(id) => {
                (Access::Operator, format!("id > {} ORDER BY id", statement.parameter(id)))
            }
            EventQuery::WithId(id) => (
                Access::Operator,
                format!("event_id = {} ORDER BY id + 0", statement.parameter(id)),
            ),
            EventQuery::Correlated(id) => (
                Access::Operator,
                format!("correlation_id = {} ORDER BY id + 0", statement.parameter(id)),
            ),
            EventQuery::DueBy(time) => (
                Access::Engine,
                format!("due_date <= {} ORDER BY due_date, id", statement.parameter(time)),
            ),
        };
        statement.sql = format!(
            "SELECT id, event_id, kind, event_type, ordering_key, publication_date, {}, {} FROM {} WHERE {rest} LIMIT $1",
            cut("serialized_event", detail),
            if detail == Detail::Facts { "NULL" } else { "metadata" },
            self.tables.event
        );
        let event = |row: &D::Row| {
            Ok(StoredEvent {
                position: row.int(0)?,
                event_id: row.uuid(1)?,
                kind: EventKind::stored_as(&row.text(2)?),
                event_type: row.text(3)?,
                key: row.optional_text(4)?,
                published_at: row.date(5)?,
                payload: row.optional_text(6)?.unwrap_or_default(),
                metadata: row.optional_text(7)?,
            })
        };
        self.dialect.query(access, statement).await?.iter().map(event).collect()
    }

    async fn release_delayed(&self, positions: &[i64]) -> Result<()> {
        let Tables { event, delivery, completion, .. } = &*self.tables;
        let (events, rows) = (D::among("id", "$1"), D::among("event", "$1"));
        let follow = |table: &str| {
            format!(
                "event = (SELECT moved.id FROM {event} AS old CROSS JOIN {event} AS moved WHERE old.id = {table}.event \
                 AND moved.event_id = old.event_id AND moved.moved_from = old.id)"
            )
        };
        let statements = [
            format!(
                "INSERT INTO {event} (moved_from, {CONTENT}) SELECT id, {CONTENT} FROM {event} \
                 WHERE {events} ORDER BY due_date, id"
            ),
            format!("UPDATE {delivery} SET waits_for = NULL, {} WHERE {rows}", follow(delivery)),
            format!("UPDATE {completion} SET {} WHERE {rows}", follow(completion)),
            format!("DELETE FROM {event} WHERE {events}"),
        ];
        let statements = statements.map(|sql| Statement::new(sql).bind(positions));
        self.in_turn(Access::Engine, statements).await.map(drop)
    }

    async fn backfill(&self, step: &BackfillStep<'_>) -> Result<Option<u64>> {
        let Tables { event, delivery, listener, .. } = &*self.tables;
        let BackfillStep { from, to, rows, .. } = step;
        let advance = format!(
            "UPDATE {listener} SET backfill = $3, revision = revision + 1 WHERE {}",
            has_backfill(*from)
        );
        let advance = Statement::new(advance).bind(step.listener).bind(*from).bind(*to);
        if rows.is_empty() {
            return Ok((self.in_turn(Access::Operator, [advance]).await? == 1).then_some(0));
        }

        // The statements that follow do nothing unless the first has.
        let advanced = format!("SELECT 1 FROM {listener} WHERE {}", has_backfill(*to));
        let if_advanced = |sql| Statement::new(sql).bind(step.listener).bind(*to);
        let positions = Vec::from_iter(rows.iter().map(|row| row.position));
        let delete = if_advanced(format!(
            "DELETE FROM {delivery} WHERE {} AND listener_id = $1 AND EXISTS ({advanced})",
            D::among("event", "$3")
        ));
        let delete = step.replaces.then(|| delete.bind(&positions[..]));

        let mut insert = if_advanced(String::new()).bind(step.now);
        let triples =
            rows.iter().map(|row| [row.position, row.lane.index() as i64, row.ordered.into()]);
        let (items, [position, lane, ordered]) = D::triples(&mut insert, triples.collect());
        insert.sql = format!(
            "INSERT INTO {delivery} (event, event_id, lane, ordering_key, next_attempt_date, waits_for, listener_id, \
             publication_date, decided, requeued) \
             SELECT past.id, past.event_id, {lane}, CASE WHEN {ordered} = 1 THEN past.ordering_key END, past.due_date, \
             CASE WHEN past.due_date IS NOT NULL THEN 'DELAY' END, $1, $3, FALSE, TRUE \
             FROM {items} CROSS JOIN {event} AS past WHERE past.id = {position} AND EXISTS ({advanced}) \
             AND (SELECT count(*) FROM {delivery} AS had WHERE had.event = past.id AND had.listener_id = $1) = 0 \
             ORDER BY {position}"
        );
        let statements =
            Vec::from_iter([Some(advance), delete, Some(insert)].into_iter().flatten());
        let added = self.in_turn(Access::Operator, statements).await?;
        let is_ours =
            !self.dialect.query(Access::Direct, if_advanced(advanced.clone())).await?.is_empty();
        Ok(is_ours.then_some(added))
    }

    async fn purge_events(&self, positions: &[i64]) -> Result<u64> {
        let Tables { event, delivery, completion, listener, state, .. } = &*self.tables;
        let [no_delivery, no_completion] = [delivery, completion].map(|table| {
            format!("(SELECT count(*) FROM {table} AS needs WHERE needs.event = {event}.id) = 0")
        });
        let unused = format!(
            "FROM {event} WHERE {} AND due_date IS NULL AND {no_delivery} AND {no_completion} \
             AND NOT EXISTS (SELECT 1 FROM {listener} WHERE backfill IS NOT NULL)",
            D::among("id", "$1")
        );
        // MySQL's DELETE has no snapshot, and could miss a row that moves from one table to the other.
        let select = Statement::new(format!("SELECT id {unused}")).bind(positions);
        let found = self.dialect.query(Access::Operator, select).await?;
        let positions = found.iter().map(|row| row.int(0)).collect::<Result<Vec<_>>>()?;
        if positions.is_empty() {
            return Ok(0);
        }
        let statements = [
            format!(
                "UPDATE {state} SET revision = 1 WHERE name = 'purged' AND revision = 0 \
                 AND EXISTS (SELECT 1 {unused} AND kind = 'EVENT')"
            ),
            format!("DELETE {unused}"),
        ];
        self.in_turn(
            Access::Operator,
            statements.map(|sql| Statement::new(sql).bind(&positions[..])),
        )
        .await
    }

    async fn is_history_purged(&self) -> Result<bool> {
        Ok(self.state("purged").await?.int(0)? != 0)
    }

    async fn interests(&self) -> Result<Interests> {
        Interests::parse(&self.state("interests").await?.text(1)?)
    }

    async fn swap_interests(&self, from: i64, to: &Interests) -> Result<bool> {
        let sql = format!(
            "UPDATE {} SET revision = $2, value = $3 WHERE name = 'interests' AND revision = $1",
            self.tables.state
        );
        let statement = Statement::new(sql).bind(from).bind(to.revision).bind(&*to.to_json());
        Ok(self.dialect.write(Access::Engine, vec![statement]).await?.changed == 1)
    }

    async fn wait_for_older_transactions(&self) -> Result<()> {
        self.dialect.wait_for_older_transactions(&self.tables).await
    }
}
