//! What a topology means on Google Cloud. Provisioning and both exports start from here.

mod gcloud;
mod terraform;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

pub(crate) use gcloud::gcloud_script;
use modulith_runtime::transport::{AvroEncoding, AvroSchema, Subscription, Topic, Topology};
pub(crate) use terraform::terraform;

use crate::Error;
use crate::endpoint::web_address;
use crate::names::{Kind, Name};

const RETENTION: RangeInclusive<Duration> =
    Duration::from_secs(600)..=Duration::from_secs(31 * 24 * 3600);
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);
const FILTER_BYTES: usize = 256;
/// The most that Pub/Sub allows. A subscriber applies `max_attempts` itself, since the service also
/// counts the times that a message only waited behind another. This catches one that kills it.
pub(crate) const DELIVERY_ATTEMPTS: i32 = 100;

#[derive(Debug, Clone, Default)]
pub(crate) struct Resources {
    pub project: String,
    /// The topics to create, each with its schema, which has the same id.
    pub topics: BTreeMap<Name, Option<AvroSchema>>,
    /// Topics that are used, and that somebody else creates.
    pub foreign_topics: BTreeSet<Name>,
    /// Topics whose names only the events tell.
    pub computed_topics: Vec<String>,
    pub subscriptions: Vec<Wanted>,
    pub grants: BTreeSet<Grant>,
}

