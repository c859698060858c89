use modulith::LocalBroker;
use modulith::admin::{self, Access};
use modulith::store::{Database, Sample, Samples};
use serde::{Deserialize, Serialize};

use crate::sqlite::suite::prelude::*;
use crate::support::serve;

/// Markup in a key, a payload and an error.
pub const MARKUP: &str = "<img src=x onerror=document.title=1>";

/// Declares a module as `module!` does, in a crate that has no boundaries to check.
macro_rules! declared {
    () => {
        selectable!();
        modulith::__private::inventory::submit!(modulith::__private::ModuleDef {
            module: MODULE,
            allowed_dependencies: None,
            shared: false
        });
    };
}

mod orders {
    use super::*;
    declared!();

    #[modulith::event(key = customer)]
    #[derive(Serialize, Deserialize)]
    pub struct OrderPlaced {
        pub order: u64,
        pub customer: String,
        pub lines: Vec<(String, u32)>,
    }
}

mod payments {
    use super::*;
    declared!();

    #[modulith::externalized("payments::customer")]
    #[derive(Serialize, Deserialize)]
    pub struct PaymentTaken {
        customer: String,
    }

    #[module_listener(id = "payments.charge", backoff = "5m..1h")]
    async fn charge(
        event: orders::OrderPlaced,
        tx: &mut Tx<Db>,
        mended: State<Gate>,
    ) -> anyhow::Result<()> {
        let orders::OrderPlaced { order, customer, .. } = event;
        if !mended.is_open() {
            ensure!(customer != MARKUP, modulith::permanent(format!("no account {MARKUP}")));
            ensure!(
                order % 50 != 7,
                modulith::permanent(format!("card of order {order} has expired"))
            );
            ensure!(order % 12 != 5, "HTTP 503 from the bank for order {order}");
        }
        Ok(tx.publish(PaymentTaken { customer }).await?)
    }
}

mod inventory {
    use super::*;
    declared!();

    #[module_listener(id = "inventory.reserve")]
    async fn reserve(_: orders::OrderPlaced) {}
}

mod mail {
    use super::*;
    declared!();

    #[module_listener(id = "mail.confirmation")]
    async fn confirmation(_: orders::OrderPlaced) {}

    #[module_listener(id = "mail.receipt")]
    async fn receipt(_: payments::PaymentTaken) {}
}

mod shipping {
    declared!();

    #[modulith::subscriber("parcels", topic = "payments")]
    async fn ship(_: serde_json::Value) {}
}

pub fn placed(order: u64, customer: String) -> impl modulith::Event {
    orders::OrderPlaced { order, customer, lines: vec![("tea".into(), 2)] }
}

pub struct Shop {
    pub app: Modulith<Db>,
    pub mended: Gate,
    /// Where the dashboard is mounted.
    pub url: String,
    _peer: Modulith<Db>,
    db: Fixture,
}

impl Shop {
    /// With 150 orders of 40 customers.
    pub async fn open(access: Access) -> Self {
        let (db, mended, broker) = (Fixture::new().await, Gate::default(), LocalBroker::new());
        let modules = [payments::MODULE, inventory::MODULE, mail::MODULE, shipping::MODULE];
        let builder = || {
            db.builder(orders::MODULE, &Probe::default())
                .only_modules(modules)
                .state(mended.clone())
        };
        let start = async || builder().transport(broker.clone()).start().await.unwrap();
        let (app, _peer) = (start().await, start().await);
        // Every topic that is linked has a listener, those of the other tests too.
        db.execute(
            "DELETE FROM modulith_listener WHERE id LIKE 'topic:%' AND id <> 'topic:payments'",
        )
        .await;
        db.until_balanced(2).await;
        let dashboard = admin::router(app.operations(), access);
        let url = serve(|_| axum::Router::new().nest_service("/ops/events", dashboard)).await
            + "/ops/events";
        let shop = Self { app, mended, url, _peer, db };
        shop.order((0..150).map(|order| (order, format!("customer-{}", order % 40)))).await;
        shop
    }

    pub async fn order(&self, orders: impl IntoIterator<Item = (u64, String)>) {
        publish(&self.app, orders.into_iter().map(|(order, customer)| placed(order, customer)))
            .await;
        idle(&self.app).await;
    }

    /// Gives the charts an hour in which the bank began to fail.
    pub async fn invent_history(&self) {
        let (store, mut random) = (
            Db::store(self.db.pool.clone(), &Default::default()).unwrap(),
            fastrand::Rng::with_seed(3),
        );
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 / 60;
        for ago in 0..=61 {
            let trouble = 16_u64.saturating_sub(ago);
            let sample = Sample {
                minute: now - ago as i64,
                handled: (2_600 - 9 * ago + random.u64(..350) - 30 * trouble)
                    / if ago == 0 { 2 } else { 1 },
                failed: trouble * random.u64(12..20),
                backlog: random.u64(1..6) + 3 * trouble,
                lag_ms: random.u64(2..9) + trouble * random.u64(1..4),
            };
            store.add_samples(&[("payments.charge", sample)], 0).await.unwrap();
        }
    }
}
