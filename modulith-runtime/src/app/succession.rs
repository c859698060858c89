//! A listener that takes the place of another: by an oversight, or because it `replaces` it.

use std::collections::BTreeMap;

use crate::handler::ListenerDef;
use crate::operations::{Listener, Operations};
use crate::store::Profile;
use crate::{Error, Result};

pub(super) type Profiles = BTreeMap<String, Profile>;

/// Refuses a listener that looks like a renamed one whose work goes on. Under two ids, a key's
/// events would be in two queues, and overtake each other.
pub(super) async fn check_renames(operations: &Operations, own: &Profiles) -> Result<()> {
    let known = operations.listeners().await?;
    let is_accounted_for = |id: &str| {
        inventory::iter::<ListenerDef>().any(|it| it.id == id || it.replaces.contains(&id))
    };
    let gone = Vec::from_iter(known.iter().filter(|old| !is_accounted_for(&old.id)));
    let new = own.iter().filter(|(id, _)| known.iter().all(|old| old.id != **id));
    let pairs = new.flat_map(|(id, profile)| {
        gone.iter().filter(move |old| resembles(old, id, profile)).map(move |old| (old, id))
    });
    let pairs = Vec::from_iter(pairs);
    if pairs.is_empty() {
        return Ok(());
    }

    let backlogs = operations.backlogs(false).await?;
    let mistake = |(Listener { id: old, delivered_by, .. }, new): (&&Listener, &String)| {
        let has_rows = backlogs.get(old).is_some_and(|backlog| backlog.incomplete > 0);
        let work = match delivered_by.is_empty() {
            false => "still runs in another instance",
            true if has_rows => "has rows waiting",
            true => return None,
        };
        Some(format!(
            "the listener `{new}` is new, and `{old}`, which is gone from this build, {work}; if it \
             was renamed, keep its order with `id = \"{old}\"` or `group = \"{old}\"`; to change \
             the id all the same, write `replaces = \"{old}\"`"
        ))
    };
    let mistakes = Vec::from_iter(pairs.into_iter().filter_map(mistake));
    if mistakes.is_empty() { Ok(()) } else { Err(Error::Wiring(mistakes)) }
}

/// Whether they hear the same event, in the same module or under the same last name.
fn resembles(old: &Listener, id: &str, new: &Profile) -> bool {
    let last_name = |id: &str| id.rsplit([':', '.']).next().map(str::to_owned);
    old.module.is_some()
        && new.module.is_some()
        && !old.event_types.is_disjoint(&new.event_types)
        && (old.module == new.module || last_name(&old.id) == last_name(id))
}

/// Gives each listener the rows of those that it replaces, once no instance delivers them.
pub(super) async fn inherit(operations: &Operations, own: &Profiles) -> Result<()> {
    if own.values().all(|profile| profile.replaces.is_empty()) {
        return Ok(());
    }
    let backlogs = operations.backlogs(false).await?;
    for old in operations.listeners().await? {
        if old.delivered_by.is_empty() && backlogs.get(&old.id).is_some_and(|it| it.incomplete > 0)
        {
            for (id, heir) in own.iter().filter(|(_, it)| it.replaces.contains(&old.id)) {
                operations
                    .hand_over(&old.id, id, heir.event_types.iter().cloned().collect())
                    .await?;
            }
        }
    }
    Ok(())
}
