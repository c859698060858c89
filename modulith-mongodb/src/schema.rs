//! The collections and their indexes. Each command can be run again, and by several instances at once.

use async_trait::async_trait;
use modulith_runtime::store::{READ_ONLY, Store, check_setup, check_version};
use modulith_runtime::{Error, Result};
use mongodb::bson::{Bson, Document, doc};

use crate::link::{ARCHIVE, INBOX, LISTENER, PUBLICATION, SAMPLE, VERSION, limit, number, upsert};
use crate::store::MongoStore;

const CURRENT: usize = 1;
/// The wire version of MongoDB 6, whose partial indexes take `$in`.
const OLDEST_WIRE: u64 = 17;

impl MongoStore {
    fn migration(&self) -> Vec<Document> {
        let partial =
            |name, key, only| doc! { "name": name, "key": key, "partialFilterExpression": only };
        let by_key = || doc! { "listener_id": 1, "ordering_key": 1, "_id": 1 };
        let searches = vec![
            doc! { "name": "event", "key": { "event_id": 1 } },
            partial(
                "key",
                doc! { "ordering_key": 1, "_id": 1 },
                doc! { "ordering_key": { "$exists": true } },
            ),
        ];
        let queues = vec![
            partial(
                "READY",
                doc! { "listener_id": 1, "lane": 1, "_id": 1 },
                doc! { "queue": "READY" },
            ),
            partial(
                "TIME",
                doc! { "listener_id": 1, "next_attempt_date": 1 },
                doc! { "queue": "TIME" },
            ),
            partial("KEY", by_key(), doc! { "queue": "KEY" }),
            partial("blocking", by_key(), blocking()),
            partial("failed", doc! { "listener_id": 1, "status": 1, "_id": 1 }, failed()),
            partial("incomplete", doc! { "incomplete": 1, "_id": 1 }, doc! { "incomplete": true }),
        ];
        let indexes = [
            (PUBLICATION, [queues, searches.clone()].concat()),
            (ARCHIVE, searches),
            (INBOX, vec![doc! { "name": "age", "key": { "completion_date": 1 } }]),
            (SAMPLE, vec![doc! { "name": "minute", "key": { "_id.minute": 1 } }]),
            // Only to create the collection, which a transaction had better not do.
            (LISTENER, vec![doc! { "name": "_id_", "key": { "_id": 1 } }]),
        ];
        let version = upsert(
            doc! { "_id": CURRENT as i32 },
            doc! { "$setOnInsert": { "_id": CURRENT as i32 } },
        );
        let indexes = indexes
            .into_iter()
            .map(|(it, indexes)| doc! { "createIndexes": self.link.name(it), "indexes": indexes });
        indexes.chain([doc! { "update": self.link.name(VERSION), "updates": [version] }]).collect()
    }

    /// The highest that matters here. One that is not `breaking` suits the releases before it too.
    async fn version(&self) -> Result<usize> {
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
        // In this order, since an instance that migrates meanwhile writes rows only after the version.
        let has_rows =
            !self.link.query::<Document>(PUBLICATION, None, vec![limit(1)]).await?.is_empty();
        if apply && self.version().await? == 0 {
            if has_rows {
                return Err(Error::Schema(format!(
                    "another program uses the collection `{table}`; set `table_prefix`"
                )));
            }
            for command in self.migration() {
                self.link.command(command).await?;
            }
        }
        check_version(&table, self.version().await?, CURRENT)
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
        self.migration().into_iter().map(line).collect()
    }
}
