//! Both protocols, on RabbitMQ.

use lapin::options::*;
use lapin::types::{AMQPValue, FieldTable};
use modulith::jms::Jms;
use modulith::rabbitmq::RabbitMq;
use modulith::testing::conformance::{self, Broker};
use modulith::transport::{Message, Subscription, Transport};

use super::{builder, round_trip, takes_effect_once_and_in_order};
use crate::sqlite::suite::prelude::*;
use crate::support::proxy::Proxy;
use crate::support::server_url;

round_trip!(by_rabbit: "by-rabbit::key", "by-rabbit", "by-rabbit-sub");
round_trip!(by_two: "by-two::key", "by-two", "by-two-sub");
round_trip!(no_ids: "no-ids::key", "no-ids", "no-ids-sub");
round_trip!(by_jms: "by-jms::key", "by-jms", "by-jms-sub");

struct Server {
    proxy: Proxy,
    admin: lapin::Channel,
    _connection: lapin::Connection,
}

impl Server {
    async fn new() -> Self {
        let url = server_url("AMQP_URL");
        let _connection = lapin::Connection::connect(&url, Default::default()).await.unwrap();
        Self {
            proxy: Proxy::to(url.rsplit('@').next().unwrap()).await,
            admin: _connection.create_channel().await.unwrap(),
            _connection,
        }
    }

    /// With a letter of the password encoded.
    fn url(&self) -> String {
        format!("amqp://guest:gu%65st@{}", self.proxy.address)
    }

    async fn create_exchange(&self, name: &str) {
        let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
        self.admin
            .exchange_declare(
                name.into(),
                lapin::ExchangeKind::Fanout,
                durable,
                FieldTable::default(),
            )
            .await
            .unwrap();
    }

    async fn create_queue(&self, name: &str, exchange: &str) {
        let mut quorum = FieldTable::default();
        quorum.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
        self.admin
            .queue_declare(name.into(), QueueDeclareOptions::durable(), quorum)
            .await
            .unwrap();
        self.admin
            .queue_bind(
                name.into(),
                exchange.into(),
                "".into(),
                Default::default(),
                FieldTable::default(),
            )
            .await
            .unwrap();
    }
}

struct Rabbit(Server);

impl Broker for Rabbit {
    async fn transport(&self) -> impl Transport {
        RabbitMq::new(&self.0.url()).unwrap()
    }

    /// Only what an earlier run has left is removed.
    async fn create(&self, subscription: &Subscription) {
        self.0
            .admin
            .queue_delete(subscription.name.as_str().into(), Default::default())
            .await
            .unwrap();
    }

    fn set_reachable(&self, reachable: bool) {
        self.0.proxy.set_reachable(reachable);
    }
}

struct OverAmqp1(Server);

impl Broker for OverAmqp1 {
    async fn transport(&self) -> impl Transport {
        let jms =
            Jms::new(&self.0.url()).unwrap().topic_address(|topic| format!("/exchanges/{topic}"));
        jms.subscription_address(|subscription| format!("/queues/{}", subscription.name))
    }

    async fn create(&self, Subscription { name, topic, .. }: &Subscription) {
        self.0.admin.queue_delete(name.as_str().into(), Default::default()).await.unwrap();
        self.0.create_exchange(topic).await;
        self.0.create_queue(name, topic).await;
    }

    fn set_reachable(&self, reachable: bool) {
        self.0.proxy.set_reachable(reachable);
    }
}

macro_rules! on_rabbitmq {
    ($test:item) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        #[ignore = "needs RabbitMQ; run scripts/test"]
        $test
    };
}

#[apply(on_rabbitmq)]
async fn the_transport_keeps_its_contract_on_rabbitmq() {
    conformance::transport(&Rabbit(Server::new().await)).await;
}

#[apply(on_rabbitmq)]
async fn the_jms_transport_keeps_its_contract_on_rabbitmq() {
    conformance::transport(&OverAmqp1(Server::new().await)).await;
}

#[apply(on_rabbitmq)]
async fn through_rabbitmq_a_parcel_takes_effect_once_and_in_order() {
    takes_effect_once_and_in_order(by_rabbit::MODULE, &Rabbit(Server::new().await)).await;
}

#[apply(on_rabbitmq)]
async fn through_jms_on_rabbitmq_a_parcel_takes_effect_once_and_in_order() {
    takes_effect_once_and_in_order(by_jms::MODULE, &OverAmqp1(Server::new().await)).await;
}

