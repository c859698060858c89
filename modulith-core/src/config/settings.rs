//! The name of each setting, in files and in variables.

use serde_json::Value;

use super::Config;
use super::text::Text;

pub(super) struct Setting {
    /// With a dot after a table's name.
    pub name: &'static str,
    pub set: fn(&mut Config, &str) -> Result<(), String>,
    pub show: fn(&Config) -> Value,
}

macro_rules! settings {
    ($($field:ident $(.$inner:ident)?),* $(,)?) => {
        &[$(Setting {
            name: concat!(stringify!($field) $(, ".", stringify!($inner))?),
            set: |config, text| Text::parse(text).map(|value| config.$field$(.$inner)? = value),
            show: |config| config.$field$(.$inner)?.show(),
        }),*]
    };
}

pub(super) const SETTINGS: &[Setting] = settings![
    application,
    role,
    completion_mode,
    retention,
    migrate,
    schema,
    table_prefix,
    concurrency,
    timeout,
    backoff,
    max_attempts,
    shutdown_timeout,
    poll_interval,
    lease,
    database_timeout,
    externalize,
    inbox_retention,
    time_zone,
    staleness.published,
    staleness.processing,
    staleness.resubmitted,
];
