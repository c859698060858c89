//! Tells a listener that has dropped a type from one that lacks it here.

use super::Instance;
use crate::Result;
use crate::fault::{Fault, Verdict};
use crate::store::{ANY_TYPE, Change, Document, Interests, Row};

impl Instance {
    /// For rows of one type that `listener` got by its interest, and that this instance has nothing to do with.
    /// It succeeds if the listener no longer hears the type, and then the rows are discarded.
    pub(super) async fn discard_if_dropped(
        &self,
        listener: &str,
        rows: &[Row],
    ) -> Result<(), Fault> {
        let event_type = &*rows[0].event_type;
        let discard = async {
            let is_dropped = self.has_dropped(listener, event_type).await?;
            if is_dropped {
                let ids = Vec::from_iter(rows.iter().map(|row| row.id));
                let change =
                    Change::Discard("no instance of the listener takes this type any more");
                self.store.change(&ids, change, self.clock.now()).await?;
            }
            Ok(is_dropped)
        };
        let dropped = self.with_timeout(discard).await;
        let why = || format!("only another instance takes `{event_type}` here, as during a deploy");
        (dropped.map_err(|error| Fault::of(&error).with(Verdict::NotStarted))?)
            .ok_or_else(|| Fault::new(Verdict::Elsewhere, why()))
    }

    /// Ends the interest if neither a live instance nor the latest to start has it. Every start changes
    /// the revision after it has joined, so none goes unnoticed.
    async fn has_dropped(&self, listener: &str, event_type: &str) -> Result<bool> {
        let mut interests = Interests::load(&*self.store).await?;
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
        let has_ended = interests.save(&*self.store).await?;
        if has_ended {
            tracing::warn!(listener, event_type = interest, "no instance hears this type any more");
        }
        Ok(has_ended)
    }
}
