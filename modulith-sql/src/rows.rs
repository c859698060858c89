//! What every dialect writes to a row, and reads from its results, in the same way.

use std::collections::BTreeMap;
use std::time::SystemTime;

use modulith_core::store::{
    Claim, Completion, Epoch, EventKind, Failure, Lane, Lanes, Member, Place, Retry, Row, RowId,
    Waiting,
};
use modulith_core::{CompletionMode, Result, clock};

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

/// From the columns of PostgreSQL's `modulith_read`, and then the server's epoch.
pub(crate) fn ready_row(row: &impl Columns) -> Result<Row> {
    let position = row.int(1)?;
    let first = |index| row.int(index).map(|first| (first > 0).then_some(first));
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
            true => Place::of(position, first(16)?, first(17)?),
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

/// From rows of a listener, a lane, and whether that is inherited.
pub(crate) fn claims(rows: &[impl Columns]) -> Result<Vec<Claim>> {
    let mut claims = BTreeMap::<_, (Lanes, Lanes)>::new();
    for row in rows {
        let (lanes, inherited) = claims.entry(row.text(0)?).or_default();
        *lanes |= lane(row, 1)?;
        if row.flag(2)? {
            *inherited |= lane(row, 1)?;
        }
    }
    Ok(claims
        .into_iter()
        .map(|(listener, (lanes, inherited))| Claim { listener, lanes, inherited })
        .collect())
}
