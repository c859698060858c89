//! The dispatcher's reads. Each index has the name of the queue that it covers.

use std::collections::BTreeSet;

use async_trait::async_trait;
use modulith_runtime::Result;
use modulith_runtime::store::{Candidate, Hold, Lane, Page, PollStatus, Row, Snapshot};
use mongodb::bson::{Document, doc};

use crate::leases::Known;
use crate::link::{LISTENER, Link, PUBLICATION, limit};
use crate::row::{Stored, time};
use crate::schema::blocking;

/// Keeps payloads out of an answer.
pub(crate) fn brief() -> Document {
    doc! { "$unset": ["serialized_event", "metadata", "last_error"] }
}

impl Link {
    /// Runs a pipeline for each lane, and then `rest` on what they all give.
    pub(crate) async fn by_lane(
        &self,
        lanes: impl Iterator<Item = Lane>,
        stages: impl Fn(Lane) -> Vec<Document>,
        rest: Vec<Document>,
    ) -> Result<Vec<Stored>> {
        let mut lanes = Vec::from_iter(lanes).into_iter();
        let Some(mut pipeline) = lanes.next().map(&stages) else { return Ok(Vec::new()) };
        pipeline.extend(lanes.map(|lane| doc! { "$unionWith": { "coll": self.name(PUBLICATION), "pipeline": stages(lane) } }));
        self.query(PUBLICATION, Some("READY"), [pipeline, rest].concat()).await
    }

    /// Without a backlog, one query gives what would take a pipeline for each lane.
    async fn all_if_few(&self, listener: &str, page: &Page) -> Result<Option<Vec<Stored>>> {
        let lanes = Vec::from_iter(page.lanes.iter().map(|lane| lane.index() as i32));
        let filter = doc! { "queue": "READY", "listener_id": listener, "lane": { "$in": lanes }, "_id": { "$nin": page.held.concat() } };
        let pipeline = vec![
            doc! { "$match": filter },
            limit(page.per_lane),
            doc! { "$project": { "bytes": 1 } },
        ];
        Ok(Some(self.query(PUBLICATION, Some("READY"), pipeline).await?)
            .filter(|rows| rows.len() < page.per_lane))
    }

    /// The first row of each listener in one index, found by hopping from one to the next.
    pub(crate) async fn fronts(&self, index: &str, covered: Document) -> Result<Vec<Stored>> {
        let mut fronts = Vec::<Stored>::new();
        loop {
            let after = fronts.last().map_or_default(|row| row.listener_id.as_str());
            let filter =
                doc! { "$match": { "$and": [&covered, { "listener_id": { "$gt": after } }] } };
            // With a hint and no sort, documents come in the order of the index.
            match self.query(PUBLICATION, Some(index), vec![filter, limit(1), brief()]).await?.pop()
            {
                Some(front) => fronts.push(front),
                None => return Ok(fronts),
            }
        }
    }
}

/// The stages for one lane's ready rows that meet `condition`. `$unionWith` takes no hint, so they
/// are sorted as only their own index is.
pub(crate) fn in_lane(
    listener: &str,
    lane: Lane,
    condition: Document,
    direction: i32,
    rows: usize,
) -> Vec<Document> {
    let mut filter =
        doc! { "queue": "READY", "listener_id": listener, "lane": lane.index() as i32 };
    filter.extend(condition);
    vec![
        doc! { "$match": filter },
        doc! { "$sort": { "lane": direction, "_id": direction } },
        limit(rows),
    ]
}

