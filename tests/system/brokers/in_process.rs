use modulith::LocalBroker;
use modulith::testing::conformance::{self, Broker};
use modulith::transport::{Channel, Subscription, Transport, channel};
use tokio::sync::watch;

use super::{round_trip, takes_effect_once_and_in_order};
use crate::sqlite::suite::prelude::*;

round_trip!(by_channel: "by-channel::key", "by-channel", "by-channel-sub");
round_trip!(elsewhere: "elsewhere-1::key", "elsewhere-1", "elsewhere-sub");

/// An application that takes the messages itself.
struct Receiver(Channel, watch::Sender<bool>);

impl Receiver {
    fn new() -> Self {
        let ((transport, mut messages), (up, is_up)) = (channel(), watch::channel(true));
        tokio::spawn(async move {
            while let Some(handover) = messages.recv().await {
                if *is_up.borrow() { handover.confirm() } else { handover.fail("it is down") }
            }
        });
        Self(transport, up)
    }
}

impl Broker for Receiver {
    async fn transport(&self) -> impl Transport {
        self.0.clone()
    }

    async fn create(&self, _: &Subscription) {}

    fn set_reachable(&self, reachable: bool) {
        self.1.send_replace(reachable);
    }
}

#[tokio::test]
async fn the_channel_keeps_its_contract() {
    conformance::transport(&Receiver::new()).await;
}

#[tokio::test]
async fn a_row_completes_only_when_its_message_is_confirmed() {
    let (db, (transport, mut messages)) = (Fixture::new().await, channel());
    let app = db
        .builder(by_channel::MODULE, &Probe::default())
        .transport(transport)
        .start()
        .await
        .unwrap();
    publish(&app, [keyed("k", 1), keyed("k", 2)]).await;
    let first = in_time("a message", messages.recv()).await.unwrap();
    let sent = first.message.clone();
    drop(first);
    let again = in_time("it again", messages.recv()).await.unwrap();
    assert_eq!(
        (&again.message, count(&app, Filter::completed().event_type("Parcel")).await),
        (&sent, 0)
    );
    again.confirm();
    in_time("the next", messages.recv()).await.unwrap().fail(modulith::permanent("no"));
    until_count(&app, Filter::abandoned(), 1).await;
    assert_eq!(db.effects().await, [1]);
}

#[tokio::test]
async fn topics_go_to_their_own_transports() {
    let (db, brokers) = (Fixture::new().await, [LocalBroker::new(), LocalBroker::new()]);
    let builder = |pattern| {
        db.builder(elsewhere::MODULE, &Probe::default())
            .transport_for([pattern], brokers[1].clone())
    };
    let slip = builder("elsewere-1").start().await.unwrap_err().to_string();
    assert!(
        slip.contains("did you mean `elsewhere-1`?") && slip.contains("there is no transport"),
        "{slip}"
    );

    let app = builder("elsewhere-*").transport(brokers[0].clone()).start().await.unwrap();
    publish(&app, [job(1)]).await;
    publish(&app, [serde_json::from_str::<by_channel::Parcel>(r#"{"n":2}"#).unwrap()]).await;
    idle(&app).await;
    let sent = brokers
        .map(|broker| ["by-channel", "elsewhere-1"].map(|topic| broker.messages(topic).len()));
    assert_eq!((sent, db.effects().await), ([[1, 0], [0, 1]], vec![1]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn through_the_channel_a_parcel_takes_effect_once_and_in_order() {
    takes_effect_once_and_in_order(by_channel::MODULE, &Receiver::new()).await;
}
