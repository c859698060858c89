use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use tokio::sync::watch;
use uuid::Uuid;

use super::Notifier;
use crate::fault::Fault;
use crate::store::{Completion, Detail, Listing, Member, RowId, Scope, Selection, Store};
use crate::telemetry::{Incident, LogLimiter};
use crate::{Clock, Config, Result, timeout};

const PAUSE_AFTER_PANIC: Duration = Duration::from_millis(500);
/// Beyond the database's timeout, the longest that a failing activity takes to fail again.
const INCIDENT_GAP: Duration = Duration::from_secs(40);

/// What all parts of a running instance share.
pub(crate) struct Instance {
    pub id: Uuid,
    pub config: Config,
    pub store: Arc<dyn Store>,
    pub clock: Arc<dyn Clock>,
    pub notifier: Arc<Notifier>,
    /// The instances as of the last heartbeat.
    pub members: watch::Sender<Vec<Member>>,
    /// When the first delayed event is due, as of the last poll.
    pub next_release: watch::Sender<Option<SystemTime>>,
    /// Under the test kit no event is purged, since its assertions read them.
    pub keeps_events: bool,
    /// All log lines about the database share this, however many listeners there are.
    pub outage: LogLimiter,
    pub incidents: Incidents,
}

/// What fails in the instance as a whole. Each listener's state has its own.
#[derive(Default)]
pub(crate) struct Incidents {
    pub(super) lease: Incident,
    pub(super) poll: Incident,
    pub(super) release: Incident,
    panic: Incident,
    panic_log: LogLimiter,
}

impl Instance {
    pub fn completion<'a>(&self, listener: &'a str) -> Completion<'a> {
        Completion { listener, mode: self.config.completion_mode, now: self.clock.now() }
    }

    /// Gives up on a call of the store that does not answer.
    pub async fn with_timeout<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        timeout::with_timeout(self.config.database_timeout, call).await
    }

    /// A write that changes no row does not show that the row is finished: it may be hidden from it.
    pub async fn still_incomplete(&self, listener: &str, rows: &[RowId]) -> Result<Vec<RowId>> {
        let selection = Selection {
            scope: Scope::Incomplete,
            ids: Some(rows.iter().map(|row| row.id).collect()),
            listeners: Some(vec![listener.into()]),
            ..Selection::default()
        };
        let found = self
            .with_timeout(self.store.list(&selection, Listing::newest(rows.len(), Detail::Facts)))
            .await?;
        let rows: HashSet<_> = rows.iter().collect();
        let found = found.iter().map(|row| RowId {
            id: row.id,
            position: row.position,
            event_id: row.event_id,
        });
        let incomplete = Vec::from_iter(found.filter(|row| rows.contains(row)));
        if let Some(state) = self.notifier.state(listener).filter(|_| incomplete.len() < rows.len())
        {
            // After a restore, other rows may have their positions, so reads must begin at the front.
            state.with(|scheduler, now| scheduler.set_horizon(0, now));
        }
        Ok(incomplete)
    }

    /// Runs `task`. If it panics, this reports that and pauses, and the caller starts it again.
    /// The application's clock, transport, logger and metrics recorder all run in such tasks.
    pub async fn panicked(&self, name: &str, task: impl Future) -> bool {
        let Some(panic) = AssertUnwindSafe(task).catch_unwind().await.err() else { return false };
        self.incidents.panic.open(name);
        let error = Fault::panicked(&*panic).reason;
        if self.incidents.panic_log.allow().is_some() {
            // The logger may be what panics.
            _ = std::panic::catch_unwind(|| {
                tracing::error!(task = name, error, "a background task panicked; it starts again");
            });
        }
        tokio::time::sleep(PAUSE_AFTER_PANIC).await;
        true
    }

    /// What keeps this instance from delivering, as far as only it can know.
    pub fn stalls(&self) -> Vec<Stall> {
        let lifetime = self.config.database_timeout + INCIDENT_GAP;
        let mut stalls = Vec::new();
        let mut add = |is_database, listener: Option<&str>, what: &str, incident: &Incident| {
            stalls.extend(incident.cause(lifetime).map(|cause| Stall {
                is_database,
                listener: listener.map(String::from),
                message: format!("{what}: {cause}"),
            }));
        };
        let Incidents { lease, poll, release, panic, .. } = &self.incidents;
        add(true, None, "this instance cannot renew its lease", lease);
        add(true, None, "this instance cannot look for rows", poll);
        add(false, None, "this instance cannot release delayed events", release);
        add(false, None, "a task has panicked, as the log tells", panic);
        for state in self.notifier.states() {
            for (what, incident) in state.incidents.all() {
                add(false, Some(&state.listener), what, incident);
            }
        }
        stalls
    }
}

/// A step of delivery that keeps failing.
pub(crate) struct Stall {
    /// Whether the whole instance is without its database.
    pub is_database: bool,
    pub listener: Option<String>,
    pub message: String,
}
