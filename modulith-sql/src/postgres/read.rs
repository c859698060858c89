//! Makes rows of what `modulith_read` gives. It sends the deliveries apart from their events, because
//! joining the two would cost the server more than reading them.

use std::collections::HashMap;

use modulith_core::Result;
use modulith_core::store::{Epoch, EventKind, Lane, Place, Row};
use serde::Deserialize;
use sqlx::Row as _;
use sqlx::postgres::PgRow;

use crate::Columns;
use crate::statement::{unescape, unexpected};

/// Five runs of numbers: the deliveries' positions, ids and lanes, and whether each is decided and ordered.
const NUMBERS: usize = 8;
const FACTS: usize = 9;

#[derive(Deserialize)]
struct Facts {
    revision: i64,
    epoch: i64,
    /// By id, for the rows that have run: whether they are running, and their attempts, failures and crashes.
    tried: Option<HashMap<i64, (bool, u32, u32, u32)>>,
    /// The first blocking and the first parked position of each key, as it is stored.
    held_keys: Option<HashMap<String, [Option<i64>; 2]>>,
}

/// It stops after the row with which the payloads reach `bytes`.
pub(super) fn ready_rows(result: &[PgRow], bytes: usize) -> Result<Vec<Row>> {
    let Some((page, events)) = result.split_first() else { return Ok(Vec::new()) };
    let facts: Facts = serde_json::from_str(page.stored_text(FACTS)?.unwrap_or_default())
        .map_err(|_| unexpected("a count that is out of range", FACTS))?;
    let numbers: Vec<i64> = page.try_get(NUMBERS)?;
    let count = numbers.len() / 5;
    let delivery = |at| std::array::from_fn::<_, 5, _>(|run| numbers[run * count + at]);
    let mut deliveries = Vec::from_iter((0..count).map(delivery));
    deliveries.sort_by_key(|&[position, ..]| position);
    let mut events = events.iter().map(|it| Ok((it.int(0)?, it))).collect::<Result<Vec<_>>>()?;
    events.sort_by_key(|&(position, _)| position);

    let (mut rows, mut size) = (Vec::with_capacity(events.len()), 0);
    let mut events = events.into_iter().peekable();
    for [position, id, lane, decided, ordered] in deliveries {
        // Two rows may have one event, if a reassignment has raced with a rebuild.
        while events.next_if(|&(earlier, _)| earlier < position).is_some() {}
        let Some((_, event)) = events.peek().filter(|it| it.0 == position) else {
            return Err(unexpected(format_args!("no event for the row {id}"), 0));
        };
        let tried = facts.tried.as_ref().and_then(|tried| tried.get(&id));
        let (started, attempts, failures, crashes) = tried.copied().unwrap_or_default();
        let firsts =
            facts.held_keys.as_ref().and_then(|keys| keys.get(event.stored_text(4).ok()??));
        let [blocking, parked] = firsts.copied().unwrap_or_default();
        // As stored, which is how the server has counted.
        let payload = event.stored_text(5)?.unwrap_or_default();
        size += payload.len();
        rows.push(Row {
            id,
            position,
            payload: unescape(payload).into(),
            started,
            attempts,
            failures,
            crashes,
            epoch: Epoch { server: facts.epoch, revision: facts.revision },
            lane: Lane::new(lane.unsigned_abs()),
            decided: decided == 1,
            place: if ordered == 1 {
                Place::of(position, blocking, parked)
            } else {
                Place::Unordered
            },
            event_id: event.uuid(1)?,
            kind: EventKind::stored_as(event.stored_text(2)?.unwrap_or_default()),
            event_type: event.text(3)?,
            key: event.optional_text(4)?,
            metadata: event.optional_text(6)?,
            published_at: event.date(7)?,
        });
        if size >= bytes {
            break;
        }
    }
    Ok(rows)
}
