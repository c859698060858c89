//! The statements on instances and listeners.

use std::time::Duration;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{Departure, Hint, Leases, Manifest, Member};
use uuid::Uuid;

use super::PartialIndexes;
use crate::rows::{member, removing};
use crate::statement::{Statement, Value, escape};
use crate::{Access, SqlStore};

#[async_trait]
impl<D: PartialIndexes> Leases for SqlStore<D> {
    async fn join(&self, instance: Uuid, manifest: &Manifest, lease: Duration) -> Result<()> {
        let register = format!(
            include_str!("sql/register.sql"),
            listener = self.tables.listener,
            items = D::each("$2")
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

    async fn remove(&self, instance: Uuid, departure: Departure) -> Result<()> {
        let remove = removing(&self.tables, instance, departure, D::LEASE_HOLDS);
        match self.dialect.write(Access::Lease, vec![remove]).await?.changed {
            0 => Ok(()),
            _ => self.dialect.clean_up_after(instance).await,
        }
    }

    async fn send_hint(&self, hint: &Hint) -> Result<()> {
        self.dialect.send_hint(hint).await
    }

    async fn receive_hints(&self, receive: &(dyn Fn(Hint) + Send + Sync)) -> Result<()> {
        self.dialect.receive_hints(receive).await
    }
}
