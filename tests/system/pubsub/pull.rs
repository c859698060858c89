//! Pulling from a service that redelivers as Google's docs say.

use modulith::{permanent, retry_after, subscriber};

use super::Faked;
use crate::sqlite::suite::prelude::*;
use crate::sqlite::suite::subscribers::{Numbered, counts, in_transaction, parcel, with_attribute};
use crate::support::service::wire;

/// A module with one subscriber that has these options.
macro_rules! subscribed {
    ($module:ident: $($option:tt)*) => {
        mod $module {
            use super::*;
            selectable!();

            #[modulith::externalized("parcels")]
            #[derive(serde::Serialize, serde::Deserialize)]
            struct Parcel;

            #[subscriber("parcels-sub", topic = "parcels", event_type = "Parcel", $($option)*)]
            async fn run(message: Numbered, probe: State<Probe>, delivery: Delivery) -> anyhow::Result<()> {
                probe.run(message.n, delivery).await
            }
        }
    };
}

subscribed!(plain:);
subscribed!(few_messages: max_messages = 5, concurrency = 50);
subscribed!(few_bytes: max_bytes = 30_000, concurrency = 50);
subscribed!(narrow: max_messages = 6, concurrency = 3);
subscribed!(confirmed: exactly_once);
subscribed!(dead_lettered: dead_letter = "dead", max_attempts = 5);

impl Faked {
    fn send(&self, keys: i64, numbers: std::ops::Range<i64>) {
        self.service.with(|it| {
            it.send("parcels", numbers.map(|n| parcel(&format!("key-{}", n % keys), n)))
        });
    }

    async fn until_all_acked(&self) {
        self.service.until("all acks", |it| it.backlog("parcels-sub") == 0).await;
    }
}

