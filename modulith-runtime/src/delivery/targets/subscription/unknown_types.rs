//! What becomes of a message that no subscriber of this instance takes.

use std::sync::PoisonError;

use super::{MessageOrigin, SubscriptionTarget};
use crate::Database;
use crate::delivery::{Consumed, Delivered};
use crate::fault::{Fault, Verdict};
use crate::store::{Member, Row};

/// A sender may make up any number of types.
const REMEMBERED_TYPES: usize = 1000;

impl<DB: Database> SubscriptionTarget<DB> {
    /// Another type is somebody else's business, but no type at all may be a mistake.
    pub(super) async fn ignore(&self, rows: &[Row]) -> Result<Delivered, Fault> {
        match &*rows[0].event_type {
            "" => Err(Fault::malformed(
                "it has no `eventType`; a subscriber without `event_type` would take it",
            )),
            name if self.origin == MessageOrigin::Store => {
                Err(Fault::malformed(format!("no subscriber takes `{name}` any more")))
            }
            name if self.is_taken_elsewhere(name).await? => Err(Fault::new(
                Verdict::Elsewhere,
                format!("only another instance has a subscriber for `{name}`, as during a deploy"),
            )),
            _ => {
                self.counter.add(Consumed::Ignored, rows.len());
                Ok(Delivered::Handled)
            }
        }
    }

    async fn is_taken_elsewhere(&self, name: &str) -> Result<bool, Fault> {
        let takes_it = |member: &Member| {
            let profile = member.manifest.listeners.get(&*self.listener).filter(|_| member.alive);
            profile
                .is_some_and(|it| it.takes.iter().any(|it| it.as_ref().is_none_or(|it| it == name)))
        };
        let unknown_types = || self.unknown_types.lock().unwrap_or_else(PoisonError::into_inner);
        if unknown_types().contains(name) {
            return Ok(self.instance().members.borrow().iter().any(takes_it));
        }
        // A new type may come from an instance that has started since the last heartbeat.
        let members = self.instance().with_timeout(self.instance().store.members()).await;
        let members = members.map_err(|error| Fault::of(&error).with(Verdict::NotStarted))?;
        if members.iter().any(takes_it) {
            return Ok(true);
        }
        let mut unknown_types = unknown_types();
        if unknown_types.len() < REMEMBERED_TYPES && unknown_types.insert(name.into()) {
            tracing::warn!(
                listener = &*self.listener,
                event_type = name,
                taken = ?Vec::from_iter(self.members.iter().filter_map(|it| it.event_type)),
                "no subscriber takes this type, so its messages are acknowledged unread"
            );
        }
        Ok(false)
    }
}