#[apply(on_rabbitmq)]
async fn two_instances_on_one_rabbitmq_queue_keep_each_keys_order() {
    let (db, rabbit, probe) = (Fixture::new().await, Rabbit(Server::new().await), Probe::default());
    let first = builder(&db, by_two::MODULE, &probe, &rabbit).await.start().await.unwrap();
    let second = db
        .builder(by_two::MODULE, &probe)
        .transport(rabbit.transport().await)
        .start()
        .await
        .unwrap();
    publish(&second, (0..200).map(|n| keyed(n % 3, n))).await;
    probe.until_succeeded(50).await;
    first.shutdown().await.unwrap();
    probe.until_succeeded(200).await;
    probe.assert_key_order();
}

#[apply(on_rabbitmq)]
async fn what_rabbitmq_has_taken_back_is_not_run_beside_its_copy() {
    let (db, rabbit, mended) = (Fixture::new().await, Rabbit(Server::new().await), Gate::default());
    let probe = Probe::with(&mended, async |mended, _| {
        ensure!(mended.is_open(), "stuck");
        Ok(())
    });
    let _app = builder(&db, no_ids::MODULE, &probe, &rabbit).await.start().await.unwrap();
    let send = async |n| {
        // Without an id, the inbox cannot know a copy.
        let mut message = Message::new(format!(r#"{{"n":{n}}}"#));
        message.key = Some("k".into());
        rabbit.transport().await.send("no-ids", vec![message]).await.unwrap();
    };
    for n in 0..5 {
        send(n).await;
    }
    probe.until_started(2).await;
    rabbit.0.proxy.cut_all();
    let first = probe.calls()[0].delivery.event_id();
    probe.until("a copy", |log| log.started.iter().any(|it| it.delivery.event_id() != first)).await;
    mended.open();
    send(5).await;
    eventually("the last", async || db.effects().await.contains(&5)).await;
    assert_eq!(db.effects().await, upto(6));
}

#[apply(on_rabbitmq)]
async fn on_rabbitmq_a_message_that_reaches_no_queue_is_a_failure() {
    async fn check(server: &Server, transport: impl Transport, [missing, unbound]: [&str; 2]) {
        let name = format!("nowhere-{}", uuid::Uuid::now_v7());
        let send = async || transport.send(&name, vec![Message::new("1"), Message::new("2")]).await;
        let error = send().await.unwrap_err().to_string();
        assert!(error.contains(missing), "{error}");
        server.create_exchange(&name).await;
        let error = send().await.unwrap_err().to_string();
        assert!(error.contains(unbound), "{error}");
        server.create_queue(&name, &name).await;
        send().await.unwrap();
    }
    let (rabbit, jms) = (Rabbit(Server::new().await), OverAmqp1(Server::new().await));
    check(&rabbit.0, rabbit.transport().await, ["no exchange", "no queue is bound"]).await;
    check(&jms.0, jms.transport().await, ["cannot send to", "no queue took it"]).await;

    let mut long = Message::new("");
    long.key = Some("k".repeat(256));
    let error = rabbit.transport().await.send("any", vec![long]).await.unwrap_err();
    assert!(error.to_string().contains("a key has at most 255 bytes"), "{error}");
}

#[apply(on_rabbitmq)]
async fn a_rabbitmq_queue_is_filtered_and_is_not_read_if_it_keeps_no_order() {
    logs::capture();
    let (rabbit, name) = (Rabbit(Server::new().await), format!("changed-{}", uuid::Uuid::now_v7()));
    let transport = rabbit.transport().await;
    let mut subscription = Subscription::new(&name, &name);
    subscription.ordered = false;
    subscription.filter = Some("eu.*".into());
    transport.subscribe(&subscription).await.unwrap().close().await;
    for (key, is_routed) in [("eu.1", true), ("us.1", false)] {
        let mut message = Message::new("{}");
        message.key = Some(key.into());
        assert_eq!(transport.send(&name, vec![message]).await.is_ok(), is_routed);
    }

    subscription.ordered = true;
    let _source = transport.subscribe(&subscription).await.unwrap();
    logs::until_line_with(&[&name, "exists with other arguments"]).await;
}

#[test]
fn a_wrong_url_is_refused_without_its_password() {
    let url = "http://me:hunter2@127.0.0.1:port";
    let errors = format!("{:?} {:?}", RabbitMq::new(url).unwrap_err(), Jms::new(url).unwrap_err());
    let url = "amqp://me:hunter2@127.0.0.1:1";
    assert!(!format!("{errors} {:?} {:?}", RabbitMq::new(url), Jms::new(url)).contains("hunter2"));
}
