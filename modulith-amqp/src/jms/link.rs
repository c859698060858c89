//! Connections, and the links on them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fe2o3_amqp::connection::ConnectionHandle;
use fe2o3_amqp::link::delivery::{DeliveryFut, DeliveryInfo};
use fe2o3_amqp::link::receiver::CreditMode;
use fe2o3_amqp::link::{RecvError, SendError};
use fe2o3_amqp::sasl_profile::SaslProfile;
use fe2o3_amqp::session::SessionHandle;
use fe2o3_amqp::types::definitions::SenderSettleMode;
use fe2o3_amqp::types::messaging::Outcome;
use fe2o3_amqp::{Connection, Receiver, Sender, Session};
use modulith_runtime::BoxError;
use modulith_runtime::transport::{Incoming, Message, async_trait};
use percent_encoding::percent_decode_str;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use url::Url;
use uuid::Uuid;

use super::wire;
use crate::feed::Link;

/// After this much silence the connection is taken for dead.
const IDLE_MS: u32 = 60_000;
/// Computed topics can be many.
const MOST_LINKS: usize = 256;

async fn connect(url: &Url) -> Result<ConnectionHandle<()>, BoxError> {
    // The client would take the URL's name and password without decoding them.
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = match url.password() {
        Some(password) => {
            SaslProfile::Plain { username: decode(url.username()), password: decode(password) }
        }
        None => SaslProfile::Anonymous,
    };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let builder = (Connection::builder().container_id(format!("modulith-{}", Uuid::now_v7())))
        .hostname(host)
        .idle_time_out(IDLE_MS)
        .sasl_profile(login);
    // The client's own way to connect blocks on DNS, leaves Nagle on, and knows no private CA.
    let is_plain = url.scheme() == "amqp";
    let port = url.port().unwrap_or(if is_plain { 5672 } else { 5671 });
    let stream = TcpStream::connect((host, port)).await?;
    stream.set_nodelay(true)?;
    if is_plain {
        return Ok(builder.open_with_stream(stream).await?);
    }
    let tls = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_platform_verifier()?
        .with_no_client_auth();
    let stream = TlsConnector::from(Arc::new(tls)).connect(host.to_owned().try_into()?, stream);
    Ok(builder.open_with_stream(stream.await?).await?)
}

type Outlet = Arc<Mutex<(Sender, SessionHandle<()>)>>;

/// A link to each address. Each has its own session, which a broker may end over one bad address.
pub(super) struct Senders {
    state: Mutex<(ConnectionHandle<()>, HashMap<String, Outlet>)>,
    is_closed: AtomicBool,
}

impl Senders {
    pub async fn open(url: &Url) -> Result<Self, BoxError> {
        Ok(Self {
            state: Mutex::new((connect(url).await?, HashMap::new())),
            is_closed: AtomicBool::new(false),
        })
    }

    pub fn is_open(&self) -> bool {
        !self.is_closed.load(Ordering::Relaxed)
    }

    /// Hands the messages over in order, and gives their outcomes to wait for.
    pub async fn transfer(
        &self,
        address: &str,
        messages: Vec<Message>,
    ) -> Result<Vec<DeliveryFut<Result<Outcome, SendError>>>, BoxError> {
        let link = self.link(address).await?;
        let (mut link, mut outcomes) = (link.lock().await, Vec::new());
        for message in messages {
            outcomes.push(link.0.send_batchable(wire::outgoing(message)).await?);
        }
        Ok(outcomes)
    }

    async fn link(&self, address: &str) -> Result<Outlet, BoxError> {
        let (connection, links) = &mut *self.state.lock().await;
        if let Some(link) = links.get(address) {
            return Ok(link.clone());
        }
        let mut session = Session::begin(connection)
            .await
            .inspect_err(|_| self.is_closed.store(true, Ordering::Relaxed))?;
        let builder = Sender::builder()
            .name(Uuid::now_v7().to_string())
            .sender_settle_mode(SenderSettleMode::Unsettled);
        let sender = builder.target(address).attach(&mut session).await;
        let sender = sender.map_err(|error| format!("cannot send to `{address}`: {error}"))?;
        if links.len() >= MOST_LINKS {
            links.clear();
        }
        Ok(links.entry(address.into()).or_insert(Arc::new(Mutex::new((sender, session)))).clone())
    }

    pub async fn forget(&self, address: &str) {
        let (connection, links) = &mut *self.state.lock().await;
        links.remove(address);
        self.is_closed.fetch_or(connection.is_closed(), Ordering::Relaxed);
    }
}

pub(super) struct Receiving {
    receiver: Receiver,
    session: SessionHandle<()>,
    connection: ConnectionHandle<()>,
}

impl Receiving {
    pub async fn open(url: Url, address: String, credit: usize) -> Result<Self, BoxError> {
        let mut connection = connect(&url).await?;
        let mut session = Session::begin(&mut connection).await?;
        // The client asks for more only when half is settled.
        let credit = CreditMode::Auto(credit.saturating_mul(2).try_into().unwrap_or(u32::MAX));
        let builder = Receiver::builder()
            .name(Uuid::now_v7().to_string())
            .sender_settle_mode(SenderSettleMode::Unsettled);
        let receiver = builder
            .source(address)
            .credit_mode(credit)
            .auto_accept(false)
            .attach(&mut session)
            .await?;
        Ok(Self { receiver, session, connection })
    }
}

#[async_trait]
impl Link for Receiving {
    type Tag = DeliveryInfo;

    async fn receive(&mut self) -> Result<(Incoming, DeliveryInfo), BoxError> {
        match self.receiver.recv().await {
            Ok(delivery) => {
                let (tag, message) = delivery.into_parts();
                Ok((wire::incoming(message), tag))
            }
            // It would come first on every new link. Rejected, it goes to the broker's dead letters.
            Err(RecvError::MessageDecode(error)) => {
                self.receiver.reject(error.info, None).await?;
                Err(format!(
                    "a message was rejected, since it is no AMQP message: {}",
                    error.source
                )
                .into())
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn ack(&mut self, tag: DeliveryInfo) -> Result<(), BoxError> {
        Ok(self.receiver.accept(tag).await?)
    }

    async fn close(mut self) {
        _ = self.receiver.close().await;
        _ = self.session.end().await;
        _ = self.connection.close().await;
    }
}
