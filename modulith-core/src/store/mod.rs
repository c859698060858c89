//! What a store implements. `modulith::store` re-exports it, and states the rules for all of it.

mod documents;
mod events;
mod inbox;
mod interests;
mod lanes;
mod leases;
mod owners;
mod queue;
mod records;
mod snapshot;
mod stats;
mod transactions;
mod upgrade;

use async_trait::async_trait;
pub use documents::{Document, DocumentName, Documents};
pub use events::{BackfillRow, BackfillStep, EventKind, EventQuery, Events, NewEvent, StoredEvent};
pub use inbox::{Abandoned, Forget, Inbox, InboxRecords, Seen};
pub use interests::{ANY_TYPE, Decided, InterestCache, Interests, NewRow, Recipient};
pub use lanes::{Lane, Lanes, stable_hash};
pub use leases::{Departure, Hint, Leases, Manifest, Member, Origin, Profile};
pub use owners::{Claim, Owners};
pub use queue::{
    Completion, Epoch, Failure, Page, ParkedKey, Place, PollStatus, Promoted, Queue, Retry, Row,
    RowId, Transition,
};
pub use records::{
    Change, Detail, ListenerRecord, Listing, Records, SUMMARY_CHARS, Scope, Selection,
};
pub use snapshot::{Candidate, Hold, Snapshot};
pub use stats::{Sample, Samples, Stats, Waiting};
pub use transactions::{
    Begin, Capabilities, Commit, Fate, Finish, HandlerRun, Permit, Transactions,
};
pub use upgrade::wait_for_old_instances;

pub use crate::timeout::with_timeout;
use crate::{Error, Result};

/// All that the dispatcher and the operations need of a database.
#[async_trait]
pub trait Store:
    Documents + Events + Queue + Leases + Inbox + Records + Stats + Samples + Send + Sync + 'static
{
    /// Brings the tables to this version, or with `apply` off only checks that they are there.
    /// Instances may call it at the same time. A newer version is refused if it is marked as breaking.
    async fn migrate(&self, apply: bool) -> Result<()>;

    /// The script that creates the tables in an empty database.
    fn migration_script(&self) -> String;

    /// Fails with [`Error::Schema`] and the fix if the database, as it is set up now, would lose,
    /// hide or refuse rows. It writes nothing.
    async fn check(&self) -> Result<()>;

    /// Closes the idle connections of the application's pool that lead to a server which
    /// takes no writes. After a failover they would stay on the standby.
    async fn close_read_only_connections(&self) -> Result<()> {
        Ok(())
    }
}

/// The verdict of [`Store::migrate`] on tables of the version `found`, which is 0 if there are none.
pub fn check_version(table: &str, found: usize, needed: usize) -> Result<()> {
    let migrate = "start the application with `migrate(true)`, or run `modulith migrate`";
    let fault = match found {
        _ if found == needed => return Ok(()),
        0 => format!(
            "does not exist; check the database, `schema` and `table_prefix`, or create the tables: \
             {migrate} or the SQL of `migration_script()`"
        ),
        _ if found < needed => {
            format!("is at version {found}, and this modulith needs {needed}; {migrate}")
        }
        _ => format!(
            "is at version {found}, and this modulith knows only {needed}; upgrade modulith"
        ),
    };
    Err(Error::Schema(format!("modulith's table `{table}` {fault}")))
}

/// The verdict of [`Store::check`], from each fault with its fix.
pub fn check_setup(faults: &[String]) -> Result<()> {
    let message = || format!("modulith cannot work on this database: {}", faults.join("; and "));
    faults.is_empty().ok_or_else(|| Error::Schema(message()))
}

/// One of the faults for [`check_setup`].
pub const READ_ONLY: &str = "it is read-only; connect to the primary, or allow writes";

/// Begins the id of the listener that sends to a topic.
pub const TOPIC_LISTENER: &str = "topic:";
/// Begins the id of the listener that holds a subscription's abandoned messages.
pub const SUBSCRIPTION_LISTENER: &str = "subscription:";
/// The key of every time event.
pub const TIME_KEY: &str = "modulith.time";
