//! What every dialect's inbox has in common.

use modulith_core::Result;
use modulith_core::store::{Failure, Forget, InboxRecords, NewRow, Seen};

use crate::Tables;
use crate::statement::{Columns, Statement};

/// From rows that each have a key that was seen, or NULL if the listener is paused.
pub(crate) fn seen(rows: &[impl Columns]) -> Result<Seen> {
    let mut seen = Seen::default();
    for row in rows {
        match row.optional_text(0)? {
            Some(key) => _ = seen.keys.insert(key),
            None => seen.paused = true,
        }
    }
    Ok(seen)
}

/// Inserts `row` as abandoned, unless the inbox has the record in `once`.
pub(crate) fn abandoning(
    tables: &Tables,
    row: &NewRow,
    failure: &Failure,
    once: &InboxRecords,
) -> Statement {
    let sql = format!(
        "INSERT INTO {} (event_id, listener_id, event_type, ordering_key, lane, serialized_event, metadata, \
             publication_date, last_error, completion_attempts, failures, ordered, status, waits_for) \
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, FALSE, 'ABANDONED', 'OPERATOR' \
             FROM (SELECT 1) AS one WHERE NOT EXISTS (SELECT 1 FROM {} WHERE subscriber = $11 AND message_key = $12)",
        tables.publication, tables.inbox,
    );

    (Statement::new(sql).bind(row.event_id).bind(&*row.listener).bind(&*row.event_type))
        .bind(row.key.as_deref())
        .bind(row.lane.index())
        .bind(&*row.payload)
        .bind(row.metadata.as_deref())
        .bind(row.published_at)
        .bind(&*failure.reason)
        .bind(i64::from(failure.attempts))
        .bind(&*once.subscriber)
        .bind(once.messages.first().map(|(key, _)| key.as_str()))
}

/// The condition that a record is among `which`.
pub(crate) fn forgotten(statement: &mut Statement, which: Forget<'_>) -> String {
    match which {
        Forget::WrittenBefore(time) => {
            format!("completion_date < {}", statement.parameter(time))
        }
        Forget::PublishedSince(listener, time) => format!(
            "listener_id = {} AND publication_date >= {}",
            statement.parameter(listener),
            statement.parameter(time)
        ),
    }
}
