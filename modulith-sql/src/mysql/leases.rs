//! The statements on instances and listeners.

use std::time::Duration;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Departure, Leases, Manifest, Member, Profile};
use uuid::Uuid;

use super::MySqlDialect;
use super::text::{literal, render};
use super::transactions::tag;
use crate::rows::{member, removing};
use crate::{Access, Columns, SqlStore};

const LEASE_HOLDS: &str = "lease_end > utc_timestamp(6)";

fn lease_end(lease: Duration) -> String {
    format!("utc_timestamp(6) + INTERVAL {} MICROSECOND", lease.as_micros())
}

fn json(value: impl serde::Serialize) -> String {
    literal(&*serde_json::json!(value).to_string())
}

#[async_trait]
impl Leases for SqlStore<MySqlDialect> {
    async fn join(&self, instance: Uuid, manifest: &Manifest, lease: Duration) -> Result<()> {
        // Instance ids ascend with time, so `last_start` tells which instance started last.
        let register = |(id, profile): (&String, &Profile)| {
            format!(
                "INSERT INTO {} (id, profile, backfill, last_start) VALUES ({}, {}, {}, '{instance}') ON DUPLICATE KEY UPDATE \
                 profile = IF(last_start < '{instance}', VALUES(profile), profile), last_start = greatest(last_start, '{instance}')",
                self.tables.listener,
                literal(id.as_str()),
                json(profile),
                literal(profile.first_backfill())
            )
        };
        let enroll = format!(
            "INSERT INTO {} (id, lease_end, manifest, format) VALUES ('{instance}', {}, {}, 2) \
             ON DUPLICATE KEY UPDATE lease_end = VALUES(lease_end)",
            self.tables.instance,
            lease_end(lease),
            json(manifest)
        );
        self.dialect
            .run(Access::Lease, manifest.listeners.iter().map(register).chain([enroll]).collect())
            .await
            .map(drop)
    }

    async fn renew(&self, instance: Uuid, lease: Duration, leaving: bool) -> Result<bool> {
        let (table, end) = (&self.tables.instance, lease_end(lease));
        let sql = format!(
            "UPDATE {table} SET lease_end = {end}, leaving = {leaving} WHERE id = '{instance}'"
        );
        Ok(self.dialect.run(Access::Lease, vec![sql]).await?.changed == 1)
    }

    async fn members(&self) -> Result<Vec<Member>> {
        let sql = format!(
            "SELECT id, {LEASE_HOLDS}, leaving, manifest FROM {} ORDER BY id",
            self.tables.instance
        );
        self.dialect.run(Access::Lease, vec![sql]).await?.rows.iter().map(member).collect()
    }

    async fn remove(&self, instance: Uuid, departure: Departure) -> Result<()> {
        let delete = render(&removing(&self.tables, instance, departure, LEASE_HOLDS));
        if departure == Departure::Left {
            // The connections that its handlers have used are the application's again.
            return self.dialect.run(Access::Lease, vec![delete]).await.map(drop);
        }
        // A frozen instance's handlers would keep their row locks. A user sees and may end its own sessions.
        let sessions = format!(
            "SELECT id FROM information_schema.processlist WHERE is_used_lock({}) = id",
            tag(instance, "id")
        );
        let removed = self.dialect.run(Access::Lease, vec![sessions, delete]).await?;
        for session in removed.rows.iter().filter(|_| removed.changed == 1) {
            // It may have ended meanwhile.
            _ = self.dialect.run(Access::Lease, vec![format!("KILL {}", session.int(0)?)]).await;
        }
        Ok(())
    }
}
