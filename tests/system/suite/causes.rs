//! Which event has caused which.

use modulith::{LocalBroker, externalized, permanent, subscriber};
use serde::{Deserialize, Serialize};

use super::prelude::*;
use super::subscribers::Numbered;

mod chain {
    use super::*;
    selectable!();

    #[modulith::event]
    #[derive(Serialize, Deserialize)]
    pub struct Ordered;

    #[externalized("chain")]
    #[derive(Serialize, Deserialize)]
    pub struct Charged {
        n: i64,
    }

    #[module_listener(id = "chain.charge")]
    async fn charge(
        _: Ordered,
        tx: &mut Tx<Db>,
        probe: State<Probe>,
        delivery: Delivery,
    ) -> anyhow::Result<()> {
        tx.publish(Charged { n: 2 }).await?;
        probe.run(1, delivery).await
    }

    #[subscriber("chain-sub", topic = "chain")]
    async fn ship(
        message: Numbered,
        tx: &mut Tx<Db>,
        probe: State<Probe>,
        delivery: Delivery,
    ) -> anyhow::Result<()> {
        tx.publish(keyed("parcel", 3)).await?;
        probe.run(message.n, delivery).await
    }
}

#[apply(scenario)]
async fn each_event_knows_its_cause_and_its_root_also_across_a_broker() {
    let db = Fixture::new().await;
    let probe = Probe::new(async |call| match call.n {
        3 => Err(permanent("no address").into()),
        _ => Ok(()),
    });
    let builder = db.builder(chain::MODULE, &probe).only_modules([plain::MODULE]);
    let app = builder.transport(LocalBroker::new()).start().await.unwrap();
    publish(&app.with_metadata("tenant", "ac\"me").unwrap(), [chain::Ordered]).await;
    idle(&app).await;

    let deliveries = Vec::from_iter(probe.calls().into_iter().map(|call| call.delivery));
    let ids = Vec::from_iter(deliveries.iter().map(Delivery::event_id));
    let causes =
        Vec::from_iter(deliveries.iter().map(|it| (it.causation_id(), it.correlation_id())));
    assert_eq!(causes, [(None, ids[0]), (Some(ids[0]), ids[0]), (Some(ids[1]), ids[0])]);
    assert_eq!(Vec::from_iter(deliveries[2].metadata().iter()), [("tenant", "ac\"me")]);
    logs::until_line_with(&["abandoned", &format!("correlation_id={}", ids[0])]).await;

    let trace = app.operations().trace(ids[1]).await.unwrap().events;
    let tree = Vec::from_iter(
        trace.iter().map(|it| (it.depth, &*it.event_type, &*it.rows[0].listener_id)),
    );
    assert_eq!(
        tree,
        [(0, "Ordered", "chain.charge"), (1, "Charged", "topic:chain"), (2, "Job", "plain")]
    );
    db.run("trace 1").await.ended(0, "          -> plain, row 3, ABANDONED: no address");
    db.run(&format!("trace {}", uuid::Uuid::nil())).await.ended(2, "there is no event");

    publish(&app.with_metadata("subtenant", "ac\"me").unwrap(), [job(4)]).await;
    publish(&app.with_metadata("tenant", "AC\"ME").unwrap(), [job(5)]).await;
    assert_eq!(count(&app, Filter::all().metadata("tenant", "ac\"me")).await, 3);
    assert_eq!(db.run("--json list -m tenant=AC\"ME").await.json().as_array().unwrap().len(), 1);
}
