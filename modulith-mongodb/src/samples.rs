//! What the charts show.

use std::ops::Range;

use async_trait::async_trait;
use modulith_runtime::Result;
use modulith_runtime::store::{Sample, Samples};
use mongodb::bson::{Document, doc};

use crate::link::{SAMPLE, number, upsert};
use crate::store::MongoStore;

#[async_trait]
impl Samples for MongoStore {
    async fn add_samples(&self, samples: &[(&str, Sample)], oldest: i64) -> Result<()> {
        let add =
            |&(listener, Sample { minute, handled, failed, backlog, lag_ms }): &(&str, Sample)| {
                let change = doc! {
                    "$inc": { "handled": handled as i64, "failed": failed as i64 },
                    "$max": { "backlog": backlog as i64, "lag_ms": lag_ms as i64 },
                };
                upsert(doc! { "_id": { "minute": minute, "listener_id": listener } }, change)
            };
        self.link.update(SAMPLE, samples.iter().map(add).collect()).await?;
        self.link.delete(SAMPLE, doc! { "_id.minute": { "$lt": oldest } }).await.map(drop)
    }

    async fn samples(
        &self,
        listener: Option<&str>,
        minutes: Range<i64>,
        step: i64,
    ) -> Result<Vec<Sample>> {
        let mut filter = doc! { "_id.minute": { "$gte": minutes.start, "$lt": minutes.end } };
        filter
            .extend(listener.into_iter().flat_map(|listener| doc! { "_id.listener_id": listener }));
        let merge = |by, backlog: &str| {
            doc! { "$group": {
                "_id": by,
                "handled": { "$sum": "$handled" },
                "failed": { "$sum": "$failed" },
                "backlog": { backlog: "$backlog" },
                "lag_ms": { "$max": "$lag_ms" },
            } }
        };
        let period = doc! { "$subtract": ["$_id.minute", { "$mod": ["$_id.minute", step] }] };
        let pipeline = vec![
            doc! { "$match": filter },
            merge(doc! { "minute": period, "listener": "$_id.listener_id" }, "$max"),
            merge(doc! { "$toLong": "$_id.minute" }, "$sum"),
            doc! { "$sort": { "_id": 1 } },
        ];
        let sample = |it: Document| {
            let [minute, handled, failed, backlog, lag_ms] =
                ["_id", "handled", "failed", "backlog", "lag_ms"].map(|name| number(it.get(name)));
            Sample { minute: minute as i64, handled, failed, backlog, lag_ms }
        };
        Ok(self.link.query(SAMPLE, None, pipeline).await?.into_iter().map(sample).collect())
    }
}
