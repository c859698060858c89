use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use google_cloud_auth::credentials::{self, Credentials, anonymous};
use modulith_runtime::transport::{Batching, Topology};

use crate::admin::Admin;
use crate::endpoint::{Endpoint, emulator_endpoint, web_address};
use crate::resources::{self, PushTarget, Resources};
use crate::send::{self, Retries, Sender};
use crate::{Error, Inner, PubSub};

/// Sets up a [`PubSub`], and exports what it needs of Google Cloud. Each setting works alone.
#[derive(Debug, Clone)]
#[must_use = "call `connect`"]
pub struct Builder {
    pub(crate) project: String,
    place: Place,
    credentials: Option<Credentials>,
    provision_emulator: bool,
    pub(crate) batching: Batching,
    retries: Retries,
    #[cfg(feature = "push")]
    pub(crate) push: Option<crate::Push>,
}

#[derive(Debug, Clone)]
enum Place {
    Unknown,
    Region(String),
    Url(String),
    Emulator(String),
}

impl PubSub {
    /// Connects to the project in `GOOGLE_CLOUD_PROJECT` through `GOOGLE_CLOUD_REGION`, with Application
    /// Default Credentials. If `PUBSUB_EMULATOR_HOST` is set, it connects there instead, without them.
    pub async fn from_env() -> Result<Self, Error> {
        Self::builder_from_env()?.connect().await
    }

    /// Like [`from_env`](Self::from_env), for further settings.
    pub fn builder_from_env() -> Result<Builder, Error> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let project = variable("GOOGLE_CLOUD_PROJECT").ok_or_else(|| {
            Error::Setting("GOOGLE_CLOUD_PROJECT is not set; set it to the project's id (on the emulator, to any)".into())
        })?;
        let region = variable("GOOGLE_CLOUD_REGION");
        let builder = region.into_iter().fold(Self::builder(project), Builder::region);
        Ok(variable("PUBSUB_EMULATOR_HOST").into_iter().fold(builder, Builder::emulator))
    }

    /// Begins to set up a transport for the project with this id.
    pub fn builder(project: impl Into<String>) -> Builder {
        Builder {
            project: project.into().trim().into(),
            place: Place::Unknown,
            credentials: None,
            provision_emulator: true,
            batching: Batching::default(),
            retries: Retries::default(),
            #[cfg(feature = "push")]
            push: None,
        }
    }
}

impl Builder {
    /// Uses the emulator at `host:port`, without credentials, whatever region or endpoint is set.
    pub fn emulator(self, host: impl Into<String>) -> Self {
        Self { place: Place::Emulator(host.into()), ..self }
    }

    /// Sends and pulls through one region, such as `europe-west1`. Google orders a key's messages
    /// only within a region, so all instances need the same.
    pub fn region(self, region: impl Into<String>) -> Self {
        self.at(Place::Region(region.into()))
    }

