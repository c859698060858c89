use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::store::NewRow;

/// The collected rows of each `Tx` that has lent out its transaction with `raw`, by that
/// transaction's address. `publish_in` adds to them; if it wrote at once, its event would overtake
/// those that the `Tx` writes at commit.
#[derive(Default)]
pub(super) struct Borrowed(Mutex<HashMap<usize, Vec<NewRow>>>);

pub(crate) fn address<T>(transaction: &T) -> usize {
    std::ptr::from_ref(transaction).addr()
}

impl Borrowed {
    fn lock(&self) -> MutexGuard<'_, HashMap<usize, Vec<NewRow>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn lend(&self, address: usize, rows: Vec<NewRow>) {
        self.lock().entry(address).or_default().extend(rows);
    }

    /// Gives `rows` back if the transaction is not a lent one.
    pub fn add(&self, address: usize, rows: Vec<NewRow>) -> Option<Vec<NewRow>> {
        match self.lock().get_mut(&address) {
            Some(collected) => collected.extend(rows),
            None => return Some(rows),
        }
        None
    }

    pub fn take_back(&self, address: usize) -> Vec<NewRow> {
        self.lock().remove(&address).unwrap_or_default()
    }
}
