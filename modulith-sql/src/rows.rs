//! What every dialect writes to a row, and reads from its results, in the same way.

use std::time::SystemTime;

use modulith_core::store::{
    Completion, Departure, Epoch, EventKind, Failure, Lane, Member, Place, Retry, Row, RowId,
    Waiting,
};
use modulith_core::{CompletionMode, Result, clock};
use uuid::Uuid;

use crate::statement::{Columns, unexpected};
use crate::{Dialect, Statement, Tables};

/// When a ready row became due.
pub(crate) const DUE_SINCE: &str =
    "coalesce(next_attempt_date, last_resubmission_date, publication_date)";

/// When a failed row began to fail. A message that was stored as abandoned has only the other date.
pub(crate) const FAILING_SINCE: &str = "coalesce(first_failure_date, publication_date)";

pub(crate) const MARK: &str =
    "status = 'PROCESSING', completion_attempts = completion_attempts + 1";
pub(crate) const UNMARK: &str = "completion_attempts = completion_attempts - 1, status = CASE \
    WHEN failures + crashes > 0 THEN 'FAILED' WHEN last_resubmission_date IS NULL THEN 'PUBLISHED' \
    ELSE 'RESUBMITTED' END";

/// Follows the verb of the statement that keeps deliveries as finished. What follows selects each one's
/// `completion_attempts`, `last_error`, `status`, `completion_date` and `archived`.
pub(crate) fn finishing(tables: &Tables) -> String {
    let kept =
        "id, event, listener_id, publication_date, next_attempt_date, last_resubmission_date";
    format!(
        "INTO {} ({kept}, completion_attempts, last_error, status, completion_date, archived) \
         SELECT {kept},",
        tables.completion
    )
}

/// Completes rows where no function does. `source` names them, from after FROM, and `delete` begins
/// the statement that deletes from there.
pub(crate) fn completing<D: Dialect>(
    tables: &Tables,
    (delete, source): (&str, &str),
    rows: &[RowId],
    Completion { mode, now, .. }: Completion<'_>,
) -> Vec<Statement> {
    // A completion is there already if a trigger has kept its delivery from being deleted.
    let keep = format!(
        "REPLACE {} completion_attempts + (status <> 'PROCESSING'), last_error, 'COMPLETED', $3, {} FROM {source} {}",
        finishing(tables),
        mode == CompletionMode::Archive,
        D::FOR_UPDATE
    );
    let keep = (mode != CompletionMode::Delete).then_some(keep);
    let statements = keep.into_iter().chain([format!("{delete} FROM {source}")]);
    statements.map(|sql| Statement::new(sql).bind_rows(rows).bind(now)).collect()
}

/// A failed row's `status`, `waits_for` and `next_attempt_date`.
pub(crate) fn waits_after(
    failure: &Failure,
    now: SystemTime,
) -> (&'static str, Option<&'static str>, Option<SystemTime>) {
    match failure.retry {
        Retry::Now => ("FAILED", None, None),
        Retry::After(delay) => ("FAILED", Some("TIME"), Some(clock::after(now, delay))),
        Retry::Never => ("ABANDONED", Some("OPERATOR"), None),
    }
}

pub(crate) fn lane(row: &impl Columns, index: usize) -> Result<Lane> {
    Ok(Lane::new(row.count(index)?.into()))
}

/// From a query that joins deliveries and events. The database would copy every payload to sort them.
pub(crate) fn ready_rows(result: &[impl Columns]) -> Result<Vec<Row>> {
    let mut rows = result.iter().map(ready_row).collect::<Result<Vec<_>>>()?;
    rows.sort_by_key(|row| row.position);
    Ok(rows)
}

fn ready_row(row: &impl Columns) -> Result<Row> {
    let position = row.int(1)?;
    Ok(Row {
        id: row.int(0)?,
        position,
        lane: lane(row, 2)?,
        event_id: row.uuid(3)?,
        kind: EventKind::stored_as(row.stored_text(4)?.unwrap_or_default()),
        event_type: row.text(5)?,
        key: row.optional_text(6)?,
        payload: row.text(7)?,
        metadata: row.optional_text(8)?,
        published_at: row.date(9)?,
        decided: row.flag(10)?,
        started: row.flag(11)?,
        attempts: row.count(12)?,
        failures: row.count(13)?,
        crashes: row.count(14)?,
        place: match row.flag(15)? {
            true => Place::of(position, row.position(16)?, row.position(17)?),
            false => Place::Unordered,
        },
        epoch: Epoch { revision: row.int(18)?, server: row.int(19)? },
    })
}

pub(crate) fn waiting(row: &impl Columns) -> Result<Waiting> {
    let earlier = |one, other| -> Result<_> {
        Ok(row.optional_date(one)?.into_iter().chain(row.optional_date(other)?).min())
    };
    Ok(Waiting {
        listener: row.text(0)?,
        ready: row.total(1)?,
        timed: row.total(2)?,
        delayed: row.total(3)?,
        parked: row.total(4)?,
        abandoned: row.total(5)?,
        failed: row.total(6)?,
        blocking: row.total(7)?,
        next_due: earlier(8, 9)?,
        failing_since: earlier(10, 11)?,
        first_ready: Some(row.int(12)?).zip(row.optional_date(13)?),
    })
}

/// The statement that removes an instance. `lease_holds` is the condition that it is alive.
pub(crate) fn removing(
    tables: &Tables,
    instance: Uuid,
    departure: Departure,
    lease_holds: &str,
) -> Statement {
    let stays = if departure == Departure::Evicted { lease_holds } else { "FALSE" };
    Statement::new(format!("DELETE FROM {} WHERE id = $1 AND NOT ({stays})", tables.instance))
        .bind(instance)
}

/// A subquery for when the first delayed event is due.
pub(crate) fn next_release(tables: &Tables) -> String {
    format!(
        "(SELECT due_date FROM {} WHERE due_date IS NOT NULL ORDER BY due_date LIMIT 1)",
        tables.event
    )
}

pub(crate) fn member(row: &impl Columns) -> Result<Member> {
    Ok(Member {
        id: row.uuid(0)?,
        alive: row.flag(1)?,
        leaving: row.flag(2)?,
        manifest: serde_json::from_str(&row.text(3)?).map_err(|_| unexpected("broken JSON", 3))?,
    })
}
