//! What the test kit is told of the events that are published.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::store::{Database, NewRow};

/// Each event gets one more row, for this listener. No real one has that id.
pub(super) const LISTENER: &str = "";

#[doc(hidden)]
pub struct Journal<DB: Database> {
    /// Being in the same database, its tables see rollbacks and savepoints as the rows do.
    pub store: DB::Store,
    /// The types of the events whose `Tx` was dropped.
    dropped: Mutex<Vec<Cow<'static, str>>>,
}

impl<DB: Database> Journal<DB> {
    pub fn new(store: DB::Store) -> Self {
        Self { store, dropped: Mutex::default() }
    }

    pub fn dropped(&self) -> MutexGuard<'_, Vec<Cow<'static, str>>> {
        self.dropped.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn note_dropped(&self, rows: Vec<NewRow>) {
        self.dropped().extend(rows.into_iter().filter(is_entry).map(|row| row.event_type));
    }
}

pub(super) fn is_entry(row: &NewRow) -> bool {
    &*row.listener == LISTENER
}
