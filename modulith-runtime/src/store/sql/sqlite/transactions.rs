//! The store's work inside the application's transactions.

use async_trait::async_trait;
use sqlx::{AssertSqlSafe, Executor, Sqlite, SqliteConnection, Transaction};

use super::values::run;
use super::{BEGIN, SqliteDialect};
use crate::store::sql::transactions::{Driver, InTransaction, Session, of_server};
use crate::store::sql::{SqlStore, Statement, Tables, partial};
use crate::store::{Begin, InboxRecords, Permit};
use crate::{Error, Result};

#[async_trait]
impl InTransaction for SqliteDialect {
    const NUMBERS_PARAMETERS: bool = false;

    fn handler_transactions(&self) -> usize {
        1
    }

    async fn admit(&self, begin: &Begin) -> Result<Option<Permit>> {
        Ok(Some(Box::new(match begin {
            Begin::Handler { .. } => self.turns.take_for_handler().await?,
            Begin::Application(None) => self.turns.take().await?,
            // It may well be one that only reads.
            Begin::Application(Some(_)) => return Ok(None),
        })))
    }

    fn settings(&self, _: &Begin) -> Option<String> {
        None
    }

    /// BEGIN succeeds only outside a transaction.
    async fn ensure_open(session: &mut dyn Session) -> Result<()> {
        match session.script("BEGIN".into()).await {
            Err(error)
                if of_server(&error)
                    .is_some_and(|it| it.message().contains("within a transaction")) =>
            {
                Ok(())
            }
            Err(error) => Err(error),
            Ok(_) => session.script("ROLLBACK".into()).await.and(Err(Error::TransactionEnded)),
        }
    }

    fn remembering(tables: &Tables, records: &InboxRecords) -> Statement {
        partial::remembering::<Self>(tables, records, "TRUE")
    }

    fn is_conflict(_: &Error) -> bool {
        false
    }
}

#[async_trait]
impl Driver for Sqlite {
    type Dialect = SqliteDialect;

    async fn begin(
        store: &SqlStore<SqliteDialect>,
        statement: Option<&'static str>,
    ) -> Result<Transaction<'static, Self>> {
        Ok(store.dialect.pool.begin_with(statement.unwrap_or(BEGIN)).await?)
    }

    async fn end(transaction: Transaction<'static, Self>, commit: bool) -> Result<()> {
        Ok(if commit { transaction.commit().await } else { transaction.rollback().await }?)
    }
}

#[async_trait]
impl Session for SqliteConnection {
    async fn script(&mut self, sql: String) -> Result<u64> {
        Ok(self.execute(AssertSqlSafe(sql)).await?.rows_affected())
    }

    async fn change(&mut self, statement: Statement) -> Result<u64> {
        Ok(run(self, vec![statement]).await?.changed)
    }
}
