//! The runtime of modulith. Depend on `modulith`, which re-exports it beside the macros.
//!
//! Data flows one way: `publish` → [`store`] → `dispatcher` → a `handler` or a [`transport`] →
//! [`store`]. `app` wires these together, and [`operations`] serves whoever runs the result.

mod app;
mod clock;
mod config;
#[cfg(feature = "contracts")]
mod contracts;
mod dispatcher;
mod error;
mod event;
mod handler;
mod incident;
mod module;
pub mod operations;
mod publish;
mod quiet;
pub mod store;
mod suggest;
mod telemetry;
#[cfg(feature = "testing")]
pub mod testing;
#[cfg(feature = "time")]
pub mod time;
mod timeout;
pub mod transport;

pub use app::{Builder, Drained, Modulith, Registry};
pub use clock::{Clock, ManualClock};
pub use config::{CompletionMode, Config, Externalize, Role, Staleness};
pub use dispatcher::SubscriptionCounts;
pub use error::{BoxError, Error, Result};
pub use event::{Event, Metadata, Serializer, limits};
pub use handler::{Delivery, HandlerError, State, permanent, retry_after};
pub use module::Module;
pub use publish::{LazyTx, Route, Tx};
pub use store::Database;
#[cfg(all(feature = "sea-orm", feature = "sql"))]
pub use store::sea_orm::SeaOrm;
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
        map_contract,
    };
    pub use crate::handler::{
        Body, Call, HandlerDef, HandlerResult, Input, ListenerDef, Need, OneBody, Options, Param,
        ReadableMessage, SubscriberDef, SubscriptionOptions, holds,
    };
    pub use crate::module::ModuleDef;
}