/// A subscription. None expires when idle.
#[derive(Debug, Clone)]
pub(crate) struct Wanted {
    pub name: Name,
    pub topic: Name,
    pub ordered: bool,
    pub filter: Option<String>,
    pub ack_deadline_seconds: i32,
    pub retention: Duration,
    pub retain_acked: bool,
    pub exactly_once: bool,
    pub backoff: Range<Duration>,
    pub dead_letter: Option<Name>,
    /// With this subscription's own URL.
    pub push: Option<PushTarget>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct PushTarget {
    pub url: String,
    /// Absent only on the emulator.
    pub identity: Option<Identity>,
    pub unwrapped: bool,
}

/// What a push request's token says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Identity {
    pub audience: String,
    pub service_account: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Grant {
    pub member: Member,
    pub resource: Name,
    /// After `roles/pubsub.`.
    pub role: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Member {
    Application,
    /// Pub/Sub's own account in the project, which moves messages to a dead-letter topic.
    ServiceAgent,
}

impl Resources {
    pub fn plan(
        project: &str,
        topology: &Topology,
        push: Option<&PushTarget>,
    ) -> Result<Self, Error> {
        let mut this = Self { project: project.into(), ..Self::default() };
        for topic in &topology.topics {
            if topic.is_computed() {
                this.computed_topics.push(topic.name.clone());
            } else {
                this.send_to(Name::parse(Kind::Topic, project, &topic.name)?, schema_of(topic)?);
            }
        }
        for subscription in &topology.subscriptions {
            this.consume(Wanted::new(project, subscription, push)?);
        }
        let dead_letters = this.subscriptions.iter().filter_map(|it| it.dead_letter.clone());
        // A topic keeps nothing by itself, and a subscriber on it may take only some types.
        for topic in
            BTreeSet::from_iter(dead_letters).into_iter().filter(|it| it.project == project)
        {
            this.subscriptions.push(Wanted::keeping(topic)?);
        }
        this.foreign_topics.retain(|topic| !this.topics.contains_key(topic));
        Ok(this)
    }

    fn send_to(&mut self, topic: Name, schema: Option<AvroSchema>) {
        self.grant(Member::Application, "publisher", &topic);
        if topic.project == self.project {
            self.topics.entry(topic).or_insert(schema);
        } else {
            self.foreign_topics.insert(topic);
        }
    }

    fn consume(&mut self, wanted: Wanted) {
        if wanted.push.is_none() {
            self.grant(Member::Application, "subscriber", &wanted.name);
        }
        if let Some(Some(_)) = self.topics.get(&wanted.topic) {
            self.grant(Member::Application, "viewer", &schema_name(&wanted.topic));
        }
        if let Some(topic) = &wanted.dead_letter {
            self.send_to(topic.clone(), None);
            self.grant(Member::ServiceAgent, "publisher", topic);
            self.grant(Member::ServiceAgent, "subscriber", &wanted.name);
        }
        self.foreign_topics.insert(wanted.topic.clone());
        self.subscriptions.push(wanted);
    }

    fn grant(&mut self, member: Member, role: &'static str, resource: &Name) {
        self.grants.insert(Grant { member, resource: resource.clone(), role });
    }

    /// What an export cannot cover, as comments.
    fn remarks(&self) -> String {
        let foreign = (self.foreign_topics.iter())
            .map(|topic| format!("# The topic {topic} must exist. To consume it with a schema, grant roles/pubsub.viewer on that.\n"));
        let computed = self.computed_topics.iter().map(|topic| {
            format!("# Create each topic named {topic:?} yourself, and grant roles/pubsub.publisher on it.\n")
        });
        foreign.chain(computed).collect()
    }
}

impl Wanted {
    fn new(
        project: &str,
        subscription: &Subscription,
        push: Option<&PushTarget>,
    ) -> Result<Self, Error> {
        let Subscription { filter, retention, backoff, timeout, exactly_once, .. } = subscription;
        let name = Name::parse(Kind::Subscription, project, &subscription.name)?;
        let mistake = if name.project != project {
            Some(format!("is not in the project `{project}`; give its bare id"))
        } else if filter.as_ref().is_some_and(|filter| filter.len() > FILTER_BYTES) {
            Some(format!("has a `filter` of over {FILTER_BYTES} bytes; shorten it"))
        } else if !RETENTION.contains(retention) {
            Some("needs a `retention` from 10 minutes to 31 days".into())
        } else if *exactly_once && push.is_some() {
            Some("is `exactly_once`, which Pub/Sub has only for pull; remove that: the inbox works without it".into())
        } else {
            None
        };
        if let Some(mistake) = mistake {
            return Err(Error::Setting(format!(
                "the subscription `{}` {mistake}",
                subscription.name
            )));
        }

        let dead_letter =
            subscription.dead_letter.as_ref().map(|it| Name::parse(Kind::Topic, project, it));
        Ok(Self {
            topic: Name::parse(Kind::Topic, project, &subscription.topic)?,
            ordered: subscription.ordered,
            filter: filter.clone(),
            // It is also how long the service waits for the answer to a push.
            ack_deadline_seconds: timeout.as_secs().saturating_add(5).clamp(10, 600) as i32,
            retention: *retention,
            retain_acked: subscription.retain_acked,
            exactly_once: *exactly_once,
            backoff: backoff.start.min(LONGEST_BACKOFF)..backoff.end.min(LONGEST_BACKOFF),
            dead_letter: dead_letter.transpose()?,
            push: push.map(|push| push.of(&name)).transpose()?,
            name,
        })
    }

    /// Keeps a dead-letter topic's messages for as long as Pub/Sub can.
    fn keeping(topic: Name) -> Result<Self, Error> {
        Ok(Self {
            name: Name::parse(Kind::Subscription, &topic.project, &format!("{}-kept", topic.id))?,
            topic,
            ordered: false,
            filter: None,
            ack_deadline_seconds: 60,
            retention: *RETENTION.end(),
            retain_acked: false,
            exactly_once: false,
            backoff: Duration::from_secs(10)..LONGEST_BACKOFF,
            dead_letter: None,
            push: None,
        })
    }
}

impl PushTarget {
    pub fn check(&self, on_emulator: bool) -> Result<(), Error> {
        let url = web_address("push endpoint", &self.url)?;
        let mistake = match &self.identity {
            None if !on_emulator => {
                "`Push::for_emulator` lets anyone deliver messages; on Google Cloud use `Push::new`"
            }
            Some(identity) if identity.audience.is_empty() => {
                "the push audience is empty; give the endpoint's URL"
            }
            Some(_) if !on_emulator && !url.starts_with("https:") => {
                "Pub/Sub pushes only to an https endpoint"
            }
            Some(identity) => return member(&identity.service_account).map(drop),
            None => return Ok(()),
        };
        Err(Error::Setting(mistake.into()))
    }

    fn of(&self, subscription: &Name) -> Result<Self, Error> {
        let url =
            format!("{}/{}", web_address("push endpoint", &self.url)?, subscription.id_in_url());
        Ok(Self { url, ..self.clone() })
    }
}

/// A service account as IAM names it.
pub(crate) fn member(service_account: &str) -> Result<String, Error> {
    let email = service_account.trim();
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
    };
    match email.split_once('@') {
        Some((name, domain)) if is_plain(name) && is_plain(domain) => {
            Ok(format!("serviceAccount:{email}"))
        }
        _ => Err(Error::Setting(format!(
            "{email:?} is not a service account; write it like \"shop@my-shop.iam.gserviceaccount.com\""
        ))),
    }
}

pub(crate) fn schema_name(topic: &Name) -> Name {
    Name { kind: Kind::Schema, ..topic.clone() }
}

pub(crate) fn encoding_name(schema: &AvroSchema) -> &'static str {
    match schema.encoding {
        AvroEncoding::Binary => "BINARY",
        AvroEncoding::Json => "JSON",
    }
}

fn schema_of(topic: &Topic) -> Result<Option<AvroSchema>, Error> {
    match topic.messages.windows(2).find(|pair| pair[0].avro != pair[1].avro) {
        None => Ok(topic.messages.first().and_then(|message| message.avro.clone())),
        Some(pair) => Err(Error::Setting(format!(
            "`{}` and `{}` are both sent to `{}`, and a Pub/Sub topic has one Avro schema for all its \
             messages; give one contract its own `topic`",
            pair[0].name, pair[1].name, topic.name
        ))),
    }
}
