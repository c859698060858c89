//! The dispatcher's statements for databases with partial indexes, JSON tables and RETURNING.

mod inbox;
mod index;
mod leases;
mod queue;
mod stats;

use std::time::Duration;

use async_trait::async_trait;
#[cfg(feature = "postgres")]
pub(super) use inbox::about as about_records;
#[cfg(feature = "sqlite")]
pub(super) use inbox::remembering;
pub(super) use index::listeners_with_rows;
#[cfg(feature = "sqlite")]
pub(super) use index::{BLOCKING, PARKED};
use modulith_core::Result;
use modulith_core::store::{Hint, Row};
use uuid::Uuid;

use super::{Dialect, Statement, Tables};

/// What still differs between those.
#[async_trait]
pub trait PartialIndexes: Dialect {
    /// The type of an event's id.
    const UUID: &str;
    /// Whether, as far as SQL can tell, the lease of a row of the instance table holds.
    const LEASE_HOLDS: &str;

    /// A table `item`, with a row for each element `value` of the JSON array in `parameter`.
    fn each(parameter: &str) -> String;

    /// What follows a table's name to keep the query on `index`.
    fn using(index: &str) -> String;

    /// The condition that `id` is among those that `subquery` yields for any `item` of `parameter`.
    fn among_each(tables: &Tables, parameter: &str, subquery: &str) -> String;

    /// Whether a row is among those that `Statement::bind_rows` has bound as `$1` and `$2`.
    const IS_AMONG_ROWS: &str;

    /// An expression for the current [`Epoch`](modulith_core::store::Epoch).
    fn epoch(tables: &Tables) -> String;

    /// Reads ready rows. Its parameters are those that `queue` binds.
    fn read(tables: &Tables) -> String;

    /// The rows in its result, by position. `bytes` is the size at which they were cut off.
    fn ready_rows(result: &[Self::Row], bytes: usize) -> Result<Vec<Row>>;

    /// See [`Queue::commit_horizon`](modulith_core::store::Queue::commit_horizon).
    async fn commit_horizon(&self, _tables: &Tables) -> Result<i64> {
        Ok(0)
    }

    /// Begins the instance's lease, and gives the statement that adds its row.
    fn enroll(
        &self,
        tables: &Tables,
        instance: Uuid,
        manifest: String,
        lease: Duration,
    ) -> Result<Statement>;

    async fn renew(
        &self,
        tables: &Tables,
        instance: Uuid,
        lease: Duration,
        leaving: bool,
    ) -> Result<bool>;

    fn is_alive(&self, instance: Uuid, lease_holds: bool) -> Result<bool>;

    /// Frees what an instance held, once its row is gone.
    async fn clean_up_after(&self, instance: Uuid) -> Result<()>;

    async fn send_hint(&self, hint: &Hint) -> Result<()>;

    async fn receive_hints(&self, receive: &(dyn Fn(Hint) + Send + Sync)) -> Result<()>;
}
