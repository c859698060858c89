//! The statements on events.

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{
    BackfillStep, Detail, EventKind, EventQuery, Events, SUMMARY_CHARS, StoredEvent,
};

use crate::selection::rows_of;
use crate::{Access, Columns, Dialect, SqlStore, Statement, Tables};

impl<D: Dialect> SqlStore<D> {
    /// Runs `statements` while nobody else releases, backfills or purges.
    pub(crate) async fn in_turn(
        &self,
        access: Access,
        statements: impl IntoIterator<Item = Statement>,
    ) -> Result<u64> {
        let lock =
            format!("UPDATE {} SET revision = revision + 1 WHERE name = 'lock'", self.tables.state);
        let statements = Vec::from_iter([Statement::new(lock)].into_iter().chain(statements));
        self.dialect.write(access, statements).await?.count()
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
        let script = format!(
            include_str!("sql/release.sql"),
            event = self.tables.event,
            delivery = self.tables.delivery,
            completion = self.tables.completion,
            is_due = D::among("id", "$1"),
            is_of_due = D::among("event", "$1"),
        );
        let statements = Vec::from_iter(Statement::each_in(&script).map(|it| it.bind(positions)));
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
            include_str!("sql/backfill.sql"),
            event = event,
            delivery = delivery,
            items = items,
            position = position,
            lane = lane,
            ordered = ordered,
            advanced = advanced,
        );
        let statements =
            Vec::from_iter([Some(advance), delete, Some(insert)].into_iter().flatten());
        let added = self.in_turn(Access::Operator, statements).await?;
        let is_ours =
            !self.dialect.query(Access::Direct, if_advanced(advanced.clone())).await?.is_empty();
        Ok(is_ours.then_some(added))
    }

    async fn purge_events(&self, positions: &[i64]) -> Result<u64> {
        let Tables { event, listener, state, .. } = &*self.tables;
        let rows = rows_of::<D>(&self.tables, &format!("{event}.id"));
        let has_no_row =
            String::from_iter(rows.map(|rows| format!(" AND (SELECT count(*) FROM {rows}) = 0")));
        let unused = format!(
            "FROM {event} WHERE {} AND due_date IS NULL{has_no_row} \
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

    async fn wait_for_older_transactions(&self) -> Result<()> {
        self.dialect.wait_for_older_transactions(&self.tables).await
    }
}
