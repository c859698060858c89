//! The operator's statements.

use std::collections::BTreeMap;
use std::time::SystemTime;

use async_trait::async_trait;
use modulith_core::store::{
    Change, Lane, Lanes, ListenerRecord, Records, SUMMARY_CHARS, Scope, Selection, TOPIC_LISTENER,
};
use modulith_core::{Metadata, Publication, Result, Status};
use uuid::Uuid;

use crate::rows::lane;
use crate::statement::{Columns, Statement, Value, unexpected};
use crate::{Access, Dialect, SqlStore};

const FACTS: &str = "id, event_id, listener_id, event_type, ordering_key, status, waits_for, publication_date, \
     completion_date, completion_attempts, last_resubmission_date, next_attempt_date";

impl<D: Dialect> SqlStore<D> {
    /// A query for `columns` of the selected rows, in the archive too. `rest` follows the conditions.
    fn selected(
        &self,
        statement: &mut Statement,
        selection: &Selection,
        columns: &str,
        rest: &str,
    ) -> String {
        let mut conditions = conditions::<D>(statement, selection);
        for listener in selection.new_to.iter().map(|id| statement.parameter(id.as_str())) {
            conditions.extend([&self.tables.publication, &self.tables.archive].map(|table| {
                format!(
                    "NOT EXISTS (SELECT 1 FROM {table} AS theirs WHERE theirs.event_id = own.event_id \
                     AND theirs.event_type = own.event_type AND theirs.listener_id = {listener})"
                )
            }));
        }
        let conditions = conditions.join(" AND ");
        let from = |table| {
            format!(
                "SELECT * FROM (SELECT {columns} FROM {table} AS own WHERE {conditions} {rest}) AS part"
            )
        };
        match selection.scope {
            Scope::Incomplete => from(&self.tables.publication),
            _ => format!(
                "{} UNION ALL {}",
                from(&self.tables.publication),
                from(&self.tables.archive)
            ),
        }
    }

    async fn page(
        &self,
        selection: &Selection,
        columns: &str,
        after: i64,
        limit: usize,
    ) -> Result<Vec<D::Row>> {
        let mut statement = Statement::default().bind(after).bind(limit);
        let parts =
            self.selected(&mut statement, selection, columns, "AND id > $1 ORDER BY id LIMIT $2");
        statement.sql = format!("{parts} ORDER BY id LIMIT $2");
        self.dialect.query(Access::Operator, statement).await
    }
}

#[async_trait]
impl<D: Dialect> Records for SqlStore<D> {
    async fn list(
        &self,
        selection: &Selection,
        after: i64,
        limit: usize,
    ) -> Result<Vec<Publication>> {
        let columns = format!("{FACTS}, serialized_event, last_error, metadata");
        self.page(selection, &columns, after, limit).await?.iter().map(publication).collect()
    }

    async fn summaries(&self, selection: &Selection, limit: usize) -> Result<Vec<Publication>> {
        let columns = format!(
            "{FACTS}, substr(serialized_event, 1, {SUMMARY_CHARS}) AS payload, \
             substr(last_error, 1, {SUMMARY_CHARS}) AS error, substr(metadata, 1, 0) AS no_metadata"
        );
        let is_failed = |status: &Status| matches!(status, Status::Failed | Status::Abandoned);
        let failed =
            selection.statuses.as_ref().filter(|all| !all.is_empty() && all.iter().all(is_failed));
        let also = failed.map_or("TRUE".into(), |statuses| D::is_failed(statuses));
        let mut statement = Statement::default().bind(limit);
        let rest = format!("AND {also} ORDER BY id DESC LIMIT $1");
        let parts = self.selected(&mut statement, selection, &columns, &rest);
        statement.sql = format!("{parts} ORDER BY id DESC LIMIT $1");
        self.dialect.query(Access::Operator, statement).await?.iter().map(publication).collect()
    }

    async fn list_ids(&self, selection: &Selection, after: i64, limit: usize) -> Result<Vec<i64>> {
        self.page(selection, "id", after, limit).await?.iter().map(|row| row.int(0)).collect()
    }

