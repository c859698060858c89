//! A listener that takes the place of another: by an oversight, or because it `replaces` it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::handler::ListenerDef;
use crate::operations::{Listener, Operations};
use crate::store::{Member, Profile, Store};
use crate::{Config, Error, Result, Role};

const LOOK: Duration = Duration::from_millis(250);

/// An instance's own listeners.
pub(super) type Profiles = BTreeMap<String, Profile>;

/// What must be settled before an instance joins. It returns each predecessor with its heir.
pub(super) async fn prepare(
    operations: &Operations,
    store: &dyn Store,
    own: &mut Profiles,
    config: &Config,
) -> Result<Vec<(String, String)>> {
    let known = operations.listeners().await?;
    let mut mistakes = renames(operations, &known, own).await?;
    let paused = predecessors(&known, own).filter(|(old, ..)| old.paused);
    mistakes.extend(paused.map(|(Listener { id: old, .. }, heir, _)| {
        format!("`{heir}` would take over from `{old}`, which is paused; resume that first")
    }));
    if !mistakes.is_empty() {
        return Err(Error::Wiring(mistakes));
    }
    let pairs = Vec::from_iter(
        predecessors(&known, own).map(|(old, heir, _)| (old.id.clone(), heir.clone())),
    );
    // An heir goes on where its predecessor stopped.
    for (id, profile) in &mut *own {
        profile.starts_at_beginning &= pairs.iter().all(|(_, heir)| heir != id);
    }
    // An old instance that was killed counts as alive for a lease, and its rows must come first.
    let inherits = config.role == Role::Full && !pairs.is_empty();
    let start = Instant::now();
    while inherits && !inherit(operations, store, own).await? && start.elapsed() < config.lease {
        tokio::time::sleep(LOOK).await;
    }
    Ok(pairs)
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

/// Whether they hear the same event, in the same module or under the same last name.
fn resembles(old: &Listener, id: &str, new: &Profile) -> bool {
    let last_name = |id: &str| id.rsplit([':', '.']).next().map(str::to_owned);
    old.module.is_some()
        && new.module.is_some()
        && !old.event_types.is_disjoint(&new.event_types)
        && (old.module == new.module || last_name(&old.id) == last_name(id))
}

/// Each listener that one of ours replaces, or that had replaced one of ours before a rollback.
fn predecessors<'a>(
    known: &'a [Listener],
    own: &'a Profiles,
) -> impl Iterator<Item = (&'a Listener, &'a String, &'a Profile)> {
    known.iter().filter(|old| !own.contains_key(&old.id)).flat_map(|old| {
        let heirs = own
            .iter()
            .filter(|(id, it)| it.replaces.contains(&old.id) || old.replaces.contains(*id));
        heirs.map(move |(id, heir)| (old, id, heir))
    })
}

/// Gives each listener the rows of its predecessors. Returns `false` if some must stay for now,
/// because an instance may still be running them.
pub(super) async fn inherit(
    operations: &Operations,
    store: &dyn Store,
    own: &Profiles,
) -> Result<bool> {
    let known = operations.listeners().await?;
    let predecessors = Vec::from_iter(predecessors(&known, own).filter(|(old, ..)| !old.paused));
    if predecessors.is_empty() {
        return Ok(true);
    }
    let (members, backlogs) = (store.members().await?, operations.backlogs(false).await?);
    let mut is_done = true;
    for (old, id, heir) in predecessors {
        // Also one that is leaving, whose handlers have time to finish.
        let runs_it = |Member { alive, manifest, .. }: &Member| {
            *alive && manifest.delivers && manifest.listeners.contains_key(&old.id)
        };
        if backlogs.get(&old.id).is_none_or(|it| it.incomplete == 0) {
            continue;
        } else if members.iter().any(runs_it) {
            is_done = false;
        } else {
            operations.hand_over(&old.id, id, &heir.event_types).await?;
        }
    }
    Ok(is_done)
}
