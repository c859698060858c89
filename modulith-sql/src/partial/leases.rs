//! The statements on instances, listeners and lanes.

use std::time::Duration;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Claim, Hint, Lanes, Leases, Manifest, Member};
use uuid::Uuid;

use super::PartialIndexes;
use crate::rows::{claims, member};
use crate::statement::{Statement, Value, escape};
use crate::{Access, SqlStore};

impl<D: PartialIndexes> SqlStore<D> {
    fn each_lane() -> String {
        format!("item.value ->> 0, CAST(item.value ->> 1 AS BIGINT) FROM {}", D::each("$2"))
    }
}

#[async_trait]
impl<D: PartialIndexes> Leases for SqlStore<D> {
    async fn join(&self, instance: Uuid, manifest: &Manifest, lease: Duration) -> Result<()> {
        // Instance ids ascend with time, so `last_start` tells which instance started last.
        let register = format!(
            "INSERT INTO {} AS known (last_start, id, profile, backfill) \
             SELECT $1, item.value ->> 0, item.value ->> 1, item.value ->> 2 FROM {} WHERE TRUE \
             ON CONFLICT (id) DO UPDATE SET last_start = excluded.last_start, profile = excluded.profile \
             WHERE known.last_start < excluded.last_start",
            self.tables.listener,
            D::each("$2")
        );
        let listeners = Value::items(
            manifest
                .listeners
                .iter()
                .map(|(id, profile)| (escape(id), profile, profile.first_backfill())),
        );
        let statements = vec![
            Statement::new(register).bind(instance).bind(listeners),
            self.dialect.enroll(
                &self.tables,
                instance,
                serde_json::json!(manifest).to_string(),
                lease,
            )?,
        ];
        self.dialect.write(Access::Lease, statements).await.map(drop)
    }

    async fn renew(&self, instance: Uuid, lease: Duration, leaving: bool) -> Result<bool> {
        self.dialect.renew(&self.tables, instance, lease, leaving).await
    }

    async fn members(&self) -> Result<Vec<Member>> {
        let sql = format!(
            "SELECT id, {}, leaving, manifest FROM {} ORDER BY id",
            D::LEASE_HOLDS,
            self.tables.instance
        );
        let member = |row: &D::Row| {
            let member = member(row)?;
            Ok(Member { alive: self.dialect.is_alive(member.id, member.alive)?, ..member })
        };
        self.dialect.query(Access::Lease, Statement::new(sql)).await?.iter().map(member).collect()
    }

    async fn evict(&self, instance: Uuid) -> Result<()> {
        // The schema clears the owner of its lanes, which marks them as inherited.
        let sql = format!(
            "DELETE FROM {} WHERE id = $1 AND NOT ({}) RETURNING id",
            self.tables.instance,
            D::LEASE_HOLDS
        );
        if self
            .dialect
            .write(Access::Lease, vec![Statement::new(sql).bind(instance)])
            .await?
            .rows
            .is_empty()
        {
            return Ok(());
        }
        self.dialect.clean_up_after(instance).await
    }

    async fn claim(&self, instance: Uuid, wanted: &[(&str, Lanes)]) -> Result<Vec<Claim>> {
        let sql = format!(
            "INSERT INTO {} AS leased (owner, listener_id, lane) SELECT $1, {} WHERE TRUE \
             ON CONFLICT (listener_id, lane) DO UPDATE SET owner = $1, inherited = TRUE \
             WHERE leased.owner IS NULL OR leased.owner = $1 RETURNING listener_id, lane, inherited",
            self.tables.lane,
            Self::each_lane()
        );
        let statement = Statement::new(sql).bind(instance).bind(lane_items(wanted));
        claims(&self.dialect.write(Access::Lease, vec![statement]).await?.rows)
    }

    async fn release(&self, instance: Uuid, lanes: &[(&str, Lanes)]) -> Result<()> {
        let (table, each_lane) = (&self.tables.lane, Self::each_lane());
        let sql = format!(
            "DELETE FROM {table} WHERE owner = $1 AND (listener_id, lane) IN (SELECT {each_lane})"
        );
        let statement = Statement::new(sql).bind(instance).bind(lane_items(lanes));
        self.dialect.write(Access::Lease, vec![statement]).await.map(drop)
    }

    async fn leave(&self, instance: Uuid) -> Result<()> {
        let statements = vec![
            Statement::new(format!("DELETE FROM {} WHERE owner = $1", self.tables.lane))
                .bind(instance),
            Statement::new(format!("DELETE FROM {} WHERE id = $1", self.tables.instance))
                .bind(instance),
        ];
        self.dialect.write(Access::Lease, statements).await?;
        self.dialect.clean_up_after(instance).await
    }

    async fn send_hint(&self, hint: &Hint) -> Result<()> {
        self.dialect.send_hint(hint).await
    }

    async fn receive_hints(&self, receive: &(dyn Fn(Hint) + Send + Sync)) -> Result<()> {
        self.dialect.receive_hints(receive).await
    }
}

fn lane_items(lanes: &[(&str, Lanes)]) -> Value {
    Value::items(
        lanes.iter().flat_map(|(listener, lanes)| {
            lanes.iter().map(|lane| (escape(listener), lane.index()))
        }),
    )
}
