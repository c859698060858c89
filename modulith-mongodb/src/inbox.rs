//! What subscribers have handled.

use async_trait::async_trait;
use modulith_runtime::Result;
use modulith_runtime::store::{Abandoned, Forget, Inbox, InboxRecords, Lane, Seen};
use mongodb::bson::{Document, doc};

use crate::link::{DELIVERY, EVENT, INBOX, LISTENER, date, limit, upsert};
use crate::row;
use crate::store::MongoStore;

fn identity(records: &InboxRecords, key: &str) -> Document {
    doc! { "subscriber": &records.subscriber, "message_key": key }
}

pub(crate) fn remembering(records: &InboxRecords) -> Vec<Document> {
    let add = |(key, published): &(String, _)| {
        let fields = doc! { "listener_id": &records.listener, "publication_date": date(*published), "completion_date": date(records.now) };
        upsert(doc! { "_id": identity(records, key) }, doc! { "$setOnInsert": fields })
    };
    records.messages.iter().map(add).collect()
}

#[async_trait]
impl Inbox for MongoStore {
    async fn seen(&self, records: &InboxRecords) -> Result<Seen> {
        let ids = Vec::from_iter(records.messages.iter().map(|(key, _)| identity(records, key)));
        let paused = vec![doc! { "$match": { "_id": &records.listener, "paused": true } }];
        let pipeline = vec![
            doc! { "$match": { "_id": { "$in": ids } } },
            doc! { "$unionWith": { "coll": self.link.name(LISTENER), "pipeline": paused } },
            doc! { "$project": { "key": "$_id.message_key" } },
        ];
        let mut seen = Seen::default();
        // A snapshot has only what a majority holds: a record that may be rolled back proves nothing.
        for found in self.link.snapshot().await?.query::<Document>(INBOX, None, pipeline).await? {
            match found.get_str("key") {
                Ok(key) => _ = seen.keys.insert(key.into()),
                Err(_) => seen.paused = true,
            }
        }
        Ok(seen)
    }

    async fn remember(
        &self,
        records: &InboxRecords,
        abandoned: Option<Abandoned<'_>>,
    ) -> Result<()> {
        let Some(Abandoned { message, reason, attempts }) = abandoned else {
            return self.link.update(INBOX, remembering(records)).await.map(drop);
        };
        let [position, id] = self.ids.draw(&self.link, 1, 1).await?;
        let (event, attempts) = (row::event(position, message), i64::from(attempts));
        let mut row =
            row::delivery(id, &event, &records.listener, Lane::of(None, message.event_id), false);
        row.extend(doc! {
            "status": "ABANDONED", "queue": "OPERATOR", "last_error": reason, "completion_attempts": attempts, "failures": attempts,
        });
        let transaction = self.transaction().await?;
        let ids = Vec::from_iter(records.messages.iter().map(|(key, _)| identity(records, key)));
        if transaction.find::<Document>(INBOX, doc! { "_id": { "$in": ids } }).await?.is_empty() {
            transaction.update(INBOX, remembering(records)).await?;
            transaction.insert(EVENT, vec![event]).await?;
            transaction.insert(DELIVERY, vec![row]).await?;
        }
        transaction.commit().await
    }

    async fn forget(&self, which: Forget<'_>, records: usize) -> Result<u64> {
        let filter = match which {
            Forget::WrittenBefore(time) => doc! { "completion_date": { "$lt": date(time) } },
            Forget::PublishedSince(listener, time) => {
                doc! { "listener_id": listener, "publication_date": { "$gte": date(time) } }
            }
        };
        // With the longest keys, so many ids fit one command.
        let pipeline = vec![
            doc! { "$match": filter },
            limit(records.min(5000)),
            doc! { "$project": { "_id": 1 } },
        ];
        let found = self.link.query::<Document>(INBOX, None, pipeline).await?;
        self.link.delete(INBOX, doc! { "_id": { "$in": Vec::from_iter(found.iter().filter_map(|it| it.get("_id"))) } }).await
    }
}
