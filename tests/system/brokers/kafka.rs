//! On librdkafka's mock cluster.

use modulith::kafka::Kafka;
use modulith::kafka::rdkafka::consumer::{BaseConsumer, Consumer};
use modulith::kafka::rdkafka::mocking::MockCluster;
use modulith::kafka::rdkafka::producer::DefaultProducerContext;
use modulith::kafka::rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use modulith::kafka::rdkafka::{ClientConfig, Offset, TopicPartitionList};
use modulith::testing::conformance::{self, Broker};
use modulith::transport::{Message, Subscription, Transport};

use super::{builder, round_trip, takes_effect_once_and_in_order};
use crate::sqlite::suite::prelude::*;
use crate::support::DEADLINE;

round_trip!(by_kafka: "by-kafka::key", "by-kafka", "by-kafka-sub");

struct Cluster(MockCluster<'static, DefaultProducerContext>, i32);

impl Cluster {
    fn with_partitions(partitions: i32) -> Self {
        Self(MockCluster::new(1).unwrap(), partitions)
    }

    fn config(&self) -> ClientConfig {
        let quick = [
            ("message.timeout.ms", "1500"),
            ("reconnect.backoff.max.ms", "200"),
            ("auto.commit.interval.ms", "50"),
            // The mock takes this long over each rebalance.
            ("session.timeout.ms", "4000"),
            ("heartbeat.interval.ms", "300"),
        ];
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.0.bootstrap_servers());
        quick.into_iter().for_each(|(name, value)| _ = config.set(name, value));
        config
    }

    fn observer(&self) -> BaseConsumer {
        self.config().set("group.id", "by-kafka-sub").create().unwrap()
    }
}

impl Broker for Cluster {
    async fn transport(&self) -> impl Transport {
        Kafka::new(&self.config()).unwrap()
    }

    async fn create(&self, subscription: &Subscription) {
        self.0.create_topic(&subscription.topic, self.1, 1).unwrap();
    }

    fn set_reachable(&self, reachable: bool) {
        (if reachable { self.0.broker_up(1) } else { self.0.broker_down(1) }).unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_transport_keeps_its_contract() {
    conformance::transport(&Cluster::with_partitions(3)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_parcel_takes_effect_once_and_in_order() {
    takes_effect_once_and_in_order(by_kafka::MODULE, &Cluster::with_partitions(3)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn what_another_producer_has_compressed_is_read() {
    let (cluster, subscription) = (Cluster::with_partitions(1), Subscription::new("any", "packed"));
    cluster.create(&subscription).await;
    let (codecs, body) = (["gzip", "snappy", "lz4", "zstd"], "x".repeat(1000));
    for codec in codecs {
        let producer = Kafka::new(cluster.config().set("compression.codec", codec)).unwrap();
        producer.send("packed", vec![Message::new(&*body)]).await.unwrap();
    }
    let mut source = cluster.transport().await.subscribe(&subscription).await.unwrap();
    for codec in codecs {
        assert_eq!(in_time(codec, source.next()).await.0.message.body, body.as_bytes());
    }
    source.close().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_offset_waits_for_a_failing_message_while_other_keys_go_on() {
    let (db, cluster, mended) =
        (Fixture::new().await, Cluster::with_partitions(1), Gate::default());
    let probe = Probe::with(&mended, async |mended, call| {
        ensure!(call.n != 1 || mended.is_open(), "stuck");
        Ok(())
    });
    let app = builder(&db, by_kafka::MODULE, &probe, &cluster).await.start().await.unwrap();
    for n in 0..4 {
        publish(&app, [keyed(n, n)]).await;
        idle(&app).await;
    }
    let observer = cluster.observer();
    let committed = || {
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition("by-kafka", 0);
        observer.committed_offsets(partitions, DEADLINE).unwrap().elements()[0].offset()
    };
    probe.until_succeeded(3).await;
    eventually("a commit", async || committed() != Offset::Invalid).await;
    app.shutdown().await.unwrap();
    assert_eq!(committed(), Offset::Offset(1));

    mended.open();
    let _app = db
        .builder(by_kafka::MODULE, &probe)
        .transport(cluster.transport().await)
        .start()
        .await
        .unwrap();
    eventually("the last commit", async || committed() == Offset::Offset(4)).await;
    assert_eq!(db.sorted_effects().await, upto(4));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn keys_fall_into_the_partitions_that_java_gives_them() {
    let cluster = Cluster::with_partitions(0);
    cluster.0.create_topic("keys", 50, 1).unwrap();
    let (kafka, observer) = (cluster.transport().await, cluster.observer());
    // What Kafka's `Utils.murmur2` gives for each.
    for (key, hash) in [("21", -973_932_308), ("foobar", -790_332_482), ("abc", 479_470_107)] {
        let mut message = Message::new("");
        message.key = Some(key.into());
        kafka.send("keys", vec![message]).await.unwrap();
        assert_eq!(
            observer.fetch_watermarks("keys", (hash & i32::MAX) % 50, DEADLINE).unwrap(),
            (0, 1),
            "{key}"
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_message_that_is_too_large_is_abandoned_and_a_fatal_error_heals() {
    let (db, cluster) = (Fixture::new().await, Cluster::with_partitions(1));
    let app =
        builder(&db, by_kafka::MODULE, &Probe::default(), &cluster).await.start().await.unwrap();
    cluster.0.request_errors(
        RDKafkaApiKey::Produce,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE],
    );
    publish(&app, [keyed("a", 1)]).await;
    until_count(&app, Filter::abandoned(), 1).await;
    cluster.0.request_errors(
        RDKafkaApiKey::Produce,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED],
    );
    publish(&app, [keyed("b", 2)]).await;
    until_count(&app, Filter::completed().event_type("Parcel").error("*"), 1).await;
}

#[test]
fn settings_that_would_lose_messages_are_refused() {
    let cluster = Cluster::with_partitions(1);
    for (name, value) in [("enable.idempotence", "false"), ("acks", "0")] {
        assert!(
            Kafka::new(cluster.config().set(name, value)).unwrap_err().to_string().contains(name)
        );
    }
    assert!(
        Kafka::new(&ClientConfig::new()).unwrap_err().to_string().contains("bootstrap.servers")
    );
}