    async fn count(&self, selection: &Selection) -> Result<u64> {
        let mut statement = Statement::default();
        statement.sql = self.selected(&mut statement, selection, "count(*)", "");
        let counts = self.dialect.query(Access::Operator, statement).await?;
        counts.iter().map(|row| row.total(0)).sum()
    }

    async fn change(&self, ids: &[i64], change: Change<'_>, now: SystemTime) -> Result<u64> {
        let (table, among) = (&self.tables.publication, D::among("id", "$1"));
        let on_ids = |sql| Statement::new(sql).bind(ids);
        let update = |set: &str, only| {
            on_ids(format!(
                "UPDATE {table} SET {set} WHERE {among} AND completion_date IS NULL {only}"
            ))
        };
        let statements = match change {
            Change::Resubmit => vec![
                update(
                    "status = 'RESUBMITTED', waits_for = NULL, next_attempt_date = NULL, failures = 0, \
                     crashes = 0, first_failure_date = NULL, last_resubmission_date = $2, requeued = TRUE",
                    "AND status <> 'PUBLISHED' AND coalesce(waits_for, '') IN ('TIME', 'OPERATOR')",
                )
                .bind(now),
            ],
            Change::Discard(reason) => vec![
                on_ids(format!(
                    "UPDATE {} SET revision = revision + 1 WHERE id IN (SELECT listener_id FROM {table} WHERE {among})",
                    self.tables.listener
                )),
                update(
                    &format!(
                        "status = 'DISCARDED', waits_for = NULL, completion_date = $2, last_error = coalesce({}, $3)",
                        D::concat(&["$3", "'; last error: '", "last_error"])
                    ),
                    "",
                )
                .bind(now)
                .bind(&*format!("discarded: {reason}")),
            ],
            Change::Reassign(listener) => vec![update("listener_id = $2, requeued = TRUE", "").bind(listener)],
            Change::Purge => {
                let mut purged = 0;
                for table in [table, &self.tables.archive] {
                    let delete = on_ids(format!("DELETE FROM {table} WHERE {among} AND completion_date IS NOT NULL"));
                    purged += self.dialect.write(Access::Operator, vec![delete]).await?.changed;
                }
                return Ok(purged);
            }
        };
        Ok(self.dialect.write(Access::Operator, statements).await?.changed)
    }

    async fn replay(
        &self,
        selection: &Selection,
        to: Option<&str>,
        now: SystemTime,
    ) -> Result<u64> {
        let mut statement = Statement::default().bind(now).bind(to);
        let copied = "event_id, event_type, ordering_key, serialized_event, metadata";
        let selected =
            self.selected(&mut statement, selection, &format!("id, listener_id, {copied}"), "");
        // An event has a row for each listener and for each earlier replay; one copy is enough.
        statement.sql = format!(
            "INSERT INTO {} (listener_id, {copied}, publication_date, requeued, ordered, lane) \
             SELECT coalesce($2, listener_id), {copied}, $1, TRUE, FALSE, id % {} FROM (SELECT *, row_number() OVER \
             (PARTITION BY event_id, event_type, coalesce($2, listener_id), \
             CASE WHEN listener_id LIKE '{TOPIC_LISTENER}%' THEN metadata END ORDER BY id) AS copy \
             FROM ({selected}) AS selected) AS numbered WHERE copy = 1 ORDER BY id",
            self.tables.publication,
            Lane::COUNT
        );
        Ok(self.dialect.write(Access::Operator, vec![statement]).await?.changed)
    }

    async fn listeners(&self) -> Result<Vec<ListenerRecord>> {
        let mut listeners = BTreeMap::new();
        for id in self.dialect.listeners_with_rows(&self.tables).await? {
            listeners.insert(id.clone(), ListenerRecord { id, ..Default::default() });
        }
        let table = &self.tables.listener;
        let sql = format!(
            "SELECT id, profile, paused, calendar, last_start = \
             (SELECT last_start FROM {table} ORDER BY last_start DESC LIMIT 1) FROM {table}"
        );
        for row in self.dialect.query(Access::Direct, Statement::new(sql)).await? {
            let record = ListenerRecord {
                id: row.text(0)?,
                profile: serde_json::from_str(&row.text(1)?)
                    .map_err(|_| unexpected("broken JSON", 1))?,
                paused: row.flag(2)?,
                calendar: row.text(3)?,
                in_latest_start: row.flag(4)?,
            };
            listeners.insert(record.id.clone(), record);
        }
        Ok(listeners.into_values().collect())
    }

