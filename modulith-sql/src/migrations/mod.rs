//! The tables have a version of their own, apart from the application's migrations.

mod format_1;

use std::fmt::Write;

use async_trait::async_trait;
use modulith_core::store::{
    Events, Inbox, Leases, Queue, Stats, Store, check_setup, check_version,
};
use modulith_core::{Error, Result};

use crate::{Dialect, Migration, SqlStore, Tables};

/// The last step from format 1, which is the same on every database.
pub(crate) const DROP_OLD_TABLES: Migration = Migration::breaking(include_str!("4.sql"));

/// A migration that is not `breaking` leaves the tables usable by the releases before it.
pub(crate) fn create_version_table(tables: &Tables) -> String {
    let columns = "version BIGINT PRIMARY KEY, breaking INTEGER NOT NULL DEFAULT 1";
    format!("CREATE TABLE IF NOT EXISTS {} ({columns});\n", tables.version)
}

/// The highest version that matters to this release.
pub(crate) fn select_version<D: Dialect>(tables: &Tables) -> String {
    let (table, known) = (&tables.version, D::MIGRATIONS.len());
    format!(
        "SELECT coalesce(max(version), 0) FROM {table} WHERE version <= {known} OR breaking <> 0"
    )
}

pub(crate) fn create_schema(tables: &Tables) -> Option<String> {
    tables.schema.as_ref().map(|schema| format!("CREATE SCHEMA IF NOT EXISTS \"{schema}\";\n"))
}

impl<D: Dialect> SqlStore<D> {
    /// The script that leads from `version` to `target`.
    fn script(&self, version: usize, target: usize) -> String {
        let (mut script, tables) = (String::new(), &self.tables.configured);
        for (done, migration) in D::MIGRATIONS.iter().enumerate().take(target).skip(version) {
            let (sql, table) = (tables.render(migration.script), &tables.version);
            let sql = sql.replace("{move_rows}", &format_1::move_rows(tables, 0, i64::MAX));
            let (number, is_breaking) = (done + 1, u8::from(migration.is_breaking));
            _ = writeln!(
                script,
                "\n-- Migration {number}\n{sql}\n\
                 INSERT INTO {table} (version, breaking) VALUES ({number}, {is_breaking});"
            );
        }
        script
    }

    async fn upgrade(&self, found: usize) -> Result<()>
    where
        Self: Leases,
    {
        if (1..=format_1::MOVING).contains(&found) {
            self.dialect.upgrade(&self.tables, &|it| self.script(it, format_1::MOVING)).await?;
            self.move_old_rows().await?;
        }
        self.dialect.upgrade(&self.tables, &|it| self.script(it, D::MIGRATIONS.len())).await
    }
}

#[async_trait]
impl<D: Dialect> Store for SqlStore<D>
where
    Self: Events + Queue + Leases + Inbox + Stats,
{
    async fn migrate(&self, apply: bool) -> Result<()> {
        let (table, needed) = (&self.tables.configured.publication, D::MIGRATIONS.len());
        let mut found = self.dialect.version(&self.tables).await?;
        if apply && found < needed {
            if found == 1 {
                self.wait_for_format_1().await?;
            }
            self.upgrade(found).await.map_err(|error| {
                Error::Schema(format!(
                    "cannot create or upgrade the tables beside `{table}`: {error}; if another \
                     program owns those names, set `table_prefix`; if this user may not create \
                     tables, run `modulith migrate` as one who may"
                ))
            })?;
            found = self.dialect.version(&self.tables).await?;
        }
        check_version(table, found, needed)
    }

    fn migration_script(&self) -> String {
        let [before, after] = D::AROUND_SCRIPT;
        before.to_owned()
            + &create_schema(&self.tables).unwrap_or_default()
            + &create_version_table(&self.tables)
            + &self.script(0, D::MIGRATIONS.len())
            + after
    }

    async fn check(&self) -> Result<()> {
        check_setup(&self.dialect.faults(&self.tables).await?)
    }

    async fn close_read_only_connections(&self) -> Result<()> {
        self.dialect.close_read_only_connections().await
    }
}
