//! The contract of `Transport`.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use modulith_runtime::transport::{
    EVENT_ID, EVENT_TYPE, Message, Redelivery, Refusal, Source, Subscription, Topic, Topology,
    Transport,
};
use uuid::Uuid;

use super::check;

const KEYS: usize = 4;
const EACH_KEY: usize = 25;
/// Between the tries of a send.
const PAUSE: Duration = Duration::from_millis(100);

/// The broker that a transport is checked against.
#[allow(async_fn_in_trait)]
pub trait Broker {
    /// A new client.
    async fn transport(&self) -> impl Transport;

    /// Creates `subscription` and its topic, unless the transport does.
    async fn create(&self, subscription: &Subscription);

    /// Takes the broker away from its clients, or brings it back.
    fn set_reachable(&self, reachable: bool);
}

/// Checks a transport as far as its [`guarantees`](Transport::guarantees) go, each part on a new topic.
pub async fn transport(broker: &impl Broker) {
    let guarantees = broker.transport().await.guarantees();
    macro_rules! checks {
        ($($name:ident if $applies:expr,)*) => {$(
            if $applies {
                let line = Line::open(broker).await;
                check(stringify!($name), line.$name(broker)).await;
            }
        )*};
    }
    checks! {
        a_send_fails_while_the_broker_is_away_and_works_once_it_is_back if true,
        a_message_arrives_as_it_was_sent if guarantees.subscribes,
        each_key_keeps_its_order_through_an_outage if guarantees.ordered,
        what_was_not_acknowledged_comes_to_the_next_instance if guarantees.durable,
    }
}

/// A transport, and a topic with one subscription.
struct Line {
    transport: Box<dyn Transport>,
    subscription: Subscription,
}

fn message(key: usize, number: usize) -> Message {
    let mut message = Message::new(number.to_string());
    message.key = Some(format!("key {key}"));
    message.attributes.insert(EVENT_ID.into(), Uuid::now_v7().to_string());
    message.attributes.insert(EVENT_TYPE.into(), "Checked".into());
    message
}

async fn take(source: &mut dyn Source) -> Message {
    let (incoming, receipt) = source.next().await;
    receipt.ack();
    incoming.message
}

impl Line {
    async fn open(broker: &impl Broker) -> Self {
        let name = format!("conformance-{}", Uuid::now_v7().simple());
        let subscription = Subscription::new(&format!("{name}-subscription"), &name);
        broker.create(&subscription).await;
        let transport = broker.transport().await;
        let mut topology = Topology::default();
        topology.topics.push(Topic::new(&name));
        topology.subscriptions.push(subscription.clone());
        transport.prepare(&topology).await.unwrap();
        Self { transport: Box::new(transport), subscription }
    }

    async fn subscribe(&self) -> Box<dyn Source> {
        self.transport.subscribe(&self.subscription).await.unwrap()
    }

    /// Tries until the broker has them, as the dispatcher does.
    async fn send(&self, messages: &[Message]) {
        while let Err(error) =
            self.transport.send(&self.subscription.topic, messages.to_vec()).await
        {
            println!("a send failed: {error}");
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn a_send_fails_while_the_broker_is_away_and_works_once_it_is_back(
        &self,
        broker: &impl Broker,
    ) {
        self.send(&[message(0, 0)]).await;
        broker.set_reachable(false);
        self.transport.send(&self.subscription.topic, vec![message(0, 1)]).await.unwrap_err();
        broker.set_reachable(true);
        self.send(&[message(0, 1)]).await;
    }

    async fn a_message_arrives_as_it_was_sent(&self, _: &impl Broker) {
        let mut source = self.subscribe().await;
        let (mut rich, mut large) = (message(0, 0), message(0, 0));
        (rich.body, rich.key) = (vec![0xff, 0, 0xfe], Some("Ünï. 💶".into()));
        (large.body, large.key) = (vec![b'x'; 500_000], None);
        let traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
        rich.attributes
            .extend([("traceparent".into(), traceparent.into()), ("note".into(), "é\n\"".into())]);
        for sent in [rich, large] {
            let receive = async {
                if source.redelivery() != Redelivery::Kept {
                    source.next().await.1.nack(&Refusal::new("once", Duration::ZERO));
                }
                take(&mut *source).await
            };
            let ((), mut arrived) = tokio::join!(self.send(std::slice::from_ref(&sent)), receive);
            // A broker may add its own.
            arrived.attributes.retain(|name, _| sent.attributes.contains_key(name));
            assert!(
                arrived == sent,
                "{:?} came as {:?}",
                (sent.key, sent.attributes),
                (arrived.key, arrived.attributes)
            );
        }
        source.close().await;
    }

    async fn each_key_keeps_its_order_through_an_outage(&self, broker: &impl Broker) {
        let mut source = self.subscribe().await;
        let send = async |key| {
            for number in 0..EACH_KEY {
                if (key, number) == (0, EACH_KEY / 2) {
                    broker.set_reachable(false);
                    _ = self
                        .transport
                        .send(&self.subscription.topic, vec![message(key, number)])
                        .await;
                    broker.set_reachable(true);
                }
                self.send(&[message(key, number)]).await;
            }
        };
        let mut next = BTreeMap::<_, usize>::new();
        let receive = async {
            while next.values().sum::<usize>() < KEYS * EACH_KEY {
                let message = take(&mut *source).await;
                let (number, expected) =
                    (message.json::<usize>().unwrap(), next.entry(message.key).or_default());
                assert!(number <= *expected, "{number} overtook {expected}");
                *expected += usize::from(number == *expected);
            }
        };
        tokio::join!(join_all((0..KEYS).map(send)), receive);
        source.close().await;
    }

    async fn what_was_not_acknowledged_comes_to_the_next_instance(&self, _: &impl Broker) {
        let sent = [0, 1, 2].map(|number| message(0, number));
        self.send(&sent[..1]).await;
        self.send(&sent[1..2]).await;
        let mut first = self.subscribe().await;
        assert_eq!(take(&mut *first).await.body, b"0");
        first.next().await.1.nack(&Refusal::new("stopping", Duration::ZERO));
        first.close().await;

        self.send(&sent[2..]).await;
        let mut second = self.subscribe().await;
        let mut bodies = Vec::new();
        while bodies.last().is_none_or(|body| body != b"2") {
            bodies.push(take(&mut *second).await.body);
        }
        // A broker may repeat what was acknowledged.
        assert!(bodies.ends_with(&[b"1".to_vec(), b"2".to_vec()]), "{bodies:?}");
        second.close().await;
    }
}
