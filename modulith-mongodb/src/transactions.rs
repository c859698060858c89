//! The store's work inside the application's transactions.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use modulith_runtime::store::{
    Begin, Capabilities, Commit, Fate, Finish, HandlerRun, InboxRecords, InterestCache, Interests,
    NewEvent, Permit, Transactions, with_timeout,
};
use modulith_runtime::{Error, RejectionKind, Result};
use mongodb::ClientSession;
use mongodb::bson::{Document, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{ReadPreference, WriteConcern};

use crate::inbox::remembering;
use crate::link::{
    DELIVERY, EVENT, INBOX, LISTENER, Link, STATE, WRITE_CONFLICT, checked, failed, has_code,
    number, update,
};
use crate::store::MongoStore;
use crate::{Mongo, row};

/// The other two come while a collection is renamed or dropped: `LockTimeout` and `SnapshotUnavailable`.
const CONFLICTS: [i32; 3] = [WRITE_CONFLICT, 24, 246];
const PAUSE_AFTER_CONFLICT: Duration = Duration::from_millis(20);
/// A session holds no connection between its operations, so this only bounds the server's work.
const HANDLER_TRANSACTIONS: usize = 32;

impl MongoStore {
    pub(crate) async fn start(&self) -> Result<ClientSession> {
        let mut session = self.link.database.client().start_session().await.map_err(failed)?;
        self.announce(&session).await?;
        let start = session.start_transaction().write_concern(WriteConcern::majority());
        start.selection_criteria(ReadPreference::Primary.into()).await.map_err(failed)?;
        Ok(session)
    }

    pub(crate) async fn transaction(&self) -> Result<Link> {
        Ok(self.link.within(self.start().await?))
    }

    /// Runs `work` in a transaction, and again if that has met another one.
    pub(crate) async fn atomically<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl Fn(Link) -> F,
    ) -> Result<T> {
        with_timeout(self.link.long_timeout, async {
            loop {
                let transaction = self.transaction().await?;
                match work(transaction.clone()).await {
                    Ok(output) => return transaction.commit().await.map(|()| output),
                    Err(error) if CONFLICTS.iter().any(|&code| has_code(&error, code)) => {
                        _ = transaction.abort().await
                    }
                    Err(error) => return Err(error),
                }
                tokio::time::sleep(PAUSE_AFTER_CONFLICT).await;
            }
        })
        .await
    }

    async fn update_in(
        &self,
        session: &mut ClientSession,
        collection: &str,
        statements: Vec<Document>,
    ) -> Result<Document> {
        ensure_open(session).await?;
        let command = doc! { "update": self.link.name(collection), "updates": statements };
        checked(self.link.database.run_command(command).session(session).await.map_err(failed)?)
    }
}

/// Outside a transaction a write would commit alone. The driver tells only by refusing to start one.
async fn ensure_open(session: &mut ClientSession) -> Result<()> {
    match session.start_transaction().await {
        Err(error) if matches!(&*error.kind, ErrorKind::Transaction { message, .. } if message.contains("already in progress")) => {
            Ok(())
        }
        Err(error) => Err(failed(error)),
        Ok(()) => {
            session.abort_transaction().await.map_err(failed).and(Err(Error::TransactionEnded))
        }
    }
}

#[async_trait]
impl Transactions<Mongo> for MongoStore {
    type Connection = ClientSession;
    type Transaction = ClientSession;

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            handler_transactions: HANDLER_TRANSACTIONS,
            has_one_writer: false,
            uses_snapshots: true,
        }
    }

    async fn begin(&self, begin: Begin) -> Result<(ClientSession, Option<Permit>)> {
        match begin.statement {
            Some(_) => Err(Error::refused(
                RejectionKind::Unsupported,
                "MongoDB begins with no statement; start the transaction yourself, and `adopt` its session",
            )),
            None => Ok((self.start().await?, None)),
        }
    }

    async fn insert(
        &self,
        session: &mut ClientSession,
        events: &[NewEvent],
        cache: &InterestCache,
        _: bool,
    ) -> Result<Arc<Interests>> {
        ensure_open(session).await?;
        let mut interests = cache.get();
        if events.is_empty() {
            return Ok(interests);
        }
        let collection = |name| self.link.collection::<Document>(name);
        let changed = doc! { "_id": "interests", "revision": { "$ne": interests.revision } };
        if let Some(state) =
            collection(STATE).find_one(changed).session(&mut *session).await.map_err(failed)?
        {
            interests = cache.set(state.get_str("value").unwrap_or_default())?;
        }

        let count = events.iter().map(|event| interests.rows(event).count()).sum();
        let [first_event, first_row] = self.ids.draw(&self.link, events.len(), count).await?;
        let (mut stored, mut rows) = (Vec::new(), Vec::new());
        for (position, event) in (first_event..).zip(events) {
            let document = row::event(position, event);
            for it in interests.rows(event) {
                let id = first_row + rows.len() as i64;
                let mut row =
                    row::delivery(id, &document, it.listener, it.lane, it.ordering_key.is_some());
                row.insert("decided", it.decided);
                rows.push(row);
            }
            stored.push(document);
        }
        for (name, documents) in [(EVENT, stored), (DELIVERY, rows)] {
            if !documents.is_empty() {
                collection(name)
                    .insert_many(documents)
                    .session(&mut *session)
                    .await
                    .map_err(failed)?;
            }
        }
        Ok(interests)
    }

    async fn remember_in(
        &self,
        session: &mut ClientSession,
        records: &InboxRecords,
    ) -> Result<u64> {
        let answer = self.update_in(session, INBOX, remembering(records)).await?;
        Ok(answer.get_array("upserted").map_or_default(|added| added.len() as u64))
    }

    async fn turn_calendar(
        &self,
        session: &mut ClientSession,
        listener: &str,
        from: &str,
        to: &str,
    ) -> Result<bool> {
        let turn =
            update(doc! { "_id": listener, "calendar": from }, doc! { "$set": { "calendar": to } });
        match self.update_in(session, LISTENER, vec![turn]).await {
            Err(error) if has_code(&error, WRITE_CONFLICT) => Ok(false),
            answer => Ok(number(answer?.get("n")) == 1),
        }
    }

    async fn commit(
        &self,
        mut session: ClientSession,
        finish: Option<Finish<'_>>,
    ) -> Result<Commit> {
        let Some(Finish { rows, completion, .. }) = finish else {
            return self.link.within(session).commit().await.map(|()| Commit::Done);
        };
        ensure_open(&mut session).await?;
        let transaction = self.link.within(session);
        let result = match transaction.complete(rows, completion).await {
            Ok(completed) if completed == rows.len() as u64 => {
                transaction.commit().await.map(|()| Commit::Done)
            }
            result => {
                _ = transaction.abort().await;
                result.map(|_| Commit::Unchanged)
            }
        };
        match result {
            Err(Error::TransactionEnded) => Ok(Commit::Aborted),
            result => result,
        }
    }

    /// After the server has aborted a transaction, the driver still sends each operation as part of it.
    async fn rollback(&self, mut session: ClientSession, run: Option<HandlerRun>) -> Result<Fate> {
        if run.is_some() && matches!(ensure_open(&mut session).await, Err(Error::TransactionEnded))
        {
            return Ok(Fate::Committed);
        }
        self.link.within(session).abort().await.map(|()| Fate::Open)
    }

    fn is_conflict(&self, error: &Error) -> bool {
        has_code(error, WRITE_CONFLICT)
    }
}
