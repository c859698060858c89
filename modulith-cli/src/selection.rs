//! Which rows a command is about.

use std::time::{Duration, SystemTime};

use clap::Args;
use modulith::operations::{Filter, Operations, Status};
use modulith_util::duration;
use uuid::Uuid;

#[derive(Args, Default, PartialEq)]
pub struct Selection {
    /// Rows' ids
    #[arg(value_name = "ID")]
    pub ids: Vec<i64>,
    /// published, processing, failed, abandoned, resubmitted, completed or discarded; several with commas
    #[arg(long, short, value_delimiter = ',', help_heading = FILTER)]
    status: Vec<Status>,
    /// Neither completed nor discarded
    #[arg(long, help_heading = FILTER)]
    incomplete: bool,
    /// A listener's id; a topic's is topic:NAME
    #[arg(long, short, help_heading = FILTER)]
    listener: Option<String>,
    /// The name of the event or contract
    #[arg(long = "type", short = 't', value_name = "NAME", help_heading = FILTER)]
    event_type: Option<String>,
    /// The ordering key
    #[arg(long, short, help_heading = FILTER)]
    key: Option<String>,
    /// All rows of one event have the same
    #[arg(long, value_name = "UUID", help_heading = FILTER)]
    event_id: Option<Uuid>,
    /// The last error contains this; * stands for any text
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = FILTER)]
    error: Option<String>,
    /// The event has this entry of metadata; may be repeated
    #[arg(long, short, value_name = "NAME=VALUE", value_parser = entry, help_heading = FILTER)]
    metadata: Vec<(String, String)>,
    /// Published at least this long ago, such as 30d
    #[arg(long, value_name = "AGE", value_parser = duration::parse, help_heading = FILTER)]
    older_than: Option<Duration>,
    /// Published at most this long ago, such as 2h, or since a time in UTC, such as 2027-01-31T09:00:00Z
    #[arg(long, value_name = "AGE|TIME", value_parser = time, help_heading = FILTER)]
    since: Option<SystemTime>,
    /// With this id or a lower one
    #[arg(long, value_name = "ID", help_heading = FILTER)]
    up_to: Option<i64>,
}

const FILTER: &str = "Filter";

impl Selection {
    pub fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// Narrows `filter` to the selected rows. A listener that was never known is a slip, not "no rows".
    pub async fn narrow(
        self,
        mut filter: Filter,
        operations: &Operations,
    ) -> modulith::Result<Filter> {
        if let Some(listener) = self.listener {
            filter = filter.listener(operations.listener(&listener).await?.id);
        }
        if !self.ids.is_empty() {
            filter = filter.among(self.ids);
        }
        if !self.status.is_empty() {
            filter = filter.statuses(&self.status);
        }
        if self.incomplete {
            filter = filter.statuses(Status::INCOMPLETE);
        }
        let filter = self.event_type.into_iter().fold(filter, Filter::event_type);
        let filter = self.key.into_iter().fold(filter, Filter::key);
        let filter = self.event_id.into_iter().fold(filter, Filter::event_id);
        let filter =
            self.error.map(|text| format!("*{text}*")).into_iter().fold(filter, Filter::error);
        let filter = self
            .metadata
            .into_iter()
            .fold(filter, |filter, (name, value)| filter.metadata(name, value));
        let ago = |age| SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH);
        let filter = self.older_than.map(ago).into_iter().fold(filter, Filter::published_until);
        let filter = self.since.into_iter().fold(filter, Filter::published_since);
        Ok(self.up_to.into_iter().fold(filter, Filter::up_to))
    }
}

fn entry(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').ok_or("write a name and its value, such as tenant=acme")?;
    Ok((name.into(), value.into()))
}

fn time(text: &str) -> Result<SystemTime, &'static str> {
    let ago = duration::parse(text).ok().and_then(|age| SystemTime::now().checked_sub(age));
    let date = || humantime::parse_rfc3339_weak(&format!("{text}T00:00:00")).ok();
    (ago.or_else(|| humantime::parse_rfc3339_weak(text).ok()).or_else(date)).ok_or(
        "write an age such as 2h, a day such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z",
    )
}
