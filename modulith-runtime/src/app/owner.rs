//! Keeps a second application out of the tables. Its instances would lease the first one's lanes,
//! run its rows, and send its messages to their own broker.

use std::collections::BTreeMap;

use crate::operations::Operations;
use crate::store::{Manifest, Member, Profile, Store};
use crate::{Error, Result};

/// Checks `own` against what the tables remember, and gives it what only they know.
pub(super) async fn check_tables(
    operations: &Operations,
    store: &dyn Store,
    own: &mut Manifest,
) -> Result<()> {
    check_members(&store.members().await?, own)?;
    let records = store.listeners().await?;
    let suspects = BTreeMap::from_iter(records.iter().filter_map(|record| {
        Some((&record.id, difference(own, &record.id, &record.profile, false)?))
    }));
    if !suspects.is_empty() {
        // What is done with belongs to nobody, so an application may move once it is idle.
        let backlogs = operations.backlogs(false).await?;
        let has_rows = |id: &String| backlogs.get(id).is_some_and(|it| it.incomplete > 0);
        let proof = suspects.into_iter().find(|(id, it)| it.is_certain || has_rows(id));
        if let Some((id, difference)) = proof {
            return Err(difference.refusal(&format!("they remember `{id}`")));
        }
    }
    // An instance that only publishes has no transport, and must not erase what it cannot know.
    for record in records {
        if let Some(profile) = own.listeners.get_mut(&record.id).filter(|_| !own.delivers) {
            profile.destination = profile.destination.take().or(record.profile.destination);
        }
    }
    Ok(())
}

/// Checks `own` against the instances that are running.
pub(super) fn check_members(members: &[Member], own: &Manifest) -> Result<()> {
    for Member { manifest, .. } in members.iter().filter(|member| member.alive) {
        for (id, profile) in &manifest.listeners {
            if let Some(difference) = difference(own, id, profile, true) {
                return Err(difference.refusal(&format!("{} runs `{id}`", manifest.name)));
            }
        }
    }
    Ok(())
}

struct Difference {
    what: String,
    /// What to do if it is the same application after all.
    remedy: &'static str,
    /// Whether it settles the matter, even with no instance running and no row waiting.
    is_certain: bool,
}

/// What shows that the listener `id`, described as `theirs`, is another application's.
fn difference(own: &Manifest, id: &str, theirs: &Profile, is_running: bool) -> Option<Difference> {
    let (ours, origin) = (&own.listeners.values().next()?.origin, &theirs.origin);
    let found = |what, remedy, is_certain| Some(Difference { what, remedy, is_certain });
    if let (Some(ours), Some(theirs)) = (&ours.name, &origin.name)
        && ours != theirs
    {
        let what = format!("for the application `{theirs}`, and this one is `{ours}`");
        return found(what, "give it that name", true);
    }
    // Naming the application is how one says that a change is meant.
    if ours.name.is_some() && !is_running {
        return None;
    }
    let destination = own.listeners.get(id).and_then(|profile| profile.destination.as_ref());
    if let (Some(ours), Some(theirs)) = (destination, &theirs.destination)
        && ours != theirs
    {
        let remedy = "stop the old instances first, and set `application` if rows are waiting";
        return found(format!("for {theirs}, and here that is {ours}"), remedy, false);
    }
    let is_named_alike = ours.name.is_some() && origin.name.is_some();
    if !is_named_alike && !origin.crates.is_empty() && origin.crates.is_disjoint(&ours.crates) {
        let what = format!("from the crates {:?}, none of which is in this program", origin.crates);
        return found(what, "give all of its instances one name with `application`", false);
    }
    None
}

impl Difference {
    fn refusal(self, evidence: &str) -> Error {
        let Self { what, remedy, .. } = self;
        Error::Wiring(vec![format!(
            "the tables belong to another application: {evidence} {what}; give each application \
             tables of its own with `schema` or `table_prefix`; if it is the same one, {remedy}"
        )])
    }
}
