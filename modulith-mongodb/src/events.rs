//! The commands on events.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use async_trait::async_trait;
use modulith_runtime::store::{
    BackfillStep, Detail, EventQuery, Events, SUMMARY_CHARS, StoredEvent,
};
use modulith_runtime::{Error, Result};
use mongodb::bson::{Bson, Document, doc};

use crate::link::{
    COMPLETION, DELIVERY, EVENT, LISTENER, Link, STATE, binary, date, has_code, limit, number,
    update,
};
use crate::queue::among;
use crate::row::{self, Stored};
use crate::snapshot::brief;
use crate::store::MongoStore;

const UNAUTHORIZED: i32 = 13;
/// The server ends a transaction after a minute, and looks for such ones every half minute.
const LONGEST_TRANSACTION: Duration = Duration::from_secs(120);
/// Each passes through memory.
const RELEASED_AT_ONCE: usize = 50;

/// As much of a text `field` as `detail` has.
pub(crate) fn cut(field: &str, detail: Detail) -> Bson {
    match detail {
        Detail::Facts => "$$REMOVE".into(),
        Detail::Summary => {
            doc! { "$cond": [field, { "$substrCP": [field, 0, SUMMARY_CHARS as i32] }, "$$REMOVE"] }
                .into()
        }
        Detail::Whole => field.into(),
    }
}

fn id_of(document: &Document) -> i64 {
    number(document.get("_id")) as i64
}

impl Link {
    /// Makes this transaction conflict with any other that releases, backfills or purges.
    async fn take_turn(&self) -> Result<()> {
        self.update(STATE, vec![update(doc! { "_id": "lock" }, doc! { "$inc": { "revision": 1 } })])
            .await
            .map(drop)
    }

    pub(crate) async fn mark_purged(&self) -> Result<()> {
        let purged = update(doc! { "_id": "purged" }, doc! { "$set": { "revision": 1 } });
        self.update(STATE, vec![purged]).await.map(drop)
    }

    /// Those of `positions` that have a row in `collection` which meets `condition`.
    async fn with_rows(
        &self,
        collection: &str,
        positions: &[i64],
        mut condition: Document,
    ) -> Result<HashSet<i64>> {
        condition.insert("event", doc! { "$in": positions });
        let pipeline = vec![doc! { "$match": condition }, doc! { "$project": { "event": 1 } }];
        let rows = self.query::<Stored>(collection, Some("position"), pipeline).await?;
        Ok(rows.iter().map(|row| row.event).collect())
    }

    async fn running_transactions(&self) -> Result<HashSet<String>> {
        let pipeline = vec![
            doc! { "$currentOp": { "allUsers": true, "idleSessions": true } },
            doc! { "$match": { "transaction": { "$exists": true } } },
            doc! { "$project": { "lsid.id": 1, "transaction.parameters.txnNumber": 1 } },
        ];
        let command =
            doc! { "aggregate": 1, "pipeline": pipeline, "cursor": { "batchSize": i32::MAX } };
        let answer = self.admin().command(command).await?;
        let running = answer.get_document("cursor").and_then(|it| it.get_array("firstBatch"));
        Ok(running
            .map_err(|error| Error::Database(error.into()))?
            .iter()
            .map(Bson::to_string)
            .collect())
    }
}

impl MongoStore {
    async fn release_in(&self, link: Link, positions: &[i64]) -> Result<()> {
        link.take_turn().await?;
        let mut events = link.find::<Document>(EVENT, among(positions, doc! {})).await?;
        events.sort_by_key(|event| event.get_datetime("due_date").ok().copied());
        let [first, _] = self.ids.draw(&self.link, events.len(), 0).await?;
        let (mut deliveries, mut completions) = (Vec::new(), Vec::new());
        for (position, event) in (first..).zip(&mut events) {
            let rows = doc! { "event": event.insert("_id", position) };
            event.remove("due_date");
            deliveries.push(update(
                rows.clone(),
                doc! { "$set": { "event": position, "queue": "READY" } },
            ));
            completions.push(update(rows, doc! { "$set": { "event": position } }));
        }
        link.insert(EVENT, events).await?;
        link.update(DELIVERY, deliveries).await?;
        link.update(COMPLETION, completions).await?;
        link.delete(EVENT, among(positions, doc! {})).await.map(drop)
    }

