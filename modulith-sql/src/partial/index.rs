//! The partial indexes, and queries that keep to them.

use super::PartialIndexes;
use crate::Tables;
use crate::dialect::IS_FAILED;

/// One of the partial indexes, each of which begins with `listener_id`.
#[derive(Clone, Copy)]
pub struct Index {
    name: &'static str,
    condition: &'static str,
    order: &'static str,
}

pub const READY: Index =
    Index { name: "ready", condition: "waits_for IS NULL", order: "lane, event" };
pub const TIMED: Index =
    Index { name: "timed", condition: "waits_for = 'TIME'", order: "next_attempt_date" };
pub const DELAYED: Index =
    Index { name: "delayed", condition: "waits_for = 'DELAY'", order: "next_attempt_date" };
pub const PARKED: Index =
    Index { name: "parked", condition: "waits_for = 'KEY'", order: "ordering_key, event" };
pub const BLOCKING: Index = Index {
    name: "blocking",
    condition: "ordering_key IS NOT NULL AND waits_for IN ('TIME', 'OPERATOR')",
    order: "ordering_key, event",
};
pub const FAILED: Index = Index { name: "failed", condition: IS_FAILED, order: "status, id" };

impl Index {
    /// A subquery for `columns` of the first `limit` rows in this index that meet `condition`.
    pub fn front<D: PartialIndexes>(
        self,
        tables: &Tables,
        columns: &str,
        condition: &str,
        limit: &str,
    ) -> String {
        let Self { name, condition: covered, order } = self;
        let using = D::using(&format!("{}modulith_delivery_{name}", tables.prefix));
        format!(
            "(SELECT {columns} FROM {} {using} WHERE {covered} AND {condition} \
             ORDER BY listener_id, {order} LIMIT {limit})",
            tables.delivery
        )
    }

    /// A subquery for the lowest position of one key in this index.
    pub fn first_of_key<D: PartialIndexes>(
        self,
        tables: &Tables,
        listener: &str,
        key: &str,
    ) -> String {
        self.front::<D>(tables, "event", &of_key(listener, key), "1")
    }
}

pub(super) fn of_key(listener: &str, key: &str) -> String {
    format!("listener_id = {listener} AND ordering_key BETWEEN {key} AND {key}")
}

/// A query for the listeners that have rows. It hops from one to the next in each index.
pub fn listeners_with_rows<D: PartialIndexes>(tables: &Tables) -> String {
    let walks = [READY, TIMED, DELAYED, FAILED].map(|index| {
        format!(
            "SELECT * FROM (WITH RECURSIVE walk (listener) AS (SELECT {} UNION ALL SELECT {} FROM walk \
             WHERE listener IS NOT NULL) SELECT listener FROM walk WHERE listener IS NOT NULL) AS found",
            index.front::<D>(tables, "listener_id", "TRUE", "1"),
            index.front::<D>(tables, "listener_id", "listener_id > listener", "1"),
        )
    });
    walks.join(" UNION ALL ")
}
