//! The state of all listeners and instances at one time.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use uuid::Uuid;

use super::{Backlog, Health, Listener, Operations, Problem, ProblemKind, json};
use crate::Result;
use crate::delivery::Stall;
use crate::store::{Document, Lane, Member, Owners};

/// The result of [`Operations::report`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// When it was made.
    #[serde(serialize_with = "json::date")]
    pub date: SystemTime,
    /// What needs attention.
    pub health: Health,
    /// By id. One that no instance knows any more is left out once it has no incomplete rows.
    pub listeners: Vec<ListenerReport>,
    /// The oldest first.
    pub instances: Vec<InstanceReport>,
}

/// A listener and what it has waiting.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListenerReport {
    /// What it is.
    #[serde(flatten)]
    pub listener: Listener,
    /// What it has waiting.
    pub backlog: Backlog,
}

/// A process that has started and has not been seen to end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InstanceReport {
    /// New with each start.
    pub id: Uuid,
    /// Its host and process id.
    pub name: String,
    /// When it started.
    #[serde(serialize_with = "json::date")]
    pub started: SystemTime,
    /// Whether its lease holds.
    pub alive: bool,
    /// Whether it is shutting down.
    pub leaving: bool,
    /// Whether it delivers, or only publishes.
    pub delivers: bool,
    /// For each listener, which of the 32 lanes it owns.
    pub lanes: BTreeMap<String, Vec<usize>>,
}

impl Operations {
    /// Every listener's backlog, the instances, and what needs attention. Its cost does not grow
    /// with the history or the backlog.
    pub async fn report(&self) -> Result<Report> {
        self.report_with(true).await
    }

    pub(crate) async fn health(&self) -> Result<Health> {
        Ok(self.report_with(false).await?.health)
    }

    /// What only a running instance can tell.
    async fn own_problems(&self) -> Vec<Problem> {
        let Some(instance) = &self.instance else { return Vec::new() };
        let setup = self.store.check().await.err().map(|error| Problem {
            kind: ProblemKind::Database,
            listener: None,
            message: error.to_string(),
        });
        let stalls =
            instance.stalls().into_iter().map(|Stall { is_database, listener, message }| {
                let kind = if is_database { ProblemKind::Database } else { ProblemKind::Stalled };
                Problem { kind, listener, message }
            });
        setup.into_iter().chain(stalls).collect()
    }

    async fn report_with(&self, estimates: bool) -> Result<Report> {
        let (members, owners) = (self.store.members().await?, Owners::load(&*self.store).await?);
        let backlogs = self.backlogs(estimates).await?;
        let listeners = self.listeners_among(&members).await?.into_iter().map(|listener| {
            let backlog = backlogs.get(&listener.id).copied().unwrap_or_default();
            ListenerReport { listener, backlog }
        });
        let listeners = Vec::from_iter(
            listeners.filter(|it| !it.listener.orphaned || it.backlog.incomplete > 0),
        );
        Ok(Report {
            date: self.clock.now(),
            health: Health::of(self.own_problems().await, &listeners, self.staleness),
            listeners,
            instances: members.into_iter().map(|it| InstanceReport::new(it, &owners)).collect(),
        })
    }
}

impl InstanceReport {
    fn new(member: Member, owners: &Owners) -> Self {
        let Member { id, alive, leaving, manifest } = member;
        let (seconds, nanos) = id.get_timestamp().map_or((0, 0), |time| time.to_unix());
        let lanes = owners
            .of(id)
            .map(|(listener, lanes)| (listener.into(), lanes.iter().map(Lane::index).collect()));
        Self {
            id,
            name: manifest.name,
            started: UNIX_EPOCH + Duration::new(seconds, nanos),
            alive,
            leaving,
            delivers: manifest.delivers,
            lanes: lanes.collect(),
        }
    }
}
