//! The operator's commands.

use std::collections::BTreeMap;
use std::time::SystemTime;

use async_trait::async_trait;
use modulith_runtime::Result;
use modulith_runtime::operations::{Publication, Status};
use modulith_runtime::store::{
    Change, Lane, Lanes, ListenerRecord, Records, SUMMARY_CHARS, Scope, Selection,
};
use modulith_runtime::transport::TOPIC_LISTENER;
use mongodb::bson::{Bson, Document, doc};
use uuid::Uuid;

use crate::leases::{Known, Owners, parse};
use crate::link::{
    ARCHIVE, LANE, LISTENER, PUBLICATION, binary, date, limit, number, update, uuid,
};
use crate::queue::{among, finishing};
use crate::row::Stored;
use crate::store::MongoStore;

const COPIED_ROWS: usize = 100;

impl MongoStore {
    /// Runs `each` on the selected rows of the table and of the archive, and then `rest` on both.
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
        for listener in &selection.new_to {
            let same =
                doc! { "listener_id": listener, "$expr": { "$eq": ["$event_type", "$$type"] } };
            for collection in [PUBLICATION, ARCHIVE] {
                pipeline.push(doc! { "$lookup": {
                    "from": self.link.name(collection), "localField": "event_id", "foreignField": "event_id", "as": "theirs",
                    "let": { "type": "$event_type" }, "pipeline": [{ "$match": &same }, { "$project": { "_id": 1 } }],
                } });
                pipeline.push(doc! { "$match": { "theirs": [] } });
            }
        }
        pipeline.extend(each);
        if selection.scope != Scope::Incomplete {
            pipeline.push(doc! { "$unionWith": { "coll": self.link.name(ARCHIVE), "pipeline": pipeline.clone() } });
        }
        self.link.query(PUBLICATION, None, [pipeline, rest].concat()).await
    }

    async fn page(
        &self,
        selection: &Selection,
        direction: i32,
        rows: usize,
        shape: Vec<Document>,
    ) -> Result<Vec<Stored>> {
        if rows == 0 {
            return Ok(Vec::new());
        }
        let first = vec![doc! { "$sort": { "_id": direction } }, limit(rows)];
        self.selected(selection, [first.clone(), shape].concat(), first).await
    }
}

fn above(selection: &Selection, id: i64) -> Selection {
    Selection { from_id: selection.from_id.max(Some(id.saturating_add(1))), ..selection.clone() }
}

#[async_trait]
impl Records for MongoStore {
    async fn list(
        &self,
        selection: &Selection,
        after: i64,
        rows: usize,
    ) -> Result<Vec<Publication>> {
        self.page(&above(selection, after), 1, rows, Vec::new())
            .await?
            .into_iter()
            .map(Stored::into_publication)
            .collect()
    }

    async fn list_ids(&self, selection: &Selection, after: i64, rows: usize) -> Result<Vec<i64>> {
        let found = self
            .page(&above(selection, after), 1, rows, vec![doc! { "$project": { "_id": 1 } }])
            .await?;
        Ok(found.iter().map(|row| row.id).collect())
    }

    async fn summaries(&self, selection: &Selection, rows: usize) -> Result<Vec<Publication>> {
        let cut = |field| doc! { "$cond": [field, { "$substrCP": [field, 0, SUMMARY_CHARS as i32] }, "$$REMOVE"] };
        let shape = doc! { "$set": { "serialized_event": cut("$serialized_event"), "last_error": cut("$last_error"), "metadata": "$$REMOVE" } };
        self.page(selection, -1, rows, vec![shape])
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
        let incomplete = among(ids, doc! { "incomplete": true });
        let statement = match change {
            Change::Resubmit => update(
                among(
                    ids,
                    doc! { "status": { "$ne": "PUBLISHED" }, "queue": { "$in": ["TIME", "OPERATOR"] } },
                ),
                doc! {
                    "$set": { "status": "RESUBMITTED", "queue": "READY", "last_resubmission_date": date(now) },
                    "$unset": { "next_attempt_date": 1, "first_failure_date": 1, "failures": 1, "crashes": 1 },
                },
            ),
            Change::Discard(reason) => {
                let reason = doc! { "$literal": format!("discarded: {reason}") };
                let error = doc! { "$ifNull": [{ "$concat": [&reason, "; last error: ", "$last_error"] }, &reason] };
                let fields = doc! { "$set": { "status": "DISCARDED", "completion_date": date(now), "last_error": error } };
                update(incomplete, vec![fields, finishing()])
            }
            Change::Reassign(listener) => {
                update(incomplete, doc! { "$set": { "listener_id": listener } })
            }
            Change::Purge => {
                let finished = among(ids, doc! { "incomplete": { "$ne": true } });
                return Ok(self.link.delete(PUBLICATION, finished.clone()).await?
                    + self.link.delete(ARCHIVE, finished).await?);
            }
        };
        let changed = self.link.update(PUBLICATION, vec![statement]).await?;
        if let Change::Discard(_) = change {
            let whose = vec![
                doc! { "$match": among(ids, doc! {}) },
                doc! { "$group": { "_id": "$listener_id" } },
            ];
            let listeners = self.link.query(PUBLICATION, None, whose).await?.into_iter();
            self.link
                .update(
                    LISTENER,
                    listeners.map(|it| update(it, doc! { "$inc": { "revision": 1 } })).collect(),
                )
                .await?;
        }
        Ok(changed)
    }

