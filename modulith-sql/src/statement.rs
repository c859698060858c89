//! Statements and rows in a form that every dialect can bind and read.

use std::borrow::Cow;
use std::time::SystemTime;

use modulith_core::store::{NewEvent, RowId};
use modulith_core::{Error, Result};
use serde::Serialize;
use uuid::Uuid;

/// SQL with the parameters `$1`, `$2` and so on. Its text is made only of our own fragments and
/// checked table names; all else is a parameter.
#[derive(Default)]
pub struct Statement {
    pub sql: String,
    pub values: Vec<Value>,
}

pub enum Value {
    Bool(bool),
    Int(i64),
    Ints(Vec<i64>),
    Text(Option<String>),
    Date(Option<SystemTime>),
    Uuid(Option<Uuid>),
    Uuids(Vec<Uuid>),
}

impl Statement {
    pub fn new(sql: String) -> Self {
        Self { sql, values: Vec::new() }
    }

    /// The statements of a `script`, each of which ends a line with a semicolon.
    pub fn each_in(script: &str) -> impl Iterator<Item = Self> {
        script.split_terminator(";\n").map(|sql| Self::new(sql.into()))
    }

    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    /// Binds two parameters: the ids of `rows`, and their events' ids.
    pub fn bind_rows(mut self, rows: &[RowId]) -> Self {
        let (ids, event_ids) = rows.iter().map(|row| (row.id, row.event_id)).unzip();
        self.values.extend([Value::Ints(ids), Value::Uuids(event_ids)]);
        self
    }

    /// Binds the nine columns of an event.
    pub fn bind_event(self, event: &NewEvent) -> Self {
        (self.bind(event.event_id).bind(event.correlation_id).bind(event.kind.as_str()))
            .bind(&*event.event_type)
            .bind(event.key.as_deref())
            .bind(&*event.payload)
            .bind(event.metadata.as_deref())
            .bind(event.published_at)
            .bind(event.due)
    }

    /// The SQL, with what `replacement` gives for each parameter's number and value.
    pub fn substitute(&self, mut replacement: impl FnMut(usize, &Value) -> String) -> String {
        // The name of a schema may have a `$` too, and so may a JSON path.
        let mut quote = None;
        let mut pieces = self.sql.split(|next| {
            match (quote, next) {
                (None, '"' | '`' | '\'') => quote = Some(next),
                (Some(open), _) if open == next => quote = None,
                _ => {}
            }
            next == '$' && quote.is_none()
        });
        let mut sql = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (number, rest) =
                piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            let number: usize = number.parse().expect("our SQL has `$` only in parameters");
            sql.extend([&replacement(number, &self.values[number - 1]), rest]);
        }
        sql
    }

    /// Binds `value`, and returns the parameter that stands for it.
    pub fn parameter(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("${}", self.values.len())
    }
}

impl Value {
    /// A JSON array of tuples, for `Dialect::each`. Texts in it must be [`escape`]d.
    pub fn items<T: Serialize>(items: impl IntoIterator<Item = T>) -> Self {
        let items = items.into_iter().map(|item| serde_json::json!(item));
        Self::Text(Some(serde_json::Value::from_iter(items).to_string()))
    }
}

macro_rules! values_from {
    ($($value:ident: $source:ty => $conversion:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($value: $source) -> Self {
                $conversion
            }
        }
    )*};
}

values_from! {
    flag: bool => Self::Bool(flag);
    number: i64 => Self::Int(number);
    count: u64 => Self::Int(count.try_into().unwrap_or(i64::MAX));
    count: usize => Self::Int(count.try_into().unwrap_or(i64::MAX));
    ids: &[i64] => Self::Ints(ids.to_vec());
    text: &str => Some(text).into();
    text: Option<&str> => Self::Text(text.map(|text| escape(text).into_owned()));
    date: SystemTime => Self::Date(Some(date));
    date: Option<SystemTime> => Self::Date(date);
    id: Uuid => Self::Uuid(Some(id));
    id: Option<Uuid> => Self::Uuid(id);
}

/// Reads a row's columns by position. By default a flag is a number, and a date or a UUID is text.
pub trait Columns {
    fn int(&self, index: usize) -> Result<i64>;
    fn stored_text(&self, index: usize) -> Result<Option<&str>>;

    fn flag(&self, index: usize) -> Result<bool> {
        Ok(self.int(index)? != 0)
    }

    fn optional_date(&self, index: usize) -> Result<Option<SystemTime>> {
        let date = self.stored_text(index)?.map(humantime::parse_rfc3339_weak).transpose();
        date.map_err(|_| unexpected("no date", index))
    }

    fn uuid(&self, index: usize) -> Result<Uuid> {
        self.stored_text(index)?
            .and_then(|id| id.parse().ok())
            .ok_or_else(|| unexpected("no UUID", index))
    }

    fn count(&self, index: usize) -> Result<u32> {
        Ok(self.int(index)?.clamp(0, u32::MAX.into()) as u32)
    }

    /// A position, for which 0 stands if there is none.
    fn position(&self, index: usize) -> Result<Option<i64>> {
        Ok(Some(self.int(index)?).filter(|&position| position > 0))
    }

    fn total(&self, index: usize) -> Result<u64> {
        Ok(self.int(index)?.unsigned_abs())
    }

    fn optional_text<'a, T: From<Cow<'a, str>>>(&'a self, index: usize) -> Result<Option<T>> {
        Ok(self.stored_text(index)?.map(|text| unescape(text).into()))
    }

    fn text(&self, index: usize) -> Result<String> {
        self.optional_text(index)?.ok_or_else(|| unexpected("NULL", index))
    }

    fn date(&self, index: usize) -> Result<SystemTime> {
        self.optional_date(index)?.ok_or_else(|| unexpected("NULL", index))
    }
}

pub fn unexpected(what: impl std::fmt::Display, column: usize) -> Error {
    Error::Database(
        format!("column {column} of a modulith table holds {what}; was it edited by hand?").into(),
    )
}

/// The form of a date in JSON, and in a database that has no type for it. It sorts as text.
pub fn date_text(date: SystemTime) -> String {
    humantime::format_rfc3339_micros(date.max(SystemTime::UNIX_EPOCH)).to_string()
}

const ESCAPE: char = '\u{10}';

/// PostgreSQL refuses NUL in text, and SQLite's functions stop at it. So NUL is stored as the
/// control character DLE and `0`, and DLE as two of itself. JSON has neither, and stays as it is.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains('\0') && !text.contains(ESCAPE) {
        return text.into();
    }
    text.replace(ESCAPE, "\u{10}\u{10}").replace('\0', "\u{10}0").into()
}

pub fn unescape(stored: &str) -> Cow<'_, str> {
    if !stored.contains(ESCAPE) {
        return stored.into();
    }
    let parts: Vec<_> =
        stored.split("\u{10}\u{10}").map(|part| part.replace("\u{10}0", "\0")).collect();
    parts.join("\u{10}").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_from_its_escaped_form() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let length = random.usize(..8);
            let text: String =
                (0..length).map(|_| ['\0', ESCAPE, '0', 'é'][random.usize(..4)]).collect();
            let stored = escape(&text);
            assert!(!stored.contains('\0'));
            assert_eq!(unescape(&stored), text);
        }
    }
}
