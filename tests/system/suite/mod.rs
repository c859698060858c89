//! The tests that every store must pass. `super::Db` is the store's database.

mod causes;
mod command_line;
pub mod crashes;
mod deferrals;
mod deploys;
mod failures;
pub mod fixture;
pub mod history;
mod instances;
pub mod interests;
mod kit;
mod lifecycle;
pub mod listeners;
mod operations;
mod ordering;
mod own_commit;
mod owner;
mod processes;
mod publishing;
mod runtime;
mod scale;
mod schema;
pub mod stats;
mod stored;
pub mod subscribers;
mod time_events;
mod transactions;
mod upgrade;

pub mod prelude {
    pub use std::time::{Duration, SystemTime};

    pub use anyhow::{bail, ensure};
    pub use macro_rules_attribute::apply;
    pub use modulith::operations::{Filter, HealthStatus, Publication, Status};
    pub use modulith::{
        CompletionMode, Delivery, LazyTx, ManualClock, Modulith, Role, State, Tx, module_listener,
    };

    pub use super::super::Db;
    pub use super::fixture::*;
    pub use super::listeners::*;
    pub use crate::support::database::TestDb;
    pub use crate::support::probe::Probe;
    pub use crate::support::{Gate, eventually, in_time, logs, ms};
    pub use crate::tables::{Kind, Tables};
}
