//! The queries behind reports and gauges.

use std::collections::BTreeSet;

use async_trait::async_trait;
use modulith_runtime::Result;
use modulith_runtime::store::{Lanes, Stats, Waiting};
use mongodb::bson::{Document, doc};

use crate::link::{DELIVERY, limit, number};
use crate::row::{Stored, time};
use crate::schema::{blocking, failed};
use crate::snapshot::{brief, in_lane};
use crate::store::MongoStore;

/// The stages for the first `rows` of `listener` that meet `condition`.
fn front(listener: &str, mut condition: Document, rows: u64) -> Vec<Document> {
    condition.insert("listener_id", listener);
    vec![doc! { "$match": condition }, limit(rows)]
}

impl MongoStore {
    pub(crate) async fn listeners_with_rows(&self) -> Result<BTreeSet<String>> {
        let mut listeners = BTreeSet::new();
        for queue in ["READY", "TIME", "DELAY", "KEY"] {
            listeners.extend(
                self.link
                    .fronts(queue, doc! { "queue": queue })
                    .await?
                    .into_iter()
                    .map(|row| row.listener_id),
            );
        }
        listeners.extend(
            self.link.fronts("failed", failed()).await?.into_iter().map(|row| row.listener_id),
        );
        Ok(listeners)
    }

    async fn capped(
        &self,
        index: &str,
        listener: &str,
        condition: Document,
        cap: u64,
    ) -> Result<u64> {
        let pipeline = [front(listener, condition, cap), vec![doc! { "$count": "n" }]].concat();
        let count = self.link.query::<Document>(DELIVERY, Some(index), pipeline).await?;
        Ok(number(count.first().and_then(|count| count.get("n"))))
    }

    async fn first(
        &self,
        index: &str,
        listener: &str,
        condition: Document,
        rows: u64,
    ) -> Result<Vec<Stored>> {
        self.link
            .query(
                DELIVERY,
                Some(index),
                [front(listener, condition, rows), vec![brief()]].concat(),
            )
            .await
    }

    async fn sum_up(&self, listener: &str, cap: u64) -> Result<Waiting> {
        let queued = |queue| self.capped(queue, listener, doc! { "queue": queue }, cap);
        let failing = |status| self.capped("failed", listener, doc! { "status": status }, cap);
        let mut failing_since = Vec::new();
        for status in ["FAILED", "ABANDONED"] {
            let first = self.first("failed", listener, doc! { "status": status }, 1).await?.pop();
            failing_since.extend(
                first.and_then(|row| time(row.first_failure_date.or(row.publication_date))),
            );
        }
        let mut due_dates = Vec::new();
        for queue in ["TIME", "DELAY"] {
            let first = self.front(queue, listener, doc! {}, 1).await?.pop();
            due_dates.extend(first.and_then(|row| time(row.next_attempt_date)));
        }
        let fronts = |lane| [in_lane(listener, lane, doc! {}, 1, 1), vec![brief()]].concat();
        let first_ready = self
            .link
            .by_lane(Lanes::ALL.iter(), fronts, vec![doc! { "$sort": { "_id": 1 } }, limit(1)])
            .await?
            .pop();
        let due_since = |row: Stored| {
            Some((
                row.id,
                time(
                    row.next_attempt_date.or(row.last_resubmission_date).or(row.publication_date),
                )?,
            ))
        };
        Ok(Waiting {
            listener: listener.into(),
            ready: queued("READY").await?,
            timed: queued("TIME").await?,
            delayed: queued("DELAY").await?,
            parked: queued("KEY").await?,
            abandoned: failing("ABANDONED").await?,
            failed: failing("FAILED").await?,
            blocking: self.capped("blocking", listener, blocking(), cap).await?,
            first_ready: first_ready.and_then(due_since),
            next_due: due_dates.into_iter().min(),
            failing_since: failing_since.into_iter().min(),
        })
    }
}

#[async_trait]
impl Stats for MongoStore {
    async fn waiting(&self, listeners: &[&str], cap: u64) -> Result<Vec<Waiting>> {
        let mut all = Vec::new();
        for listener in self.listeners_with_rows().await? {
            if listeners.contains(&&*listener) {
                all.push(self.sum_up(&listener, cap).await?);
            }
        }
        Ok(all)
    }

    async fn blocking(&self, listener: &str, rows: usize, cap: u64) -> Result<Vec<(i64, u64)>> {
        let mut heads = Vec::new();
        for head in self.first("blocking", listener, blocking(), rows as u64).await? {
            let behind = doc! { "queue": "KEY", "ordering_key": head.ordering_key };
            heads.push((head.id, self.capped("KEY", listener, behind, cap).await?));
        }
        Ok(heads)
    }
}
