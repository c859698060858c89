use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{
    Batching, EVENT_ID, EVENT_TYPE, Guarantees, Incoming, Message, Pusher, Source, Subscription,
    Transport, async_trait,
};
use crate::fault::unavailable;
use crate::{BoxError, retry_after};

const KEPT_MESSAGES: usize = 100_000;
const KEPT_BYTES: usize = 64 * 1024 * 1024;

/// The transport for running with no broker. Its clones are one broker.
///
/// It accepts a message once every subscription has taken it. Until then the message stays in the
/// sender's row, so none is lost with the process, and a subscriber that fails holds up that key
/// for the whole topic. It ignores filters.
///
/// It reaches only this process, so every instance that delivers needs every subscriber.
///
/// It keeps the latest messages in memory: up to 100,000 of them, or 64 MiB.
///
/// ```
/// let broker = modulith_runtime::LocalBroker::new();
/// assert!(broker.messages("order-events").is_empty());
/// ```
#[derive(Clone, Default)]
pub struct LocalBroker {
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Each with its topic.
    messages: VecDeque<(String, Message)>,
    bytes: usize,
    /// By topic, the instances on each subscription. One outlives its instances, as on a real broker.
    subscriptions: HashMap<String, BTreeMap<String, Vec<Pusher>>>,
}

impl LocalBroker {
    /// A broker with no messages.
    pub fn new() -> Self {
        Self::default()
    }

    /// The messages accepted for `topic`, oldest first.
    pub fn messages(&self, topic: &str) -> Vec<Message> {
        self.lock().messages.iter().filter(|it| it.0 == topic).map(|it| it.1.clone()).collect()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One instance of each subscription, a running one if there is any.
    fn receivers(&self, topic: &str) -> Vec<(String, Pusher)> {
        let state = self.lock();
        let subscriptions = state.subscriptions.get(topic).into_iter().flatten();
        let receiver = |(name, pushers): (&String, &Vec<Pusher>)| {
            Some((name.clone(), pushers.iter().min_by_key(|it| it.is_closed())?.clone()))
        };
        subscriptions.filter_map(receiver).collect()
    }

    pub(crate) fn has_subscribers(&self, topic: &str) -> bool {
        !self.receivers(topic).is_empty()
    }

    fn keep(&self, topic: &str, message: Message) {
        let mut state = self.lock();
        state.bytes += message.size();
        state.messages.push_back((topic.into(), message));
        while state.messages.len() > KEPT_MESSAGES || state.bytes > KEPT_BYTES {
            state.bytes -= state.messages.pop_front().map_or_default(|(_, oldest)| oldest.size());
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
                    let mark = if refusal.is_deferral { retry_after } else { unavailable };
                    mark(refusal.delay, format!("subscription `{name}`: {refusal}"))
                })
            };
            let pushes = Vec::from_iter(self.receivers(topic).into_iter().map(push));
            futures_util::future::join_all(pushes).await.into_iter().collect::<Result<(), _>>()?;
            self.keep(topic, message);
        }
        Ok(())
    }

    fn subscriptions_in_process(&self, topic: &str) -> Option<Vec<String>> {
        Some(self.receivers(topic).into_iter().map(|(name, _)| name).collect())
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        let (pusher, source) = Pusher::with_source();
        let mut state = self.lock();
        let of_topic = state.subscriptions.entry(subscription.topic.clone()).or_default();
        let pushers = of_topic.entry(subscription.name.clone()).or_default();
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
