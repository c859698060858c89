use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// One of the 32 parts into which a listener's rows are divided. An instance leases whole lanes,
/// and all rows of a key share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lane(u8);

impl Lane {
    /// How many lanes a listener has. Part of the stored format.
    pub const COUNT: usize = 32;

    /// The lane with this number, wrapping around.
    pub fn new(number: u64) -> Self {
        Self((number % Self::COUNT as u64) as u8)
    }

    /// The lane of an ordering key. Part of the stored format.
    pub fn of_key(key: &str) -> Self {
        Self::new(stable_hash(key))
    }

    /// The lane of a row: that of the key whose order it takes part in, or else any.
    pub fn of(ordering_key: Option<&str>, event_id: Uuid) -> Self {
        ordering_key.map_or_else(|| Self::new(event_id.as_u64_pair().1), Self::of_key)
    }

    /// The lane's number, below [`Lane::COUNT`].
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// FNV-1a, then mixed, because FNV's low bits depend only on the low bits of each byte.
pub fn stable_hash(text: &str) -> u64 {
    let fnv = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    (fnv ^ (fnv >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

/// A set of lanes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lanes(u32);

impl Lanes {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Every lane.
    pub const ALL: Self = Self(u32::MAX);

    /// Whether `lane` is in the set.
    pub fn contains(self, lane: Lane) -> bool {
        self.0 >> lane.0 & 1 == 1
    }

    /// Whether the set has no lane.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// How many lanes the set has.
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lanes, in ascending order.
    pub fn iter(self) -> impl Iterator<Item = Lane> {
        (0..Lane::COUNT as u8).map(Lane).filter(move |&lane| self.contains(lane))
    }

    /// The set as a number in which bit `n` stands for lane `n`.
    pub fn bits(self) -> u32 {
        self.0
    }
}

impl From<Lane> for Lanes {
    fn from(lane: Lane) -> Self {
        Self(1 << lane.0)
    }
}

impl FromIterator<Lane> for Lanes {
    fn from_iter<I: IntoIterator<Item = Lane>>(lanes: I) -> Self {
        lanes.into_iter().fold(Self::NONE, |set, lane| set | lane)
    }
}

impl<T: Into<Lanes>> BitOr<T> for Lanes {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Lanes>> BitOrAssign<T> for Lanes {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl BitAnd for Lanes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Lanes {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl SubAssign for Lanes {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored rows carry these numbers: a change would put one key in two lanes.
    #[test]
    fn the_lane_of_a_key_never_changes() {
        let lanes = ["", "a", "customer-123", "Ünï"].map(|key| Lane::of_key(key).index());
        assert_eq!(lanes, [20, 28, 15, 25]);
    }

    #[test]
    fn similar_keys_spread_evenly() {
        let mut counts = [0; Lane::COUNT];
        for number in 0..32_000 {
            counts[Lane::of_key(&format!("customer-{number}")).index()] += 1;
        }
        assert!(counts.iter().all(|count| (850..1150).contains(count)), "{counts:?}");
    }
}
