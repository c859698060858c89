use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::Result;

/// The latest failure of one recurring activity, until that succeeds again. Health reports it.
#[derive(Default)]
pub(crate) struct Incident {
    is_open: AtomicBool,
    latest: Mutex<Option<(Instant, String)>>,
}

impl Incident {
    pub fn open(&self, cause: impl ToString) {
        let latest = Some((Instant::now(), cause.to_string()));
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = latest;
        self.is_open.store(true, Ordering::Relaxed);
    }

    pub fn close(&self) {
        // Every run gets here, and a plain store would make them share a cache line.
        if self.is_open() {
            self.is_open.store(false, Ordering::Relaxed);
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    pub fn note<T>(&self, result: &Result<T>) {
        result.as_ref().map_or_else(|error| self.open(error), |_| self.close());
    }

    /// The cause, unless it is older than `lifetime`: an activity may end without a success.
    pub fn cause(&self, lifetime: Duration) -> Option<String> {
        let latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let (time, cause) = latest.as_ref().filter(|_| self.is_open())?;
        (time.elapsed() < lifetime).then(|| cause.clone())
    }
}
