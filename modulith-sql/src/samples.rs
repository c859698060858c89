//! The statements behind the charts.

use std::ops::Range;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Sample, Samples};

use crate::{Access, Columns, Dialect, SqlStore, Statement};

#[async_trait]
impl<D: Dialect> Samples for SqlStore<D> {
    async fn add_samples(&self, samples: &[(&str, Sample)], oldest: i64) -> Result<()> {
        let mut statement = Statement::default();
        let tuples = Vec::from_iter(samples.iter().map(|&(listener, sample)| {
            let Sample { minute, handled, failed, backlog, lag_ms } = sample;
            let identity = [statement.parameter(minute), statement.parameter(listener)];
            let counts = [handled, failed, backlog, lag_ms].map(|it| statement.parameter(it));
            format!("({}, {})", identity.join(", "), counts.join(", "))
        }));
        let table = &self.tables.sample;
        let [handled, failed] =
            ["handled", "failed"].map(|it| format!("{it} = {table}.{it} + {}", D::offered(it)));
        let [backlog, lag] = ["backlog", "lag_ms"].map(|it| {
            format!(
                "{it} = CASE WHEN {table}.{it} > {0} THEN {table}.{it} ELSE {0} END",
                D::offered(it)
            )
        });
        statement.sql = format!(
            "INSERT INTO {table} (minute, listener_id, handled, failed, backlog, lag_ms) VALUES {} \
             {} {handled}, {failed}, {backlog}, {lag}",
            tuples.join(", "),
            D::on_conflict("minute, listener_id"),
        );
        let forget = Statement::new(format!("DELETE FROM {table} WHERE minute < $1")).bind(oldest);
        self.dialect.write(Access::Operator, vec![statement, forget]).await.map(drop)
    }

    async fn samples(
        &self,
        listener: Option<&str>,
        minutes: Range<i64>,
        step: i64,
    ) -> Result<Vec<Sample>> {
        let sql = format!(
            include_str!("sql/samples.sql"),
            sample = self.tables.sample,
            integer = D::INTEGER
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
}
