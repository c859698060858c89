use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use modulith_runtime::transport::{
    Batching, Message, Source, Subscription, Transport, async_trait,
};
use modulith_runtime::{BoxError, LocalBroker};

/// A [`LocalBroker`] that can be told to fail.
#[derive(Clone, Default)]
pub(super) struct Broker {
    pub local: LocalBroker,
    failures: Arc<AtomicUsize>,
}

impl Broker {
    pub fn fail_next(&self, count: usize) {
        self.failures.store(count, Ordering::SeqCst);
    }
}

#[async_trait]
impl Transport for Broker {
    fn batching(&self) -> Batching {
        self.local.batching()
    }

    async fn send(&self, topic: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        match self
            .failures
            .try_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1))
        {
            Ok(_) => Err("the test made the broker fail".into()),
            Err(_) => self.local.send(topic, messages).await,
        }
    }

    fn subscriptions_in_process(&self, topic: &str) -> Option<Vec<String>> {
        self.local.subscriptions_in_process(topic)
    }

    async fn subscribe(&self, subscription: &Subscription) -> Result<Box<dyn Source>, BoxError> {
        self.local.subscribe(subscription).await
    }
}
