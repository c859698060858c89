//! SeaORM, over the SQL stores: transactions are its own, and all else runs on the sqlx pool inside it.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use async_trait::async_trait;
use modulith_core::store::{Begin, InterestCache, Interests, NewEvent};
use modulith_core::{Config, Error, RejectionKind, Result};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, SqliteTransactionMode,
    TransactionOptions, TransactionTrait,
};

use crate::statement::{Value, date_text};
use crate::transactions::{Driver, InTransaction, Session};
use crate::{Backend, SqlStore, Statement};

/// A SeaORM connection, to give to the builder in place of a pool. `DB` is the sqlx database under it.
///
/// It also names the database in `Modulith<SeaOrm<DB>>` and `Tx<SeaOrm<DB>>`, whose `conn()` is a
/// `DatabaseTransaction`.
pub struct SeaOrm<DB>(DatabaseConnection, PhantomData<fn() -> DB>);

impl<DB: OrmBackend> SeaOrm<DB> {
    /// `start` fails if `connection` is to another kind of database.
    pub fn new(connection: DatabaseConnection) -> Self {
        Self(connection, PhantomData)
    }
}

impl<DB> Clone for SeaOrm<DB> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<DB> Deref for SeaOrm<DB> {
    type Target = DatabaseConnection;

    fn deref(&self) -> &DatabaseConnection {
        &self.0
    }
}

impl<DB> std::fmt::Debug for SeaOrm<DB> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// An sqlx database that SeaORM runs on.
pub trait OrmBackend: Backend {
    /// The pool inside `connection`, if that is to this kind of database.
    fn pool(connection: &DatabaseConnection) -> Option<sqlx::Pool<Self>>;

    /// A connection around `pool`.
    fn wrap(pool: sqlx::Pool<Self>) -> DatabaseConnection;

    /// Like `connection`, but outside its pool.
    fn beside(connection: &DatabaseConnection) -> DatabaseConnection;
}

macro_rules! backends {
    ($($feature:literal: $database:ty, $kind:ident, $pool:ident;)*) => {$(
        #[cfg(feature = $feature)]
        impl OrmBackend for $database {
            fn pool(connection: &DatabaseConnection) -> Option<sqlx::Pool<Self>> {
                let is_of_kind = matches!(connection.inner, sea_orm::DatabaseConnectionType::$kind(_));
                is_of_kind.then(|| connection.$pool().clone())
            }

            fn wrap(pool: sqlx::Pool<Self>) -> DatabaseConnection {
                pool.into()
            }

            fn beside(connection: &DatabaseConnection) -> DatabaseConnection {
                crate::pool_like(connection.$pool()).into()
            }
        }
    )*};
}

backends! {
    "sqlite": sqlx::Sqlite, SqlxSqlitePoolConnection, get_sqlite_connection_pool;
    "postgres": sqlx::Postgres, SqlxPostgresPoolConnection, get_postgres_connection_pool;
    "mysql": sqlx::MySql, SqlxMySqlPoolConnection, get_mysql_connection_pool;
}

/// Makes the store on the pool inside `orm`, without touching the database.
pub fn open<DB: OrmBackend>(
    SeaOrm(orm, _): SeaOrm<DB>,
    config: &Config,
) -> Result<SqlStore<DB::Dialect>> {
    let mistake =
        || format!("the SeaORM connection is not to {}; change the type in `SeaOrm<…>`", DB::NAME);
    let pool = DB::pool(&orm).ok_or_else(|| Error::Wiring(vec![mistake()]))?;
    Ok(SqlStore { orm, ..DB::open(pool, config)? })
}

#[async_trait]
impl<DB: OrmBackend> Driver for SeaOrm<DB> {
    type Dialect = DB::Dialect;
    type Connection = DatabaseTransaction;
    type Transaction = DatabaseTransaction;

    fn connection(transaction: &mut DatabaseTransaction) -> &mut DatabaseTransaction {
        transaction
    }

