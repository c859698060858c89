//! The operator's commands.

use std::collections::BTreeMap;
use std::time::SystemTime;

use async_trait::async_trait;
use modulith_runtime::Result;
use modulith_runtime::operations::{Publication, Status};
use modulith_runtime::store::{Change, Detail, ListenerRecord, Listing, Records, Selection};
use mongodb::bson::{Bson, Document, doc};

use crate::events::cut;
use crate::leases::{Known, parse};
use crate::link::{
    COMPLETION, DELIVERY, EVENT, LISTENER, Link, binary, date, limit, number, update,
};
use crate::queue::among;
use crate::row::Stored;
use crate::store::MongoStore;

impl MongoStore {
    /// The stage that puts each row's event, as `shape` leaves it, into the array `its`.
    fn with_event(&self, shape: Document) -> Document {
        doc! { "$lookup": {
            "from": self.link.name(EVENT), "localField": "event", "foreignField": "_id", "as": "its", "pipeline": [shape],
        } }
    }

    /// Runs `each` on the selected deliveries and on the selected completions, and then `rest` on both.
    async fn selected<T>(
        &self,
        selection: &Selection,
        each: Vec<Document>,
        rest: Vec<Document>,
    ) -> Result<Vec<T>>
    where
        T: serde::de::DeserializeOwned + Send + Sync + 'static,
    {
        let mut pipeline = vec![doc! { "$match": filter(selection) }];
        for texts in selection.metadata_texts() {
            let any = texts.map(|text| doc! { "its.metadata": { "$regex": literal(&text) } });
            pipeline.push(self.with_event(doc! { "$project": { "metadata": 1 } }));
            pipeline.push(doc! { "$match": { "$or": &any[..] } });
        }
        for listener in &selection.new_to {
            let same =
                doc! { "listener_id": listener, "$expr": { "$eq": ["$event_type", "$$type"] } };
            for collection in [DELIVERY, COMPLETION] {
                pipeline.push(doc! { "$lookup": {
                    "from": self.link.name(collection), "localField": "event_id", "foreignField": "event_id", "as": "theirs",
                    "let": { "type": "$event_type" }, "pipeline": [{ "$match": &same }, { "$project": { "_id": 1 } }],
                } });
                pipeline.push(doc! { "$match": { "theirs": [] } });
            }
        }
        pipeline.extend(each);
        let (collection, union) = match selection.reach() {
            (true, true) => {
                let both = doc! { "coll": self.link.name(COMPLETION), "pipeline": &pipeline };
                (DELIVERY, vec![doc! { "$unionWith": both }])
            }
            (true, false) => (DELIVERY, Vec::new()),
            (false, true) => (COMPLETION, Vec::new()),
            (false, false) => return Ok(Vec::new()),
        };
        // In a snapshot no row is seen in both. It lags, so all take one, or a row could seem to go back.
        self.link.snapshot().await?.query(collection, None, [pipeline, union, rest].concat()).await
    }
}

#[async_trait]
impl Records for MongoStore {
    async fn list(&self, selection: &Selection, listing: Listing) -> Result<Vec<Publication>> {
        let Listing { detail, newest_first, limit: rows } = listing;
        if rows == 0 {
            return Ok(Vec::new());
        }
        let first =
            vec![doc! { "$sort": { "_id": if newest_first { -1 } else { 1 } } }, limit(rows)];
        let mut rest = first.clone();
        rest.push(doc! { "$set": { "last_error": cut("$last_error", detail) } });
        if detail != Detail::Facts {
            let metadata = if detail == Detail::Whole { "$metadata" } else { "$$REMOVE" };
            rest.push(self.with_event(doc! { "$project": { "payload": cut("$serialized_event", detail), "metadata": metadata } }));
            rest.push(doc! { "$set": {
                "serialized_event": { "$first": "$its.payload" }, "metadata": { "$first": "$its.metadata" }, "its": "$$REMOVE",
            } });
        }
        self.selected(selection, first, rest)
            .await?
            .into_iter()
            .map(Stored::into_publication)
            .collect()
    }

    async fn count(&self, selection: &Selection) -> Result<u64> {
        let counts =
            self.selected::<Document>(selection, vec![doc! { "$count": "n" }], Vec::new()).await?;
        Ok(counts.iter().map(|count| number(count.get("n"))).sum())
    }

