//! The application's side of each database: tables of numbers, each with an `id` in the order of
//! insertion. The tests and the node share it. Nothing is prepared, so it works behind any pooler.

#![allow(dead_code)]

use futures_util::TryStreamExt;
use modulith::mongodb::Mongo;
use modulith::mongodb::driver::bson::{Document, doc};
use modulith::mongodb::driver::options::{ReadConcern, ReturnDocument};
use modulith::mongodb::driver::{Client, ClientSession};
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement};
use sqlx::pool::PoolOptions;
use sqlx::{AssertSqlSafe, Executor, MySql, Postgres, Row, Sqlite};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Sqlite,
    Postgres,
    MySql,
    Mongo,
}

pub trait Tables: modulith::Database {
    const KIND: Kind;

    async fn connect(url: &str, connections: u32) -> Self::Pool;

    async fn close(pool: &Self::Pool);

    async fn create_table(pool: &Self::Pool, table: &str, columns: &[&str]);

    fn insert(
        connection: &mut Self::Connection,
        table: &str,
        values: &[(&str, i64)],
    ) -> impl Future<Output = modulith::Result<()>> + Send;

    /// Adds to the column `n` of a row, which stays locked, and gives the sum.
    fn add(
        connection: &mut Self::Connection,
        table: &str,
        id: i64,
        more: i64,
    ) -> impl Future<Output = modulith::Result<i64>> + Send;

    /// Ends the transaction behind the back of whoever began it.
    fn commit(
        connection: &mut Self::Connection,
    ) -> impl Future<Output = modulith::Result<()>> + Send;

    async fn clear(pool: &Self::Pool, table: &str);

    async fn column(pool: &Self::Pool, table: &str, column: &str) -> modulith::Result<Vec<i64>>;

    fn count(pool: &Self::Pool, table: &str) -> impl Future<Output = u64> + Send;
}

pub trait Sql: Tables {
    fn run(
        connection: &mut Self::Connection,
        script: &str,
    ) -> impl Future<Output = modulith::Result<()>> + Send;
}

macro_rules! on_sqlx {
    ($($database:ident: $serial:literal, $options:expr;)*) => {$(
        impl Sql for $database {
            async fn run(connection: &mut Self::Connection, script: &str) -> modulith::Result<()> {
                Ok(connection.execute(AssertSqlSafe(script)).await.map(drop)?)
            }
        }

        impl Tables for $database {
            const KIND: Kind = Kind::$database;

            async fn connect(url: &str, connections: u32) -> Self::Pool {
                PoolOptions::new().max_connections(connections).connect_with($options(url.parse().unwrap())).await.unwrap()
            }

            async fn close(pool: &Self::Pool) {
                pool.close().await;
            }

            async fn create_table(pool: &Self::Pool, table: &str, columns: &[&str]) {
                let columns = String::from_iter(columns.iter().map(|column| format!(", {column} BIGINT NOT NULL")));
                pool.execute(AssertSqlSafe(format!("CREATE TABLE {table} (id {}{columns})", $serial))).await.unwrap();
            }

            async fn insert(connection: &mut Self::Connection, table: &str, values: &[(&str, i64)]) -> modulith::Result<()> {
                Self::run(connection, &insertion(table, values)).await
            }

            async fn commit(connection: &mut Self::Connection) -> modulith::Result<()> {
                Self::run(connection, "COMMIT").await
            }

            async fn clear(pool: &Self::Pool, table: &str) {
                pool.execute(AssertSqlSafe(format!("DELETE FROM {table}"))).await.unwrap();
            }

            async fn add(connection: &mut Self::Connection, table: &str, id: i64, more: i64) -> modulith::Result<i64> {
                let sql = format!("UPDATE {table} SET n = n + {more} WHERE id = {id}; SELECT n FROM {table} WHERE id = {id}");
                Ok(connection.fetch_all(AssertSqlSafe(sql)).await?[0].get(0))
            }

            async fn column(pool: &Self::Pool, table: &str, column: &str) -> modulith::Result<Vec<i64>> {
                let rows = pool.fetch_all(AssertSqlSafe(format!("SELECT {column} FROM {table} ORDER BY id"))).await?;
                Ok(rows.iter().map(|row| row.get(0)).collect())
            }

            async fn count(pool: &Self::Pool, table: &str) -> u64 {
                pool.fetch_one(AssertSqlSafe(format!("SELECT count(*) FROM {table}"))).await.unwrap().get::<i64, _>(0) as u64
            }
        }
    )*};
}

on_sqlx! {
    Sqlite: "INTEGER PRIMARY KEY AUTOINCREMENT", with_wal;
    Postgres: "BIGSERIAL PRIMARY KEY", std::convert::identity;
    MySql: "BIGINT AUTO_INCREMENT PRIMARY KEY", std::convert::identity;
}

fn insertion(table: &str, values: &[(&str, i64)]) -> String {
    let (columns, values): (Vec<_>, Vec<_>) =
        values.iter().map(|(column, value)| (*column, value.to_string())).unzip();
    format!("INSERT INTO {table} ({}) VALUES ({})", columns.join(", "), values.join(", "))
}

