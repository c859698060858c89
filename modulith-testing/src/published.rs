use std::ops::Deref;

use modulith_runtime::Event;

use super::story::Story;

/// The events of one type that a test has published. It dereferences to a slice of them.
///
/// An assertion that fails shows all that was published, and which listeners failed and why.
#[must_use = "assert something of them"]
pub struct Published<E> {
    events: Vec<E>,
    /// How many there were before any `matching`.
    of: usize,
    story: Story,
}

impl<E: Event> Published<E> {
    pub(super) fn new(events: Vec<E>, story: Story) -> Self {
        Self { of: events.len(), events, story }
    }

    /// Keeps only those for which `condition` holds.
    pub fn matching(mut self, condition: impl FnMut(&E) -> bool) -> Self {
        self.events.retain(condition);
        self
    }

    /// Asserts that there are exactly `count`, and gives them.
    #[track_caller]
    pub fn assert_count(self, count: usize) -> Vec<E> {
        self.assert(self.events.len() == count, &count.to_string());
        self.events
    }

    /// Asserts that there is exactly one, and gives it.
    #[track_caller]
    pub fn assert_one(self) -> E {
        self.assert_count(1).remove(0)
    }

    /// Asserts that there is at least one, and gives them all.
    #[track_caller]
    pub fn assert_any(self) -> Vec<E> {
        self.assert(!self.events.is_empty(), "at least 1");
        self.events
    }

    /// Asserts that there is none.
    #[track_caller]
    pub fn assert_none(self) {
        self.assert_count(0);
    }

    #[track_caller]
    fn assert(&self, holds: bool, expected: &str) {
        let (name, found, story) = (E::NAME, self.events.len(), &self.story);
        let among =
            if found < self.of { format!(" matching, of {}", self.of) } else { String::new() };
        assert!(holds, "expected {expected} `{name}`, and found {found}{among}\n{story}");
    }
}

impl<E> Deref for Published<E> {
    type Target = [E];

    fn deref(&self) -> &[E] {
        &self.events
    }
}

impl<E: std::fmt::Debug> std::fmt::Debug for Published<E> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.events.fmt(f)
    }
}
