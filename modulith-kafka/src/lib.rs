//! Sends to Kafka and consumes from it, through librdkafka.

mod consumer;
mod offsets;

use std::sync::{Arc, Mutex, PoisonError};

use modulith_runtime::transport::{
    Batching, Guarantees, Message, Source, Subscription, Topology, Transport, async_trait,
};
use modulith_runtime::{BoxError, permanent};
pub use rdkafka;
use rdkafka::ClientConfig;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};

/// What the application may set otherwise.
const DEFAULTS: [(&str, &str); 4] = [
    // As Java's producers do; librdkafka's own default would put a key in another partition.
    ("partitioner", "murmur2_random"),
    // The outbox retries, and keeps the reason.
    ("message.timeout.ms", "10000"),
    // Batches form while a request is under way; waiting for more would hold up each key.
    ("linger.ms", "0"),
    // Above the largest event, so that the broker's limit decides.
    ("message.max.bytes", "10000000"),
];

/// What a confirmation's meaning rests on. Idempotence also refuses any `acks` but `all`.
const REQUIRED: [(&str, &str); 2] =
    [("enable.idempotence", "true"), ("delivery.report.only.error", "false")];

/// The Kafka transport. Cheap to clone.
///
/// ```no_run
/// # use modulith_kafka::{Kafka, rdkafka};
/// let mut config = rdkafka::ClientConfig::new();
/// config.set("bootstrap.servers", "localhost:9092");
/// let kafka = Kafka::new(&config)?;
/// # Ok::<(), rdkafka::error::KafkaError>(())
/// ```
#[derive(Clone)]
pub struct Kafka {
    config: ClientConfig,
    producer: Arc<Mutex<FutureProducer>>,
}

impl Kafka {
    /// A transport with librdkafka's settings, for its producer and its consumers. It connects in
    /// the background, so a broker that is down is no error.
    pub fn new(config: &ClientConfig) -> KafkaResult<Self> {
        if config.get("bootstrap.servers").or(config.get("metadata.broker.list")).is_none() {
            return Err(KafkaError::ClientCreation("set `bootstrap.servers`".into()));
        }
        Ok(Self { config: config.clone(), producer: Arc::new(Mutex::new(producer(config)?)) })
    }

    /// After a fatal error a producer takes nothing more.
    fn producer(&self) -> KafkaResult<FutureProducer> {
        let mut current = self.producer.lock().unwrap_or_else(PoisonError::into_inner);
        if current.client().fatal_error().is_some() {
            *current = producer(&self.config)?;
        }
        Ok(current.clone())
    }
}

fn producer(config: &ClientConfig) -> KafkaResult<FutureProducer> {
    completed(config, &DEFAULTS, &REQUIRED)?.create()
}

fn completed(
    config: &ClientConfig,
    defaults: &[(&str, &str)],
    required: &[(&str, &str)],
) -> KafkaResult<ClientConfig> {
    if let Some((name, value)) =
        required.iter().find(|(name, value)| config.get(name).is_some_and(|set| set != *value))
    {
        return Err(KafkaError::ClientCreation(format!(
            "modulith needs `{name}` to be `{value}`; leave it out"
        )));
    }
    let mut completed = config.clone();
    for &(name, value) in
        defaults.iter().chain(required).filter(|(name, _)| config.get(name).is_none())
    {
        completed.set(name, value);
    }
    Ok(completed)
}

#[async_trait]
impl Transport for Kafka {
    async fn prepare(&self, topology: &Topology) -> Result<(), BoxError> {
        let sent_to =
            topology.topics.iter().filter(|topic| !topic.is_computed()).map(|topic| &topic.name);
        let subscribed = topology
            .subscriptions
            .iter()
            .flat_map(|it| [&it.topic].into_iter().chain(&it.dead_letter));
        sent_to.chain(subscribed).try_for_each(|topic| check_name(topic))
    }

    /// The client makes its own batches from the sends that are under way.
    fn batching(&self) -> Batching {
        let mut batching = Batching::default();
        (batching.concurrency, batching.bytes) = (1000, 64 << 10);
        batching
    }

    fn guarantees(&self) -> Guarantees {
        Guarantees::ALL
    }

    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        check_name(topic).map_err(permanent)?;
        let (producer, mut results, mut deliveries) = (self.producer()?, Vec::new(), Vec::new());
        for Message { body, key, attributes, .. } in &messages {
            let headers = attributes.iter().map(|(key, value)| Header { key, value: Some(value) });
            let mut record = FutureRecord::to(topic)
                .payload(body)
                .headers(headers.fold(OwnedHeaders::new(), OwnedHeaders::insert));
            record.key = key.as_ref();
            match producer.send_result(record) {
                Ok(delivery) => deliveries.push(delivery),
                Err((error, _)) => results.push(Err(error)),
            }
        }
        // Also after a failure, so that nothing is left to arrive later.
        for delivery in deliveries {
            results.push(
                delivery.await.map_or(Err(KafkaError::Canceled), |it| {
                    it.map(drop).map_err(|(error, _)| error)
                }),
            );
        }
        results.into_iter().collect::<KafkaResult<()>>().map_err(|error| {
            match error.rdkafka_error_code() {
                Some(RDKafkaErrorCode::MessageSizeTooLarge | RDKafkaErrorCode::InvalidRecord) => {
                    permanent(error).into()
                }
                _ => error.into(),
            }
        })
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        if subscription.filter.is_some() {
            return Err("Kafka has no filters; choose messages with `event_type`".into());
        }
        Ok(Box::new(consumer::Group::join(&self.config, subscription)?))
    }
}

fn check_name(topic: &str) -> Result<(), BoxError> {
    match topic.len() <= 249
        && topic.bytes().all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it))
    {
        true => Ok(()),
        false => Err(format!(
            "{topic:?} is no name for a Kafka topic; use up to 249 letters, digits and `._-`"
        )
        .into()),
    }
}

/// The settings may hold passwords.
impl std::fmt::Debug for Kafka {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Kafka").finish_non_exhaustive()
    }
}
