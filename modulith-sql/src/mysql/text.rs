//! Statements go to MySQL as text, because only so can several share a round trip, and because it
//! has no arrays. Every text in them is hex or base64, which no quote, `sql_mode` or character set
//! can turn into SQL.

use std::fmt::Write;
use std::time::SystemTime;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::TryStreamExt;
use modulith_core::{Error, Result};
use sqlx::mysql::{MySqlDatabaseError, MySqlRow};
use sqlx::{AssertSqlSafe, Either, Executor, MySql, MySqlConnection, Row};

use crate::Written;
use crate::connections::Job;
use crate::statement::{Columns, Statement, Value, date_text};
use crate::transactions::of_server;

/// In hex, the largest event would not fit MariaDB's packets.
const LONGEST_HEX: usize = 4096;
const DEADLOCK: u16 = 1213;
const DEADLOCK_TRIES: u32 = 8;

pub(super) fn literal(value: impl Into<Value>) -> String {
    spell(&value.into())
}

/// For `IN (…)`, which cannot be empty.
pub(super) fn list<T: Into<Value>>(values: impl IntoIterator<Item = T>) -> String {
    let list = Vec::from_iter(values.into_iter().map(literal)).join(", ");
    if list.is_empty() { "NULL".into() } else { list }
}

pub(crate) fn render(statement: &Statement) -> String {
    statement.substitute(|_, value| spell(value))
}

/// The statement as one to prepare, if it has texts: on the application's connections, sqlx and SeaORM
/// may log the SQL. MySQL converts each parameter to its column's type.
pub(crate) fn with_parameters(statement: &Statement) -> Option<(String, Vec<Option<String>>)> {
    statement.values.iter().find(|value| matches!(value, Value::Text(_)))?;
    let mut parameters = Vec::new();
    let sql = statement.substitute(|_, value| {
        parameters.push(match value {
            Value::Ints(_) | Value::Uuids(_) => return spell(value),
            Value::Bool(flag) => Some(u8::from(*flag).to_string()),
            Value::Int(number) => Some(number.to_string()),
            Value::Text(text) => text.clone(),
            Value::Date(date) => date.map(datetime),
            Value::Uuid(id) => id.map(String::from),
        });
        "?".into()
    });
    Some((sql, parameters))
}

fn datetime(date: SystemTime) -> String {
    date_text(date).replace('T', " ").replace('Z', "")
}

fn spell(value: &Value) -> String {
    match value {
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Ints(numbers) => list(numbers.iter().copied()),
        Value::Text(None) | Value::Date(None) | Value::Uuid(None) => "NULL".into(),
        Value::Text(Some(text)) if text.len() > LONGEST_HEX => {
            format!("CONVERT(FROM_BASE64('{}') USING utf8mb4)", STANDARD.encode(text))
        }
        Value::Text(Some(text)) => {
            let mut hex = String::from("_utf8mb4 x'");
            text.bytes().for_each(|byte| _ = write!(hex, "{byte:02x}"));
            hex + "'"
        }
        Value::Date(Some(date)) => format!("'{}'", datetime(*date)),
        Value::Uuid(Some(id)) => format!("'{id}'"),
        Value::Uuids(ids) => list(ids.iter().copied()),
    }
}

/// Statements in one transaction and one round trip. It gives all their rows, and what the last changed.
pub(super) struct Script {
    pub statements: Vec<String>,
    pub is_repeatable: bool,
}

#[async_trait]
impl Job<MySql> for Script {
    type Output = Written<MySqlRow>;

    fn is_repeatable(&self) -> bool {
        self.is_repeatable
    }

    async fn run(&self, connection: &mut MySqlConnection) -> Result<Self::Output> {
        // Under REPEATABLE READ, writes would lock the gaps that publishers insert into.
        let sql = format!(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION; {}; COMMIT",
            self.statements.join(";\n")
        );
        for _ in 1..DEADLOCK_TRIES {
            match fetch(connection, &sql).await {
                Err(error) if has_number(&error, DEADLOCK) => {}
                result => return result,
            }
        }
        fetch(connection, &sql).await
    }
}

async fn fetch(connection: &mut MySqlConnection, sql: &str) -> Result<Written<MySqlRow>> {
    let (mut results, mut written, mut latest) =
        (connection.fetch_many(AssertSqlSafe(sql)), Written::default(), 0);
    while let Some(result) = results.try_next().await? {
        match result {
            // One behind, since COMMIT is the very last.
            Either::Left(done) => {
                written.changed = std::mem::replace(&mut latest, done.rows_affected())
            }
            Either::Right(row) => written.rows.push(row),
        }
    }
    Ok(written)
}

pub(super) fn has_number(error: &Error, number: u16) -> bool {
    of_server(error)
        .and_then(|it| it.try_downcast_ref::<MySqlDatabaseError>())
        .is_some_and(|it| it.number() == number)
}

impl Columns for MySqlRow {
    fn int(&self, index: usize) -> Result<i64> {
        Ok(self.try_get_unchecked(index)?)
    }

    fn stored_text(&self, index: usize) -> Result<Option<&str>> {
        Ok(self.try_get_unchecked(index)?)
    }
}
