//! The statements on instances, listeners and lanes.

use std::time::Duration;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Claim, Lane, Lanes, Leases, Manifest, Member, Profile};
use uuid::Uuid;

use super::MySqlDialect;
use super::text::{list, literal};
use super::transactions::tag;
use crate::rows::{claims, member};
use crate::{Access, Columns, SqlStore};

const LEASE_HOLDS: &str = "lease_end > utc_timestamp(6)";

fn lease_end(lease: Duration) -> String {
    format!("utc_timestamp(6) + INTERVAL {} MICROSECOND", lease.as_micros())
}

fn json(value: impl serde::Serialize) -> String {
    literal(&*serde_json::json!(value).to_string())
}

/// The condition that a row of the lane table is one of `lanes`.
fn among(lanes: &[(&str, Lanes)]) -> String {
    let of_listener = |&(listener, lanes): &(&str, Lanes)| {
        format!(
            " OR listener_id = {} AND lane IN ({})",
            literal(listener),
            list(lanes.iter().map(Lane::index))
        )
    };
    format!(
        "(FALSE{})",
        String::from_iter(lanes.iter().filter(|(_, lanes)| !lanes.is_empty()).map(of_listener))
    )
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

    async fn evict(&self, instance: Uuid) -> Result<()> {
        // A frozen instance's handlers would keep their row locks. A user sees and may end its own sessions.
        let sessions = format!(
            "SELECT id FROM information_schema.processlist WHERE is_used_lock({}) = id",
            tag(instance, "id")
        );
        let delete = format!(
            "DELETE FROM {} WHERE id = '{instance}' AND NOT {LEASE_HOLDS}",
            self.tables.instance
        );
        let evicted = self.dialect.run(Access::Lease, vec![sessions, delete]).await?;
        for session in evicted.rows.iter().filter(|_| evicted.changed == 1) {
            // It may have ended meanwhile.
            _ = self.dialect.run(Access::Lease, vec![format!("KILL {}", session.int(0)?)]).await;
        }
        Ok(())
    }

    async fn claim(&self, instance: Uuid, wanted: &[(&str, Lanes)]) -> Result<Vec<Claim>> {
        let tuple = |listener, lane: Lane| {
            format!("({}, {}, '{instance}')", literal(listener), lane.index())
        };
        let tuples =
            Vec::from_iter(wanted.iter().flat_map(|&(listener, lanes)| {
                lanes.iter().map(move |lane| tuple(listener, lane))
            }));
        if tuples.is_empty() {
            return Ok(Vec::new());
        }
        let table = &self.tables.lane;
        let take = format!(
            "INSERT INTO {table} (listener_id, lane, owner) VALUES {} ON DUPLICATE KEY UPDATE \
             owner = coalesce(owner, '{instance}'), inherited = inherited OR owner = '{instance}'",
            tuples.join(", ")
        );
        let taken = format!(
            "SELECT listener_id, lane, inherited FROM {table} WHERE owner = '{instance}' AND {}",
            among(wanted)
        );
        claims(&self.dialect.run(Access::Lease, vec![take, taken]).await?.rows)
    }

    async fn release(&self, instance: Uuid, lanes: &[(&str, Lanes)]) -> Result<()> {
        let sql = format!(
            "DELETE FROM {} WHERE owner = '{instance}' AND {}",
            self.tables.lane,
            among(lanes)
        );
        self.dialect.run(Access::Lease, vec![sql]).await.map(drop)
    }

    async fn leave(&self, instance: Uuid) -> Result<()> {
        let statements = vec![
            format!("DELETE FROM {} WHERE owner = '{instance}'", self.tables.lane),
            format!("DELETE FROM {} WHERE id = '{instance}'", self.tables.instance),
        ];
        self.dialect.run(Access::Lease, statements).await.map(drop)
    }
}
