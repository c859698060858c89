//! Consumes by streaming pull. Google's client extends the leases, and reconnects after an outage.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use futures_util::FutureExt;
use google_cloud_gax::error::rpc::Code;
use google_cloud_pubsub::client::Subscriber;
use google_cloud_pubsub::model;
use google_cloud_pubsub::subscriber::MessageStream;
use google_cloud_pubsub::subscriber::handler::Handler;
use modulith_runtime::BoxError;
use modulith_runtime::transport::{
    Incoming, Message, Receipt, Redelivery, Refusal, Source, Subscription, Trouble,
};
use tokio::task::JoinSet;

use crate::PubSub;
use crate::error::has_code;
use crate::names::Name;

/// A message may wait behind many slow ones of its key; the client's default is an hour.
const LONGEST_LEASE: Duration = Duration::from_secs(12 * 3600);
/// How soon the messages of an instance that died go to another.
const LEASE_EXTENSION: Duration = Duration::from_secs(30);
/// The client does not notice a connection that has died in silence, so a quiet one is replaced.
const LONGEST_QUIET: Duration = Duration::from_secs(120);
/// Between a stream that has ended without an error and the next.
const PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Pull {
    pubsub: PubSub,
    name: Name,
    subscription: Subscription,
    stream: Option<MessageStream>,
    /// Earlier streams, until the messages that came through them are answered for.
    retired: JoinSet<()>,
    trouble: Trouble,
}

impl Pull {
    pub fn new(pubsub: PubSub, name: Name, subscription: Subscription) -> Self {
        let trouble = Trouble::of(&subscription);
        Self { pubsub, name, subscription, stream: None, retired: JoinSet::new(), trouble }
    }

    async fn open(&self) -> Result<MessageStream, BoxError> {
        let endpoint = &self.pubsub.0.endpoint;
        let client = Subscriber::builder()
            .with_endpoint(&endpoint.url)
            .with_credentials(endpoint.credentials.clone());
        // The dispatcher enforces the limits. Told of them, the service does not send what would
        // lie unread, and so unleased.
        Ok((client.build().await?.subscribe(&self.name))
            .set_max_outstanding_messages(self.subscription.max_messages as i64)
            .set_max_outstanding_bytes(self.subscription.max_bytes as i64)
            .set_max_lease(LONGEST_LEASE)
            .set_max_lease_extension(LEASE_EXTENSION)
            .build())
    }

    /// `None` if the stream has ended or is quiet.
    async fn receive(&mut self) -> Result<Option<(model::Message, Handler)>, BoxError> {
        let stream = match self.stream.take() {
            Some(stream) => stream,
            None => self.open().await?,
        };
        let next = self.stream.insert(stream).next();
        // The emulator goes on giving messages to a stream that was dropped.
        let next = match self.pubsub.0.settings.is_emulator() {
            true => next.await,
            false => tokio::time::timeout(LONGEST_QUIET, next).await.unwrap_or(None),
        };
        match next.transpose() {
            Err(error) if has_code(&error, Code::NotFound) => match self.pubsub.restore(None).await
            {
                true => Ok(None),
                false => Err("it does not exist; provision it".into()),
            },
            next => Ok(next?),
        }
    }

    fn retire_stream(&mut self) {
        while self.retired.try_join_next().is_some() {}
        // Dropped first, because `shutdown` alone leaves the gRPC stream open.
        if let Some(token) = self.stream.take().map(|stream| stream.shutdown_token()) {
            self.retired.spawn(async move { token.shutdown().await });
        }
    }
}

#[async_trait]
impl Source for Pull {
    async fn next(&mut self) -> (Incoming, Box<dyn Receipt>) {
        loop {
            let received = self.receive().await;
            if let Ok(Some((message, handler))) = received {
                self.trouble.recovered();
                return (incoming(message, &handler), Box::new(Lease(handler)));
            }
            self.retire_stream();
            match received.err() {
                Some(error) => self.trouble.back_off(&error).await,
                None => tokio::time::sleep(PAUSE).await,
            }
        }
    }

    fn redelivery(&self) -> Redelivery {
        Redelivery::AfterNack
    }

    fn trouble(&self) -> Option<Trouble> {
        Some(self.trouble.clone())
    }

    async fn close(mut self: Box<Self>) {
        self.retire_stream();
        self.retired.join_all().await;
    }
}

fn incoming(received: model::Message, handler: &Handler) -> Incoming {
    let mut message = Message::new(received.data);
    message.key = Some(received.ordering_key).filter(|key| !key.is_empty());
    message.attributes.extend(received.attributes);
    let mut incoming = Incoming::new(message, received.message_id);
    incoming.published_at = received.publish_time.and_then(|time| {
        let since_1970 =
            Duration::new(time.seconds().try_into().ok()?, time.nanos().try_into().ok()?);
        SystemTime::UNIX_EPOCH.checked_add(since_1970)
    });
    incoming.attempt = handler.delivery_attempt().and_then(|attempt| attempt.try_into().ok());
    incoming
}

struct Lease(Handler);

impl Receipt for Lease {
    fn ack(self: Box<Self>) {
        let Handler::ExactlyOnce(handler) = self.0 else { return self.0.ack() };
        // Waiting for the confirmation also keeps a shutdown from leaving the ack unsent.
        let mut confirmation = Box::pin(async {
            if let Err(error) = handler.confirmed_ack().await {
                tracing::warn!(%error, "an acknowledgement was not confirmed; the inbox will know the message again");
            }
        });
        // The first poll queues the ack, and a key's acks must be sent in order.
        if confirmation.as_mut().now_or_never().is_none() {
            tokio::spawn(confirmation);
        }
    }

    fn nack(self: Box<Self>, _: &Refusal) {
        self.0.nack();
    }
}
