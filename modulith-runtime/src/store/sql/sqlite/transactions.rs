//! The store's work inside the application's transactions.

use async_trait::async_trait;
use sqlx::{Executor, Sqlite, SqliteConnection, Transaction};

use super::values::run;
use super::{BEGIN, SqliteDialect};
use crate::store::sql::{Dialect, SqlStore, Statement};
use crate::store::{Begin, Completion, InboxRecords, NewRow, Permit, Transactions};
use crate::{Error, Result};

/// Inserts come in these sizes only, so that they do not crowd the connection's statement cache.
const INSERT_SIZES: [usize; 3] = [64, 8, 1];

#[async_trait]
impl Transactions<Sqlite> for SqlStore<SqliteDialect> {
    fn handler_transactions(&self) -> usize {
        1
    }

    async fn begin(&self, begin: Begin) -> Result<(Transaction<'static, Sqlite>, Option<Permit>)> {
        let SqliteDialect { pool, turns, .. } = &self.dialect;
        let (statement, turn) = match begin {
            Begin::Handler { .. } => (BEGIN, Some(turns.take_for_handler().await?)),
            Begin::Application(None) => (BEGIN, Some(turns.take().await?)),
            // It may well be one that only reads.
            Begin::Application(Some(statement)) => (statement, None),
        };
        Ok((pool.begin_with(statement).await?, Some(Box::new(turn))))
    }

    async fn insert(
        &self,
        connection: &mut SqliteConnection,
        mut rows: &[NewRow],
        _: bool,
    ) -> Result<()> {
        ensure_open(connection).await?;
        for size in INSERT_SIZES {
            let parts = rows.chunks_exact(size);
            rows = parts.remainder();
            for part in parts {
                run(connection, vec![self.insertion(part)]).await?;
            }
        }
        Ok(())
    }

    async fn commit_handled(
        &self,
        mut transaction: Transaction<'static, Sqlite>,
        ids: &[i64],
        completion: Completion,
    ) -> Result<bool> {
        if !ids.is_empty() {
            ensure_open(&mut transaction).await?;
            let mut statements = SqliteDialect::complete(&self.tables, ids, completion);
            let archiving = statements.split_off(1);
            if run(&mut transaction, statements).await?.changed < ids.len() as u64 {
                return self.rollback(transaction).await.map(|()| false);
            }
            run(&mut transaction, archiving).await?;
        }
        self.commit(transaction).await.map(|()| true)
    }

    async fn remember_in(
        &self,
        connection: &mut SqliteConnection,
        records: &InboxRecords,
    ) -> Result<u64> {
        ensure_open(connection).await?;
        Ok(run(connection, vec![self.remembering(records, "TRUE")]).await?.changed)
    }

    async fn turn_calendar(
        &self,
        connection: &mut SqliteConnection,
        listener: &str,
        from: &str,
        to: &str,
    ) -> Result<bool> {
        Ok(run(connection, vec![self.turning_calendar(listener, from, to)]).await?.changed == 1)
    }

    async fn commit(&self, transaction: Transaction<'static, Sqlite>) -> Result<()> {
        Ok(transaction.commit().await?)
    }

    async fn rollback(&self, transaction: Transaction<'static, Sqlite>) -> Result<()> {
        Ok(transaction.rollback().await?)
    }

    fn is_conflict(&self, _: &Error) -> bool {
        false
    }
}

impl SqlStore<SqliteDialect> {
    fn insertion(&self, rows: &[NewRow]) -> Statement {
        let tuples = vec!["(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"; rows.len()].join(", ");
        let statement = Statement::new(format!(
            "INSERT INTO {} (event_id, listener_id, event_type, ordering_key, ordered, lane, serialized_event, \
             metadata, publication_date, next_attempt_date, waits_for) VALUES {tuples}",
            self.tables.publication
        ));
        rows.iter().fold(statement, |statement, row| {
            (statement.bind(row.event_id).bind(&*row.listener).bind(&*row.event_type))
                .bind(row.key.as_deref())
                .bind(row.ordered)
                .bind(row.lane.index())
                .bind(&*row.payload)
                .bind(row.metadata.as_deref())
                .bind(row.published_at)
                .bind(row.due)
                .bind(row.due.map(|_| "TIME"))
        })
    }
}

/// Some errors make SQLite roll back by itself, and sqlx does not tell. BEGIN does: it succeeds
/// only outside a transaction.
async fn ensure_open(connection: &mut SqliteConnection) -> Result<()> {
    match connection.execute("BEGIN").await {
        Err(sqlx::Error::Database(error)) if error.message().contains("within a transaction") => {
            Ok(())
        }
        Err(error) => Err(error.into()),
        Ok(_) => {
            connection.execute("ROLLBACK").await?;
            Err(Error::TransactionEnded)
        }
    }
}
