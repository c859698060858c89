//! The runtime of modulith. Depend on `modulith`, which re-exports it beside the macros.
//!
//! Its modules are layers, and each uses only those before it: `fault`, `event`, `module`, [`store`],
//! `telemetry`, [`transport`], `publish`, `handler`, `scheduler`, `delivery`, [`operations`], `time`
//! and `app`.

mod app;
#[cfg(feature = "contracts")]
mod contracts;
mod delivery;
mod event;
mod fault;
mod handler;
mod module;
pub mod operations;
mod publish;
mod scheduler;
pub mod store;
mod telemetry;
#[cfg(feature = "time")]
pub mod time;
pub mod transport;

pub use app::{Builder, Drained, Modulith, Registry};
pub use delivery::SubscriptionCounts;
pub use event::{AnyEvent, Event, Serializer};
pub use fault::{HandlerError, permanent, retry_after};
pub use handler::{Delivery, State};
pub use module::Module;
pub use modulith_core::clock::{Clock, ManualClock};
pub use modulith_core::{
    BoxError, CompletionMode, Config, Error, Externalize, Metadata, Rejection, RejectionKind,
    Result, Role, Staleness, limits,
};
use modulith_core::{clock, timeout};
#[cfg(all(feature = "sea-orm", feature = "sql"))]
pub use modulith_sql::sea_orm::SeaOrm;
use modulith_util::suggest;
pub use publish::{LazyTx, Route, Tx};
pub use store::Database;
pub use transport::LocalBroker;
#[doc(no_inline)]
pub use uuid::Uuid;

/// What generated code calls. It changes together with the macros, outside semantic versioning.
#[doc(hidden)]
pub mod __private {
    pub use inventory;

    #[cfg(feature = "avro")]
    pub use crate::event::DerivedAvro;
    pub use crate::event::{
        Address, AvroEncoding, AvroSchema, ContractDef, Described, DisplayKey, EventDef,
        Externalized, FromField, Json, Key, Outbound, Readable, Undescribed, Writable, address_of,
        map_contract, read_erased,
    };
    pub use crate::handler::{
        Body, Call, HandlerDef, HandlerResult, Input, ListenerDef, Need, OneBody, Options, Param,
        ReadableMessage, SubscriberDef, SubscriptionOptions, holds,
    };
    pub use crate::module::ModuleDef;
}