    async fn backfill_in(&self, link: Link, step: &BackfillStep<'_>) -> Result<Option<u64>> {
        let BackfillStep { listener, from, to, .. } = *step;
        link.take_turn().await?;
        let advance = doc! { "$set": { "backfill": to }, "$inc": { "revision": 1 } };
        if link
            .update(LISTENER, vec![update(doc! { "_id": listener, "backfill": from }, advance)])
            .await?
            == 0
        {
            return Ok(None);
        }
        let positions = Vec::from_iter(step.rows.iter().map(|row| row.position));
        if step.replaces {
            link.delete(DELIVERY, doc! { "event": { "$in": &positions }, "listener_id": listener })
                .await?;
        }
        let had = link.with_rows(DELIVERY, &positions, doc! { "listener_id": listener }).await?;
        let events = vec![doc! { "$match": among(&positions, doc! {}) }, brief()];
        let events = link.query::<Document>(EVENT, None, events).await?;
        let events = HashMap::<_, _>::from_iter(events.iter().map(|event| (id_of(event), event)));
        let new = step.rows.iter().filter(|row| !had.contains(&row.position));
        let new = Vec::from_iter(new.filter_map(|row| Some((row, events.get(&row.position)?))));
        let [_, first] = self.ids.draw(&self.link, 0, new.len()).await?;
        let rows = Vec::from_iter((first..).zip(&new).map(|(id, (it, event))| {
            let mut row = row::delivery(id, event, listener, it.lane, it.ordered);
            row.insert("publication_date", date(step.now));
            row
        }));
        link.insert(DELIVERY, rows).await.map(|()| Some(new.len() as u64))
    }
}

#[async_trait]
impl Events for MongoStore {
    async fn events(
        &self,
        which: EventQuery,
        detail: Detail,
        most: usize,
    ) -> Result<Vec<StoredEvent>> {
        let by_position = || doc! { "_id": 1 };
        let (index, filter, order) = match which {
            EventQuery::After(position) => {
                ("_id_", doc! { "_id": { "$gt": position } }, by_position())
            }
            EventQuery::WithId(id) => ("event", doc! { "event_id": binary(id) }, by_position()),
            EventQuery::Correlated(id) => {
                ("correlation", doc! { "correlation_id": binary(id) }, by_position())
            }
            EventQuery::DueBy(time) => (
                "due",
                doc! { "due_date": { "$lte": date(time) } },
                doc! { "due_date": 1, "_id": 1 },
            ),
        };
        let metadata = if detail == Detail::Facts { "$$REMOVE" } else { "$metadata" };
        let shape = doc! { "$set": { "serialized_event": cut("$serialized_event", detail), "metadata": metadata } };
        let pipeline = vec![doc! { "$match": filter }, doc! { "$sort": order }, limit(most), shape];
        Ok(self
            .link
            .query(EVENT, Some(index), pipeline)
            .await?
            .into_iter()
            .map(Stored::into_event)
            .collect())
    }

    async fn release_delayed(&self, positions: &[i64]) -> Result<()> {
        for positions in positions.chunks(RELEASED_AT_ONCE) {
            self.atomically(|link| self.release_in(link, positions)).await?;
        }
        Ok(())
    }

    async fn backfill(&self, step: &BackfillStep<'_>) -> Result<Option<u64>> {
        self.atomically(|link| self.backfill_in(link, step)).await
    }

    async fn purge_events(&self, positions: &[i64]) -> Result<u64> {
        self.atomically(|link| async move {
            link.take_turn().await?;
            if !link
                .find::<Document>(LISTENER, doc! { "backfill": { "$ne": null } })
                .await?
                .is_empty()
            {
                return Ok(0);
            }
            let mut needed = link.with_rows(DELIVERY, positions, doc! {}).await?;
            needed.extend(link.with_rows(COMPLETION, positions, doc! {}).await?);
            let unused =
                Vec::from_iter(positions.iter().copied().filter(|it| !needed.contains(it)));
            let history = link
                .delete(EVENT, among(&unused, doc! { "due_date": null, "kind": "EVENT" }))
                .await?;
            if history > 0 {
                link.mark_purged().await?;
            }
            Ok(history + link.delete(EVENT, among(&unused, doc! { "due_date": null })).await?)
        })
        .await
    }

    /// A transaction that has read the interests is known to the server.
    async fn wait_for_older_transactions(&self) -> Result<()> {
        let older = match self.link.running_transactions().await {
            // Without the right to see other users' transactions, only time shows that they have ended.
            Err(error) if has_code(&error, UNAUTHORIZED) => {
                tokio::time::sleep(LONGEST_TRANSACTION).await;
                return Ok(());
            }
            result => result?,
        };
        while !older.is_disjoint(&self.link.running_transactions().await?) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }
}
