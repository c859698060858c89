//! Runs the store's commands. The driver's futures must not be dropped half-way, and the store's
//! may be, so each command runs in a task of its own.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::TryStreamExt;
use modulith_runtime::store::with_timeout;
use modulith_runtime::{Config, Error, Result};
use mongodb::bson::{self, Bson, DateTime, Document, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{AggregateOptions, DatabaseOptions, Hint, ReadPreference, WriteConcern};
use mongodb::{ClientSession, Collection, Database};
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, oneshot};

/// The views of all rows beside their events. In format 1 they were the collections.
pub(crate) const PUBLICATION: &str = "event_publication";
pub(crate) const ARCHIVE: &str = "event_publication_archive";
pub(crate) const EVENT: &str = "modulith_event";
pub(crate) const DELIVERY: &str = "modulith_delivery";
pub(crate) const COMPLETION: &str = "modulith_completion";
pub(crate) const STATE: &str = "modulith_state";
pub(crate) const INBOX: &str = "modulith_inbox";
pub(crate) const LISTENER: &str = "modulith_listener";
pub(crate) const INSTANCE: &str = "modulith_member";
pub(crate) const SAMPLE: &str = "modulith_sample";
pub(crate) const SEQUENCE: &str = "modulith_sequence";
pub(crate) const VERSION: &str = "modulith_version";

pub(crate) const WRITE_CONFLICT: i32 = 112;

/// With the longest errors, so many statements stay within a command's 16 MiB.
const STATEMENTS: usize = 200;
/// Without it, the first answer to a query has only 101 documents.
const BATCH: u32 = 10_000;

#[derive(Clone)]
pub(crate) struct Link {
    pub database: Database,
    prefix: Arc<str>,
    pub timeout: Duration,
    pub long_timeout: Duration,
    /// A snapshot that reads see, or a transaction that reads and writes are part of.
    session: Option<Arc<Mutex<ClientSession>>>,
    session_id: Option<Arc<Document>>,
}

impl Link {
    /// Whatever the application prefers, the store reads the primary and writes to a majority.
    pub fn new(database: &Database, config: &Config) -> Self {
        let options = (DatabaseOptions::builder()
            .selection_criteria(Some(ReadPreference::Primary.into())))
        .write_concern(WriteConcern::majority())
        .build();
        Self {
            database: database.client().database_with_options(database.name(), options),
            prefix: config.table_prefix.as_str().into(),
            timeout: config.database_timeout,
            long_timeout: config.long_timeout(),
            session: None,
            session_id: None,
        }
    }

    pub fn name(&self, collection: &str) -> String {
        format!("{}{collection}", self.prefix)
    }

    pub fn collection<T: Send + Sync>(&self, collection: &str) -> Collection<T> {
        self.database.collection(&self.name(collection))
    }

    /// For the commands that only the database `admin` takes.
    pub fn admin(&self) -> Self {
        let options =
            DatabaseOptions::builder().selection_criteria(Some(ReadPreference::Primary.into()));
        Self {
            database: self.database.client().database_with_options("admin", options.build()),
            ..self.clone()
        }
    }

    pub async fn snapshot(&self) -> Result<Self> {
        Ok(self
            .within(self.database.client().start_session().snapshot(true).await.map_err(failed)?))
    }

    pub fn within(&self, session: ClientSession) -> Self {
        let session_id = Some(Arc::new(session.id().clone()));
        Self { session: Some(Arc::new(Mutex::new(session))), session_id, ..self.clone() }
    }

    pub async fn commit(self) -> Result<()> {
        let Some(session) = self.session.clone() else { return Ok(()) };
        self.detached(async move { session.lock().await.commit_transaction().await }).await
    }

    pub async fn abort(self) -> Result<()> {
        let Some(session) = self.session.clone() else { return Ok(()) };
        self.detached(async move { session.lock().await.abort_transaction().await }).await
    }

