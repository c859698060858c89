//! The seam to a database. Applications need nothing from here.
//!
//! A store keeps rows and leases and decides nothing: the rules of order, retry and ownership live
//! in the dispatcher. Two rules bind all of its methods:
//!
//! - A write to a row changes it only while it is incomplete.
//! - Any call may be cancelled, or repeated after an error that hid its success.

mod database;
mod inbox;
mod insight;
mod lanes;
mod leases;
mod queue;
mod records;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;

use async_trait::async_trait;

pub use database::{Begin, Database, NewRow, Permit, Pool, Transactions};
pub use inbox::{Forget, Inbox, InboxRecords, Seen};
pub use insight::{Insight, Sample, Waiting};
pub(crate) use lanes::stable_hash;
pub use lanes::{Lane, Lanes};
pub use leases::{Claim, Hint, Leases, Manifest, Member, Profile};
pub use queue::{
    Completion, Failure, Outcomes, Page, Place, Promoted, Queue, Retry, Row, Survey, Sweep,
};
pub use records::{Change, GLIMPSE_CHARS, ListenerRecord, Records, Scope, Selection};

use crate::Result;

/// All that the dispatcher and the operations need of a database.
#[async_trait]
pub trait Store: Queue + Leases + Inbox + Records + Insight + Send + Sync + 'static {
    /// Brings the tables to this version, or with `apply` off only checks that they are there.
    /// Instances may call it at the same time. Tables of a newer version are refused.
    async fn migrate(&self, apply: bool) -> Result<()>;

    /// The script that creates the tables in an empty database.
    fn migration_script(&self) -> String;
}
