//! Calls `modulith_insert`, which takes each column as an array.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::SystemTime;

use modulith_core::store::{Interests, NewEvent};
use sqlx::Postgres;
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use uuid::Uuid;

use super::values::Date;
use crate::statement::{Value, date_text, escape};

pub(super) enum Array<'a> {
    Flags(Vec<bool>),
    Ints(Vec<i64>),
    Texts(Vec<Option<Cow<'a, str>>>),
    Dates(Vec<Option<SystemTime>>),
    Uuids(Vec<Option<Uuid>>),
}

/// The arguments that follow the revision.
pub(super) fn arrays<'a>(events: &'a [NewEvent], interests: &'a Interests) -> [Array<'a>; 15] {
    let texts = |text: fn(&NewEvent) -> Option<&str>| {
        Array::Texts(events.iter().map(|event| text(event).map(escape)).collect())
    };
    let mut rows = Vec::new();
    for (number, event) in (1..).zip(events) {
        rows.extend(interests.rows(event).map(|row| (number, event.due, row)));
    }
    [
        Array::Uuids(events.iter().map(|it| Some(it.event_id)).collect()),
        Array::Uuids(events.iter().map(|it| it.correlation_id).collect()),
        texts(|it| Some(it.kind.as_str())),
        texts(|it| Some(&it.event_type)),
        texts(|it| it.key.as_deref()),
        texts(|it| Some(&it.payload)),
        texts(|it| it.metadata.as_deref()),
        Array::Dates(events.iter().map(|it| Some(it.published_at)).collect()),
        Array::Dates(events.iter().map(|it| it.due).collect()),
        Array::Ints(rows.iter().map(|&(number, ..)| number).collect()),
        Array::Texts(rows.iter().map(|(.., row)| Some(escape(row.listener))).collect()),
        Array::Ints(rows.iter().map(|(.., row)| row.lane.index() as i64).collect()),
        Array::Texts(rows.iter().map(|(.., row)| row.ordering_key.map(escape)).collect()),
        Array::Flags(rows.iter().map(|(.., row)| row.decided).collect()),
        Array::Dates(rows.iter().map(|&(_, due, _)| due).collect()),
    ]
}

impl Array<'_> {
    pub fn bind(self, query: Query<'_, Postgres, PgArguments>) -> Query<'_, Postgres, PgArguments> {
        match self {
            Self::Flags(flags) => query.bind(flags),
            Self::Ints(numbers) => query.bind(numbers),
            Self::Texts(texts) => query.bind(texts),
            Self::Dates(dates) => {
                query.bind(Vec::from_iter(dates.into_iter().map(|it| it.map(Date))))
            }
            Self::Uuids(ids) => query.bind(ids),
        }
    }

    /// For a driver that binds no arrays: the array as text, and the type to cast that to.
    pub fn into_text(self) -> (Value, &'static str) {
        match self {
            Self::Flags(flags) => (text(flags, |it| Some(it.to_string())), "BOOLEAN[]"),
            Self::Ints(numbers) => (text(numbers, |it| Some(it.to_string())), "BIGINT[]"),
            Self::Texts(texts) => (text(texts, |it| it.map(Cow::into_owned)), "TEXT[]"),
            Self::Dates(dates) => (text(dates, |it| it.map(date_text)), "TIMESTAMPTZ[]"),
            Self::Uuids(ids) => (text(ids, |it| it.map(String::from)), "UUID[]"),
        }
    }
}

fn text<T>(elements: Vec<T>, spell: impl Fn(T) -> Option<String>) -> Value {
    let mut text = String::new();
    for element in elements {
        _ = match spell(element) {
            Some(it) => write!(text, ",\"{}\"", it.replace('\\', "\\\\").replace('"', "\\\"")),
            None => write!(text, ",NULL"),
        };
    }
    Value::Text(Some(format!("{{{}}}", text.get(1..).unwrap_or_default())))
}
