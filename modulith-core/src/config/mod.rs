mod load;
mod settings;
mod text;

use std::ops::Range;
use std::time::Duration;

use crate::clock::FOREVER;

/// Every setting of an application that is plain data. Each has a method on the builder too.
///
/// It can be read from TOML and from `MODULITH_*` variables, or be a field of your own serde type.
///
/// ```
/// # use modulith_core::Config;
/// let config = Config::from_toml("concurrency = 8\nretention = '30d'")?.with_env()?;
/// assert_eq!(config.concurrency, 8);
///
/// let slip = Config::from_toml("concurency = 8").unwrap_err();
/// assert!(slip.to_string().contains("did you mean `concurrency`?"));
/// # Ok::<(), modulith_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The application's name. The tables remember it, and refuse another. Default: none.
    pub application: Option<String>,
    /// Whether this instance delivers events. Default: [`Role::Full`].
    pub role: Role,
    /// What happens to a row once it is handled. Default: [`CompletionMode::Update`].
    pub completion_mode: CompletionMode,
    /// How long completed rows, and events that have no row, are kept. Default: for ever.
    pub retention: Option<Duration>,
    /// Whether `start` creates and upgrades the tables, or only checks them. Default: `true`.
    pub migrate: bool,
    /// The PostgreSQL schema of the tables. Default: the connection's own.
    pub schema: Option<String>,
    /// Put before each table's name. Default: none.
    pub table_prefix: String,
    /// How many runs of one listener an instance has under way. Default: 64.
    pub concurrency: usize,
    /// How long one run may take before it is cancelled and counts as failed. Default: 5 minutes.
    pub timeout: Duration,
    /// The first and the longest delay before a retry; it doubles in between. Default: 1 s to 10 min.
    pub backoff: Range<Duration>,
    /// After this many failures a row is abandoned. Default: retry without end.
    pub max_attempts: Option<u32>,
    /// How long `shutdown` lets running handlers finish. Default: 20 s.
    pub shutdown_timeout: Duration,
    /// How often the database is asked for work that no wake-up announced. Default: 1 s.
    pub poll_interval: Duration,
    /// How long an instance may be silent before others take over its work. Default: 15 s.
    pub lease: Duration,
    /// How long delivery waits for an answer before it closes the connection. The application's
    /// commits and an operator's statements get ten times as long. Default: 30 s.
    pub database_timeout: Duration,
    /// When a waiting row is reported as stale.
    pub staleness: Staleness,
    /// How events are sent to the broker. Default: [`Externalize::ByKey`].
    pub externalize: Externalize,
    /// How long subscribers remember a message. Default: 35 days; Pub/Sub keeps one for 31 at most.
    pub inbox_retention: Duration,
    /// The IANA zone in which time events' days begin, such as `Europe/Paris`. Default: `UTC`.
    pub time_zone: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            application: None,
            role: Role::Full,
            completion_mode: CompletionMode::Update,
            retention: None,
            migrate: true,
            schema: None,
            table_prefix: String::new(),
            concurrency: 64,
            timeout: Duration::from_secs(5 * 60),
            backoff: Duration::from_secs(1)..Duration::from_secs(10 * 60),
            max_attempts: None,
            shutdown_timeout: Duration::from_secs(20),
            poll_interval: Duration::from_secs(1),
            lease: Duration::from_secs(15),
            database_timeout: Duration::from_secs(30),
            staleness: Staleness::default(),
            externalize: Externalize::ByKey,
            inbox_retention: Duration::from_secs(35 * 24 * 3600),
            time_zone: "UTC".into(),
        }
    }
}

impl Config {
    /// For a store: how long a statement may take whose work the caller chooses.
    #[doc(hidden)]
    pub fn long_timeout(&self) -> Duration {
        self.database_timeout.saturating_mul(10)
    }