    async fn begin(store: &SqlStore<DB::Dialect>, begin: Begin) -> Result<DatabaseTransaction> {
        if begin.statement.is_some() {
            return Err(Error::refused(
                RejectionKind::Unsupported,
                "SeaORM begins with no statement; use its `begin_with_config`, and `adopt` that",
            ));
        }
        let immediate = Some(SqliteTransactionMode::Immediate);
        let orm = if begin.outside_pool { &DB::beside(&store.orm) } else { &store.orm };
        Ok(orm
            .begin_with_options(TransactionOptions {
                sqlite_transaction_mode: immediate,
                ..Default::default()
            })
            .await?)
    }

    async fn end(transaction: DatabaseTransaction, commit: bool) -> Result<()> {
        Ok(if commit { transaction.commit().await } else { transaction.rollback().await }?)
    }
}

/// Inserts through the shared reference that SeaORM's `transaction` hands out.
pub async fn insert_shared<D: InTransaction>(
    store: &SqlStore<D>,
    transaction: &DatabaseTransaction,
    events: &[NewEvent],
    cache: &InterestCache,
) -> Result<Arc<Interests>> {
    store.dialect.insert(&store.tables, &mut Shared(transaction), events, cache).await
}

#[async_trait]
impl Session for DatabaseTransaction {
    async fn script(&mut self, sql: String) -> Result<u64> {
        Shared(self).script(sql).await
    }

    async fn change(&mut self, statement: Statement) -> Result<u64> {
        Shared(self).change(statement).await
    }

    async fn insert(&mut self, statement: Statement) -> Result<i64> {
        Shared(self).insert(statement).await
    }

    async fn text(&mut self, statement: Statement) -> Result<Option<String>> {
        Shared(self).text(statement).await
    }
}

struct Shared<'a>(&'a DatabaseTransaction);

#[async_trait]
impl Session for Shared<'_> {
    async fn script(&mut self, sql: String) -> Result<u64> {
        Ok(self.0.execute_unprepared(&sql).await?.rows_affected())
    }

    async fn change(&mut self, statement: Statement) -> Result<u64> {
        let statement = self.translate(statement);
        // Such a statement has its values in its text, and would take a place in the cache for nothing.
        if statement.values.as_ref().is_none_or(|values| values.0.is_empty()) {
            return self.script(statement.sql).await;
        }
        Ok(self.0.execute_raw(statement).await?.rows_affected())
    }

    async fn insert(&mut self, statement: Statement) -> Result<i64> {
        Ok(self.0.execute_raw(self.translate(statement)).await?.last_insert_id().cast_signed())
    }

    async fn text(&mut self, statement: Statement) -> Result<Option<String>> {
        let row = self.0.query_one_raw(self.translate(statement)).await?;
        Ok(row.map_or(Ok(None), |row| row.try_get_by_index(0))?)
    }
}

impl Shared<'_> {
    fn translate(&self, statement: Statement) -> sea_orm::Statement {
        let backend = self.0.get_database_backend();
        #[cfg(feature = "mysql")]
        let statement = match backend {
            DbBackend::MySql => match crate::mysql::with_parameters(&statement) {
                Some((sql, texts)) => {
                    Statement { sql, values: texts.into_iter().map(Value::Text).collect() }
                }
                None => Statement::new(crate::mysql::as_text(&statement)),
            },
            _ => statement,
        };
        let sql = match backend {
            DbBackend::Postgres => statement.substitute(|number, value| match value {
                Value::Date(_) => format!("CAST(${number} AS TIMESTAMPTZ)"),
                Value::Uuid(_) => format!("CAST(${number} AS UUID)"),
                _ => format!("${number}"),
            }),
            _ => statement.sql,
        };
        sea_orm::Statement::from_sql_and_values(
            backend,
            sql,
            statement.values.into_iter().map(plain),
        )
    }
}

/// Dates and ids go as text, since SeaORM's types for them are optional features.
fn plain(value: Value) -> sea_orm::Value {
    match value {
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => number.into(),
        Value::Ints(numbers) => serde_json::Value::from(numbers).to_string().into(),
        Value::Text(text) => text.into(),
        Value::Date(date) => date.map(date_text).into(),
        Value::Uuid(id) => id.map(String::from).into(),
        Value::Uuids(ids) => serde_json::json!(ids).to_string().into(),
    }
}
