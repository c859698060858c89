//! Binds and reads values on SQLite. Dates and ids are text, so that people can query them.

use modulith_core::Result;
use sqlx::query::Query;
use sqlx::sqlite::{SqliteArguments, SqliteQueryResult, SqliteRow};
use sqlx::{AssertSqlSafe, Executor, Row, Sqlite, SqliteConnection};

use crate::Written;
use crate::statement::{Columns, Statement, Value, date_text};

pub(super) fn query(
    Statement { sql, values }: Statement,
) -> Query<'static, Sqlite, SqliteArguments> {
    values.into_iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, value| match value {
        Value::Bool(flag) => query.bind(flag),
        Value::Int(number) => query.bind(number),
        Value::Ints(numbers) => query.bind(serde_json::Value::from(numbers).to_string()),
        Value::Text(text) => query.bind(text),
        Value::Date(date) => query.bind(date.map(date_text)),
        Value::Uuid(id) => query.bind(id.map(String::from)),
        Value::Uuids(ids) => query.bind(serde_json::json!(ids).to_string()),
    })
}

/// Runs statements, and returns what the last one gave.
pub(super) async fn run(
    connection: &mut SqliteConnection,
    statements: Vec<Statement>,
) -> Result<Written<SqliteRow>> {
    let mut written = Written::default();
    for statement in statements {
        written = Written::from_stream(
            connection.fetch_many(query(statement)),
            SqliteQueryResult::rows_affected,
        )
        .await?;
    }
    Ok(written)
}

impl Columns for SqliteRow {
    fn int(&self, index: usize) -> Result<i64> {
        Ok(self.try_get_unchecked(index)?)
    }

    fn stored_text(&self, index: usize) -> Result<Option<&str>> {
        Ok(self.try_get_unchecked(index)?)
    }
}
