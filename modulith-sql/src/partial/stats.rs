//! The statements behind reports and gauges. They keep to the habits of `queue`.

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Lane, Stats, Waiting};

use super::PartialIndexes;
use super::index::{BLOCKING, DELAYED, FAILED, Index, PARKED, READY, TIMED, of_key};
use super::queue::names;
use crate::rows::{DUE_SINCE, FAILING_SINCE, waiting};
use crate::{Access, Columns, SqlStore, Statement};

impl<D: PartialIndexes> SqlStore<D> {
    /// A subquery for the number of rows in `index` that meet `condition`, up to `$1`.
    fn capped(&self, index: Index, condition: &str) -> String {
        let front = index.front::<D>(&self.tables, "1", condition, "$1");
        format!("(SELECT count(*) FROM {front} AS counted)")
    }
}

#[async_trait]
impl<D: PartialIndexes> Stats for SqlStore<D> {
    async fn waiting(&self, listeners: &[&str], cap: u64) -> Result<Vec<Waiting>> {
        let own = "listener_id = known.id";
        let [abandoned, failed] = ["ABANDONED", "FAILED"]
            .map(|status| format!("{own} AND status BETWEEN '{status}' AND '{status}'"));
        let counts = [
            self.capped(READY, own),
            self.capped(TIMED, own),
            self.capped(DELAYED, own),
            self.capped(PARKED, own),
            self.capped(FAILED, &abandoned),
            self.capped(FAILED, &failed),
            self.capped(BLOCKING, own),
            self.first(TIMED, "next_attempt_date", own),
            self.first(DELAYED, "next_attempt_date", own),
            self.first(FAILED, FAILING_SINCE, &abandoned),
            self.first(FAILED, FAILING_SINCE, &failed),
        ];
        // Without the casts, SQLite sorts all of a listener's rows.
        let in_lane =
            format!("{own} AND lane BETWEEN CAST(number AS BIGINT) AND CAST(number AS BIGINT)");
        let sql = format!(
            include_str!("sql/waiting.sql"),
            delivery = self.tables.delivery,
            items = D::each("$2"),
            lanes = Vec::from_iter((0..Lane::COUNT).map(|lane| format!("({lane})"))).join(", "),
            any_ready = self.first(READY, "id", own),
            first_in_lane = self.first(READY, "id", &in_lane),
            figures = counts.join(", "),
            due_since = DUE_SINCE,
        );
        let rows = self
            .dialect
            .query(Access::Engine, Statement::new(sql).bind(cap).bind(names(listeners)))
            .await?;
        rows.iter().map(waiting).collect()
    }

    async fn blocking(&self, listener: &str, limit: usize, cap: u64) -> Result<Vec<(i64, u64)>> {
        let sql = format!(
            "SELECT head.id, {} FROM {} AS head",
            self.capped(PARKED, &of_key("$2", "head.ordering_key")),
            BLOCKING.front::<D>(&self.tables, "id, ordering_key", "listener_id = $2", "$3"),
        );
        let statement = Statement::new(sql).bind(cap).bind(listener).bind(limit);
        let rows = self.dialect.query(Access::Engine, statement).await?;
        rows.iter().map(|row| Ok((row.int(0)?, row.total(1)?))).collect()
    }
}
