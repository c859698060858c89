//! The statements on the inbox.

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Abandoned, Forget, Inbox, InboxRecords, Seen};

use super::MySqlDialect;
use super::text::{list, literal};
use super::transactions::remembering;
use crate::inbox::{abandoning, forgotten, seen};
use crate::{Access, Dialect, SqlStore, Statement};

#[async_trait]
impl Inbox for SqlStore<MySqlDialect> {
    async fn seen(&self, records: &InboxRecords) -> Result<Seen> {
        let sql = format!(
            "SELECT message_key FROM {} FORCE INDEX (PRIMARY) WHERE subscriber = {} AND message_key IN ({}) \
             UNION ALL SELECT NULL FROM {} WHERE id = {} AND paused",
            self.tables.inbox,
            literal(&*records.subscriber),
            list(records.messages.iter().map(|(key, _)| key.as_str())),
            self.tables.listener,
            literal(&*records.listener),
        );
        seen(&self.dialect.run(Access::Direct, vec![sql]).await?.rows)
    }

    async fn remember(
        &self,
        records: &InboxRecords,
        abandoned: Option<Abandoned<'_>>,
    ) -> Result<()> {
        let mut statements = abandoning(&self.tables, records, abandoned);
        statements.push(remembering(&self.tables, records));
        self.dialect.write(Access::Direct, statements).await.map(drop)
    }

    async fn forget(&self, which: Forget<'_>, limit: usize) -> Result<u64> {
        let mut statement = Statement::default();
        statement.sql = format!(
            "DELETE FROM {} WHERE {} LIMIT {limit}",
            self.tables.inbox,
            forgotten(&mut statement, which)
        );
        Ok(self.dialect.write(Access::Operator, vec![statement]).await?.changed)
    }
}
