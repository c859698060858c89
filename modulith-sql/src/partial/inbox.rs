//! The statements on the inbox.

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Abandoned, Forget, Inbox, InboxRecords, Seen};

use super::PartialIndexes;
use crate::inbox::{abandoning, forgotten, seen};
use crate::statement::{Statement, Value, date_text, escape};
use crate::{Access, SqlStore, Tables};

/// Inserts the records that are new.
pub fn remembering<D: PartialIndexes>(tables: &Tables, records: &InboxRecords) -> Statement {
    // In one order everywhere, so that two batches cannot wait for each other.
    let sql = format!(
        "INSERT INTO {} (subscriber, message_key, publication_date, listener_id, completion_date) \
         SELECT $1, item.value ->> 0, CAST(item.value ->> 1 AS {}), $3, $4 FROM {} \
         WHERE TRUE ORDER BY 2 ON CONFLICT DO NOTHING",
        tables.inbox,
        D::DATE,
        D::each("$2"),
    );
    about(sql, records).bind(records.now)
}

/// Binds the subscriber, the messages and the listener.
pub fn about(sql: String, records: &InboxRecords) -> Statement {
    let messages = records.messages.iter().map(|(key, date)| (escape(key), date_text(*date)));
    Statement::new(sql)
        .bind(&*records.subscriber)
        .bind(Value::items(messages))
        .bind(&*records.listener)
}

#[async_trait]
impl<D: PartialIndexes> Inbox for SqlStore<D> {
    async fn seen(&self, records: &InboxRecords) -> Result<Seen> {
        // Unlike EXISTS, a subquery for a value cannot be planned as a scan of the whole inbox.
        let sql = format!(
            "SELECT item.value ->> 0 FROM {} WHERE (SELECT TRUE FROM {} \
             WHERE subscriber = $1 AND message_key = item.value ->> 0) \
             UNION ALL SELECT NULL FROM {} WHERE id = $3 AND paused",
            D::each("$2"),
            self.tables.inbox,
            self.tables.listener,
        );
        seen(&self.dialect.query(Access::Direct, about(sql, records)).await?)
    }

    async fn remember(
        &self,
        records: &InboxRecords,
        abandoned: Option<Abandoned<'_>>,
    ) -> Result<()> {
        let mut statements = abandoning(&self.tables, records, abandoned);
        statements.push(remembering::<D>(&self.tables, records));
        self.dialect.write(Access::Direct, statements).await.map(drop)
    }

    async fn forget(&self, which: Forget<'_>, limit: usize) -> Result<u64> {
        let mut statement = Statement::default().bind(limit);
        let condition = forgotten(&mut statement, which);
        statement.sql = format!(
            "DELETE FROM {0} WHERE (subscriber, message_key) IN \
             (SELECT subscriber, message_key FROM {0} WHERE {condition} LIMIT $1)",
            self.tables.inbox
        );
        Ok(self.dialect.write(Access::Operator, vec![statement]).await?.changed)
    }
}