    /// Uses this URL in place of a region's. Where order does not matter, `https://pubsub.googleapis.com`
    /// picks the nearest region.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        self.at(Place::Url(url.into()))
    }

    fn at(self, place: Place) -> Self {
        if self.is_emulator() { self } else { Self { place, ..self } }
    }

    /// Uses these in place of Application Default Credentials.
    pub fn credentials(self, credentials: Credentials) -> Self {
        Self { credentials: Some(credentials), ..self }
    }

    /// Whether the emulator is [provisioned](PubSub::provision) unasked; it is by default. Google
    /// Cloud never is.
    pub fn provision_emulator(self, provision_emulator: bool) -> Self {
        Self { provision_emulator, ..self }
    }

    /// The most messages in one request, up to 1,000. Default: 500.
    pub fn batch_messages(mut self, messages: usize) -> Self {
        self.batching.messages = messages;
        self
    }

    /// The most bytes in one request of several messages, up to 9,000,000. Default: 4 MiB.
    pub fn batch_bytes(mut self, bytes: usize) -> Self {
        self.batching.bytes = bytes;
        self
    }

    /// The most requests under way for one topic. Default: 64.
    pub fn send_concurrency(mut self, requests: usize) -> Self {
        self.batching.concurrency = requests;
        self
    }

    /// How long one send may take, with all its attempts, before its rows fail. Default: 10 s.
    pub fn send_timeout(mut self, timeout: Duration) -> Self {
        self.retries.timeout = timeout;
        self
    }

    /// How often one send is attempted before its rows fail. Default: twice.
    pub fn send_attempts(mut self, attempts: u32) -> Self {
        self.retries.attempts = attempts;
        self
    }

    /// The first and the longest pause between those attempts. Default: 100 ms to 2 s.
    pub fn send_backoff(mut self, backoff: Range<Duration>) -> Self {
        self.retries.backoff = backoff;
        self
    }

    /// Consumes every subscription by push, through [`PubSub::router`], in place of pulling it.
    #[cfg(feature = "push")]
    pub fn push(self, push: crate::Push) -> Self {
        Self { push: Some(push), ..self }
    }

    /// Builds the client. It connects when it is first used, so this succeeds during an outage.
    pub async fn connect(self) -> Result<PubSub, Error> {
        self.check()?;
        // Google's client ignores PUBSUB_EMULATOR_HOST, and looks for credentials unless given some.
        let (url, credentials) = (self.url()?, self.credentials.clone());
        let credentials = match credentials {
            _ if self.is_emulator() => anonymous::Builder::new().build(),
            Some(credentials) => credentials,
            None => credentials::Builder::default().build().map_err(Error::client)?,
        };
        let endpoint = Endpoint { url, credentials };
        Ok(PubSub(Arc::new(Inner {
            sender: Sender::new(endpoint.clone(), self.retries.clone()).await?,
            admin: Admin::new(&endpoint, self.is_emulator()).await?,
            prepared: Mutex::default(),
            created: Mutex::default(),
            #[cfg(feature = "push")]
            receivers: crate::push::Receivers::default(),
            endpoint,
            settings: self,
        })))
    }

    /// `topology` as Terraform, with the roles that an application running as `service_account`
    /// needs.
    ///
    /// ```
    /// # use modulith_runtime::transport::Topology;
    /// let builder = modulith_pubsub::PubSub::builder("my-shop");
    /// let terraform = builder.terraform(&Topology::linked()?, "shop@my-shop.iam.gserviceaccount.com")?;
    /// # Ok::<(), modulith_runtime::BoxError>(())
    /// ```
    pub fn terraform(&self, topology: &Topology, service_account: &str) -> Result<String, Error> {
        Ok(resources::terraform(&self.resources(topology)?, resources::member(service_account)?))
    }

    /// The same as a shell script for `gcloud`. It creates what is missing, and changes nothing else.
    pub fn gcloud_script(
        &self,
        topology: &Topology,
        service_account: &str,
    ) -> Result<String, Error> {
        resources::gcloud_script(&self.resources(topology)?, resources::member(service_account)?)
    }

    pub(crate) fn resources(&self, topology: &Topology) -> Result<Resources, Error> {
        self.check()?;
        Resources::plan(&self.project, topology, self.push_target().as_ref())
    }

    fn push_target(&self) -> Option<PushTarget> {
        #[cfg(feature = "push")]
        return self.push.as_ref().map(|push| push.target.clone());
        #[cfg(not(feature = "push"))]
        None
    }

    pub(crate) fn is_emulator(&self) -> bool {
        matches!(self.place, Place::Emulator(_))
    }

    pub(crate) fn provisions(&self) -> bool {
        self.is_emulator() && self.provision_emulator
    }

    fn check(&self) -> Result<(), Error> {
        crate::names::check_project(&self.project)?;
        let Batching { messages, bytes, concurrency, .. } = self.batching;
        for (name, value, most) in [
            ("batch_messages", messages, send::REQUEST_MESSAGES),
            ("batch_bytes", bytes, send::REQUEST_BYTES / 10 * 9),
            ("send_concurrency", concurrency, 10_000),
            ("send_attempts", self.retries.attempts as usize, 100),
        ] {
            if !(1..=most).contains(&value) {
                return Err(Error::Setting(format!(
                    "`{name}` is {value}; set it from 1 to {most}"
                )));
            }
        }
        self.retries.check()?;
        self.push_target().map_or(Ok(()), |target| target.check(self.is_emulator()))
    }

    fn url(&self) -> Result<String, Error> {
        match &self.place {
            Place::Unknown => Err(Error::Setting(
                "Google keeps a key's order only within one region; set GOOGLE_CLOUD_REGION or call \
                 `region`, with the same one, such as europe-west1, on every instance"
                    .into(),
            )),
            Place::Emulator(host) => emulator_endpoint(host),
            Place::Url(url) => web_address("endpoint", url),
            Place::Region(region) => {
                let region = region.trim().to_ascii_lowercase();
                if region.is_empty()
                    || !region.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')
                {
                    return Err(Error::Setting(format!(
                        "{region:?} is not a region; write it like \"europe-west1\""
                    )));
                }
                Ok(format!("https://{region}-pubsub.googleapis.com"))
            }
        }
    }
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_picks_its_endpoint_except_on_the_emulator() {
        let url = |builder: Builder| builder.region(" Europe-West1 ").url().unwrap();
        assert_eq!(url(PubSub::builder("p")), "https://europe-west1-pubsub.googleapis.com");
        assert_eq!(url(PubSub::builder("p").emulator("localhost:1")), "http://localhost:1");
        assert!(PubSub::builder("p").region("example.com/").url().is_err());
        assert!(
            PubSub::builder("p").url().unwrap_err().to_string().contains("GOOGLE_CLOUD_REGION")
        );
    }
}
