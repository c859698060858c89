//! The statements behind reports, gauges and charts. They keep to the habits of `queue`.

use std::ops::Range;

use async_trait::async_trait;
use uuid::Uuid;

use super::queue::{BLOCKING, FAILED, Index, PARKED, READY, TIMED, lane, of_key};
use super::statement::{Columns, Statement};
use super::{Access, Dialect, SqlStore};
use crate::Result;
use crate::store::{Insight, Lane, Lanes, Sample, Waiting};

/// When a ready row became due.
pub(super) const DUE_SINCE: &str =
    "coalesce(next_attempt_date, last_resubmission_date, publication_date)";

impl<D: Dialect> SqlStore<D> {
    /// A subquery for the number of rows in `index` that meet `condition`, up to `$1`.
    fn capped(&self, index: Index, condition: &str) -> String {
        let front = index.front::<D>(&self.tables, "1", condition, "$1");
        format!("(SELECT count(*) FROM {front} AS counted)")
    }
}

#[async_trait]
impl<D: Dialect> Insight for SqlStore<D> {
    async fn waiting(&self, cap: u64) -> Result<Vec<Waiting>> {
        let own = "listener_id = known.id";
        let [abandoned, failed] =
            ["ABANDONED", "FAILED"].map(|status| format!("{own} AND status = '{status}'"));
        let counts = [
            self.capped(READY, own),
            self.capped(TIMED, own),
            self.capped(PARKED, own),
            self.capped(FAILED, &abandoned),
            self.capped(FAILED, &failed),
            self.capped(BLOCKING, own),
            self.first(TIMED, "next_attempt_date", own),
            self.first(FAILED, "publication_date", &abandoned),
            self.first(FAILED, "publication_date", &failed),
        ];
        let sql = format!(
            "WITH lanes (number) AS (VALUES {}), known AS MATERIALIZED (SELECT known.id, \
             CASE WHEN {} IS NOT NULL THEN (SELECT min({}) FROM lanes) END AS first_ready FROM {} AS known) \
             SELECT known.id, {}, coalesce(first_ready, 0), \
             (SELECT {DUE_SINCE} FROM {} AS first WHERE first.id = first_ready) FROM known",
            Vec::from_iter((0..Lane::COUNT).map(|lane| format!("({lane})"))).join(", "),
            self.first(READY, "id", own),
            self.first(READY, "id", &format!("{own} AND lane BETWEEN number AND number")),
            self.tables.listener,
            counts.join(", "),
            self.tables.publication,
        );
        let rows = self.dialect.query(Access::Engine, Statement::new(sql).bind(cap)).await?;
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

    async fn owners(&self) -> Result<Vec<(Uuid, String, Lanes)>> {
        let sql = format!(
            "SELECT owner, listener_id, lane FROM {} WHERE owner IS NOT NULL",
            self.tables.lane
        );
        let mut owners = std::collections::BTreeMap::<_, Lanes>::new();
        for row in self.dialect.query(Access::Direct, Statement::new(sql)).await? {
            *owners.entry((row.uuid(0)?, row.text(1)?)).or_default() |= lane(&row, 2)?;
        }
        Ok(owners.into_iter().map(|((owner, listener), lanes)| (owner, listener, lanes)).collect())
    }

    async fn add_samples(&self, samples: &[(&str, Sample)]) -> Result<()> {
        let mut statement = Statement::default();
        let tuples = Vec::from_iter(samples.iter().map(|&(listener, sample)| {
            let Sample { minute, handled, failed, backlog, lag_ms } = sample;
            let identity = [statement.parameter(minute), statement.parameter(listener)];
            let counts = [handled, failed, backlog, lag_ms].map(|it| statement.parameter(it));
            format!("({}, {})", identity.join(", "), counts.join(", "))
        }));
        let greater = |it| {
            format!(
                "{it} = CASE WHEN kept.{it} > excluded.{it} THEN kept.{it} ELSE excluded.{it} END"
            )
        };
        statement.sql = format!(
            "INSERT INTO {} AS kept (minute, listener_id, handled, failed, backlog, lag_ms) VALUES {} \
             ON CONFLICT (minute, listener_id) DO UPDATE SET handled = kept.handled + excluded.handled, \
             failed = kept.failed + excluded.failed, {}, {}",
            self.tables.sample,
            tuples.join(", "),
            greater("backlog"),
            greater("lag_ms"),
        );
        self.dialect.write(Access::Operator, vec![statement]).await.map(drop)
    }

    async fn samples(
        &self,
        listener: Option<&str>,
        minutes: Range<i64>,
        step: i64,
    ) -> Result<Vec<Sample>> {
        let sql = format!(
            "SELECT period, CAST(sum(handled) AS BIGINT), CAST(sum(failed) AS BIGINT), \
             CAST(sum(backlog) AS BIGINT), max(lag_ms) FROM (SELECT minute - minute % $3 AS period, \
             sum(handled) AS handled, sum(failed) AS failed, max(backlog) AS backlog, max(lag_ms) AS lag_ms \
             FROM {} WHERE minute >= $1 AND minute < $2 AND ($4 IS NULL OR listener_id = $4) \
             GROUP BY 1, listener_id) AS each_listener GROUP BY period ORDER BY period",
            self.tables.sample
        );
        let statement =
            Statement::new(sql).bind(minutes.start).bind(minutes.end).bind(step).bind(listener);
        let sample = |row: &D::Row| {
            Ok(Sample {
                minute: row.int(0)?,
                handled: row.total(1)?,
                failed: row.total(2)?,
                backlog: row.total(3)?,
                lag_ms: row.total(4)?,
            })
        };
        self.dialect.query(Access::Operator, statement).await?.iter().map(sample).collect()
    }

    async fn forget_samples(&self, minute: i64) -> Result<()> {
        let delete =
            Statement::new(format!("DELETE FROM {} WHERE minute < $1", self.tables.sample));
        self.dialect.write(Access::Operator, vec![delete.bind(minute)]).await.map(drop)
    }
}

fn waiting(row: &impl Columns) -> Result<Waiting> {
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
