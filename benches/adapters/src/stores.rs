//! 16 publishers each write an order and an event. The bare driver writes a plain row in place of
//! the event, and delivers nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use modulith::mongodb::Mongo;
use modulith::mongodb::driver::ClientSession;
use modulith::mongodb::driver::bson::doc;
use modulith::testing::{Server, TestDatabase};
use modulith::{Module, Modulith, SeaOrm, State};
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement, TransactionTrait};
use sqlx::{MySql, Postgres};

use crate::{KEYS, compare, padding, url};

const PUBLISHERS: u64 = 16;
const SPAN: Duration = Duration::from_secs(2);
const TABLES: &str = "CREATE TABLE orders (id SERIAL PRIMARY KEY, body TEXT); CREATE TABLE outbox (id SERIAL PRIMARY KEY, body TEXT)";

#[modulith::event(key = key)]
#[derive(serde::Serialize, serde::Deserialize)]
struct Placed {
    key: u64,
    padding: String,
}

#[modulith::module_listener]
async fn count(_: Placed, handled: State<Arc<AtomicU64>>) {
    handled.fetch_add(1, Ordering::Relaxed);
}

trait Driver: TestDatabase {
    /// Creates the tables, and gives a pool of 20.
    async fn prepare(pool: Self::Pool) -> Result<Self::Pool>;

    async fn insert(
        pool: &Self::Pool,
        connection: &mut Self::Connection,
        table: &str,
        body: &str,
    ) -> Result<()>;

    async fn begin(pool: &Self::Pool) -> Result<Self::Transaction<'static>>;

    async fn commit(transaction: Self::Transaction<'static>) -> Result<()>;
}

async fn larger<DB: sqlx::Database>(pool: &sqlx::Pool<DB>) -> sqlx::Result<sqlx::Pool<DB>> {
    let options = sqlx::pool::PoolOptions::new()
        .max_connections(20)
        .min_connections(20)
        .test_before_acquire(false);
    options.connect_with((*pool.connect_options()).clone()).await
}

impl Driver for MySql {
    async fn prepare(pool: Self::Pool) -> Result<Self::Pool> {
        sqlx::raw_sql(TABLES).execute(&pool).await?;
        Ok(larger(&pool).await?)
    }

    async fn insert(
        _: &Self::Pool,
        connection: &mut Self::Connection,
        table: &str,
        body: &str,
    ) -> Result<()> {
        let sql = sqlx::AssertSqlSafe(format!("INSERT INTO {table} (body) VALUES (?)"));
        Ok(sqlx::query(sql).bind(body).execute(connection).await.map(drop)?)
    }

    async fn begin(pool: &Self::Pool) -> Result<Self::Transaction<'static>> {
        Ok(pool.begin().await?)
    }

    async fn commit(transaction: Self::Transaction<'static>) -> Result<()> {
        Ok(transaction.commit().await?)
    }
}

impl Driver for SeaOrm<Postgres> {
    async fn prepare(pool: Self) -> Result<Self> {
        pool.execute_unprepared(TABLES).await?;
        Ok(Self::new(larger(pool.get_postgres_connection_pool()).await?.into()))
    }

    async fn insert(
        _: &Self,
        connection: &mut DatabaseTransaction,
        table: &str,
        body: &str,
    ) -> Result<()> {
        let sql = format!("INSERT INTO {table} (body) VALUES ($1)");
        Ok(connection
            .execute_raw(Statement::from_sql_and_values(DbBackend::Postgres, sql, [body.into()]))
            .await
            .map(drop)?)
    }

    async fn begin(pool: &Self) -> Result<DatabaseTransaction> {
        Ok(TransactionTrait::begin(&**pool).await?)
    }

    async fn commit(transaction: DatabaseTransaction) -> Result<()> {
        Ok(transaction.commit().await?)
    }
}

impl Driver for Mongo {
    async fn prepare(pool: Self) -> Result<Self> {
        pool.create_collection("orders").await?;
        pool.create_collection("outbox").await?;
        Ok(pool)
    }

    async fn insert(
        pool: &Self,
        session: &mut ClientSession,
        table: &str,
        body: &str,
    ) -> Result<()> {
        Ok(pool
            .collection(table)
            .insert_one(doc! { "body": body })
            .session(session)
            .await
            .map(drop)?)
    }

    async fn begin(pool: &Self) -> Result<ClientSession> {
        let mut session = pool.client().start_session().await?;
        Ok(session.start_transaction().await.map(|()| session)?)
    }

    async fn commit(mut session: ClientSession) -> Result<()> {
        Ok(session.commit_transaction().await?)
    }
}

/// Returns how often the publishers did `step`.
async fn load(step: impl AsyncFn(u64) -> Result<()>) -> Result<u64> {
    let (began, count) = (Instant::now(), AtomicU64::new(0));
    let publisher = async |_| {
        while began.elapsed() < SPAN {
            step(count.fetch_add(1, Ordering::Relaxed)).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..PUBLISHERS).map(publisher)).await?;
    Ok(count.into_inner())
}

async fn run<DB: Driver>(server: &Server, bare: bool) -> Result<f64> {
    let (pool, _cleanup) = DB::create(server).await.map_err(anyhow::Error::from_boxed)?;
    let pool = DB::prepare(pool).await?;
    if bare {
        let began = Instant::now();
        let events = load(async |_| {
            let mut transaction = DB::begin(&pool).await?;
            DB::insert(&pool, DB::connection(&mut transaction), "orders", "").await?;
            DB::insert(&pool, DB::connection(&mut transaction), "outbox", &padding()).await?;
            DB::commit(transaction).await
        });
        return Ok(events.await? as f64 / began.elapsed().as_secs_f64());
    }
    let handled = Arc::new(AtomicU64::new(0));
    let builder = Modulith::<DB>::builder(pool.clone()).only_modules([Module::at(module_path!())]);
    let (app, began) = (builder.state(handled.clone()).start().await?, Instant::now());
    let events = load(async |number| {
        let mut tx = app.begin().await?;
        DB::insert(&pool, tx.conn(), "orders", "").await?;
        tx.publish(Placed { key: number % KEYS, padding: padding() }).await?;
        Ok(tx.commit().await?)
    });
    let events = events.await?;
    app.wait_until_idle().await?;
    let rate = events as f64 / began.elapsed().as_secs_f64();
    ensure!(handled.load(Ordering::Relaxed) == events, "not every event was handled once");
    Ok(app.shutdown().await.map(|()| rate)?)
}

async fn on<DB: Driver>(name: &str, variable: &str) -> Result<()> {
    let server = Server::at(url(variable)?);
    compare(name, async || run::<DB>(&server, false).await, async || run::<DB>(&server, true).await)
        .await
}

pub async fn compare_all() -> Result<()> {
    on::<MySql>("MySQL", "MYSQL_URL").await?;
    on::<MySql>("MariaDB", "MARIADB_URL").await?;
    on::<Mongo>("MongoDB", "MONGODB_URL").await?;
    on::<SeaOrm<Postgres>>("SeaORM", "DATABASE_URL").await
}
