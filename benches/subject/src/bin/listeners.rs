//! Runs one trial of modulith, with a module of listeners for each kind of handler.

use std::marker::PhantomData;

use anyhow::Result;
use modulith::{Builder, Event};
use sqlx::{Postgres, Sqlite};
use subject::{Application, Driver, Placed, Variant};
use trial::{Handler, Order, Spec, Store};

modulith::verify!();

macro_rules! writing {
    ($database:ty) => {
        #[modulith::module_listener]
        async fn invoice(
            event: subject::Placed,
            tx: &mut modulith::Tx<$database>,
        ) -> sqlx::Result<()> {
            let insert = sqlx::query(trial::database::INSERT_INVOICE).bind(event.0.number);
            insert.execute(tx.conn()).await?;
            trial::tally::handle(&event.0).await;
            Ok(())
        }
    };
}

mod one {
    modulith::module!();

    /// The history's rows have this id too.
    #[modulith::module_listener(id = "count")]
    async fn count(event: subject::Placed) {
        trial::tally::handle(&event.0).await;
    }
}

mod five {
    modulith::module!();
    subject::counting!(a: 0, b: 1, c: 2, d: 3, e: 4);
}

mod postgres {
    modulith::module!();
    writing!(sqlx::Postgres);
}

mod sqlite {
    modulith::module!();
    writing!(sqlx::Sqlite);
}

struct Listening<DB>(PhantomData<DB>);

impl<DB: Driver> Variant for Listening<DB> {
    type Database = DB;

    fn event(order: Order) -> impl Event {
        Placed(order)
    }

    async fn wire(builder: Builder<DB>, spec: &Spec) -> Result<Builder<DB>> {
        Ok(builder.only_modules([match (spec.handler, spec.store) {
            (Handler::CountFiveTimes, _) => five::MODULE,
            (Handler::Write, Store::Postgres) => postgres::MODULE,
            (Handler::Write, Store::Sqlite) => sqlite::MODULE,
            _ => one::MODULE,
        }]))
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let (phase, spec) = trial::request()?;
    match spec.store {
        Store::Postgres => trial::run::<Application<Listening<Postgres>>>(phase, spec).await,
        Store::Sqlite => trial::run::<Application<Listening<Sqlite>>>(phase, spec).await,
    }
}