/// Fails the first three runs of every eleventh message.
fn stumbling() -> Probe {
    Probe::new(async |call| {
        ensure!(call.n % 11 != 4 || call.delivery.attempt() > 3, "not yet");
        Ok(())
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn each_key_keeps_its_order_through_nacks_while_more_arrives() {
    // With little room, most of a key's messages are on their way when one is given back.
    for module in [in_transaction::MODULE, narrow::MODULE] {
        let probe = stumbling();
        let faked = Faked::start(module, &probe).await;
        for round in 0..10 {
            faked.send(5, round * 10..round * 10 + 10);
            probe.until_succeeded(round as usize * 6).await;
        }
        faked.until_all_acked().await;
        probe.assert_key_order();
        assert_eq!(probe.succeeded_sorted(), upto(100));
        assert!(counts(&faked.app).nacked >= 27);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_key_holds_up_no_other_and_its_lease_is_extended() {
    let gate = Gate::default();
    let probe = Probe::with(&gate, async |gate, call| {
        if call.n == 0 {
            gate.pass().await;
        }
        Ok(())
    });
    let faked = Faked::start(plain::MODULE, &probe).await;
    faked.send(4, 0..40);
    faked.service.until("the other keys", |it| it.backlog("parcels-sub") == 10).await;
    let extensions = faked.service.with(|it| it.extensions);
    faked.service.until("an extension", |it| it.extensions > extensions || extensions >= 10).await;
    assert!(probe.succeeded().iter().all(|n| n % 4 != 0));
    gate.open();
    faked.until_all_acked().await;
    probe.assert_key_order();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_that_waits_long_and_fills_the_limits_makes_room_for_others() {
    let probe =
        Probe::new(
            async |call| if call.n == 0 { Err(retry_after(HOUR, "later").into()) } else { Ok(()) },
        );
    let faked = Faked::start(few_messages::MODULE, &probe).await;
    faked.send(1, 0..8);
    faked.service.with(|it| it.send("parcels", [parcel("another", 8)]));
    probe.until_succeeded(1).await;
    assert_eq!(probe.succeeded(), [8]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_instance_holds_no_more_than_its_limits_whatever_the_service_sends() {
    for (module, limit) in [(few_messages::MODULE, 5), (few_bytes::MODULE, 3)] {
        let turns = std::sync::Arc::new(tokio::sync::Semaphore::new(0));
        let probe = Probe::with(&turns, async |turns, _| {
            turns.acquire().await?.forget();
            Ok(())
        });
        let faked = Faked::start(module, &probe).await;
        let large = |n| with_attribute(parcel("", n), "padding", &"x".repeat(10_000));
        faked.service.with(|it| it.send("parcels", (0..20).map(large)));
        for done in 0..=20 - limit {
            probe.until_started(done + limit).await;
            // An ack takes a tenth of a second, in which any further run would have begun.
            faked.service.until("the ack", |it| it.backlog("parcels-sub") == 20 - done).await;
            assert_eq!(probe.started().len(), done + limit);
            turns.add_permits(1);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_that_keeps_failing_is_dead_lettered_and_its_key_goes_on_in_order() {
    let probe = Probe::new(async |call| match call.n {
        1 => bail!("never"),
        2 if call.delivery.attempt() < 7 => bail!("its own first failures"),
        3 => Err(permanent("not ever").into()),
        _ => Ok(()),
    });
    let faked = Faked::start(dead_lettered::MODULE, &probe).await;
    faked.send(1, 0..6);
    faked.until_all_acked().await;

    assert_eq!(probe.started()[..7], [0, 1, 1, 1, 1, 1, 2]);
    assert_eq!(probe.succeeded(), [0, 2, 4, 5]);
    let dead = faked.service.with(|it| it.sent_to("dead"));
    let dead =
        dead.iter().map(|it| (&*it.data, &*it.ordering_key, &*it.attributes["deadLetterReason"]));
    let bodies = [1, 3].map(|n| parcel("", n).body);
    assert_eq!(
        Vec::from_iter(dead),
        [(&*bodies[0], "key-0", "never"), (&*bodies[1], "key-0", "not ever")]
    );
    assert_eq!(faked.service.with(|it| it.backlog("dead-kept")), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dead_letter_that_the_service_refuses_is_stored() {
    let faked =
        Faked::start(dead_lettered::MODULE, &Probe::new(async |_| Err(permanent("no").into())))
            .await;
    faked.service.with(|it| it.resources.remove("projects/shop/topics/dead"));
    faked.send(1, 0..1);
    faked.until_all_acked().await;
    assert_eq!(statuses(&faked.app).await, [Status::Abandoned]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_that_cannot_be_stored_is_not_acknowledged() {
    let faked =
        Faked::start(plain::MODULE, &Probe::new(async |_| Err(permanent("no").into()))).await;
    let refuse = "CREATE TRIGGER full BEFORE INSERT ON modulith_delivery BEGIN SELECT raise(ABORT, 'full'); END";
    faked.db.execute(refuse).await;
    faked.send(1, 0..1);
    eventually("two nacks", async || counts(&faked.app).nacked >= 2).await;
    faked.db.execute("DROP TRIGGER full").await;
    faked.until_all_acked().await;
    assert_eq!(statuses(&faked.app).await, [Status::Abandoned]);
}

#[tokio::test(flavor = "multi_thread")]
async fn while_the_database_is_away_messages_are_kept_and_use_up_no_attempts() {
    let probe = Probe::default();
    let faked = Faked::start(dead_lettered::MODULE, &probe).await;
    faked.db.execute("ALTER TABLE modulith_inbox RENAME TO away").await;
    faked.send(2, 0..10);
    logs::until_line_with(&["delivery waits", "no such table: modulith_inbox"]).await;
    faked.db.execute("ALTER TABLE away RENAME TO modulith_inbox").await;
    faked.until_all_acked().await;
    probe.assert_key_order();
    assert_eq!((counts(&faked.app).handled, counts(&faked.app).nacked), (10, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn it_subscribes_again_after_any_end_of_the_stream() {
    let probe = Probe::default();
    let faked = Faked::start(plain::MODULE, &probe).await;
    for (n, status) in (0..).zip([wire::NOT_FOUND, wire::OK, wire::UNKNOWN, wire::UNAVAILABLE]) {
        faked.service.with(|it| it.stream_failures.push_back(status));
        faked.send(1, n..n + 1);
        faked.until_all_acked().await;
    }
    assert_eq!(probe.succeeded(), upto(4));
    assert_eq!(
        faked.service.with(|it| (it.streams.len(), it.streams[4].max_outstanding_messages)),
        (5, 1000)
    );
    assert!(logs::has_line_with(&["parcels-sub", "it does not exist; provision it"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ack_that_is_not_confirmed_is_reported_and_the_message_takes_no_effect_again() {
    let probe = Probe::default();
    let faked = Faked::start(confirmed::MODULE, &probe).await;
    faked.service.with(|it| it.ack_failures.push_back(wire::INVALID_ARGUMENT));
    faked.send(1, 0..1);
    faked.service.until("the ack", |it| it.ack_failures.is_empty()).await;
    logs::until_line_with(&["an acknowledgement was not confirmed"]).await;
    faked.service.with(|it| it.expire_leases());
    faked.until_all_acked().await;
    assert_eq!((probe.started(), counts(&faked.app).duplicates), (vec![0], 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_shutdown_lets_handlers_finish_acknowledges_them_and_gives_back_the_rest() {
    for module in [plain::MODULE, confirmed::MODULE] {
        let gate = Gate::default();
        let probe = Probe::with(&gate, async |gate, call| match call.n {
            2 => Err(retry_after(HOUR, "later").into()),
            _ => {
                gate.pass().await;
                Ok(())
            }
        });
        let faked = Faked::start(module, &probe).await;
        faked.send(3, 0..9);
        probe.until_started(3).await;
        let (stopped, ()) = tokio::join!(faked.app.shutdown(), async {
            // It says that it is leaving only after it has stopped taking messages.
            eventually("the stop", async || {
                faked.db.number("SELECT leaving FROM modulith_instance").await == 1
            })
            .await;
            gate.open();
        });
        stopped.unwrap();
        assert_eq!(probe.succeeded_sorted(), [0, 1]);
        assert_eq!(faked.service.with(|it| it.backlog("parcels-sub")), 7);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handler_that_outlasts_the_shutdown_timeout_is_cut_short_and_rolled_back() {
    let probe = Probe::new(async |_| std::future::pending().await);
    let faked = Faked::start(in_transaction::MODULE, &probe).await;
    faked.send(1, 0..2);
    probe.until_started(1).await;
    in_time("the end", faked.app.run_until_idle(Duration::ZERO)).await.unwrap();
    faked.service.until("the nacks", |it| it.outstanding() == 0).await;
    assert_eq!(
        (faked.service.with(|it| it.backlog("parcels-sub")), faked.db.effects().await),
        (2, vec![])
    );
}
