//! Binds and reads values on PostgreSQL.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use modulith_core::{Error, Result, clock};
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{
    PgArgumentBuffer, PgArguments, PgHasArrayType, PgQueryResult, PgRow, PgTypeInfo, PgValueRef,
};
use sqlx::query::Query;
use sqlx::{
    AssertSqlSafe, Connection, Decode, Encode, Executor, PgConnection, Postgres, Row, Type,
};
use uuid::Uuid;

use super::BEGIN;
use crate::Written;
use crate::connections::{IsWritable, Job};
use crate::statement::{Columns, Statement, Value, escape};
use crate::transactions::{Session, of_server};

const DUPLICATE_STATEMENT: &str = "42P05";
const UNKNOWN_STATEMENT: &str = "26000";

/// `text` as SQL, whatever `standard_conforming_strings` says.
pub(super) fn literal(text: &str) -> String {
    format!("E'{}'", escape(text).replace('\\', "\\\\").replace('\'', "''"))
}

/// Runs a statement. One that is not `cached` is planned anew for its values.
///
/// sqlx parses and binds in two exchanges. Outside a transaction a pooler may give each to another
/// server, and a statement without a name would there be another client's. So only a cached one
/// may run outside a transaction.
pub(super) async fn run(
    connection: &mut PgConnection,
    statement: &Statement,
    cached: bool,
) -> Result<Written<PgRow>> {
    let query = sqlx::query(AssertSqlSafe(statement.sql.as_str())).persistent(cached);
    let query = statement.values.iter().fold(query, bind);
    let results = connection.fetch_many(query);
    Written::from_stream(results, PgQueryResult::rows_affected).await.map_err(name_the_pooler)
}

pub(super) fn bind<'q>(
    query: Query<'q, Postgres, PgArguments>,
    value: &Value,
) -> Query<'q, Postgres, PgArguments> {
    match value {
        Value::Bool(flag) => query.bind(flag),
        Value::Int(number) => query.bind(number),
        Value::Ints(numbers) => query.bind(numbers),
        Value::Text(text) => query.bind(text),
        Value::Date(date) => query.bind(date.map(Date)),
        Value::Uuid(id) => query.bind(id),
        Value::Uuids(ids) => query.bind(ids),
    }
}

fn name_the_pooler(error: Error) -> Error {
    if !has_code(&error, DUPLICATE_STATEMENT) && !has_code(&error, UNKNOWN_STATEMENT) {
        return error;
    }
    Error::Schema(format!(
        "{error}; a pooler mixes up prepared statements, so let it keep them (in PgBouncer, \
         `max_prepared_statements`), or add `statement-cache-capacity=0` to the database's URL"
    ))
}

pub(super) fn has_code(error: &Error, code: &str) -> bool {
    of_server(error).and_then(|error| error.code()).is_some_and(|found| found == code)
}

#[async_trait]
impl Session for PgConnection {
    async fn script(&mut self, sql: String) -> Result<u64> {
        Ok(self.execute(AssertSqlSafe(sql)).await?.rows_affected())
    }

    async fn change(&mut self, statement: Statement) -> Result<u64> {
        Ok(run(self, &statement, true).await?.changed)
    }

    async fn text(&mut self, statement: Statement) -> Result<Option<String>> {
        run(self, &statement, true).await?.text()
    }
}

#[async_trait]
impl Job<Postgres> for IsWritable {
    type Output = bool;

    async fn run(&self, connection: &mut PgConnection) -> Result<bool> {
        let setting = connection.fetch_one("SHOW transaction_read_only").await?;
        Ok(setting.stored_text(0)? == Some("off"))
    }
}

/// Statements, in a transaction if there is one that begins it.
pub(super) struct Batch<'a>(pub Option<&'static str>, pub &'a [Statement]);

#[async_trait]
impl Job<Postgres> for Batch<'_> {
    type Output = Written<PgRow>;

    async fn run(&self, connection: &mut PgConnection) -> Result<Written<PgRow>> {
        let Self(begin, statements) = *self;
        // The cache stays empty if the application has turned it off.
        let begin = begin.or((connection.cached_statements_size() == 0).then_some(BEGIN));
        if let Some(begin) = begin {
            connection.execute(begin).await?;
        }
        let mut written = Written::default();
        for statement in statements {
            written = run(connection, statement, true).await?;
        }
        if begin.is_some() {
            connection.execute("COMMIT").await?;
        }
        Ok(written)
    }
}

impl Columns for PgRow {
    fn flag(&self, index: usize) -> Result<bool> {
        Ok(self.try_get(index)?)
    }

    fn int(&self, index: usize) -> Result<i64> {
        Ok(self.try_get(index)?)
    }

    fn stored_text(&self, index: usize) -> Result<Option<&str>> {
        Ok(self.try_get(index)?)
    }

    fn optional_date(&self, index: usize) -> Result<Option<SystemTime>> {
        Ok(self.try_get::<Option<Date>, _>(index)?.map(|date| date.0))
    }

    fn uuid(&self, index: usize) -> Result<Uuid> {
        Ok(self.try_get(index)?)
    }
}

/// A `timestamptz`. Turning on sqlx's `time` or `chrono` feature would change the types that the
/// application's own `query!` calls return.
pub(super) struct Date(pub SystemTime);

/// On the wire it counts microseconds from the year 2000.
const MICROS_UNTIL_2000: i64 = 946_684_800_000_000;

impl Type<Postgres> for Date {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1184))
    }
}

impl PgHasArrayType for Date {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1185))
    }
}

impl Encode<'_, Postgres> for Date {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        let micros = i64::try_from(clock::until(UNIX_EPOCH, self.0).as_micros())?;
        Encode::<Postgres>::encode(micros - MICROS_UNTIL_2000, buffer)
    }
}

impl Decode<'_, Postgres> for Date {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        let micros = <i64 as Decode<Postgres>>::decode(value)?.saturating_add(MICROS_UNTIL_2000);
        let date = UNIX_EPOCH.checked_add(Duration::from_micros(micros.max(0).unsigned_abs()));
        Ok(Self(date.ok_or("a date is out of range")?))
    }
}
