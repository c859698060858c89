//! Changes who hears what, and tells a listener that has dropped a type from one that lacks it here.

use super::Instance;
use crate::Result;
use crate::fault::{Fault, Verdict};
use crate::store::{ANY_TYPE, Interests, Store};

/// Applies `change` to the stored interests, and again if another instance has come between.
pub(crate) async fn change_interests(
    store: &dyn Store,
    change: impl Fn(&mut Interests),
) -> Result<()> {
    loop {
        let mut interests = store.interests().await?;
        change(&mut interests);
        if swap(store, interests).await? {
            return Ok(());
        }
    }
}

/// The revision is drawn at random, since a database that loses commits would count to the same again.
async fn swap(store: &dyn Store, mut interests: Interests) -> Result<bool> {
    let from = std::mem::replace(&mut interests.revision, fastrand::i64(1..1 << 53));
    store.swap_interests(from, &interests).await
}

impl Instance {
    /// For a row that `listener` got by its interest, and that this instance has nothing to do with.
    /// It succeeds if the listener no longer hears the type, and so the row is to be passed over.
    pub(super) async fn check_dropped(
        &self,
        listener: &str,
        event_type: &str,
    ) -> Result<(), Fault> {
        let dropped = self.with_timeout(self.has_dropped(listener, event_type)).await;
        let why = || format!("only another instance takes `{event_type}` here, as during a deploy");
        (dropped.map_err(|error| Fault::of(&error).with(Verdict::NotStarted))?)
            .ok_or_else(|| Fault::new(Verdict::Elsewhere, why()))
    }

    /// Ends the interest if neither a live instance nor the latest to start has it. Every start changes
    /// the revision after it has joined, so none goes unnoticed.
    async fn has_dropped(&self, listener: &str, event_type: &str) -> Result<bool> {
        let mut interests = self.store.interests().await?;
        let heard = interests.types_of(listener);
        let Some(interest) = [event_type, ANY_TYPE].into_iter().find(|it| heard.contains(it))
        else {
            return Ok(true);
        };
        let (members, records) = (self.store.members().await?, self.store.listeners().await?);
        let running = members
            .iter()
            .filter(|it| it.alive)
            .filter_map(|it| it.manifest.listeners.get(listener));
        let latest = records.iter().filter(|it| it.id == listener).map(|it| &it.profile);
        if running.chain(latest).any(|profile| profile.sources.contains_key(interest)) {
            return Ok(false);
        }
        interests.remove(listener, Some(interest));
        let has_ended = swap(&*self.store, interests).await?;
        if has_ended {
            tracing::info!(listener, event_type = interest, "no instance hears this type any more");
        }
        Ok(has_ended)
    }
}
