//! Tells the store which events this instance's listeners hear, so that every publisher serves them.

use super::rename::{Profiles, predecessors};
use crate::Result;
use crate::delivery::Instance;
use crate::operations::Operations;
use crate::store::{Document, Interests, Recipient};

pub(super) async fn register(
    instance: &Instance,
    operations: &Operations,
    own: &Profiles,
) -> Result<()> {
    loop {
        // In this order, since an heir that starts in the same moment joins before it registers.
        let mut interests = instance.with_timeout(Interests::load(&*instance.store)).await?;
        let known = instance.with_timeout(operations.listeners()).await?;
        let successions = predecessors(&known, own);
        for (id, profile) in own {
            let recipient = Recipient { listener: id.as_str().into(), ordered: !profile.unordered };
            for name in profile.sources.keys() {
                let replaced =
                    successions.iter().filter(|it| it.heir == id && it.types.contains(name));
                interests.add(name, &recipient, &Vec::from_iter(replaced.map(|it| &*it.old.id)));
            }
        }
        if instance.with_timeout(interests.save(&*instance.store)).await? {
            return Ok(());
        }
    }
}

/// Registers again if the database has lost that commit.
pub(super) async fn renew(
    instance: &Instance,
    operations: &Operations,
    own: &Profiles,
) -> Result<()> {
    let interests = instance.with_timeout(Interests::load(&*instance.store)).await?;
    let is_whole = (own.iter())
        .all(|(id, profile)| profile.sources.keys().all(|name| interests.knows(id, name)));
    if is_whole { Ok(()) } else { register(instance, operations, own).await }
}
