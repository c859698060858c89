//! Calls `modulith_insert`, which takes each column as an array, or its shortcut for one event.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::SystemTime;

use modulith_core::store::{Interests, NewEvent};
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Postgres};
use uuid::Uuid;

use super::values::{Date, bind};
use crate::statement::{Statement, Value, date_text, escape};

enum Array<'a> {
    Flags(Vec<bool>),
    Ints(Vec<i64>),
    Texts(Vec<Option<Cow<'a, str>>>),
    Dates(Vec<Option<SystemTime>>),
    Uuids(Vec<Option<Uuid>>),
}

/// A call of one of the two functions. Its `scalars` come before its `arrays`.
pub(super) struct Insert<'a> {
    function: &'static str,
    scalars: Statement,
    arrays: Vec<Array<'a>>,
}

impl<'a> Insert<'a> {
    /// `was_marked` says whether the transaction was marked as open.
    pub fn new(
        role: &str,
        was_marked: bool,
        events: &'a [NewEvent],
        interests: &'a Interests,
    ) -> Self {
        let scalars = Statement::default().bind(role).bind(was_marked).bind(interests.revision);
        let mut rows = Vec::new();
        for (place, event) in (1..).zip(events) {
            rows.extend(interests.rows(event).map(|row| (place, event.due, row)));
        }
        let of_rows = [
            Array::Texts(rows.iter().map(|(.., row)| Some(escape(row.listener))).collect()),
            Array::Ints(rows.iter().map(|(.., row)| row.lane.index() as i64).collect()),
            Array::Texts(rows.iter().map(|(.., row)| row.ordering_key.map(escape)).collect()),
            Array::Flags(rows.iter().map(|(.., row)| row.decided).collect()),
        ];
        if let [event] = events {
            return Self {
                function: "modulith_insert_one",
                scalars: scalars.bind_event(event),
                arrays: of_rows.into(),
            };
        }
        let texts = |text: fn(&NewEvent) -> Option<&str>| {
            Array::Texts(events.iter().map(|event| text(event).map(escape)).collect())
        };
        let mut arrays = vec![
            Array::Uuids(events.iter().map(|it| Some(it.event_id)).collect()),
            Array::Uuids(events.iter().map(|it| it.correlation_id).collect()),
            texts(|it| Some(it.kind.as_str())),
            texts(|it| Some(&it.event_type)),
            texts(|it| it.key.as_deref()),
            texts(|it| Some(&it.payload)),
            texts(|it| it.metadata.as_deref()),
            Array::Dates(events.iter().map(|it| Some(it.published_at)).collect()),
            Array::Dates(events.iter().map(|it| it.due).collect()),
        ];
        arrays.extend(of_rows);
        arrays.push(Array::Dates(rows.iter().map(|&(_, due, _)| due).collect()));
        arrays.push(Array::Ints(rows.iter().map(|&(place, ..)| place).collect()));
        Self { function: "modulith_insert", scalars, arrays }
    }

    /// `select` makes the SQL around the call.
    pub fn into_query(
        self,
        select: impl Fn(&str) -> String,
    ) -> Query<'static, Postgres, PgArguments> {
        let Self { function, scalars, arrays } = self;
        let sql = select(&call(function, (1..=scalars.values.len() + arrays.len()).map(parameter)));
        let query = scalars.values.iter().fold(sqlx::query(AssertSqlSafe(sql)), bind);
        arrays.into_iter().fold(query, |query, array| array.bind(query))
    }

    /// For a driver that binds no arrays.
    pub fn into_statement(self, select: impl Fn(&str) -> String) -> Statement {
        let Self { function, scalars: mut statement, arrays } = self;
        let scalars = (1..=statement.values.len()).map(parameter);
        let arrays = arrays.into_iter().map(Array::into_text);
        let arrays =
            arrays.map(|(text, kind)| format!("CAST({} AS {kind})", statement.parameter(text)));
        let sql = select(&call(function, scalars.chain(arrays)));
        Statement { sql, ..statement }
    }
}

fn parameter(number: usize) -> String {
    format!("${number}")
}

fn call(function: &str, arguments: impl Iterator<Item = String>) -> String {
    format!("{function}({})", Vec::from_iter(arguments).join(", "))
}

impl Array<'_> {
    fn bind(self, query: Query<'_, Postgres, PgArguments>) -> Query<'_, Postgres, PgArguments> {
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

    /// The array as text, and the type to cast that to.
    fn into_text(self) -> (Value, &'static str) {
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
