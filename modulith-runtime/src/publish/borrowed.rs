use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::store::NewEvent;

/// The collected events of each `Tx` that has lent out its transaction with `raw`, by that
/// transaction's address. `publish_in` adds to them; if it wrote at once, its event would overtake
/// those that the `Tx` writes at commit.
#[derive(Default)]
pub(super) struct Borrowed(Mutex<HashMap<usize, Vec<NewEvent>>>);

pub(crate) fn address<T>(transaction: &T) -> usize {
    std::ptr::from_ref(transaction).addr()
}

impl Borrowed {
    fn lock(&self) -> MutexGuard<'_, HashMap<usize, Vec<NewEvent>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn lend(&self, address: usize, events: Vec<NewEvent>) {
        self.lock().entry(address).or_default().extend(events);
    }

    /// Gives `events` back if the transaction is not a lent one.
    pub fn add(&self, address: usize, events: Vec<NewEvent>) -> Option<Vec<NewEvent>> {
        match self.lock().get_mut(&address) {
            Some(collected) => collected.extend(events),
            None => return Some(events),
        }
        None
    }

    pub fn take_back(&self, address: usize) -> Vec<NewEvent> {
        self.lock().remove(&address).unwrap_or_default()
    }
}