    async fn change(&self, ids: &[i64], change: Change<'_>, now: SystemTime) -> Result<u64> {
        let rows = || among(ids, doc! {});
        let statement = match change {
            Change::Resubmit => update(
                among(ids, doc! { "queue": { "$in": ["TIME", "OPERATOR"] } }),
                doc! {
                    "$set": { "status": "RESUBMITTED", "queue": "READY", "last_resubmission_date": date(now) },
                    "$unset": { "next_attempt_date": 1, "first_failure_date": 1, "failures": 1, "crashes": 1 },
                },
            ),
            Change::Reassign(listener) => {
                update(rows(), doc! { "$set": { "listener_id": listener } })
            }
            Change::Purge => return self.link.delete(COMPLETION, rows()).await,
            Change::Discard(reason) => {
                let outcome = |row: &Document| {
                    let error = row
                        .get_str("last_error")
                        .map_or_default(|it| format!("; last error: {it}"));
                    let error = format!("discarded: {reason}{error}");
                    doc! { "status": "DISCARDED", "completion_date": date(now), "last_error": error }
                };
                let discard = |link: Link| async move {
                    let whose = vec![
                        doc! { "$match": rows() },
                        doc! { "$group": { "_id": "$listener_id" } },
                    ];
                    let listeners = link.query(DELIVERY, None, whose).await?.into_iter();
                    link.update(
                        LISTENER,
                        listeners
                            .map(|it| update(it, doc! { "$inc": { "revision": 1 } }))
                            .collect(),
                    )
                    .await?;
                    link.finish(rows(), outcome).await
                };
                return self.atomically(discard).await;
            }
        };
        self.link.update(DELIVERY, vec![statement]).await
    }

    async fn listeners(&self) -> Result<Vec<ListenerRecord>> {
        let with_rows = self.listeners_with_rows().await?.into_iter();
        let mut listeners = BTreeMap::from_iter(
            with_rows.map(|id| (id.clone(), ListenerRecord { id, ..Default::default() })),
        );
        let known = self.link.find::<Known>(LISTENER, doc! {}).await?;
        let latest = known.iter().map(|it| it.last_start).max();
        for Known { id, profile, calendar, backfill, last_start, paused, .. } in known {
            let in_latest_start = Some(last_start) == latest;
            listeners.insert(
                id.clone(),
                ListenerRecord {
                    id,
                    profile: parse(&profile)?,
                    calendar,
                    backfill,
                    paused,
                    in_latest_start,
                },
            );
        }
        Ok(listeners.into_values().collect())
    }

    async fn set_paused(&self, listener: &str, paused: bool) -> Result<()> {
        self.link
            .update(
                LISTENER,
                vec![update(doc! { "_id": listener }, doc! { "$set": { "paused": paused } })],
            )
            .await
            .map(drop)
    }
}

fn filter(selection: &Selection) -> Document {
    let statuses = selection
        .statuses
        .as_ref()
        .map(|all| Vec::from_iter(all.iter().map(|status| status.as_str())));
    let conditions: [(&str, &str, Option<Bson>); 12] = [
        ("event", "$in", selection.positions.as_ref().map(Bson::from)),
        ("_id", "$in", selection.ids.as_ref().map(Bson::from)),
        ("_id", "$gte", selection.from_id.map(Bson::from)),
        ("_id", "$lte", selection.until_id.map(Bson::from)),
        ("status", "$in", statuses.map(Bson::from)),
        ("listener_id", "$in", selection.listeners.as_ref().map(Bson::from)),
        ("event_type", "$in", selection.event_types.as_ref().map(Bson::from)),
        ("event_id", "$eq", selection.event_id.map(|id| binary(id).into())),
        ("ordering_key", "$eq", selection.key.as_ref().map(Bson::from)),
        ("publication_date", "$gte", selection.published_from.map(|time| date(time).into())),
        ("publication_date", "$lte", selection.published_until.map(|time| date(time).into())),
        ("completion_date", "$lte", selection.finished_until.map(|time| date(time).into())),
    ];
    let mut all = vec![doc! {}];
    all.extend(
        conditions
            .into_iter()
            .filter_map(|(field, operator, value)| Some(doc! { field: { operator: value? } })),
    );
    all.extend(
        selection
            .errors
            .iter()
            .map(|pattern| doc! { "last_error": { "$regex": regex(pattern), "$options": "is" } }),
    );
    all.extend(selection.stale.iter().map(|limits| {
        let is_stale = |&(status, cutoff): &(Status, _)| {
            let since: Bson = match status {
                Status::Processing => "$processing_date".into(),
                Status::Resubmitted => "$last_resubmission_date".into(),
                _ => doc! { "$ifNull": ["$next_attempt_date", "$publication_date"] }.into(),
            };
            doc! { "$and": [{ "$eq": ["$status", status.as_str()] }, { "$lte": [since, date(cutoff)] }] }
        };
        doc! { "$expr": { "$or": Vec::from_iter(limits.iter().map(is_stale)) } }
    }));
    doc! { "$and": all }
}

fn literal(text: &str) -> String {
    String::from_iter(text.chars().map(|it| format!("\\x{{{:x}}}", u32::from(it))))
}

/// Each part is taken at its first fit and for good, so that no pattern makes the server backtrack.
fn regex(pattern: &str) -> String {
    match &Vec::from_iter(pattern.split('*').map(literal))[..] {
        [first, middle @ .., last] => {
            format!(
                "\\A{first}{}.*{last}\\z",
                String::from_iter(middle.iter().map(|part| format!("(?>.*?{part})")))
            )
        }
        whole => format!("\\A{}\\z", whole.concat()),
    }
}
