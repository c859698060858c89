//! A filter as people write it: in a request to the dashboard, or as the options of the command.

use std::str::FromStr;
use std::time::SystemTime;

use modulith_runtime::operations::{Filter, Operations, Status};
use modulith_runtime::{Error, Result};
use modulith_util::duration;
use serde::{Deserialize, Deserializer, de};
use uuid::Uuid;

/// Which rows a request or a command is about.
// A misspelt field is refused, since it would select more.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
pub struct Selection {
    /// Rows' ids
    #[cfg_attr(feature = "clap", arg(value_name = "ID"))]
    pub ids: Option<Vec<i64>>,
    /// published, processing, failed, abandoned, resubmitted, completed or discarded; incomplete; or
    /// failing, which is failed or abandoned; several with commas
    #[cfg_attr(feature = "clap", arg(long, short, help_heading = FILTER))]
    #[serde(default, deserialize_with = "parsed")]
    status: Vec<Statuses>,
    /// Neither completed nor discarded
    #[cfg_attr(feature = "clap", arg(long, help_heading = FILTER))]
    #[serde(skip)]
    incomplete: bool,
    /// A listener's id; a topic's is topic:NAME
    #[cfg_attr(feature = "clap", arg(long, short, help_heading = FILTER))]
    listener: Option<String>,
    /// The name of the event or contract
    #[cfg_attr(feature = "clap", arg(long = "type", short = 't', value_name = "NAME", help_heading = FILTER))]
    event_type: Option<String>,
    /// The ordering key
    #[cfg_attr(feature = "clap", arg(long, short, help_heading = FILTER))]
    key: Option<String>,
    /// All rows of one event have the same
    #[cfg_attr(feature = "clap", arg(long, value_name = "UUID", help_heading = FILTER))]
    event_id: Option<Uuid>,
    /// An event id if some row has that one, and else a key
    #[cfg_attr(feature = "clap", arg(skip))]
    search: Option<String>,
    /// The last error contains this; * stands for any text
    #[cfg_attr(feature = "clap", arg(long, value_name = "TEXT", value_parser = containing, help_heading = FILTER))]
    error: Option<String>,
    /// The event has this entry of metadata; may be repeated
    #[cfg_attr(feature = "clap", arg(long, short, value_name = "NAME=VALUE", help_heading = FILTER))]
    #[serde(default, deserialize_with = "parsed")]
    metadata: Vec<Entry>,
    /// Published at least this long ago, such as 30d
    #[cfg_attr(feature = "clap", arg(long, value_name = "AGE", help_heading = FILTER))]
    #[serde(default, deserialize_with = "parsed")]
    older_than: Vec<Time>,
    /// Published at most this long ago, such as 2h, or since a time in UTC, such as 2027-01-31T09:00:00Z
    #[cfg_attr(feature = "clap", arg(long, value_name = "AGE|TIME", help_heading = FILTER))]
    #[serde(default, deserialize_with = "parsed")]
    since: Vec<Time>,
    /// With this id or a lower one
    #[cfg_attr(feature = "clap", arg(long, value_name = "ID", help_heading = FILTER))]
    pub up_to: Option<i64>,
}

#[cfg(feature = "clap")]
const FILTER: &str = "Filter";

impl Selection {
    /// Whether it has no condition but `up_to`.
    pub fn is_everything(&self) -> bool {
        *self == Self { up_to: self.up_to, ..Self::default() }
    }

    /// Narrows `filter` to the selected rows. A listener that was never known is a slip, not "no rows".
    pub async fn narrow(self, mut filter: Filter, operations: &Operations) -> Result<Filter> {
        if let Some(listener) = self.listener {
            filter = filter.listener(operations.listener(&listener).await?.id);
        }
        if let Some(search) = self.search {
            filter = match search.trim().parse() {
                Ok(id) if operations.count(&Filter::all().event_id(id)).await? > 0 => {
                    filter.event_id(id)
                }
                _ => filter.key(search),
            };
        }
        if !self.status.is_empty() {
            filter = filter.statuses(&Vec::from_iter(self.status.into_iter().flat_map(|it| it.0)));
        }
        if self.incomplete {
            filter = filter.statuses(Status::INCOMPLETE);
        }
        let filter = self.ids.into_iter().fold(filter, Filter::among);
        let filter = self.event_type.into_iter().fold(filter, Filter::event_type);
        let filter = self.key.into_iter().fold(filter, Filter::key);
        let filter = self.event_id.into_iter().fold(filter, Filter::event_id);
        let filter = self.error.into_iter().fold(filter, Filter::error);
        let filter = self.metadata.into_iter().fold(filter, |all, it| all.metadata(it.0, it.1));
        let filter = self.older_than.iter().map(|it| it.0).fold(filter, Filter::published_until);
        let filter = self.since.iter().map(|it| it.0).fold(filter, Filter::published_since);
        Ok(self.up_to.into_iter().fold(filter, Filter::up_to))
    }
}

/// A request gives an option at most once, as text.
fn parsed<'de, D: Deserializer<'de>, T>(from: D) -> Result<Vec<T>, D::Error>
where
    T: FromStr<Err: std::fmt::Display>,
{
    let text = Option::<String>::deserialize(from)?;
    text.iter().map(|text| text.parse().map_err(de::Error::custom)).collect()
}

/// A request gives the whole pattern, and the command a part of it.
#[cfg(feature = "clap")]
fn containing(text: &str) -> Result<String, &'static str> {
    (!text.is_empty()).then(|| format!("*{text}*")).ok_or("a value is required")
}

#[derive(Debug, Clone, PartialEq)]
struct Statuses(Vec<Status>);

impl FromStr for Statuses {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut statuses = Vec::new();
        for name in text.split(',') {
            match &*name.trim().to_lowercase() {
                "incomplete" => statuses.extend(Status::INCOMPLETE),
                "failing" => statuses.extend([Status::Failed, Status::Abandoned]),
                _ => statuses.push(name.parse()?),
            }
        }
        Ok(Self(statuses))
    }
}

#[derive(Debug, Clone, PartialEq)]
struct Entry(String, String);

impl FromStr for Entry {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) =
            text.split_once('=').ok_or("write a name and its value, such as tenant=acme")?;
        Ok(Self(name.into(), value.into()))
    }
}

#[derive(Debug, Clone, PartialEq)]
struct Time(SystemTime);

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let date = |text: &str| humantime::parse_rfc3339_weak(text).ok();
        if let Some(time) = date(text).or_else(|| date(&format!("{text}T00:00:00"))) {
            return Ok(Self(time));
        }
        let age = duration::parse(text).map_err(|fix| {
            format!(
                "{fix}; or write a day such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z"
            )
        })?;
        Ok(Self(SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH)))
    }
}
