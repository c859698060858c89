//! The statements on documents.

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{DocumentName, Documents};

use crate::statement::unexpected;
use crate::{Access, Columns, Dialect, SqlStore, Statement};

fn access(name: DocumentName) -> Access {
    if name == DocumentName::Owners { Access::Lease } else { Access::Direct }
}

#[async_trait]
impl<D: Dialect> Documents for SqlStore<D> {
    async fn document(&self, name: DocumentName) -> Result<(i64, String)> {
        let sql = format!("SELECT revision, value FROM {} WHERE name = $1", self.tables.state);
        let mut rows =
            self.dialect.query(access(name), Statement::new(sql).bind(name.as_str())).await?;
        let row =
            rows.pop().ok_or_else(|| unexpected(format_args!("no `{}`", name.as_str()), 0))?;
        Ok((row.int(0)?, row.text(1)?))
    }

    async fn swap_document(
        &self,
        name: DocumentName,
        from: i64,
        (revision, json): (i64, &str),
    ) -> Result<bool> {
        let sql = format!(
            "UPDATE {} SET revision = $3, value = $4 WHERE name = $1 AND revision = $2",
            self.tables.state
        );
        let swap = Statement::new(sql).bind(name.as_str()).bind(from).bind(revision).bind(json);
        Ok(self.dialect.write(access(name), vec![swap]).await?.changed == 1)
    }
}
