//! The dispatcher's reads. Each index has the name of the queue that it covers.

use std::collections::{BTreeSet, HashMap};

use async_trait::async_trait;
use modulith_runtime::store::{Candidate, Epoch, Hold, Lane, Page, PollStatus, Row, Snapshot};
use modulith_runtime::{Error, Result};
use mongodb::bson::{Document, doc};

use crate::leases::Known;
use crate::link::{DELIVERY, EVENT, LISTENER, Link, limit};
use crate::row::{Stored, time};
use crate::schema::blocking;

/// Keeps long texts out of an answer.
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
        pipeline.extend(lanes.map(
            |lane| doc! { "$unionWith": { "coll": self.name(DELIVERY), "pipeline": stages(lane) } },
        ));
        self.query(DELIVERY, Some("READY"), [pipeline, rest].concat()).await
    }

    /// Without a backlog, one query gives what would take a pipeline for each lane.
    async fn all_if_few(&self, listener: &str, page: &Page) -> Result<Option<Vec<Stored>>> {
        let lanes = Vec::from_iter(page.lanes.iter().map(|lane| lane.index() as i32));
        let filter = doc! { "queue": "READY", "listener_id": listener, "lane": { "$in": lanes }, "event": { "$nin": page.held.concat() } };
        let pipeline = vec![doc! { "$match": filter }, limit(page.per_lane), brief()];
        Ok(Some(self.query(DELIVERY, Some("READY"), pipeline).await?)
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
            match self.query(DELIVERY, Some(index), vec![filter, limit(1), brief()]).await?.pop() {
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
        doc! { "$sort": { "lane": direction, "event": direction } },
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
            let mut condition = doc! { "event": { "$nin": &page.held[lane.index()] } };
            match only {
                Some(Candidate { key: Some(key), .. }) => {
                    condition.extend(doc! { "ordered": true, "ordering_key": key })
                }
                Some(Candidate { position, .. }) => _ = condition.insert("event", position),
                None if page.skipped_keys.is_empty() => {}
                None => {
                    let keys = Vec::from_iter(page.skipped_keys.iter().map(|key| &**key));
                    condition.insert(
                        "$nor",
                        vec![doc! { "ordered": true, "ordering_key": { "$in": keys } }],
                    );
                }
            }
            [in_lane(listener, lane, condition, 1, page.per_lane), vec![brief()]].concat()
        };
        let takes_all = only.is_none() && page.skipped_keys.is_empty();
        let few = if takes_all { self.all_if_few(listener, page).await? } else { None };
        let mut fronts = match few {
            Some(fronts) => fronts,
            None => self.by_lane(page.lanes.iter(), front, Vec::new()).await?,
        };
        if fronts.is_empty() {
            return Ok(Vec::new());
        }
        let active = doc! { "_id": listener, "paused": false, "backfill": null };
        let Some(Known { revision, .. }) = self.find(LISTENER, active).await?.pop() else {
            return Ok(Vec::new());
        };
        fronts.sort_by_key(|row| row.event);
        let mut bytes = 0;
        let within_size = |row: &Stored| {
            bytes += row.bytes;
            bytes - row.bytes < page.bytes
        };
        let rows = Vec::from_iter(fronts.into_iter().take_while(within_size));
        let positions = doc! { "_id": { "$in": Vec::from_iter(rows.iter().map(|row| row.event)) } };
        let events = self.find::<Stored>(EVENT, positions).await?;
        let events = HashMap::<_, _>::from_iter(events.into_iter().map(|event| (event.id, event)));
        let with_event = |row: Stored| match events.get(&row.event).cloned() {
            Some(event) => Ok(row.into_row(event, revision)),
            None => Err(Error::Database(
                format!("the event of row {} is gone; was it deleted by hand?", row.id).into(),
            )),
        };
        rows.into_iter().map(with_event).collect()
    }

    async fn latest(
        &mut self,
        listener: &str,
        page: &Page,
        below: i64,
        rows: usize,
    ) -> Result<Vec<Candidate>> {
        let back = |lane: Lane| {
            let condition = doc! { "event": { "$lt": below, "$nin": &page.held[lane.index()] } };
            [in_lane(listener, lane, condition, -1, rows), vec![brief()]].concat()
        };
        let found = self
            .by_lane(page.lanes.iter(), back, vec![doc! { "$sort": { "event": -1 } }, limit(rows)])
            .await?;
        let candidate = |row: Stored| Candidate {
            position: row.event,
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
            doc! { "$sort": { "ordering_key": 1, "event": 1 } },
            limit(rows),
            doc! { "$project": { "ordering_key": 1, "event": 1 } },
        ];
        let found = self.query::<Stored>(DELIVERY, Some(index), pipeline).await?;
        Ok(found.into_iter().map(|row| (row.ordering_key.unwrap_or_default(), row.event)).collect())
    }

    async fn poll(&mut self, listeners: &[&str]) -> Result<Vec<PollStatus>> {
        let known = self.find::<Known>(LISTENER, doc! { "_id": { "$in": listeners } }).await?;
        let delayed =
            vec![doc! { "$match": { "due_date": { "$exists": true } } }, limit(1), brief()];
        let first_delayed = self.query::<Stored>(EVENT, Some("due"), delayed).await?.pop();
        let status = |Known { id, paused, revision, backfill, .. }| PollStatus {
            listener: id,
            paused,
            backfilling: backfill.is_some(),
            epoch: Epoch { server: 0, revision },
            next_release: first_delayed.as_ref().and_then(|event| time(event.due_date)),
            ..PollStatus::default()
        };
        let mut statuses = Vec::from_iter(known.into_iter().map(status));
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
