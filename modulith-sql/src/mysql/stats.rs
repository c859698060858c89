//! The statements behind reports and gauges.

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Lane, Stats, Waiting};

use super::MySqlDialect;
use super::snapshot::next_due;
use super::text::literal;
use crate::rows::{DUE_SINCE, FAILING_SINCE, waiting};
use crate::{Access, Columns, Dialect, SqlStore};

impl SqlStore<MySqlDialect> {
    /// What follows FROM, for the rows of `listener` that have `value` in an indexed `column`.
    fn having(&self, listener: &str, column: &str, value: &str) -> String {
        let (table, listener) = (&self.tables.delivery, literal(listener));
        format!(
            "{table} FORCE INDEX (by_{column}) WHERE listener_id = {listener} AND {column} = '{value}'"
        )
    }

    fn sum_up(&self, listener: &str, cap: u64) -> String {
        let counted = [
            ("queue", "READY"),
            ("queue", "TIME"),
            ("queue", "DELAY"),
            ("queue", "KEY"),
            ("failure", "ABANDONED"),
            ("failure", "FAILED"),
            ("hold", "BLOCKING"),
        ];
        let counts =
            counted.map(|(column, value)| capped(&self.having(listener, column, value), cap));
        let [abandoned, failed] = ["ABANDONED", "FAILED"].map(|it| {
            format!(
                "(SELECT {FAILING_SINCE} FROM {} ORDER BY id LIMIT 1)",
                self.having(listener, "failure", it)
            )
        });
        let ready = self.having(listener, "queue", "READY");
        let fronts = (0..Lane::COUNT)
            .map(|lane| format!("(SELECT id, {DUE_SINCE} AS since FROM {ready} AND lane = {lane} ORDER BY event LIMIT 1)"));
        format!(
            "SELECT {}, {}, {}, {abandoned}, {failed}, coalesce(id, 0), since FROM (SELECT 1) AS one \
             LEFT JOIN ({} ORDER BY id LIMIT 1) AS front ON TRUE",
            literal(listener),
            counts.join(", "),
            ["TIME", "DELAY"].map(|it| next_due(&self.tables, listener, it, "TRUE")).join(", "),
            Vec::from_iter(fronts).join(" UNION ALL "),
        )
    }
}

fn capped(source: &str, cap: u64) -> String {
    format!("(SELECT count(*) FROM (SELECT 1 FROM {source} LIMIT {cap}) AS counted)")
}

#[async_trait]
impl Stats for SqlStore<MySqlDialect> {
    async fn waiting(&self, listeners: &[&str], cap: u64) -> Result<Vec<Waiting>> {
        let busy = self.dialect.listeners_with_rows(&self.tables).await?;
        let queries = listeners
            .iter()
            .filter(|it| busy.iter().any(|busy| busy == *it))
            .map(|it| self.sum_up(it, cap));
        self.dialect
            .run(Access::Operator, queries.collect())
            .await?
            .rows
            .iter()
            .map(waiting)
            .collect()
    }

    async fn blocking(&self, listener: &str, limit: usize, cap: u64) -> Result<Vec<(i64, u64)>> {
        let heads = format!(
            "SELECT id, held_key FROM {} LIMIT {limit}",
            self.having(listener, "hold", "BLOCKING")
        );
        let parked = self.having(listener, "hold", "PARKED");
        let mut queries = Vec::new();
        for head in self.dialect.run(Access::Operator, vec![heads]).await?.rows {
            let behind =
                capped(&format!("{parked} AND held_key = {}", literal(&*head.text(1)?)), cap);
            queries.push(format!("SELECT {}, {behind}", head.int(0)?));
        }
        let rows = self.dialect.run(Access::Operator, queries).await?.rows;
        rows.iter().map(|row| Ok((row.int(0)?, row.total(1)?))).collect()
    }
}
