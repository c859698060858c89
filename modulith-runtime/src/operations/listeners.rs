use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::store::{ListenerRecord, Member, Profile};
use crate::transport::{SUBSCRIPTION_LISTENER, TOPIC_LISTENER};

/// A listener that the database has seen, and how the live instances stand to it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Listener {
    /// What its rows store.
    pub id: String,
    /// The types that it handles.
    pub event_types: BTreeSet<String>,
    /// The path of its handlers' module. A topic has none.
    pub module: Option<String>,
    /// The events that its rows come from, each with the path of its module.
    pub sources: BTreeMap<String, String>,
    /// For a subscription, the topic that feeds it.
    pub topic: Option<String>,
    /// The former ids whose work it has taken over.
    pub replaces: BTreeSet<String>,
    /// Whether an operator has paused it.
    pub paused: bool,
    /// The instances that deliver it.
    pub delivered_by: Vec<String>,
    /// Whether its rows wait while a rebuild or a replay adds more.
    pub rebuilding: bool,
    /// Whether no instance knows it any more.
    pub orphaned: bool,
}

impl Listener {
    pub(super) fn new(record: ListenerRecord, live: &[&Member]) -> Self {
        let ListenerRecord { id, profile, paused, backfill, in_latest_start, .. } = record;
        let Profile { event_types, module, sources, topic, replaces, .. } = profile;
        let knowing =
            Vec::from_iter(live.iter().filter(|it| it.manifest.listeners.contains_key(&id)));
        let orphaned = knowing.is_empty() && !(live.is_empty() && in_latest_start);
        let name = |member: &&&Member| member.manifest.name.clone();
        Self {
            delivered_by: knowing.iter().filter(|member| member.delivers(&id)).map(name).collect(),
            rebuilding: backfill.is_some(),
            id,
            event_types,
            module,
            sources,
            topic,
            replaces,
            paused,
            orphaned,
        }
    }

    /// How its id begins if it stands for a topic or a subscription.
    pub(super) fn kind(&self) -> Option<&'static str> {
        [TOPIC_LISTENER, SUBSCRIPTION_LISTENER].into_iter().find(|kind| self.id.starts_with(kind))
    }
}
