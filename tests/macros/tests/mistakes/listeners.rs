use modulith::*;
use serde::{Deserialize, Serialize};

#[event]
#[derive(Serialize, Deserialize)]
pub struct Paid;

pub struct Mailer;

#[module_listener] // mistake
pub fn not_async(_: Paid) {}

#[module_listener] // mistake
pub async fn no_event() {}

#[module_listener] // mistake
pub async fn not_an_event(_: Mailer) {}

#[module_listener] // mistake
pub async fn by_reference(_: &Paid) {}

#[module_listener] // mistake
pub async fn wrong_kind(_: Paid, _: Delivery, _: Mailer) {}

#[module_listener] // mistake
pub async fn owns_the_transaction(_: Paid, _: Tx<sqlx::Postgres>) {}

#[module_listener] // mistake
pub async fn state_without_clone(_: Paid, _: State<Mailer>) {}

#[module_listener] // mistake
pub async fn two_transactions(_: Paid, _: &mut Tx<sqlx::Postgres>, _: &mut LazyTx<sqlx::Postgres>) {}

#[module_listener] // mistake
pub async fn generic<T>(_: Paid, _: State<T>) {}

#[module_listener] // mistake
pub async fn returns_a_value(_: Paid) -> u8 {
    1
}

impl Mailer {
    #[module_listener] // mistake
    pub async fn method(&self, _: Paid) {}
}

fn main() {}
