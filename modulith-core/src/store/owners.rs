//! Which instance owns which lanes. A lane stays with its owner until that gives it up or is evicted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Document, DocumentName, Lanes, Member};

/// The owners of all listeners' lanes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Owners {
    revision: i64,
    /// By instance, and then by listener. An evicted instance stays until others have its lanes.
    lanes: BTreeMap<Uuid, BTreeMap<String, Lanes>>,
}

/// The lanes that an instance holds of one listener.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    /// All of them.
    pub lanes: Lanes,
    /// Those among them that their last owner did not give up.
    pub inherited: Lanes,
}

impl Document for Owners {
    const NAME: DocumentName = DocumentName::Owners;

    fn revision(&mut self) -> &mut i64 {
        &mut self.revision
    }
}

impl Owners {
    /// The lanes that `instance` has of each listener.
    pub fn of(&self, instance: Uuid) -> impl Iterator<Item = (&str, Lanes)> {
        self.lanes.get(&instance).into_iter().flatten().map(|(id, &lanes)| (id.as_str(), lanes))
    }

    /// Gives `instance` those of the `wanted` lanes that no other member has, and takes its others away.
    /// `members` must have been read after the owners, or a newcomer would look evicted.
    pub fn claim(
        &mut self,
        instance: Uuid,
        listener: &str,
        wanted: Lanes,
        members: &[Member],
    ) -> Claim {
        let (mut lanes, mut inherited) = (wanted, Lanes::NONE);
        for (&owner, listeners) in &mut self.lanes {
            let Some(theirs) = listeners.get_mut(listener) else { continue };
            if owner != instance && members.iter().any(|member| member.id == owner) {
                lanes -= *theirs;
            } else {
                inherited |= *theirs & wanted;
                *theirs -= wanted;
            }
        }
        self.lanes.entry(instance).or_default().insert(listener.into(), lanes);
        self.lanes.retain(|_, listeners| {
            listeners.retain(|_, lanes| !lanes.is_empty());
            !listeners.is_empty()
        });
        Claim { lanes, inherited }
    }

    /// Frees all lanes of `instance`.
    pub fn release(&mut self, instance: Uuid) {
        self.lanes.remove(&instance);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Lane;

    #[test]
    fn a_lane_has_one_owner_until_that_gives_it_up_or_is_evicted() {
        let [own, other] = [1, 2].map(Uuid::from_u128);
        let both = [own, other].map(|id| Member {
            id,
            alive: true,
            leaving: false,
            manifest: Default::default(),
        });
        let [released, kept, free] = [0, 1, 2].map(|number| Lanes::from(Lane::new(number)));
        let (mut owners, all) = (Owners::default(), released | kept | free);
        let fresh = |lanes| Claim { lanes, inherited: Lanes::NONE };

        assert_eq!(owners.claim(other, "a", released | kept, &both), fresh(released | kept));
        assert_eq!(owners.claim(own, "b", kept, &both), fresh(kept));
        assert_eq!(owners.claim(own, "a", released | kept, &both), fresh(Lanes::NONE));
        owners.claim(other, "a", kept, &both);
        assert_eq!(owners.claim(own, "a", all, &both), fresh(released | free));

        // Its own lanes count as inherited too, in case it has lost the answer to their claim.
        assert_eq!(owners.claim(own, "a", all, &both[..1]), Claim { lanes: all, inherited: all });
        assert_eq!(Vec::from_iter(owners.of(own)), [("a", all), ("b", kept)]);
        owners.release(own);
        assert_eq!(owners, Owners::default());
    }
}
