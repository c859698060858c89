//! Takes a subscription's messages past the inbox to the subscriber of their type.

mod bodies;
mod rejects;
mod unknown_types;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
pub(crate) use bodies::Bodies;

use super::invoker::{Inputs, Invoker};
use super::within;
use crate::delivery::{Consumed, Counter, Delivered, Instance, PAUSED, Target};
use crate::fault::{Fault, Verdict};
use crate::handler::SubscriberDef;
use crate::publish::{Handled, HandlerPermit};
use crate::store::{InboxRecords, Row};
use crate::transport::{Message, Transport};
use crate::{BoxError, Database, Delivery, Metadata, limits};

pub(crate) struct SubscriptionTarget<DB: Database> {
    pub origin: MessageOrigin,
    pub listener: Arc<str>,
    pub members: Vec<&'static SubscriberDef>,
    pub dead_letter: Option<String>,
    pub invoker: Invoker<DB>,
    pub transport: Arc<dyn Transport>,
    pub bodies: Arc<Bodies>,
    pub counter: Counter,
    /// The types that have come, and that no subscriber here takes.
    pub unknown_types: Mutex<HashSet<String>>,
}

/// Who keeps the messages.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MessageOrigin {
    Broker,
    /// They were abandoned, and an operator has resubmitted them.
    Store,
}

#[async_trait]
impl<DB: Database> Target for SubscriptionTarget<DB> {
    async fn reserve(&self, first: &Row) -> Option<HandlerPermit> {
        self.invoker.reserve(&self.subscriber(first)?.handler).await
    }

    async fn deliver(
        &self,
        rows: &[Row],
        permit: Option<HandlerPermit>,
    ) -> Result<Delivered, Fault> {
        let Some(subscriber) = self.subscriber(&rows[0]) else { return self.ignore(rows).await };
        let (inputs, records) = self.new_messages(subscriber, rows).await?;
        let (mut handled, mut delivered) = (inputs.bodies.len(), Delivered::Handled);
        if handled > 0 {
            match self.invoker.call(&subscriber.handler, &inputs, permit).await? {
                Some(tx) => {
                    let stored = if self.origin == MessageOrigin::Store { rows } else { &[] };
                    let done = Handled::new(&self.listener, stored, Some(records));
                    match self.invoker.commit(tx, done).await? {
                        true => delivered = Delivered::Committed,
                        false => handled = 0,
                    }
                }
                None => {
                    let remembered = self
                        .instance()
                        .with_timeout(self.instance().store.remember(&records, None))
                        .await;
                    remembered.map_err(|error| Fault::of(&error))?;
                }
            }
        }
        self.counter.add(Consumed::Handled, handled);
        self.counter.add(Consumed::Duplicate, rows.len() - handled);
        Ok(delivered)
    }
}

impl<DB: Database> SubscriptionTarget<DB> {
    fn instance(&self) -> &Instance {
        self.invoker.instance()
    }

    fn subscriber(&self, row: &Row) -> Option<&'static SubscriberDef> {
        let taking = |event_type| self.members.iter().find(|it| it.event_type == event_type);
        taking(Some(&row.event_type)).or_else(|| taking(None)).copied()
    }

    /// The messages that the inbox does not have, and the records that say it has.
    async fn new_messages(
        &self,
        subscriber: &SubscriberDef,
        rows: &[Row],
    ) -> Result<(Inputs, InboxRecords), Fault> {
        let mut read = Vec::with_capacity(rows.len());
        for row in rows {
            let message =
                self.message(row).map_err(|error| Fault::unreadable(&row.event_type, error))?;
            let json =
                within(self.invoker.timeout, self.bodies.json(&*self.transport, message)).await?;
            read.push((inbox_key(subscriber, row, &json)?, json, row));
        }
        let mut records = InboxRecords {
            listener: self.listener.to_string(),
            subscriber: subscriber.id.into(),
            messages: read.iter().map(|(key, _, row)| (key.clone(), row.published_at)).collect(),
            now: self.instance().clock.now(),
        };
        let seen = self.instance().with_timeout(self.instance().store.seen(&records)).await;
        let mut seen = seen.map_err(|error| Fault::of(&error).with(Verdict::NotStarted))?;
        if seen.paused {
            return Err(Fault::new(Verdict::NotStarted, PAUSED));
        }

        let mut inputs = Inputs { are_messages: true, ..Inputs::default() };
        records.messages.clear();
        for (key, json, row) in read.into_iter().filter(|(key, ..)| seen.keys.insert(key.clone())) {
            records.messages.push((key, row.published_at));
            inputs.bodies.push(json);
            inputs.deliveries.push(Delivery::of(row).map_err(Fault::malformed)?);
        }
        Ok((inputs, records))
    }

    fn message(&self, row: &Row) -> Result<Message, BoxError> {
        let serializer = &self.invoker.publisher.fan_out.serializer;
        let text = match self.origin {
            MessageOrigin::Broker => row.payload.clone(),
            MessageOrigin::Store => serializer.deserialize(&row.event_type, &row.payload)?,
        };
        Message::in_row(row, text, &Metadata::read(row.metadata.as_deref())?)
    }
}

/// Inboxes hold these keys, so their form is part of the stored format.
fn inbox_key(subscriber: &SubscriberDef, row: &Row, json: &str) -> Result<String, Fault> {
    let business_key = subscriber.dedupe.map(|read| read(json)).transpose()?.flatten();
    // A blank key would make duplicates of all the messages that lack one.
    let mut key =
        business_key.filter(|key| !key.is_empty()).unwrap_or_else(|| row.event_id.to_string());
    if subscriber.event_type.is_none() {
        // The contracts of one event share its id, and the events of one order their business key.
        key = format!("{key}/{}", row.event_type);
    }
    if key.len() > limits::KEY_BYTES {
        return Err(Fault::malformed(format_args!(
            "its key in the inbox is over {} bytes",
            limits::KEY_BYTES
        )));
    }
    Ok(key)
}
