//! What modulith's runtime and its stores share: errors, settings, rows, and the [`store`] traits.
//! Depend on `modulith`, which re-exports all that an application needs of it.

pub mod attributes;
pub mod clock;
mod config;
mod error;
pub mod json;
pub mod limits;
mod metadata;
mod publication;
pub mod store;
pub mod timeout;

pub use config::{CompletionMode, Config, Externalize, Role, Staleness};
pub use error::{BoxError, Error, Rejection, RejectionKind, Result};
pub use metadata::Metadata;
pub use publication::{Publication, Status};
