//! The collections and their indexes. Each command can be run again, and by several instances at once.

use async_trait::async_trait;
use modulith_runtime::store::{READ_ONLY, Store, check_setup, check_version};
use modulith_runtime::{Error, Result};
use mongodb::bson::{Bson, Document, doc};

use crate::link::{
    ARCHIVE, COMPLETION, DELIVERY, EVENT, INBOX, LISTENER, PUBLICATION, SAMPLE, STATE, VERSION,
    limit, number, upsert,
};
use crate::store::MongoStore;

const CURRENT: usize = 2;
/// The wire version of MongoDB 6, whose partial indexes take `$in`.
const OLDEST_WIRE: u64 = 17;

impl MongoStore {
    /// Creates the collections.
    pub(crate) fn collections(&self) -> Vec<Document> {
        let partial =
            |name, key, only| doc! { "name": name, "key": key, "partialFilterExpression": only };
        let sparse = |name, field| {
            partial(name, doc! { field: 1, "_id": 1 }, doc! { field: { "$exists": true } })
        };
        let by_key = || doc! { "listener_id": 1, "ordering_key": 1, "event": 1 };
        let by_time = || doc! { "listener_id": 1, "next_attempt_date": 1 };
        let by_event = || doc! { "name": "event", "key": { "event_id": 1 } };
        let searches = vec![
            by_event(),
            sparse("key", "ordering_key"),
            doc! { "name": "position", "key": { "event": 1 } },
        ];
        let queues = vec![
            partial(
                "READY",
                doc! { "listener_id": 1, "lane": 1, "event": 1 },
                doc! { "queue": "READY" },
            ),
            partial("TIME", by_time(), doc! { "queue": "TIME" }),
            partial("DELAY", by_time(), doc! { "queue": "DELAY" }),
            partial("KEY", by_key(), doc! { "queue": "KEY" }),
            partial("blocking", by_key(), blocking()),
            partial("failed", doc! { "listener_id": 1, "status": 1, "_id": 1 }, failed()),
        ];
        let indexes = [
            (
                EVENT,
                vec![
                    by_event(),
                    sparse("correlation", "correlation_id"),
                    sparse("due", "due_date"),
                ],
            ),
            (DELIVERY, [queues, searches.clone()].concat()),
            (COMPLETION, searches),
            (INBOX, vec![doc! { "name": "age", "key": { "completion_date": 1 } }]),
            (SAMPLE, vec![doc! { "name": "minute", "key": { "_id.minute": 1 } }]),
            // Only to create the collection, which a transaction had better not do.
            (LISTENER, vec![doc! { "name": "_id_", "key": { "_id": 1 } }]),
        ];
        let states = ["interests", "owners", "purged", "lock"].map(|name| {
            upsert(doc! { "_id": name }, doc! { "$setOnInsert": { "revision": 0, "value": "{}" } })
        });
        let indexes = indexes
            .into_iter()
            .map(|(it, indexes)| doc! { "createIndexes": self.link.name(it), "indexes": indexes });
        indexes.chain([doc! { "update": self.link.name(STATE), "updates": &states[..] }]).collect()
    }

    /// Creates the view `PUBLICATION` or `ARCHIVE`, of each row beside its event.
    pub(crate) fn view(&self, name: &str) -> Document {
        let mut pipeline = vec![
            doc! { "$match": { "archived": if name == ARCHIVE { Bson::from(true) } else { doc! { "$ne": true }.into() } } },
        ];
        if name == PUBLICATION {
            pipeline.push(doc! { "$unionWith": self.link.name(DELIVERY) });
        }
        pipeline.push(doc! { "$lookup": { "from": self.link.name(EVENT), "localField": "event", "foreignField": "_id", "as": "its" } });
        pipeline.push(doc! { "$set": {
            "serialized_event": { "$first": "$its.serialized_event" }, "metadata": { "$first": "$its.metadata" }, "its": "$$REMOVE",
        } });
        doc! { "create": self.link.name(name), "viewOn": self.link.name(COMPLETION), "pipeline": pipeline }
    }

    fn record_version(&self) -> Document {
        let version = doc! { "_id": CURRENT as i32 };
        doc! { "update": self.link.name(VERSION), "updates": [upsert(version.clone(), doc! { "$setOnInsert": version })] }
    }

    /// The highest that matters here. One that is not `breaking` suits the releases before it too.
    pub(crate) async fn version(&self) -> Result<usize> {
        let matters =
            doc! { "$or": [{ "_id": { "$lte": CURRENT as i32 } }, { "breaking": { "$ne": 0 } }] };
        let versions = self.link.find::<Document>(VERSION, matters).await?;
        Ok(number(versions.last().and_then(|it| it.get("_id"))) as usize)
    }
}

pub(crate) fn blocking() -> Document {
    doc! { "ordered": true, "queue": { "$in": ["TIME", "OPERATOR"] } }
}

pub(crate) fn failed() -> Document {
    doc! { "status": { "$in": ["FAILED", "ABANDONED"] } }
}

#[async_trait]
impl Store for MongoStore {
    async fn migrate(&self, apply: bool) -> Result<()> {
        let (server, table) =
            (self.link.command(doc! { "hello": 1 }).await?, self.link.name(PUBLICATION));
        if !server.contains_key("setName") || number(server.get("maxWireVersion")) < OLDEST_WIRE {
            let fix = "for one node, start it with `--replSet rs0` and run `rs.initiate()`";
            return Err(Error::Schema(format!(
                "modulith needs a replica set of MongoDB 6 or later; {fix}"
            )));
        }
        // In this order, since an instance that migrates meanwhile records the version last.
        let (found, is_taken) = (self.version().await?, self.has_old_collections().await?);
        // The script records the version even if it could not replace the old collections.
        let found = if is_taken && found == CURRENT { 1 } else { found };
        if apply && found < CURRENT {
            if found == 0
                && is_taken
                && !self.link.query::<Document>(PUBLICATION, None, vec![limit(1)]).await?.is_empty()
            {
                return Err(Error::Schema(format!(
                    "another program uses the collection `{table}`; set `table_prefix`"
                )));
            }
            self.wait_for_format_1().await?;
            for command in self.collections() {
                self.link.command(command).await?;
            }
            self.replace_format_1().await?;
            if found == 1 {
                // Release 0.1 kept only the events that a listener had a row for.
                self.link.mark_purged().await?;
            }
            return self.link.command(self.record_version()).await.map(drop);
        }
        check_version(&table, found, CURRENT)
    }

    async fn check(&self) -> Result<()> {
        let server = self.link.command(doc! { "hello": 1 }).await?;
        let is_secondary = server.get_bool("secondary").unwrap_or_default();
        check_setup(&Vec::from_iter(is_secondary.then(|| READ_ONLY.into())))
    }

    /// For `mongosh`.
    fn migration_script(&self) -> String {
        let line = |command| {
            format!("db.runCommand({});\n", Bson::Document(command).into_relaxed_extjson())
        };
        let rest = [self.view(PUBLICATION), self.view(ARCHIVE), self.record_version()];
        self.collections().into_iter().chain(rest).map(line).collect()
    }
}
