//! The store's work inside the application's transactions.

use async_trait::async_trait;
use sqlx::{AssertSqlSafe, Executor, MySql, MySqlConnection, Transaction};
use uuid::Uuid;

use super::MySqlDialect;
use super::text::{has_number, list, render, with_parameters};
use crate::store::sql::statement::Value;
use crate::store::sql::transactions::{Driver, InTransaction, Session};
use crate::store::sql::{SqlStore, Statement, Tables};
use crate::store::{Begin, InboxRecords};
use crate::{Error, Result};

/// Outside a transaction, as after a deadlock, no savepoint is kept, and so this fails.
const PROBE: &str = "SAVEPOINT modulith; RELEASE SAVEPOINT modulith";
const NO_SUCH_SAVEPOINT: u16 = 1305;
/// From MariaDB's `innodb_snapshot_isolation`.
const RECORD_CHANGED: u16 = 1020;

/// The name of a lock by which a connection shows that it runs handlers of `instance`.
pub(super) fn tag(instance: Uuid, connection: &str) -> String {
    format!("concat('modulith {} ', {connection})", instance.simple())
}

#[async_trait]
impl InTransaction for MySqlDialect {
    fn handler_transactions(&self) -> usize {
        (self.pool.options().get_max_connections() as usize / 2).max(1)
    }

    fn settings(&self, begin: &Begin) -> Option<String> {
        let Begin::Handler { instance, .. } = *begin else { return None };
        Some(format!(
            "DO IF(is_used_lock({0}) IS NULL, get_lock({0}, 0), 0)",
            tag(instance, "connection_id()")
        ))
    }

    async fn ensure_open(session: &mut dyn Session) -> Result<()> {
        session.script(PROBE.into()).await.map(drop).map_err(ended)
    }

    fn remembering(tables: &Tables, records: &InboxRecords) -> Statement {
        // In one order everywhere, so that two batches cannot wait for each other.
        let mut messages = Vec::from_iter(&records.messages);
        messages.sort();
        let tuples = messages.into_iter().map(|(key, published)| {
            let texts = [&records.subscriber, key, &records.listener]
                .map(|text| Value::from(text.as_str()));
            list(texts.into_iter().chain([*published, records.now].map(Value::from)))
        });
        Statement::new(format!(
            "INSERT IGNORE INTO {} (subscriber, message_key, listener_id, publication_date, completion_date) VALUES ({})",
            tables.inbox,
            Vec::from_iter(tuples).join("), (")
        ))
    }

    fn is_conflict(error: &Error) -> bool {
        has_number(error, RECORD_CHANGED)
    }
}

fn ended(error: Error) -> Error {
    if has_number(&error, NO_SUCH_SAVEPOINT) { Error::TransactionEnded } else { error }
}

#[async_trait]
impl Driver for MySql {
    type Dialect = MySqlDialect;

    async fn begin(
        store: &SqlStore<MySqlDialect>,
        statement: Option<&'static str>,
    ) -> Result<Transaction<'static, Self>> {
        Ok(store.dialect.pool.begin_with(statement.unwrap_or("BEGIN")).await?)
    }

    async fn end(transaction: Transaction<'static, Self>, commit: bool) -> Result<()> {
        Ok(if commit { transaction.commit().await } else { transaction.rollback().await }?)
    }
}

#[async_trait]
impl Session for MySqlConnection {
    async fn script(&mut self, sql: String) -> Result<u64> {
        Ok(self.execute(AssertSqlSafe(sql)).await?.rows_affected())
    }

    async fn change(&mut self, statement: Statement) -> Result<u64> {
        let Some((sql, values)) = with_parameters(&statement) else {
            return self.script(render(&statement)).await;
        };
        let query =
            values.into_iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, it| query.bind(it));
        Ok(self.execute(query).await?.rows_affected())
    }
}
