//! The parameters that may follow the event. They are told apart by type, never by spelling.

use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;

use super::Delivery;
use crate::fault::{Fault, Verdict};
use crate::{Database, LazyTx, Tx};

/// A handler parameter: a clone of the value of this type that the builder's `state` was given.
#[derive(Debug, Clone, Copy)]
pub struct State<T>(pub T);

impl<T> std::ops::Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub(crate) type States = HashMap<TypeId, Box<dyn Any + Send + Sync>>;

/// All that one run can hand to its handler. The database's types are erased, so that a handler
/// that names none runs on any.
#[doc(hidden)]
pub struct Call<'a> {
    /// The JSON of each event or message. Never empty.
    pub(crate) bodies: &'a [String],
    pub(crate) deliveries: &'a [Delivery],
    pub(crate) states: &'a States,
    pub(crate) app: Option<&'a (dyn Any + Send + Sync)>,
    pub(crate) transaction: Option<&'a mut (dyn Any + Send)>,
}

/// What a parameter needs of the application. `start` checks it.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub enum Need {
    Nothing,
    State { id: TypeId, name: fn() -> &'static str },
    Database { id: TypeId, name: &'static str, transaction: Option<Transaction> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Transaction {
    Eager,
    Lazy,
}

impl Need {
    pub(crate) const fn database<DB: Database>(transaction: Option<Transaction>) -> Self {
        Self::Database { id: TypeId::of::<DB>(), name: DB::NAME, transaction }
    }

    pub const fn transaction(&self) -> Option<Transaction> {
        match self {
            Self::Database { transaction, .. } => *transaction,
            _ => None,
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "a handler cannot take a parameter of type `{Self}`",
    label = "not a handler parameter",
    note = "after the event come `State<T>`, `Delivery`, `Modulith<DB>`, and `&mut Tx<DB>` or `&mut LazyTx<DB>`",
    note = "for a value of your own, take `modulith::State<T>`, not axum's, with `T: Clone`, and give it to the builder's `state`"
)]
#[doc(hidden)]
pub trait Param<'a>: Sized {
    const NEED: Need;

    fn take(call: &mut Call<'a>) -> Result<Self, Fault>;
}

/// `start` has checked every [`Need`], so the value is there.
pub(crate) fn checked<T>(value: Option<T>) -> Result<T, Fault> {
    value.ok_or_else(|| {
        Fault::new(Verdict::Retry, format!("no `{}` to hand over", type_name::<T>()))
    })
}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> Param<'_> for State<T> {
    const NEED: Need = Need::State { id: TypeId::of::<T>(), name: type_name::<T> };

    fn take(call: &mut Call<'_>) -> Result<Self, Fault> {
        let state = call.states.get(&TypeId::of::<T>());
        checked(state.and_then(|state| state.downcast_ref()).cloned().map(State))
    }
}

#[diagnostic::do_not_recommend]
impl Param<'_> for Delivery {
    const NEED: Need = Need::Nothing;

    fn take(call: &mut Call<'_>) -> Result<Self, Fault> {
        Ok(call.deliveries[0].clone())
    }
}

#[diagnostic::do_not_recommend]
impl Param<'_> for Vec<Delivery> {
    const NEED: Need = Need::Nothing;

    fn take(call: &mut Call<'_>) -> Result<Self, Fault> {
        Ok(call.deliveries.to_vec())
    }
}

#[diagnostic::do_not_recommend]
impl<'a, DB: Database> Param<'a> for &'a mut Tx<DB> {
    const NEED: Need = Need::database::<DB>(Some(Transaction::Eager));

    fn take(call: &mut Call<'a>) -> Result<Self, Fault> {
        checked(call.transaction.take().and_then(|tx| tx.downcast_mut()))
    }
}

#[diagnostic::do_not_recommend]
impl<'a, DB: Database> Param<'a> for &'a mut LazyTx<DB> {
    const NEED: Need = Need::database::<DB>(Some(Transaction::Lazy));

    fn take(call: &mut Call<'a>) -> Result<Self, Fault> {
        checked(call.transaction.take().and_then(|tx| tx.downcast_mut()))
    }
}
