//! Moves the rows of format 1 in steps, so that a kill loses only the step that was under way.

use modulith_core::Result;
use modulith_core::store::{Leases, wait_for_old_instances};

use crate::{Access, Columns, Dialect, SqlStore, Statement, Tables};

/// The version whose tables have the old rows beside the new ones.
pub(super) const MOVING: usize = 2;
const STEP_ROWS: usize = 5000;

/// The script that moves the rows with ids above `after`, and up to `until`.
pub(super) fn move_rows(tables: &Tables, after: i64, until: i64) -> String {
    let script = tables.render(include_str!("move_rows.sql"));
    script.replace("{after}", &after.to_string()).replace("{until}", &until.to_string())
}

impl<D: Dialect> SqlStore<D>
where
    Self: Leases,
{
    pub(super) async fn wait_for_format_1(&self) -> Result<()> {
        wait_for_old_instances(self.lease, || async {
            let alive = self.members().await?.into_iter().filter(|member| member.alive);
            let names = alive.map(|member| member.manifest.name).collect();
            // Those are of this release if one of them has done the upgrade meanwhile.
            Ok(if self.dialect.version(&self.tables).await? < MOVING { names } else { Vec::new() })
        })
        .await
    }

    pub(super) async fn move_old_rows(&self) -> Result<()> {
        loop {
            match self.move_next_rows().await {
                Ok(true) => {}
                // Another instance has finished, and dropped the old tables.
                Err(_) if self.dialect.version(&self.tables).await? > MOVING => return Ok(()),
                result => return result.map(drop),
            }
        }
    }

    /// Returns whether there may be more.
    async fn move_next_rows(&self) -> Result<bool> {
        let Tables { state, qualifier, .. } = &*self.tables;
        let after =
            self.number(format!("SELECT revision FROM {state} WHERE name = 'upgrade'")).await?;
        let mut until = i64::MAX;
        for table in ["modulith_old_rows", "modulith_old_archive"] {
            let last = format!(
                "SELECT id FROM {qualifier}{table} WHERE id > {after} ORDER BY id LIMIT 1 OFFSET {STEP_ROWS}"
            );
            until = until.min(self.number(last).await?);
        }
        let script = move_rows(&self.tables, after, until);
        self.dialect.write(Access::Engine, Statement::each_in(&script).collect()).await?;
        Ok(until < i64::MAX)
    }

    /// What `sql` selects, or else the highest number.
    async fn number(&self, sql: String) -> Result<i64> {
        let rows = self.dialect.query(Access::Engine, Statement::new(sql)).await?;
        rows.first().map_or(Ok(i64::MAX), |row| row.int(0))
    }
}
