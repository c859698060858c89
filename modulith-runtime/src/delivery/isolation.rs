//! Narrows down which row kills the process. The more deaths a row was running in, the fewer runs
//! it may share the next one with.

use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, Semaphore, SemaphorePermit};

use crate::scheduler::ABANDONED;

/// From so many deaths on a row is a suspect.
pub(super) const SUSPECT: u32 = 2;
/// From so many on nothing else runs beside it. Deploys and evictions kill processes too, so other
/// listeners are made to wait only this late. The deaths that follow are the row's own doing.
const ALONE: u32 = ABANDONED - 2;

const MOST_SUSPECTS: u32 = 16;

pub(super) struct Isolation {
    runs: RwLock<()>,
    suspects: Semaphore,
}

pub(super) struct Guard<'a> {
    _among_suspects: Option<SemaphorePermit<'a>>,
    _shared: Option<RwLockReadGuard<'a, ()>>,
    _alone: Option<RwLockWriteGuard<'a, ()>>,
}

impl Default for Isolation {
    fn default() -> Self {
        Self { runs: RwLock::new(()), suspects: Semaphore::new(MOST_SUSPECTS as usize) }
    }
}

impl Isolation {
    /// Waits until a row that was running in `crashes` dead instances may run.
    pub async fn enter(&self, crashes: u32) -> Guard<'_> {
        // Sixteen suspects at once, then four, then one.
        let weight = crashes.checked_sub(SUSPECT).map(|more| 4_u32.saturating_pow(more));
        let _among_suspects = match weight {
            Some(weight) => self.suspects.acquire_many(weight.min(MOST_SUSPECTS)).await.ok(),
            None => None,
        };
        match crashes {
            ALONE.. => {
                Guard { _among_suspects, _shared: None, _alone: Some(self.runs.write().await) }
            }
            _ => Guard { _among_suspects, _shared: Some(self.runs.read().await), _alone: None },
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn each_death_leaves_a_row_less_company() {
        for (crashes, at_once, lets_others_run) in [
            (1, 99, true),
            (2, 16, true),
            (3, 4, true),
            (4, 1, true),
            (5, 1, false),
            (99, 1, false),
        ] {
            let isolation = Isolation::default();
            let running =
                Vec::from_iter((0..99).map_while(|_| isolation.enter(crashes).now_or_never()));
            let other = isolation.enter(0).now_or_never();
            assert_eq!((running.len(), other.is_some()), (at_once, lets_others_run), "{crashes}");
        }
    }
}