    async fn owners(&self) -> Result<Vec<(Uuid, String, Lanes)>> {
        let sql = format!(
            "SELECT owner, listener_id, lane FROM {} WHERE owner IS NOT NULL",
            self.tables.lane
        );
        let mut owners = BTreeMap::<_, Lanes>::new();
        for row in self.dialect.query(Access::Direct, Statement::new(sql)).await? {
            *owners.entry((row.uuid(0)?, row.text(1)?)).or_default() |= lane(&row, 2)?;
        }
        Ok(owners.into_iter().map(|((owner, listener), lanes)| (owner, listener, lanes)).collect())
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

fn conditions<D: Dialect>(statement: &mut Statement, selection: &Selection) -> Vec<String> {
    let Selection { scope, statuses, ids, listeners, event_types, event_id, key, stale, .. } =
        selection;
    let mut conditions = vec![String::from(match scope {
        Scope::All => "TRUE",
        Scope::Incomplete => "completion_date IS NULL",
        Scope::Finished => "completion_date IS NOT NULL",
    })];
    conditions.extend(ids.as_deref().map(|ids| D::among("id", &statement.parameter(ids))));

    let statuses =
        statuses.as_ref().map(|statuses| statuses.iter().map(Status::to_string).collect());
    for (column, allowed) in
        [("status", &statuses), ("listener_id", listeners), ("event_type", event_types)]
    {
        if let Some(allowed) = allowed {
            let parameters =
                Vec::from_iter(allowed.iter().map(|text| statement.parameter(text.as_str())));
            conditions.push(match parameters.is_empty() {
                true => "FALSE".into(),
                false => format!("{column} IN ({})", parameters.join(", ")),
            });
        }
    }

    for (comparison, value) in [
        ("event_id =", event_id.map(Value::from)),
        ("id >=", selection.from_id.map(Value::from)),
        ("id <=", selection.until_id.map(Value::from)),
        ("publication_date >=", selection.published_from.map(Value::from)),
        ("publication_date <=", selection.published_until.map(Value::from)),
        ("completion_date <=", selection.finished_until.map(Value::from)),
    ] {
        conditions
            .extend(value.map(|value| format!("{comparison} {}", statement.parameter(value))));
    }

    conditions.extend(key.as_deref().map(|key| D::has_key(&statement.parameter(key))));
    for pattern in &selection.errors {
        let literal = pattern.replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let pattern = statement.parameter(&*literal.replace('*', "%"));
        conditions.push(format!("lower(last_error) LIKE lower({pattern}) ESCAPE '!'"));
    }

    if let Some(limits) = stale {
        let mut any = String::from("FALSE");
        for &(status, cutoff) in limits {
            let since = match status {
                Status::Processing => "processing_date",
                Status::Resubmitted => "last_resubmission_date",
                _ => "coalesce(next_attempt_date, publication_date)",
            };
            any +=
                &format!(" OR status = '{status}' AND {since} <= {}", statement.parameter(cutoff));
        }
        conditions.push(format!("({any})"));
    }
    conditions
}

fn publication(row: &impl Columns) -> Result<Publication> {
    let status = row.text(5)?;
    let mut it = Publication::new(row.int(0)?, row.uuid(1)?, row.date(7)?);
    it.listener_id = row.text(2)?;
    it.event_type = row.text(3)?;
    it.ordering_key = row.optional_text(4)?;
    it.status = status.parse().map_err(|_| unexpected(format_args!("the status {status:?}"), 5))?;
    it.parked = row.stored_text(6)? == Some("KEY");
    it.completion_date = row.optional_date(8)?;
    it.completion_attempts = row.count(9)?;
    it.last_resubmission_date = row.optional_date(10)?;
    it.next_attempt_date = row.optional_date(11)?;
    it.serialized_event = row.text(12)?;
    it.last_error = row.optional_text(13)?;
    // A row whose metadata is broken must still be listed, so that it can be dealt with.
    it.metadata = Metadata::read(row.stored_text(14)?).unwrap_or_default();
    Ok(it)
}
