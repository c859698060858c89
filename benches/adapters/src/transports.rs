//! A backlog goes from PostgreSQL to a broker. The bare client sends the same bodies from memory,
//! with 1,000 unconfirmed at a time and no care for their order.

use std::time::Instant;

use anyhow::{Result, ensure};
use fe2o3_amqp::types::messaging::{Header, Message};
use futures_util::{StreamExt, TryStreamExt, stream};
use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use modulith::jms::Jms;
use modulith::kafka::Kafka;
use modulith::kafka::rdkafka::ClientConfig;
use modulith::kafka::rdkafka::mocking::MockCluster;
use modulith::kafka::rdkafka::producer::{FutureProducer, FutureRecord};
use modulith::operations::Filter;
use modulith::rabbitmq::RabbitMq;
use modulith::testing::{Server, TestDatabase};
use modulith::transport::{Transport, channel};
use modulith::{Module, Modulith, Role};
use sqlx::Postgres;

use crate::{KEYS, compare, padding, url};

const EVENTS: u64 = 30_000;
const WINDOW: usize = 1000;
const TOPIC: &str = "bench";

#[modulith::externalized("bench::key")]
#[derive(serde::Serialize, serde::Deserialize)]
struct Sent {
    key: Option<u64>,
    padding: String,
}

async fn drain(transport: impl Transport, keyed: bool) -> Result<f64> {
    let (pool, _cleanup) =
        Postgres::create(&Server::default()).await.map_err(anyhow::Error::from_boxed)?;
    let builder = || Modulith::builder(pool.clone()).only_modules([Module::at(module_path!())]);
    let publisher = builder().role(Role::Publisher).start().await?;
    let mut tx = publisher.begin().await?;
    for number in 0..EVENTS {
        tx.publish(Sent { key: keyed.then_some(number % KEYS), padding: padding() }).await?;
    }
    tx.commit().await?;
    publisher.shutdown().await?;

    let began = Instant::now();
    let app = builder().transport(transport).start().await?;
    app.wait_until_idle().await?;
    let rate = EVENTS as f64 / began.elapsed().as_secs_f64();
    ensure!(
        app.operations().count(&Filter::completed()).await? == EVENTS,
        "not every message was confirmed"
    );
    Ok(app.shutdown().await.map(|()| rate)?)
}

/// `send` hands one message over, and gives what waits for its confirmation.
async fn flood<F: Future<Output = Result<()>>>(
    mut send: impl AsyncFnMut(u64) -> Result<F>,
) -> Result<f64> {
    let (began, mut unconfirmed) = (Instant::now(), std::collections::VecDeque::new());
    for number in 0..EVENTS {
        unconfirmed.push_back(send(number % KEYS).await?);
        if unconfirmed.len() == WINDOW
            && let Some(oldest) = unconfirmed.pop_front()
        {
            oldest.await?;
        }
    }
    stream::iter(unconfirmed).then(|it| it).try_collect::<()>().await?;
    Ok(EVENTS as f64 / began.elapsed().as_secs_f64())
}

async fn both<T: Transport>(
    name: &str,
    transport: impl Fn() -> Result<T>,
    bare: impl AsyncFn() -> Result<f64>,
) -> Result<()> {
    for (shape, keyed) in [("no key", false), ("1,000 keys", true)] {
        compare(&format!("{name}, {shape}"), async || drain(transport()?, keyed).await, &bare)
            .await?;
    }
    Ok(())
}

async fn kafka() -> Result<()> {
    let cluster = MockCluster::new(1)?;
    cluster.create_topic(TOPIC, 4, 1)?;
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.bootstrap_servers()).set("enable.idempotence", "true");
    let bare = async || {
        let producer: FutureProducer = config.clone().set("linger.ms", "1").create()?;
        // Its first send may wait half a second for a producer id.
        let first = FutureRecord::<(), _>::to(TOPIC).payload("");
        producer.send_result(first).map_err(|it| it.0)?.await?.map_err(|it| it.0)?;
        flood(async |key| {
            let delivery = producer
                .send_result(FutureRecord::to(TOPIC).key(&key.to_string()).payload(&padding()))
                .map_err(|it| it.0)?;
            Ok(async { Ok(delivery.await?.map(drop).map_err(|it| it.0)?) })
        })
        .await
    };
    both("Kafka", || Ok(Kafka::new(&config)?), bare).await
}

async fn rabbitmq() -> Result<()> {
    let url = url("AMQP_URL")?;
    let connection = lapin::Connection::connect(&url, Default::default()).await?;
    let (channel, mut quorum) = (connection.create_channel().await?, FieldTable::default());
    quorum.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
    let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
    channel
        .exchange_declare(TOPIC.into(), lapin::ExchangeKind::Topic, durable, Default::default())
        .await?;
    channel.queue_declare(TOPIC.into(), QueueDeclareOptions::durable(), quorum).await?;
    channel
        .queue_bind(TOPIC.into(), TOPIC.into(), "#".into(), Default::default(), Default::default())
        .await?;
    channel.confirm_select(Default::default()).await?;

    let bare = async || {
        flood(async |key| {
            let persistent = lapin::BasicProperties::default().with_delivery_mode(2);
            let (key, body) = (key.to_string().into(), padding());
            let confirmation = channel
                .basic_publish(TOPIC.into(), key, Default::default(), body.as_bytes(), persistent)
                .await?;
            Ok(async { Ok(confirmation.await.map(drop)?) })
        })
        .await
    };
    both("RabbitMQ", || Ok(RabbitMq::new(&url)?), bare).await?;

    let address = |topic: &str| format!("/exchanges/{topic}");
    let bare = async || {
        let mut connection = fe2o3_amqp::Connection::open("bench", &*url).await?;
        let mut session = fe2o3_amqp::Session::begin(&mut connection).await?;
        let mut sender = fe2o3_amqp::Sender::attach(&mut session, "bench", address(TOPIC)).await?;
        flood(async |_| {
            let durable = Header { durable: true, ..Default::default() };
            let outcome = sender
                .send_batchable(Message::builder().header(durable).value(padding()).build())
                .await?;
            Ok(async { Ok(outcome.await.map(drop)?) })
        })
        .await
    };
    both("JMS", || Ok(Jms::new(&url)?.topic_address(address)), bare).await
}

async fn in_process() -> Result<()> {
    let transport = || {
        let (transport, mut messages) = channel();
        tokio::spawn(async move {
            while let Some(handover) = messages.recv().await {
                handover.confirm();
            }
        });
        Ok(transport)
    };
    let bare = async || {
        let (sender, mut messages) =
            tokio::sync::mpsc::channel::<(String, tokio::sync::oneshot::Sender<()>)>(64);
        tokio::spawn(async move {
            while let Some((_, answer)) = messages.recv().await {
                _ = answer.send(());
            }
        });
        flood(async |_| {
            let (answer, answered) = tokio::sync::oneshot::channel();
            sender.send((padding(), answer)).await?;
            Ok(async { Ok(answered.await?) })
        })
        .await
    };
    both("channel", transport, bare).await
}

pub async fn compare_all() -> Result<()> {
    kafka().await?;
    rabbitmq().await?;
    in_process().await
}
