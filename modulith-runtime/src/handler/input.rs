use std::any::Any;

use super::Call;
use crate::event::{AnyEvent, Event, EventDef};
use crate::fault::Fault;

/// A listener's first parameter.
#[diagnostic::on_unimplemented(
    message = "a listener's first parameter must be an event, and `{Self}` is not one",
    label = "not an event",
    note = "take the event first and by value, or a `Vec` of it; `#[modulith::event]` makes a type an event"
)]
#[doc(hidden)]
pub trait Input: Sized {
    type Event;
    const EVENT: &'static EventDef;
    const IS_BATCH: bool;

    fn take(call: &mut Call<'_>) -> Result<Self, Fault>;
}

#[diagnostic::do_not_recommend]
impl<E: Event> Input for E {
    type Event = E;
    const EVENT: &'static EventDef = E::DEFINITION;
    const IS_BATCH: bool = false;

    fn take(call: &mut Call<'_>) -> Result<Self, Fault> {
        read(&call.bodies[0])
    }
}

#[diagnostic::do_not_recommend]
impl<E: Event> Input for Vec<E> {
    type Event = E;
    const EVENT: &'static EventDef = E::DEFINITION;
    const IS_BATCH: bool = true;

    fn take(call: &mut Call<'_>) -> Result<Self, Fault> {
        call.bodies.iter().map(|json| read(json)).collect()
    }
}

#[diagnostic::do_not_recommend]
impl Input for AnyEvent {
    type Event = Self;
    const EVENT: &'static EventDef = Self::DEFINITION;
    const IS_BATCH: bool = false;

    fn take(call: &mut Call<'_>) -> Result<Self, Fault> {
        Ok(call.deliveries[0].any_event(&call.bodies[0]))
    }
}

#[diagnostic::do_not_recommend]
impl Input for Vec<AnyEvent> {
    type Event = AnyEvent;
    const EVENT: &'static EventDef = AnyEvent::DEFINITION;
    const IS_BATCH: bool = true;

    fn take(call: &mut Call<'_>) -> Result<Self, Fault> {
        Ok(call.deliveries.iter().zip(call.bodies).map(|(it, json)| it.any_event(json)).collect())
    }
}

fn read<E: Event>(json: &str) -> Result<E, Fault> {
    E::JSON.read(json).map_err(|error| Fault::unreadable(E::NAME, error))
}

/// Applies a listener's `condition`.
#[doc(hidden)]
pub fn holds<E: 'static>(event: &dyn Any, condition: impl Fn(&E) -> bool) -> bool {
    event.downcast_ref().is_some_and(condition)
}
