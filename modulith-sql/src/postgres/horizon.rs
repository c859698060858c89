//! Finds a position up to which no event can still appear.
//!
//! A transaction has its own number before it draws an id. So if an id was visible when the next
//! free number was `n`, all lower ids are committed or gone once no transaction below `n` is running. Readers
//! have no number, so an old snapshot holds nothing up; a long writer does.

use std::sync::{Mutex, MutexGuard, PoisonError};

use modulith_core::Result;

use crate::{Columns, Statement, Tables};

#[derive(Default)]
pub(super) struct Horizon(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// After a failover, ids and numbers may be drawn a second time.
    epoch: Option<i64>,
    horizon: i64,
    candidate: Option<Candidate>,
}

#[derive(Clone, Copy)]
struct Candidate {
    id: i64,
    next_transaction: i64,
}

impl Horizon {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `age` counts up to the next free number, without taking it.
    pub fn question(&self, tables: &Tables) -> Statement {
        let sql = format!(
            "SELECT {0}modulith_epoch(), CAST(CAST(oldest AS TEXT) AS BIGINT), \
             CAST(age(CAST(oldest AS xid)) AS BIGINT), {0}modulith_newest($1) \
             FROM pg_snapshot_xmin(pg_current_snapshot()) AS oldest",
            tables.qualifier
        );
        Statement::new(sql).bind(self.known().horizon)
    }

    pub fn answer(&self, row: &impl Columns) -> Result<i64> {
        let (epoch, oldest_running) = (Some(row.int(0)?), row.int(1)?);
        let latest = Candidate { next_transaction: oldest_running + row.int(2)?, id: row.int(3)? };
        let mut known = self.known();
        if known.epoch.is_some() && known.epoch != epoch {
            *known = Known::default();
            return Ok(0);
        }
        known.epoch = epoch;
        for candidate in known.candidate.take().into_iter().chain([latest]) {
            if candidate.next_transaction > oldest_running {
                known.candidate = Some(candidate);
                break;
            }
            known.horizon = known.horizon.max(candidate.id);
        }
        Ok(known.horizon)
    }
}
