//! What a consumer remembers of the messages that it has given back.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

/// Each map keeps between this many entries and twice as many. Older ones are for messages that
/// went to another instance or to a dead-letter topic.
const REMEMBERED: usize = 50_000;

/// How long a message is waited for. Nacks can overtake each other, and one that is lost takes
/// effect only when the lease runs out.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct RedeliveryTracker {
    /// The attempts and the failures, by the broker's message id.
    runs: Recent<(u32, u32)>,
    /// For each key, the messages that must come again before any other may run, in order; and
    /// since when the first has been awaited.
    awaited: Recent<(VecDeque<Awaited>, Instant)>,
}

struct Awaited {
    id: String,
    /// Whether it was given back after all before it were. If it returns, and they have not for
    /// a long time, they were dealt with elsewhere.
    vouches: bool,
}

impl RedeliveryTracker {
    pub fn take_runs(&mut self, id: &str) -> (u32, u32) {
        self.runs.remove(id).unwrap_or_default()
    }

    pub fn note_runs(&mut self, id: &str, attempts: u32, failures: u32) {
        if attempts > 0 {
            self.runs.insert(id.into(), (attempts, failures));
        }
    }

    /// `ids`, a key's whole queue, were given back.
    pub fn gave_back(&mut self, key: &str, ids: Vec<String>, now: Instant) {
        // These may be on their way to us already, and so arrive ahead of `ids`.
        let mut later = self.awaited.remove(key).map(|(later, _)| later).unwrap_or_default();
        later.iter_mut().for_each(|awaited| awaited.vouches = false);
        let first = ids.into_iter().map(|id| Awaited { id, vouches: true });
        self.awaited.insert(key.into(), (first.chain(later).collect(), now));
    }

    /// Whether a message that has arrived may queue. If not, it must be given back.
    pub fn admits(&mut self, key: &str, id: &str, now: Instant) -> bool {
        let Some((mut awaited, since)) = self.awaited.remove(key) else { return true };
        let position = awaited.iter().position(|it| it.id == id);
        let admitted =
            position.filter(|&at| at == 0 || awaited[at].vouches && now >= since + TIMEOUT);
        match (admitted, position) {
            (Some(position), _) => _ = awaited.drain(..=position),
            (None, Some(position)) => awaited[position].vouches = true,
            (None, None) => awaited.push_back(Awaited { id: id.into(), vouches: true }),
        }
        if !awaited.is_empty() {
            self.awaited
                .insert(key.into(), (awaited, if admitted.is_some() { now } else { since }));
        }
        admitted.is_some()
    }
}

/// A map that forgets what was inserted long ago.
struct Recent<V> {
    new: HashMap<String, V>,
    old: HashMap<String, V>,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { new: HashMap::new(), old: HashMap::new() }
    }
}

impl<V> Recent<V> {
    fn insert(&mut self, key: String, value: V) {
        if self.new.len() >= REMEMBERED {
            self.old = std::mem::take(&mut self.new);
        }
        self.new.insert(key, value);
    }

    fn remove(&mut self, key: &str) -> Option<V> {
        let old = self.old.remove(key);
        self.new.remove(key).or(old)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn give_back(tracker: &mut RedeliveryTracker, ids: &[&str]) {
        tracker.gave_back("key", ids.iter().map(|id| id.to_string()).collect(), Instant::now());
    }

    /// Which of `arrivals` are admitted, this long after `ids` were given back.
    fn admitted(ids: &[&str], later: Duration, arrivals: &str) -> String {
        let mut tracker = RedeliveryTracker::default();
        give_back(&mut tracker, ids);
        let now = Instant::now() + later;
        assert!(tracker.admits("other key", "9", now));
        arrivals.split(' ').filter(|id| tracker.admits("key", id, now)).collect()
    }

    #[test]
    fn a_message_that_was_on_its_way_does_not_overtake() {
        for later in [Duration::ZERO, TIMEOUT] {
            assert_eq!(admitted(&["1", "2"], later, "3 1 2 4 3 4 5"), "12345");
        }
    }

    #[test]
    fn nor_does_one_whose_nack_came_first() {
        assert_eq!(admitted(&["1", "2"], Duration::ZERO, "2 3 2 3 1 2 3"), "123");
    }

    #[test]
    fn nor_one_from_the_redelivery_before() {
        let mut tracker = RedeliveryTracker::default();
        give_back(&mut tracker, &["1", "2"]);
        assert!(tracker.admits("key", "1", Instant::now()));
        give_back(&mut tracker, &["1"]);
        let late = Instant::now() + TIMEOUT;
        assert_eq!(["2", "1", "2"].map(|id| tracker.admits("key", id, late)), [false, true, true]);
    }

    #[test]
    fn a_key_moves_on_when_its_first_message_never_returns() {
        assert_eq!(admitted(&["1", "2"], TIMEOUT, "2 3"), "23");
        assert_eq!(admitted(&["1"], TIMEOUT, "2 2 3"), "23");
    }

    #[test]
    fn memory_does_not_grow_with_the_messages_that_never_return() {
        let mut tracker = RedeliveryTracker::default();
        for id in 0..3 * REMEMBERED {
            tracker.note_runs(&id.to_string(), 2, 1);
        }
        assert!(tracker.runs.new.len() + tracker.runs.old.len() <= 2 * REMEMBERED);
        assert_eq!(tracker.take_runs(&(2 * REMEMBERED).to_string()), (2, 1));
    }
}