pub type PostgresOrm = modulith::SeaOrm<Postgres>;

/// Ends the URL of a database that a node is to open through SeaORM.
pub const THROUGH_ORM: &str = "?application_name=sea_orm";

impl Sql for PostgresOrm {
    async fn run(transaction: &mut DatabaseTransaction, script: &str) -> modulith::Result<()> {
        Ok(transaction.execute_unprepared(script).await.map(drop)?)
    }
}

impl Tables for PostgresOrm {
    const KIND: Kind = Kind::Postgres;

    async fn connect(url: &str, connections: u32) -> Self {
        Self::new(Postgres::connect(url, connections).await.into())
    }

    async fn close(pool: &Self) {
        Postgres::close(pool.get_postgres_connection_pool()).await;
    }

    async fn create_table(pool: &Self, table: &str, columns: &[&str]) {
        Postgres::create_table(pool.get_postgres_connection_pool(), table, columns).await;
    }

    async fn insert(
        transaction: &mut DatabaseTransaction,
        table: &str,
        values: &[(&str, i64)],
    ) -> modulith::Result<()> {
        Self::run(transaction, &insertion(table, values)).await
    }

    async fn commit(transaction: &mut DatabaseTransaction) -> modulith::Result<()> {
        Self::run(transaction, "COMMIT").await
    }

    async fn clear(pool: &Self, table: &str) {
        Postgres::clear(pool.get_postgres_connection_pool(), table).await;
    }

    async fn add(
        transaction: &mut DatabaseTransaction,
        table: &str,
        id: i64,
        more: i64,
    ) -> modulith::Result<i64> {
        let sql = format!("UPDATE {table} SET n = n + {more} WHERE id = {id} RETURNING n");
        let row =
            transaction.query_one_raw(Statement::from_string(DbBackend::Postgres, sql)).await?;
        Ok(row.unwrap().try_get_by_index(0)?)
    }

    async fn column(pool: &Self, table: &str, column: &str) -> modulith::Result<Vec<i64>> {
        Postgres::column(pool.get_postgres_connection_pool(), table, column).await
    }

    async fn count(pool: &Self, table: &str) -> u64 {
        Postgres::count(pool.get_postgres_connection_pool(), table).await
    }
}

pub fn with_wal(options: sqlx::sqlite::SqliteConnectOptions) -> sqlx::sqlite::SqliteConnectOptions {
    options.create_if_missing(true).journal_mode(sqlx::sqlite::SqliteJournalMode::Wal)
}

fn failed(error: modulith::mongodb::driver::error::Error) -> modulith::Error {
    modulith::Error::Database(error.into())
}

fn collection(
    session: &ClientSession,
    table: &str,
) -> modulith::mongodb::driver::Collection<Document> {
    session.client().default_database().unwrap().collection(table)
}

impl Tables for Mongo {
    const KIND: Kind = Kind::Mongo;

    async fn connect(url: &str, connections: u32) -> Self {
        let client =
            Client::with_uri_str(format!("{url}&maxPoolSize={connections}")).await.unwrap();
        Self::new(client.default_database().unwrap())
    }

    async fn close(pool: &Self) {
        pool.client().clone().shutdown().immediate(true).await;
    }

    async fn create_table(pool: &Self, table: &str, _: &[&str]) {
        pool.create_collection(table).await.unwrap();
    }

    async fn commit(session: &mut ClientSession) -> modulith::Result<()> {
        session.commit_transaction().await.map_err(failed)
    }

    async fn clear(pool: &Self, table: &str) {
        pool.collection::<Document>(table).delete_many(doc! {}).await.unwrap();
    }

    async fn insert(
        session: &mut ClientSession,
        table: &str,
        values: &[(&str, i64)],
    ) -> modulith::Result<()> {
        let document = Document::from_iter(
            values.iter().map(|&(column, value)| (column.into(), value.into())),
        );
        collection(session, table)
            .insert_one(document)
            .session(session)
            .await
            .map(drop)
            .map_err(failed)
    }

    async fn add(
        session: &mut ClientSession,
        table: &str,
        id: i64,
        more: i64,
    ) -> modulith::Result<i64> {
        let collection = collection(session, table);
        // A write that changes nothing would take no lock.
        let add = collection
            .find_one_and_update(doc! { "id": id }, doc! { "$inc": { "n": more, "writes": 1 } });
        Ok(add
            .return_document(ReturnDocument::After)
            .session(session)
            .await
            .map_err(failed)?
            .unwrap()
            .get_i64("n")
            .unwrap())
    }

    async fn column(pool: &Self, table: &str, column: &str) -> modulith::Result<Vec<i64>> {
        let documents = pool.collection::<Document>(table).find(doc! {}).await.map_err(failed)?;
        documents.map_ok(|it| it.get_i64(column).unwrap()).try_collect().await.map_err(failed)
    }

    async fn count(pool: &Self, table: &str) -> u64 {
        // The store reads only what a majority has, which is a moment behind.
        let collection = pool.collection::<Document>(table);
        collection.count_documents(doc! {}).read_concern(ReadConcern::majority()).await.unwrap()
    }
}
