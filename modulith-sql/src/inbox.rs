//! What every dialect's inbox has in common.

use modulith_core::Result;
use modulith_core::store::{Abandoned, Forget, InboxRecords, Lane, Seen};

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

/// Inserts any abandoned message with its row, unless the inbox has the record in `once`.
pub(crate) fn abandoning(
    tables: &Tables,
    once: &InboxRecords,
    abandoned: Option<Abandoned<'_>>,
) -> Vec<Statement> {
    let Some(Abandoned { message, reason, attempts }) = abandoned else { return Vec::new() };
    let Tables { event, delivery, inbox, .. } = tables;
    let is_new =
        format!("NOT EXISTS (SELECT 1 FROM {inbox} WHERE subscriber = $1 AND message_key = $2)");
    let about_it = |sql| {
        (Statement::new(sql).bind(&*once.subscriber))
            .bind(once.messages.first().map(|(key, _)| key.as_str()))
            .bind(message.event_id)
            .bind(&*message.event_type)
            .bind(&*message.payload)
            .bind(message.published_at)
    };
    let store = about_it(format!(
        "INSERT INTO {event} (kind, event_id, event_type, serialized_event, publication_date, ordering_key, \
         metadata, correlation_id) SELECT 'MESSAGE', $3, $4, $5, $6, $7, $8, $9 FROM (SELECT 1) AS one WHERE {is_new}"
    ));
    let abandon = about_it(format!(
        "INSERT INTO {delivery} (event, event_id, publication_date, listener_id, lane, last_error, \
         completion_attempts, failures, decided, status, waits_for) \
         SELECT (SELECT max(id + 0) FROM {event} WHERE event_id = $3 AND kind = 'MESSAGE' AND event_type = $4 \
         AND serialized_event = $5), $3, $6, $7, $8, $9, $10, $10, TRUE, 'ABANDONED', 'OPERATOR' \
         FROM (SELECT 1) AS one WHERE {is_new}"
    ));
    vec![
        store
            .bind(message.key.as_deref())
            .bind(message.metadata.as_deref())
            .bind(message.correlation_id),
        (abandon.bind(&*once.listener).bind(Lane::of(None, message.event_id).index()))
            .bind(reason)
            .bind(i64::from(attempts)),
    ]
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
