//! A listener that takes the place of another: by an oversight, or because it `replaces` it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::handler::ListenerDef;
use crate::operations::{Listener, Operations};
use crate::store::{Member, Profile, Store};
use crate::{Config, Error, Result, Role};

const LOOK: Duration = Duration::from_millis(250);

/// An instance's own listeners.
pub(super) type Profiles = BTreeMap<String, Profile>;

/// One of ours that takes over from another listener.
pub(super) struct Succession<'a> {
    pub old: &'a Listener,
    pub heir: &'a String,
    /// What the heir hears, and the old one no longer does.
    pub types: BTreeSet<String>,
}

/// What must be settled before an instance joins.
pub(super) async fn prepare(
    operations: &Operations,
    store: &dyn Store,
    own: &mut Profiles,
    config: &Config,
) -> Result<()> {
    let known = operations.listeners().await?;
    let mut mistakes = renames(operations, &known, own).await?;
    if mistakes.is_empty() {
        mistakes = moves(&known, own);
    }
    let successions = predecessors(&known, own);
    for Succession { old, heir, .. } in
        successions.iter().filter(|it| !own.contains_key(&it.old.id))
    {
        let state = match old {
            Listener { paused: true, .. } => "is paused; resume that first",
            Listener { rebuilding: true, .. } => {
                "is being rebuilt; let that end first, or retire it"
            }
            _ => continue,
        };
        mistakes.push(format!("`{heir}` would take over from `{}`, which {state}", old.id));
    }
    if !mistakes.is_empty() {
        return Err(Error::Wiring(mistakes));
    }
    let heirs = BTreeSet::from_iter(successions.iter().map(|it| it.heir.clone()));
    // An heir goes on where its predecessor stopped.
    for (id, profile) in &mut *own {
        profile.starts_at_beginning &= !heirs.contains(id);
    }
    // An old instance that was killed counts as alive for a lease, and its rows must come first.
    let inherits = config.role == Role::Full && !heirs.is_empty();
    let start = Instant::now();
    while inherits && !inherit(operations, store, own).await? && start.elapsed() < config.lease {
        tokio::time::sleep(LOOK).await;
    }
    Ok(())
}

/// The new listeners that look like renamed ones whose work goes on. Under two ids, a key's events
/// would be in two queues, and overtake each other.
async fn renames(
    operations: &Operations,
    known: &[Listener],
    own: &Profiles,
) -> Result<Vec<String>> {
    let linked = inventory::iter::<ListenerDef>;
    let is_gone = |old: &&Listener| {
        linked().all(|it| it.id != old.id && !it.replaces.unwrap_or_default().contains(&&*old.id))
    };
    let is_new = |(id, _): &(&String, &Profile)| {
        known.iter().all(|old| old.id != **id)
            && linked().all(|it| it.id != *id || it.replaces.is_none())
    };
    let pairs = Vec::from_iter(own.iter().filter(is_new).flat_map(|(id, new)| {
        known
            .iter()
            .filter(move |old| resembles(old, id, new))
            .filter(is_gone)
            .map(move |old| (old, id))
    }));
    if pairs.is_empty() {
        return Ok(Vec::new());
    }

    let backlogs = operations.backlogs(false).await?;
    let mistake = |(Listener { id: old, delivered_by, .. }, new): (&Listener, &String)| {
        let work = match delivered_by.is_empty() {
            false => "still runs in another instance",
            true if backlogs.get(old).is_some_and(|it| it.incomplete > 0) => "has rows waiting",
            true => return None,
        };
        Some(format!(
            "the listener `{new}` is new, and `{old}`, which is gone from this build, {work}; if it \
             was renamed, keep its order with `id = \"{old}\"` or `group = \"{old}\"`; to change \
             the id all the same, write `replaces = \"{old}\"`; if the two are unrelated, `replaces = []`"
        ))
    };
    Ok(pairs.into_iter().filter_map(mistake).collect())
}

