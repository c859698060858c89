//! What the store learns of the database when it starts, and what it needs of it.

use std::time::Duration;

use modulith_core::store::READ_ONLY;
use modulith_core::{CompletionMode, Config, Error, Result, Role};
use sqlx::PgConnection;

use super::values::{literal, run};
use crate::statement::Value;
use crate::{Columns, Located, Statement, Tables};

/// How the pool's sessions begin.
#[derive(Clone, Debug)]
pub(super) struct Defaults {
    /// As `SET ROLE` takes it.
    pub role: String,
    /// Whether any role can call our functions, which then switch to ours by themselves.
    pub are_functions_public: bool,
    pub uses_snapshots: bool,
    /// In milliseconds. A handler's timeouts must not loosen these.
    statement_timeout: i64,
    idle_timeout: i64,
}

impl Defaults {
    /// Those of a store that has not asked yet.
    pub fn assumed() -> Self {
        Self {
            role: "none".into(),
            are_functions_public: true,
            uses_snapshots: false,
            statement_timeout: 0,
            idle_timeout: 0,
        }
    }

    /// The tables must be of this version.
    pub async fn of(connection: &mut PgConnection, tables: &Tables) -> Result<Self> {
        let sql = "SELECT current_setting('role'), \
            has_schema_privilege('public', pronamespace, 'USAGE') \
                AND has_function_privilege('public', oid, 'EXECUTE'), \
            current_setting('default_transaction_isolation') NOT LIKE 'read %', \
            (SELECT CAST(setting AS BIGINT) FROM pg_settings WHERE name = 'statement_timeout'), \
            (SELECT CAST(setting AS BIGINT) FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout') \
            FROM pg_proc WHERE oid = CAST(CAST($1 AS TEXT) AS REGPROC)";
        let function = format!("{}modulith_insert", tables.qualifier);
        let row = one_row(connection, Statement::new(sql.into()).bind(&*function)).await?;
        Ok(Self {
            role: row.text(0)?,
            are_functions_public: row.flag(1)?,
            uses_snapshots: row.flag(2)?,
            statement_timeout: row.int(3)?,
            idle_timeout: row.int(4)?,
        })
    }

    /// Takes our role for the rest of the transaction.
    pub fn set_role(&self) -> String {
        format!("SET LOCAL role = {}", literal(&self.role))
    }

    /// Makes the server, too, end the work of a handler that has timed out.
    pub fn limit_to(&self, timeout: Duration) -> String {
        let ours = (timeout + Duration::from_secs(1)).as_millis().min(i32::MAX as u128) as i64;
        let tighter = |theirs: i64| if theirs == 0 { ours } else { theirs.min(ours) };
        format!(
            "SET LOCAL statement_timeout = {}; SET LOCAL idle_in_transaction_session_timeout = {}",
            tighter(self.statement_timeout),
            tighter(self.idle_timeout)
        )
    }
}

/// Finds the schema that has the tables, or is to get them. Returns whether they exist.
pub(super) async fn locate(connection: &mut PgConnection, tables: &Located) -> Result<bool> {
    let sql = "SELECT found IS NOT NULL, current_setting('server_encoding'), coalesce( \
        (SELECT CAST(nspname AS TEXT) FROM pg_class, pg_namespace \
            WHERE pg_class.oid = found AND pg_namespace.oid = relnamespace), \
        $2, current_schema()) FROM to_regclass($1) AS found";
    let Tables { version, schema, .. } = &tables.configured;
    let statement = Statement::new(sql.into()).bind(&**version).bind(schema.as_deref());
    let row = one_row(connection, statement).await?;
    let encoding = row.text(1)?;
    if !["UTF8", "SQL_ASCII"].contains(&&*encoding) {
        let fix = "which cannot hold every event; use a database created with ENCODING 'UTF8'";
        return Err(Error::Schema(format!("the database's encoding is {encoding}, {fix}")));
    }
    if let Some(schema) = row.stored_text(2)? {
        tables.locate(&format!("\"{}\"", schema.replace('"', "\"\"")));
    }
    row.flag(0)
}

/// The query for what keeps an instance with `config` from working.
pub(super) fn faults(tables: &Tables, config: &Config) -> Statement {
    let Tables { event, delivery, completion, state, listener, instance, .. } = tables;
    let (batch, batch_row) = (format!("{completion}_batch"), format!("{completion}_batch_row"));
    let mut needs = Vec::new();
    // Without these, handlers would run and never complete. A refused insert is loud by itself.
    if config.role == Role::Full {
        needs.extend(
            [event, delivery, completion, &batch, &batch_row, state, listener, instance]
                .map(|table| (table, "SELECT")),
        );
        needs.extend([(delivery, "UPDATE"), (delivery, "DELETE")]);
        if config.completion_mode != CompletionMode::Delete {
            needs.extend([(completion, "INSERT"), (&batch, "INSERT")]);
        }
    }
    let statement = Statement::new(include_str!("sql/faults.sql").into());
    statement.bind(&**event).bind(Value::items(needs)).bind(READ_ONLY)
}

async fn one_row(connection: &mut PgConnection, statement: Statement) -> Result<impl Columns> {
    Ok(run(connection, &statement, false).await?.rows.pop().ok_or(sqlx::Error::RowNotFound)?)
}