#[async_trait]
impl Snapshot for Link {
    async fn ready(
        &mut self,
        listener: &str,
        page: &Page,
        only: Option<&Candidate>,
    ) -> Result<Vec<Row>> {
        let front = |lane: Lane| {
            let mut condition = doc! { "_id": { "$nin": &page.held[lane.index()] } };
            match only {
                Some(Candidate { key: Some(key), .. }) => {
                    condition.extend(doc! { "ordered": true, "ordering_key": key })
                }
                Some(Candidate { id, .. }) => _ = condition.insert("_id", id),
                None => {}
            }
            [
                in_lane(listener, lane, condition, 1, page.per_lane),
                vec![doc! { "$project": { "bytes": 1 } }],
            ]
            .concat()
        };
        let few = if only.is_none() { self.all_if_few(listener, page).await? } else { None };
        let mut fronts = match few {
            Some(fronts) => fronts,
            None => self.by_lane(page.lanes.iter(), front, Vec::new()).await?,
        };
        if fronts.is_empty()
            || self
                .find::<Known>(LISTENER, doc! { "_id": listener, "paused": false })
                .await?
                .is_empty()
        {
            return Ok(Vec::new());
        }
        fronts.sort_by_key(|row| row.id);
        let mut bytes = 0;
        let within_size = |row: &&Stored| {
            bytes += row.bytes;
            bytes - row.bytes < page.bytes
        };
        let ids = Vec::from_iter(fronts.iter().take_while(within_size).map(|row| row.id));
        Ok(self
            .find(PUBLICATION, doc! { "_id": { "$in": ids } })
            .await?
            .into_iter()
            .map(Stored::into_row)
            .collect())
    }

    async fn latest(
        &mut self,
        listener: &str,
        page: &Page,
        id: i64,
        rows: usize,
    ) -> Result<Vec<Candidate>> {
        let back = |lane: Lane| {
            let condition = doc! { "_id": { "$lt": id, "$nin": &page.held[lane.index()] } };
            [in_lane(listener, lane, condition, -1, rows), vec![brief()]].concat()
        };
        let found = self
            .by_lane(page.lanes.iter(), back, vec![doc! { "$sort": { "_id": -1 } }, limit(rows)])
            .await?;
        let candidate = |row: Stored| Candidate {
            id: row.id,
            lane: Lane::new(row.lane),
            key: row.ordering_key.filter(|_| row.ordered),
        };
        Ok(found.into_iter().map(candidate).collect())
    }

    async fn holding(
        &mut self,
        listener: &str,
        hold: Hold,
        among: Option<&BTreeSet<&str>>,
        after: Option<&str>,
        rows: usize,
    ) -> Result<Vec<(String, i64)>> {
        let (index, mut filter) = if hold == Hold::Parked {
            ("KEY", doc! { "queue": "KEY" })
        } else {
            ("blocking", blocking())
        };
        let mut keys = after.map_or(doc! { "$gte": "" }, |key| doc! { "$gt": key });
        keys.extend(
            among
                .into_iter()
                .flat_map(|among| doc! { "$in": Vec::from_iter(among.iter().copied()) }),
        );
        filter.extend(doc! { "listener_id": listener, "ordering_key": keys });
        let pipeline = vec![
            doc! { "$match": filter },
            doc! { "$sort": { "ordering_key": 1, "_id": 1 } },
            limit(rows),
            doc! { "$project": { "ordering_key": 1 } },
        ];
        let found = self.query::<Stored>(PUBLICATION, Some(index), pipeline).await?;
        Ok(found.into_iter().map(|row| (row.ordering_key.unwrap_or_default(), row.id)).collect())
    }

    async fn poll(&mut self, listeners: &[&str]) -> Result<Vec<PollStatus>> {
        let known = self.find::<Known>(LISTENER, doc! { "_id": { "$in": listeners } }).await?;
        let mut statuses =
            Vec::from_iter(known.into_iter().map(|Known { id, paused, revision, .. }| {
                PollStatus { listener: id, paused, revision, ..PollStatus::default() }
            }));
        for queue in ["READY", "KEY", "TIME"] {
            for front in self.fronts(queue, doc! { "queue": queue }).await? {
                match (
                    statuses.iter_mut().find(|status| status.listener == front.listener_id),
                    queue,
                ) {
                    (None, _) => {}
                    (Some(status), "READY") => status.ready = true,
                    (Some(status), "KEY") => status.parked = true,
                    (Some(status), _) => status.next_due = time(front.next_attempt_date),
                }
            }
        }
        Ok(statuses)
    }
}