/// The handlers that look as if they had moved to another group, while an instance still runs them in
/// the old one. Each event would be handled in both.
fn moves(known: &[Listener], own: &Profiles) -> Vec<String> {
    let linked = || inventory::iter::<ListenerDef>.into_iter();
    let mut mistakes = Vec::new();
    for ListenerDef { id, event, .. } in linked().filter(|it| it.replaces.is_none()) {
        let hears = |it: &&Listener| it.event_types.contains(event.name);
        let is_accounted_for = |old: &str| {
            let mut handlers = linked().filter(|it| it.event.name == event.name);
            handlers.any(|it| it.id == old || it.replaces.unwrap_or_default().contains(&old))
        };
        let Some(new) = own.get(*id) else { continue };
        if known.iter().filter(hears).any(|it| it.id == *id)
            || !new.event_types.contains(event.name)
        {
            continue;
        }
        let running = known.iter().filter(hears).filter(|old| !old.delivered_by.is_empty());
        let left = running.filter(|old| resembles(old, id, new) && !is_accounted_for(&old.id));
        mistakes.extend(left.map(|Listener { id: old, .. }| {
            format!(
                "`{}` is new to `{id}`, and another instance still handles it in `{old}`, as this build \
                 does not; if the handler has moved, give it `replaces = \"{old}\"`; if the two are \
                 unrelated, `replaces = []`",
                event.name
            )
        }));
    }
    mistakes
}

/// Whether they hear the same event, in the same module or under the same last name.
fn resembles(old: &Listener, id: &str, new: &Profile) -> bool {
    let last_name = |id: &str| id.rsplit([':', '.']).next().map(str::to_owned);
    old.module.is_some()
        && new.module.is_some()
        && !old.event_types.is_disjoint(&new.event_types)
        && (old.module == new.module || last_name(&old.id) == last_name(id))
}

/// Each listener that one of ours replaces, or that had replaced one of ours before a rollback.
pub(super) fn predecessors<'a>(known: &'a [Listener], own: &'a Profiles) -> Vec<Succession<'a>> {
    let pairs = known.iter().flat_map(|old| own.iter().map(move |heir| (old, heir)));
    let related =
        pairs.filter(|(old, (id, it))| it.replaces.contains(&old.id) || old.replaces.contains(*id));
    let successions = related.map(|(old, (heir, profile))| {
        let kept = own.get(&old.id).map_or_default(|it| it.event_types.clone());
        Succession { old, heir, types: &profile.event_types - &kept }
    });
    successions.filter(|it| !it.types.is_empty()).collect()
}

/// Gives each listener the rows of its predecessors. Returns `false` if some must stay for now,
/// because an instance may still be running them.
pub(super) async fn inherit(
    operations: &Operations,
    store: &dyn Store,
    own: &Profiles,
) -> Result<bool> {
    let known = operations.listeners().await?;
    let predecessors =
        Vec::from_iter(predecessors(&known, own).into_iter().filter(|it| !it.old.paused));
    if predecessors.is_empty() {
        return Ok(true);
    }
    let (members, backlogs) = (store.members().await?, operations.backlogs(false).await?);
    let mut is_done = true;
    for Succession { old, heir, types } in predecessors {
        // Also one that is leaving, whose handlers have time to finish.
        let runs_it = |Member { alive, manifest, .. }: &Member| {
            let has_moved_on =
                |it: &Profile| own.contains_key(&old.id) && it.event_types.is_disjoint(&types);
            *alive
                && manifest.delivers
                && manifest.listeners.get(&old.id).is_some_and(|it| !has_moved_on(it))
        };
        if backlogs.get(&old.id).is_none_or(|it| it.incomplete == 0) {
            continue;
        } else if members.iter().any(runs_it) {
            is_done = false;
        } else {
            operations.hand_over(&old.id, heir, &types).await?;
        }
    }
    Ok(is_done)
}
