//! Finds and purges the completions that `modulith_finish` has stored in batches.

use modulith_core::store::Selection;

use super::PostgresDialect;
use crate::selection::indexed_events;
use crate::{Statement, Tables};

/// A batch's `id_block` is its ids shifted by this many bits.
const ID_BITS: u32 = 10;
/// Its `event_block` is its events' positions shifted by this many.
const EVENT_BITS: u32 = 6;

/// What narrows a search to the batches that can have selected rows.
pub(super) fn narrowed(
    tables: &Tables,
    statement: &mut Statement,
    selection: &Selection,
) -> Vec<String> {
    let mut conditions = Vec::new();
    for (column, numbers, bits) in
        [("id_block", &selection.ids, ID_BITS), ("event_block", &selection.positions, EVENT_BITS)]
    {
        conditions.extend(numbers.as_ref().map(|numbers| {
            let blocks = Vec::from_iter(numbers.iter().map(|number| number >> bits));
            format!("{column} = ANY ({})", statement.parameter(&blocks[..]))
        }));
    }
    for (comparison, id) in [(">=", selection.from_id), ("<=", selection.until_id)] {
        conditions.extend(
            id.map(|id| format!("id_block {comparison} {}", statement.parameter(id >> ID_BITS))),
        );
    }
    let events = indexed_events::<PostgresDialect>(tables, statement, selection);
    conditions.extend(
        events.map(|events| format!("event_block IN (SELECT id >> {EVENT_BITS} FROM {events})")),
    );
    conditions
}

/// What follows FROM, for the batches that have a row of the event at `position`.
pub(super) fn of_event(tables: &Tables, position: &str) -> String {
    format!(
        "{}modulith_completion_batch AS needs WHERE event_block = {position} >> {EVENT_BITS} AND {position} = ANY (events)",
        tables.qualifier
    )
}

pub(super) fn purging(tables: &Tables) -> String {
    format!(include_str!("sql/purge_rows.sql"), qualifier = tables.qualifier, id_bits = ID_BITS)
}
