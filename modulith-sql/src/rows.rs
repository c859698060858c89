//! What every dialect writes to a row, and reads from its results, in the same way.

use std::collections::BTreeMap;
use std::time::SystemTime;

use modulith_core::store::{
    Claim, Epoch, Failure, Lane, Lanes, Member, Place, Retry, Row, Waiting,
};
use modulith_core::{Result, clock};

use crate::statement::{Columns, unexpected};

pub(crate) const IS_FAILED: &str = "status IN ('FAILED', 'ABANDONED')";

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

pub(crate) fn ready_row(row: &impl Columns) -> Result<Row> {
    Ok(Row {
        id: row.int(0)?,
        epoch: Epoch(row.int(13)?),
        lane: lane(row, 1)?,
        event_id: row.uuid(2)?,
        event_type: row.text(3)?,
        key: row.optional_text(4)?,
        payload: row.text(5)?,
        metadata: row.optional_text(6)?,
        published_at: row.date(7)?,
        started: row.flag(8)?,
        attempts: row.count(9)?,
        failures: row.count(10)?,
        crashes: row.count(11)?,
        place: match row.stored_text(12)? {
            None => Place::Unordered,
            Some("clear") => Place::Clear,
            Some("ahead") => Place::AheadOfParked,
            Some(_) => Place::Blocked,
        },
    })
}

pub(crate) fn waiting(row: &impl Columns) -> Result<Waiting> {
    Ok(Waiting {
        listener: row.text(0)?,
        ready: row.total(1)?,
        timed: row.total(2)?,
        parked: row.total(3)?,
        abandoned: row.total(4)?,
        failed: row.total(5)?,
        blocking: row.total(6)?,
        next_due: row.optional_date(7)?,
        failing_since: row.optional_date(8)?.into_iter().chain(row.optional_date(9)?).min(),
        first_ready: Some(row.int(10)?).zip(row.optional_date(11)?),
    })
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
