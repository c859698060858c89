use std::sync::{Arc, Mutex, PoisonError};

/// What one instance has done with a subscription's messages since it started.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubscriptionCounts {
    /// A subscriber handled them.
    pub handled: u64,
    /// The inbox had them already.
    pub duplicates: u64,
    /// No subscriber takes their type.
    pub ignored: u64,
    /// They were given back, to come again.
    pub nacked: u64,
    /// They were sent to the dead-letter topic.
    pub dead_lettered: u64,
    /// They were stored for an operator.
    pub abandoned: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Consumed {
    Handled,
    Duplicate,
    Ignored,
    Nacked,
    DeadLettered,
    Abandoned,
}

/// Its clones count together.
#[derive(Clone, Default)]
pub(crate) struct Counter(Arc<Mutex<SubscriptionCounts>>);

impl Counter {
    pub fn add(&self, outcome: Consumed, messages: usize) {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = match outcome {
            Consumed::Handled => &mut counts.handled,
            Consumed::Duplicate => &mut counts.duplicates,
            Consumed::Ignored => &mut counts.ignored,
            Consumed::Nacked => &mut counts.nacked,
            Consumed::DeadLettered => &mut counts.dead_lettered,
            Consumed::Abandoned => &mut counts.abandoned,
        };
        *count += messages as u64;
    }

    pub fn read(&self) -> SubscriptionCounts {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
