use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{
    Batching, EVENT_ID, EVENT_TYPE, Guarantees, Incoming, Message, Pusher, Source, Subscription,
    Transport, async_trait,
};
use crate::{BoxError, retry_after};

const KEPT_MESSAGES: usize = 100_000;
const KEPT_BYTES: usize = 64 * 1024 * 1024;

/// The transport for running with no broker. Its clones are one broker.
///
/// It accepts a message once every subscription has taken it. Until then the message stays in the
/// sender's row, so none is lost with the process, and a subscriber that fails holds up that key
/// for the whole topic. It ignores filters.
///
/// It keeps each topic's latest messages in memory: up to 100,000 of them, or 64 MiB.
///
/// ```
/// let broker = modulith_runtime::LocalBroker::new();
/// assert!(broker.messages("order-events").is_empty());
/// ```
#[derive(Clone, Default)]
pub struct LocalBroker {
    topics: Arc<Mutex<HashMap<String, Topic>>>,
}

#[derive(Default)]
struct Topic {
    messages: VecDeque<Message>,
    bytes: usize,
    /// The instances on each subscription. One outlives its instances, as on a real broker.
    subscriptions: BTreeMap<String, Vec<Pusher>>,
}

impl LocalBroker {
    /// A broker with no messages.
    pub fn new() -> Self {
        Self::default()
    }

    /// The messages accepted for `topic`, oldest first.
    pub fn messages(&self, topic: &str) -> Vec<Message> {
        self.lock().get(topic).map(|topic| topic.messages.clone().into()).unwrap_or_default()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Topic>> {
        self.topics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One instance of each subscription, a running one if there is any.
    fn receivers(&self, topic: &str) -> Vec<(String, Pusher)> {
        let topics = self.lock();
        let subscriptions = topics.get(topic).into_iter().flat_map(|topic| &topic.subscriptions);
        let receiver = |(name, pushers): (&String, &Vec<Pusher>)| {
            Some((name.clone(), pushers.iter().min_by_key(|it| it.is_closed())?.clone()))
        };
        subscriptions.filter_map(receiver).collect()
    }

    fn keep(&self, topic: &str, message: Message) {
        let mut topics = self.lock();
        let topic = topics.entry(topic.into()).or_default();
        topic.bytes += message.size();
        topic.messages.push_back(message);
        while topic.messages.len() > KEPT_MESSAGES || topic.bytes > KEPT_BYTES {
            topic.bytes -= topic.messages.pop_front().as_ref().map_or(0, Message::size);
        }
    }
}

#[async_trait]
impl Transport for LocalBroker {
    /// A batch that fails would run its subscribers again, and use up their attempts.
    fn batching(&self) -> Batching {
        Batching { messages: 1, ..Batching::default() }
    }

    fn guarantees(&self) -> Guarantees {
        Guarantees { durable: false, ..Guarantees::ALL }
    }

    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        for message in messages {
            let id = match message.attribute(EVENT_ID) {
                Some(id) => format!("{id}/{}", message.attribute(EVENT_TYPE).unwrap_or_default()),
                None => uuid::Uuid::now_v7().to_string(),
            };
            let push = async |(name, pusher): (String, Pusher)| {
                pusher.push(Incoming::new(message.clone(), &id)).await.map_err(|refusal| {
                    retry_after(refusal.delay, format!("subscription `{name}`: {refusal}"))
                })
            };
            let pushes = Vec::from_iter(self.receivers(topic).into_iter().map(push));
            futures_util::future::join_all(pushes).await.into_iter().collect::<Result<(), _>>()?;
            self.keep(topic, message);
        }
        Ok(())
    }

    fn keeps(&self, topic: &str) -> bool {
        !self.receivers(topic).is_empty()
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        let (pusher, source) = Pusher::with_source();
        let mut topics = self.lock();
        let topic = topics.entry(subscription.topic.clone()).or_default();
        let pushers = topic.subscriptions.entry(subscription.name.clone()).or_default();
        pushers.retain(|pusher| !pusher.is_closed());
        pushers.push(pusher);
        Ok(source)
    }
}

impl std::fmt::Debug for LocalBroker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LocalBroker").finish_non_exhaustive()
    }
}
