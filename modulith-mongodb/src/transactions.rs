//! The store's work inside the application's transactions.

use async_trait::async_trait;
use modulith_runtime::store::{
    Begin, Commit, Completion, Epoch, Fate, HandlerRun, InboxRecords, NewRow, Permit, RowId,
    Transactions,
};
use modulith_runtime::{Error, Result};
use mongodb::ClientSession;
use mongodb::bson::{Document, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{ReadPreference, WriteConcern};

use crate::inbox::remembering;
use crate::link::{INBOX, LISTENER, Link, PUBLICATION, checked, failed, has_code, number, update};
use crate::store::MongoStore;
use crate::{Mongo, row};

const WRITE_CONFLICT: i32 = 112;
/// A session holds no connection between its operations, so this only bounds the server's work.
const HANDLER_TRANSACTIONS: usize = 32;

impl MongoStore {
    /// Gives `rows` their ids.
    pub(crate) async fn numbered(&self, rows: &[NewRow]) -> Result<Vec<Document>> {
        let first = self.ids.draw(&self.link, rows.len()).await?;
        Ok((first..).zip(rows).map(|(id, row)| row::document(id, row)).collect())
    }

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

    fn handler_transactions(&self) -> usize {
        HANDLER_TRANSACTIONS
    }

    async fn begin(&self, begin: Begin) -> Result<(ClientSession, Option<Permit>)> {
        match begin.statement {
            Some(_) => {
                Err(Error::Refused("MongoDB begins with no statement; start the transaction yourself, and `adopt` its session".into()))
            }
            None => Ok((self.start().await?, None)),
        }
    }

    async fn insert(&self, session: &mut ClientSession, rows: &[NewRow], _: bool) -> Result<()> {
        ensure_open(session).await?;
        if !rows.is_empty() {
            let documents = self.numbered(rows).await?;
            self.link
                .collection::<Document>(PUBLICATION)
                .insert_many(documents)
                .session(session)
                .await
                .map_err(failed)?;
        }
        Ok(())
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

    async fn commit(&self, session: ClientSession) -> Result<()> {
        self.link.within(session).commit().await
    }

    async fn commit_handled(
        &self,
        mut session: ClientSession,
        rows: &[RowId],
        _: Epoch,
        completion: Completion<'_>,
    ) -> Result<Commit> {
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
    async fn fate(&self, session: &mut ClientSession, _: HandlerRun) -> Result<Fate> {
        match ensure_open(session).await {
            Err(Error::TransactionEnded) => Ok(Fate::Committed),
            result => result.map(|()| Fate::Open),
        }
    }

    async fn rollback(&self, session: ClientSession) -> Result<()> {
        self.link.within(session).abort().await
    }

    fn handlers_use_snapshots(&self) -> bool {
        true
    }

    fn is_conflict(&self, error: &Error) -> bool {
        has_code(error, WRITE_CONFLICT)
    }
}
