use crate::store::Row;

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub concurrency: usize,
    pub batching: Batching,
    pub batch_rows: usize,
    pub batch_bytes: usize,
    /// The most rows that wait in memory.
    pub capacity: usize,
    /// Reading stops once the rows that wait in memory have this size.
    pub capacity_bytes: usize,
    /// After this many first failures in a row, the listener only probes.
    pub breaker_threshold: u32,
}

/// Which rows may share a run.
#[derive(Debug, Clone)]
pub(crate) enum Batching {
    /// Rows of one type, if it is among these.
    Types(Vec<&'static str>),
    /// Rows of one type, unless it is among these.
    OtherTypes(Vec<&'static str>),
    /// Rows of one key, or rows without one.
    Key,
    /// Rows without a key.
    Keyless,
}

impl Settings {
    pub fn new(concurrency: usize, batching: Batching, batch_rows: usize) -> Self {
        Self {
            concurrency,
            batching,
            batch_rows,
            batch_bytes: 4 << 20,
            capacity: 4096.max(4 * concurrency).max(4 * batch_rows),
            capacity_bytes: 16 << 20,
            breaker_threshold: 1024,
        }
    }

    /// The rows and bytes that one key may keep when memory is short: if every running key keeps
    /// this much, half of the memory is still free.
    pub(super) fn share(&self) -> (usize, usize) {
        let parts = 2 * self.concurrency;
        (self.capacity / parts, self.capacity_bytes / parts)
    }
}

impl Batching {
    pub fn joins(&self, first: &Row, next: &Row) -> bool {
        let is_among = |types: &[&str]| types.contains(&first.event_type.as_str());
        match self {
            Self::Types(types) => is_among(types) && first.event_type == next.event_type,
            Self::OtherTypes(types) => !is_among(types) && first.event_type == next.event_type,
            Self::Key => first.key == next.key,
            Self::Keyless => first.key.is_none() && next.key.is_none(),
        }
    }
}
