//! Runs that put an event off, or never reach its handler. They are no failures.

use modulith::{LocalBroker, retry_after};

use super::prelude::*;
use super::subscribers::in_transaction;

fn putting_off_three_times() -> Probe {
    Probe::new(async |call| match call.delivery.attempt() {
        ..=3 => Err(retry_after(ms(1), "not yet").into()),
        _ => Ok(()),
    })
}

#[apply(scenario)]
async fn retry_after_uses_up_no_attempt() {
    let (db, probe) = (Fixture::new().await, putting_off_three_times());
    let builder = db.builder(plain::MODULE, &probe).only_modules([in_transaction::MODULE]);
    let app = builder.transport(LocalBroker::new()).max_attempts(1).start().await.unwrap();
    publish(&app, [job(0)]).await;
    publish(&app, [in_transaction::Parcel { key: "a".into(), n: 1 }]).await;
    drained(&app).await;
    assert_eq!((probe.started().len(), probe.succeeded_sorted()), (8, vec![0, 1]));
}

#[apply(scenario)]
async fn a_paused_subscription_uses_up_none_of_the_senders_attempts() {
    let db = Fixture::new().await;
    let builder = db.builder(in_transaction::MODULE, &Probe::default()).max_attempts(1);
    let app = builder.transport(LocalBroker::new()).start().await.unwrap();
    app.operations().pause(&["subscription:parcels-sub"]).await.unwrap();
    publish(&app, [in_transaction::Parcel { key: "a".into(), n: 1 }]).await;
    eventually("two tries", async || rows(&app, Filter::all()).await[0].completion_attempts >= 2)
        .await;

    app.operations().resume(&["subscription:parcels-sub"]).await.unwrap();
    drained(&app).await;
    assert_eq!(db.effects().await, [1]);
}

#[apply(scenario)]
async fn good_rows_between_two_heaps_get_through() {
    for (is_put_off, delay) in [(true, HOUR), (true, ms(100)), (false, HOUR), (false, ms(100))] {
        let probe = Probe::new(move |call| async move {
            match call.n {
                0..10 => Ok(()),
                _ if is_put_off => Err(retry_after(delay, "later").into()),
                _ => bail!("broken"),
            }
        });
        let db = Fixture::new().await;
        publish(&db.publisher(plain::MODULE).await, (-3_000..3_010).map(|n| keyed(n, n))).await;
        let app = db.builder(plain::MODULE, &probe).backoff(delay..delay).start().await.unwrap();
        probe.until_succeeded(10).await;
        app.shutdown().await.unwrap();
    }
}