    async fn replay(
        &self,
        selection: &Selection,
        to: Option<&str>,
        now: SystemTime,
    ) -> Result<u64> {
        let is_topic = doc! { "$eq": [{ "$indexOfBytes": ["$listener_id", TOPIC_LISTENER] }, 0] };
        let event = doc! {
            "id": "$event_id",
            "type": "$event_type",
            "listener": if to.is_some() { "" } else { "$listener_id" },
            "metadata": { "$cond": [is_topic, "$metadata", null] },
        };
        let once = vec![
            doc! { "$group": { "_id": event, "first": { "$min": "$_id" } } },
            doc! { "$project": { "_id": "$first" } },
            doc! { "$sort": { "_id": 1 } },
        ];
        let firsts = self.selected::<Document>(selection, Vec::new(), once).await?;
        let mut copied = 0;
        for part in firsts.chunks(COPIED_ROWS) {
            let ids = Some(part.iter().map(|row| number(row.get("_id")) as i64).collect());
            let rows = self
                .page(&Selection { ids, ..Selection::default() }, 1, COPIED_ROWS, Vec::new())
                .await?;
            let copies = Vec::from_iter(rows.into_iter().map(|row| row.into_copy(to, now)));
            self.link.insert(PUBLICATION, self.numbered(&copies).await?).await?;
            copied += copies.len() as u64;
        }
        Ok(copied)
    }

    async fn listeners(&self) -> Result<Vec<ListenerRecord>> {
        let with_rows = self.listeners_with_rows().await?.into_iter();
        let mut listeners = BTreeMap::from_iter(
            with_rows.map(|id| (id.clone(), ListenerRecord { id, ..Default::default() })),
        );
        let known = self.link.find::<Known>(LISTENER, doc! {}).await?;
        let latest = known.iter().map(|it| it.last_start).max();
        for Known { id, profile, calendar, last_start, paused, .. } in known {
            let in_latest_start = Some(last_start) == latest;
            listeners.insert(
                id.clone(),
                ListenerRecord { id, profile: parse(&profile)?, calendar, paused, in_latest_start },
            );
        }
        Ok(listeners.into_values().collect())
    }

    async fn owners(&self) -> Result<Vec<(Uuid, String, Lanes)>> {
        let mut owned = BTreeMap::<_, Lanes>::new();
        for Owners { listener, owners } in self.link.find(LANE, doc! {}).await? {
            for (lane, owner) in (0..).zip(owners) {
                if let Some(owner) = owner.map(uuid).filter(|owner| !owner.is_nil()) {
                    *owned.entry((owner, listener.clone())).or_default() |= Lane::new(lane);
                }
            }
        }
        Ok(owned.into_iter().map(|((owner, listener), lanes)| (owner, listener, lanes)).collect())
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
    let conditions: [(&str, &str, Option<Bson>); 13] = [
        ("incomplete", "$eq", (selection.scope == Scope::Incomplete).then_some(true.into())),
        ("incomplete", "$ne", (selection.scope == Scope::Finished).then_some(true.into())),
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

/// Each part is taken at its first fit and for good, so that no pattern makes the server backtrack.
fn regex(pattern: &str) -> String {
    let literal = |part: &str| {
        String::from_iter(part.chars().map(|it| format!("\\x{{{:x}}}", u32::from(it))))
    };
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
