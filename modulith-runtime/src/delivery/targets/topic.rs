use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::within;
use crate::delivery::{Delivered, Instance, Target};
use crate::event::EventDef;
use crate::fault::{Fault, Verdict};
use crate::publish::{Destination, HandlerPermit, Outgoing};
use crate::store::{EventKind, Row, TOPIC_LISTENER};
use crate::transport::{METADATA_NAMES, Message, SUBSCRIPTION_LISTENER, Transport};
use crate::{BoxError, Metadata, Serializer};

/// Sends a topic's rows through the transport.
pub(crate) struct TopicTarget {
    pub name: String,
    pub transport: Arc<dyn Transport>,
    pub serializer: Arc<dyn Serializer>,
    pub timeout: Duration,
    pub instance: Arc<Instance>,
    /// How each type of event is sent here, for those whose publisher has not made the message.
    pub sources: Vec<(&'static EventDef, Destination)>,
}

/// One call of the transport.
struct Request {
    topic: String,
    messages: Vec<Message>,
}

#[async_trait]
impl Target for TopicTarget {
    async fn deliver(&self, rows: &[Row], _: Option<HandlerPermit>) -> Result<Delivered, Fault> {
        let mut requests = Vec::new();
        for row in rows {
            if row.kind != EventKind::Message
                && self.sources.iter().all(|(it, _)| it.name != row.event_type)
            {
                let listener = format!("{TOPIC_LISTENER}{}", self.name);
                self.instance.discard_if_dropped(&listener, std::slice::from_ref(row)).await?;
            }
            self.add(row, &mut requests)
                .map_err(|error| Fault::unreadable(&row.event_type, error))?;
        }
        for Request { topic, messages } in requests {
            self.check_reach(&topic)?;
            let send = async {
                self.transport.send(&topic, messages).await.map_err(|error| Fault::of(&*error))
            };
            within(self.timeout, send).await?;
        }
        Ok(Delivered::Handled)
    }
}

impl TopicTarget {
    /// A broker in the process would lose what only another process subscribes to.
    fn check_reach(&self, topic: &str) -> Result<(), Fault> {
        let Some(reached) = self.transport.subscriptions_in_process(topic) else { return Ok(()) };
        let members = self.instance.members.borrow();
        let profiles = members.iter().filter(|it| it.alive).flat_map(|it| &it.manifest.listeners);
        let mut subscriptions = profiles
            .filter(|(_, profile)| profile.topic.as_deref() == Some(topic))
            .filter_map(|(id, _)| id.strip_prefix(SUBSCRIPTION_LISTENER));
        subscriptions.find(|name| reached.iter().all(|it| it != name)).map_or(Ok(()), |name| {
            let fix = "give every instance the same subscribers, or use a real broker";
            let why = format!("the subscription `{name}` is only in another process; {fix}");
            Err(Fault::new(Verdict::Elsewhere, why))
        })
    }

    fn add(&self, row: &Row, requests: &mut Vec<Request>) -> Result<(), BoxError> {
        let metadata = Metadata::read(row.metadata.as_deref())?;
        let text = self.serializer.deserialize(&row.event_type, &row.payload)?;
        if row.kind == EventKind::Message {
            return self.add_message(row, text, &metadata, requests);
        }
        for (event, destination) in self.sources.iter().filter(|(it, _)| it.name == row.event_type)
        {
            let made = destination.message(
                &*(event.read)(&text)?,
                (&text, row.key.as_deref()),
                &metadata,
            )?;
            if let Some(Outgoing { text, key, metadata }) = made {
                let (event_type, key) = (destination.message.name.clone(), key.map(Arc::from));
                self.add_message(
                    &Row { event_type, key, ..row.clone() },
                    text,
                    &metadata,
                    requests,
                )?;
            }
        }
        Ok(())
    }

    /// A batch takes several requests if its topic is computed, or if it is serial and so has
    /// messages of several keys. Each topic's order is kept.
    fn add_message(
        &self,
        row: &Row,
        text: String,
        metadata: &Metadata,
        requests: &mut Vec<Request>,
    ) -> Result<(), BoxError> {
        let mut message = Message::in_row(row, text, metadata)?;
        message.attributes.extend(metadata.names().map(|names| (METADATA_NAMES.into(), names)));
        // A row that was reassigned from a computed topic still names that.
        let computed = metadata.get(Metadata::TOPIC).filter(|_| self.name.contains('{'));
        let topic = computed.unwrap_or(&self.name);
        match requests.iter_mut().rfind(|request| request.topic == topic) {
            Some(request) if request.messages[0].key == message.key => {
                request.messages.push(message)
            }
            _ => requests.push(Request { topic: topic.into(), messages: vec![message] }),
        }
        Ok(())
    }
}