    /// The zone that `time_zone` names.
    #[cfg(feature = "time")]
    #[doc(hidden)]
    pub fn zone(&self) -> Result<jiff::tz::TimeZone, String> {
        let name = &self.time_zone;
        jiff::tz::TimeZone::get(name).map_err(|_| {
            let known = Vec::from_iter(jiff::tz::db().available());
            let help =
                match modulith_util::suggest::nearest(name, known.iter().map(|it| it.as_str())) {
                    Some(nearest) => format!("did you mean `{nearest}`?"),
                    None => "write an IANA name, such as `Europe/Paris`".into(),
                };
            format!("`time_zone` is {name:?}, which is no zone; {help}")
        })
    }

    /// Each setting that cannot work, with its fix.
    #[doc(hidden)]
    pub fn mistakes(&self) -> Vec<String> {
        let spans = [
            ("timeout", self.timeout, Duration::from_millis(1)),
            ("poll_interval", self.poll_interval, Duration::from_millis(1)),
            ("lease", self.lease, Duration::from_millis(500)),
            ("database_timeout", self.database_timeout, Duration::from_millis(100)),
            ("inbox_retention", self.inbox_retention, Duration::from_secs(1)),
        ];
        let mut mistakes = Vec::new();
        for (name, span, least) in spans {
            if !(least..=FOREVER).contains(&span) {
                mistakes
                    .push(format!("`{name}` is {span:?}; set it between {least:?} and 100 years"));
            }
        }
        let Staleness { published, processing, resubmitted } = self.staleness;
        for (name, span, harm) in [
            ("retention", self.retention, "purge all history at once"),
            ("staleness.published", published, "report every row"),
            ("staleness.processing", processing, "report every row"),
            ("staleness.resubmitted", resubmitted, "report every row"),
        ] {
            if span == Some(Duration::ZERO) {
                mistakes.push(format!(
                    "`{name}` is 0, which would {harm}; for no limit, write `off`, or `None` in code"
                ));
            }
        }
        if !(1..=100_000).contains(&self.concurrency) {
            mistakes.push(format!(
                "`concurrency` is {}; set it between 1 and 100000",
                self.concurrency
            ));
        }
        if self.max_attempts == Some(0) {
            mistakes.push("`max_attempts` is 0; allow at least 1".into());
        }
        if self.backoff.start.is_zero() || self.backoff.start > self.backoff.end {
            mistakes.push(format!(
                "`backoff` is {:?}; give the first delay, above zero, and then the longest",
                self.backoff
            ));
        }
        #[cfg(feature = "time")]
        mistakes.extend(self.zone().err());
        mistakes
    }
}

/// What an instance does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Publishes events and delivers its share of them.
    Full,
    /// Publishes events and delivers none, so it needs no state or transport.
    Publisher,
}

/// How the events that an instance publishes are sent to the broker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Externalize {
    /// Keys in parallel, each in order.
    ByKey,
    /// Each topic's events in one order, whatever their keys, with one request under way.
    Serial,
    /// Not at all: no row is written for a topic, and no transport is needed to publish.
    Off,
}

/// What happens to a row once it is handled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompletionMode {
    /// It stays, marked `COMPLETED`.
    Update,
    /// It is deleted, and so is its event once no other row needs that.
    Delete,
    /// It moves to `event_publication_archive`.
    Archive,
}

/// How long a row may keep a status before it is reported as stale. `None` turns one limit off.
///
/// Staleness only reports: the work of a dead instance is found by its lease.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Staleness {
    /// Counted from when the row became due. Default: 10 minutes.
    pub published: Option<Duration>,
    /// Counted from when the run was recorded. Default: 10 minutes.
    pub processing: Option<Duration>,
    /// Counted from the resubmission. Default: 10 minutes.
    pub resubmitted: Option<Duration>,
}

impl Default for Staleness {
    fn default() -> Self {
        let limit = Some(Duration::from_secs(10 * 60));
        Self { published: limit, processing: limit, resubmitted: limit }
    }
}
