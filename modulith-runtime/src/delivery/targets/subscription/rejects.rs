//! What becomes of a message that will never be handled.

use async_trait::async_trait;
use uuid::Uuid;

use super::{SubscriptionTarget, within};
use crate::delivery::{Consumed, Subscribers};
use crate::fault::{Fault, Verdict};
use crate::store::{Abandoned, EventKind, Failure, InboxRecords, NewEvent, Row};
use crate::transport::SUBSCRIPTION_LISTENER;
use crate::{Database, Metadata, limits};

#[async_trait]
impl<DB: Database> Subscribers for SubscriptionTarget<DB> {
    async fn set_aside(&self, row: &Row, failure: &Failure) -> Result<(), Fault> {
        if let Some(topic) = &self.dead_letter {
            match within(self.invoker.timeout, self.send_to(topic, row, failure)).await {
                Ok(()) => {
                    self.counter.add(Consumed::DeadLettered, 1);
                    let local = self.transport.subscriptions_in_process(topic);
                    if local.is_none_or(|subscriptions| !subscriptions.is_empty()) {
                        return Ok(());
                    }
                }
                Err(fault) => tracing::warn!(
                    topic,
                    error = fault.reason,
                    "the dead-letter topic does not take a message; it is stored as abandoned"
                ),
            }
        }
        self.store(row, failure).await?;
        self.counter.add(Consumed::Abandoned, 1);
        Ok(())
    }
}

impl<DB: Database> SubscriptionTarget<DB> {
    /// A nack would get it there too, but only after many more runs, and with the rest of its key.
    async fn send_to(&self, topic: &str, row: &Row, failure: &Failure) -> Result<(), Fault> {
        let mut message = self.message(row).map_err(|error| Fault::of(&*error))?;
        let reason =
            &failure.reason[..failure.reason.floor_char_boundary(limits::METADATA_VALUE_BYTES)];
        let subscription = self.listener.strip_prefix(SUBSCRIPTION_LISTENER).unwrap_or_default();
        message.attributes.insert("deadLetterReason".into(), reason.into());
        message.attributes.insert("deadLetterSubscription".into(), subscription.into());
        // Pub/Sub adds such attributes itself, and refuses them from a publisher.
        message.attributes.retain(|name, _| !name.starts_with("goog"));
        self.transport.send(topic, vec![message]).await.map_err(|error| Fault::of(&*error))
    }

    async fn store(&self, row: &Row, failure: &Failure) -> Result<(), Fault> {
        let payload = self.invoker.publisher.fan_out.stored(&row.event_type, row.payload.clone());
        let stored = NewEvent {
            event_id: row.event_id,
            correlation_id: Metadata::read(row.metadata.as_deref())
                .unwrap_or_default()
                .correlation_id(),
            kind: EventKind::Message,
            event_type: row.event_type.clone().into(),
            key: row.key.clone(),
            payload: payload.map_err(|why| Fault::new(Verdict::Retry, why))?,
            metadata: row.metadata.clone(),
            published_at: row.published_at,
            due: None,
            recipients: Vec::new(),
            decided: Default::default(),
        };
        // A resend is stored once, but another message with the same id is not taken for one.
        let content =
            Uuid::new_v5(&row.event_id, format!("{}\n{}", row.event_type, row.payload).as_bytes());
        let once = InboxRecords {
            listener: self.listener.to_string(),
            subscriber: self.listener.to_string(),
            messages: vec![(content.to_string(), row.published_at)],
            now: self.instance().clock.now(),
        };
        let abandoned =
            Abandoned { message: &stored, reason: &failure.reason, attempts: failure.attempts };
        self.instance()
            .with_timeout(self.instance().store.remember(&once, Some(abandoned)))
            .await
            .map_err(|error| Fault::of(&error))
    }
}