    /// A call whose caller has gone gets time to end. After that it is dropped all the same, which
    /// closes its connection: a silent one would keep its place in the driver's pool for ever.
    /// Its session is ended too, or the server would keep that one's locks for a minute.
    async fn detached<T: Send + 'static>(
        &self,
        call: impl Future<Output = mongodb::error::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let ((mut answer, answered), timeout) = (oneshot::channel(), self.timeout);
        let (database, session_id) = (self.database.clone(), self.session_id.clone());
        tokio::spawn(async move {
            let given_up = async {
                answer.closed().await;
                tokio::time::sleep(timeout).await;
            };
            let result = tokio::select! {
                result = call => Some(result),
                () = given_up => None,
            };
            match (result, session_id) {
                (Some(result), _) => _ = answer.send(result),
                (None, Some(id)) => {
                    let kill = database.run_command(doc! { "killSessions": [&*id] });
                    _ = tokio::time::timeout(timeout, kill).await;
                }
                (None, None) => {}
            }
        });
        let answered = async { answered.await.map_err(|error| Error::Database(error.into())) };
        with_timeout(self.long_timeout, answered).await?.map_err(failed)
    }

    /// Runs a pipeline, on the named index if there is one.
    pub async fn query<T>(
        &self,
        collection: &str,
        index: Option<&str>,
        pipeline: Vec<Document>,
    ) -> Result<Vec<T>>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let (collection, session) = (self.collection::<Document>(collection), self.session.clone());
        let hint = index.map(|name| Hint::Name(name.into()));
        let options = AggregateOptions::builder().hint(hint).batch_size(BATCH).build();
        self.detached(async move {
            let query = collection.aggregate(pipeline).with_options(options).with_type::<T>();
            let Some(session) = session else { return query.await?.try_collect().await };
            let session = &mut *session.lock().await;
            query.session(&mut *session).await?.stream(session).try_collect().await
        })
        .await
    }

    pub async fn find<T>(&self, collection: &str, filter: Document) -> Result<Vec<T>>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        self.query(
            collection,
            None,
            vec![doc! { "$match": filter }, doc! { "$sort": { "_id": 1 } }],
        )
        .await
    }

    pub async fn insert(&self, collection: &str, documents: Vec<Document>) -> Result<()> {
        let (collection, session) = (self.collection::<Document>(collection), self.session.clone());
        self.detached(async move {
            match session {
                _ if documents.is_empty() => Ok(()),
                Some(session) => collection
                    .insert_many(documents)
                    .session(&mut *session.lock().await)
                    .await
                    .map(drop),
                None => collection.insert_many(documents).await.map(drop),
            }
        })
        .await
    }

    /// Runs [`update`] and [`upsert`] statements in order, and says how many documents they matched or made.
    pub async fn update(&self, collection: &str, statements: Vec<Document>) -> Result<u64> {
        let mut matched = 0;
        for part in statements.chunks(STATEMENTS) {
            matched +=
                self.write(doc! { "update": self.name(collection), "updates": part }).await?;
        }
        Ok(matched)
    }

    pub async fn delete(&self, collection: &str, filter: Document) -> Result<u64> {
        self.write(
            doc! { "delete": self.name(collection), "deletes": [{ "q": filter, "limit": 0 }] },
        )
        .await
    }

    async fn write(&self, mut command: Document) -> Result<u64> {
        if self.session.is_none() {
            command.insert("writeConcern", doc! { "w": "majority" });
        }
        Ok(number(self.command(command).await?.get("n")))
    }

    pub async fn command(&self, command: Document) -> Result<Document> {
        let (database, session) = (self.database.clone(), self.session.clone());
        let answer = self.detached(async move {
            match session {
                Some(session) => {
                    database.run_command(command).session(&mut *session.lock().await).await
                }
                None => database.run_command(command).await,
            }
        });
        checked(answer.await?)
    }
}

/// A command can succeed while its writes fail.
pub(crate) fn checked(answer: Document) -> Result<Document> {
    let refusal = answer
        .get_array("writeErrors")
        .ok()
        .and_then(|all| all.first())
        .or(answer.get("writeConcernError"));
    match refusal.and_then(Bson::as_document) {
        Some(refusal) => {
            Err(Error::Database(refusal.get_str("errmsg").unwrap_or("a write failed").into()))
        }
        None => Ok(answer),
    }
}

pub(crate) fn failed(error: mongodb::error::Error) -> Error {
    const NO_SUCH_TRANSACTION: i32 = 251;
    let error = Error::Database(error.into());
    if has_code(&error, NO_SUCH_TRANSACTION) { Error::TransactionEnded } else { error }
}

pub(crate) fn has_code(error: &Error, code: i32) -> bool {
    let Error::Database(error) = error else { return false };
    let kind = error.downcast_ref::<mongodb::error::Error>().map(|error| &*error.kind);
    matches!(kind, Some(ErrorKind::Command(refusal)) if refusal.code == code)
}

pub(crate) fn update(filter: Document, change: impl Into<Bson>) -> Document {
    doc! { "q": filter, "u": change, "multi": true }
}

pub(crate) fn upsert(filter: Document, change: impl Into<Bson>) -> Document {
    doc! { "q": filter, "u": change, "upsert": true }
}

pub(crate) fn limit(rows: impl TryInto<i32>) -> Document {
    doc! { "$limit": rows.try_into().unwrap_or(i32::MAX) }
}

pub(crate) fn number(value: Option<&Bson>) -> u64 {
    value
        .and_then(|it| it.as_i64().or(it.as_i32().map(i64::from)))
        .map_or_default(i64::unsigned_abs)
}

/// BSON counts milliseconds.
pub(crate) fn date(time: SystemTime) -> DateTime {
    DateTime::from_system_time(time)
}

pub(crate) fn binary(id: uuid::Uuid) -> bson::Uuid {
    bson::Uuid::from_bytes(id.into_bytes())
}

pub(crate) fn uuid(id: bson::Uuid) -> uuid::Uuid {
    uuid::Uuid::from_bytes(id.bytes())
}
