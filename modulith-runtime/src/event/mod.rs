//! What an event is, and how it becomes text and comes back.

mod any;
mod avro;
mod contract;
mod json;
mod key;
mod schema;
mod serializer;
mod shape;

use std::any::{Any, TypeId};

pub use any::AnyEvent;
pub(crate) use avro::Codec;
#[cfg(feature = "avro")]
pub use avro::DerivedAvro;
pub use avro::{AvroEncoding, AvroSchema};
pub use contract::{ContractDef, Externalized, FromField, map_contract};
pub use json::{Json, Readable, Writable};
pub use key::{DisplayKey, Key};
pub use schema::{Described, Undescribed};
pub(crate) use serializer::Plain;
pub use serializer::Serializer;

/// Where the time events say that they are defined.
pub(crate) const TIME_MODULE: &str = "modulith::time";

/// A type that can be published. `#[event]` and `#[externalized]` implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an event",
    label = "not an event",
    note = "put `#[modulith::event]` on the type, and publish it by value"
)]
pub trait Event: Send + Sized + 'static {
    /// The name that rows store as their `event_type`.
    const NAME: &'static str = Self::DEFINITION.name;

    #[doc(hidden)]
    const DEFINITION: &'static EventDef;

    #[doc(hidden)]
    const JSON: Json<Self>;

    /// The ordering key: events that share one are handled one after another.
    fn ordering_key(&self) -> Option<String>;

    /// `None` if this one is not to be sent.
    #[doc(hidden)]
    fn address(&self) -> Option<Address> {
        Some(Address::default())
    }
}

/// What a message takes from its event besides its body and key. An attribute without a value is
/// left out.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Address {
    pub placeholders: Vec<(&'static str, Option<String>)>,
    pub attributes: Vec<(&'static str, Option<String>)>,
}

#[doc(hidden)]
pub fn address_of<E: Event>(event: &dyn Any) -> Option<Address> {
    event.downcast_ref::<E>()?.address()
}

#[doc(hidden)]
pub fn read_erased<E: Event>(json: &str) -> serde_json::Result<Box<dyn Any>> {
    Ok(Box::new(E::JSON.read(json)?))
}

/// What `#[event]` and `#[externalized]` register.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct EventDef {
    pub name: &'static str,
    pub module: &'static str,
    pub type_name: &'static str,
    pub type_id: TypeId,
    /// The key as it was written.
    pub key: Option<&'static str>,
    pub outbound: Option<Outbound>,
    pub read: fn(&str) -> serde_json::Result<Box<dyn Any>>,
}

/// What `#[externalized]` adds.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Outbound {
    pub topic: &'static str,
    pub requires_contract: bool,
    pub address: fn(&dyn Any) -> Option<Address>,
    pub json_schema: fn() -> Option<serde_json::Value>,
}

inventory::collect!(EventDef);

impl EventDef {
    pub(crate) fn path(&self) -> String {
        format!("{}::{}", self.module, self.type_name)
    }

    /// A contract in another crate may go unlinked, and then the event must not stand in for it.
    pub const fn may_have_contract_in(&self, module: &str) -> bool {
        const fn in_crate_name(path: &str, at: usize) -> u8 {
            if at < path.len() { path.as_bytes()[at] } else { b':' }
        }
        let mut at = 0;
        while in_crate_name(self.module, at) == in_crate_name(module, at) {
            if in_crate_name(module, at) == b':' {
                return true;
            }
            at += 1;
        }
        matches!(self.outbound, Some(Outbound { requires_contract: true, .. }))
    }

    pub(crate) fn missing_contract(&self) -> String {
        format!(
            "`{}` requires a contract, and none is linked; write a `#[contract(from = {})]`, or, \
             if another crate has it, name that crate in the binary: `use that_crate as _;`",
            self.path(),
            self.type_name
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_crate_may_hold_a_contract_that_an_event_does_not_require() {
        let event = EventDef { module: "shop::order", ..*AnyEvent::DEFINITION };
        let modules = ["shop", "shop::wire", "shop_wire", "sho::order"];
        assert_eq!(modules.map(|it| event.may_have_contract_in(it)), [true, true, false, false]);
    }
}
