use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::TryStreamExt;
use modulith::mongodb::Mongo;
use modulith::mongodb::driver::bson::{Document, doc};
use modulith::testing::{Cleanup, Server, TestDatabase};
use sqlx::pool::PoolOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, MySql, PgConnection, Postgres, Row, Sqlite};

use super::cluster::Cluster;
use super::{eventually, server_url};
use crate::tables::{PostgresOrm, THROUGH_ORM, Tables, with_wal};

/// A private, empty database.
pub struct Place {
    pub url: String,
    _cleanup: Option<Cleanup>,
}

impl Place {
    /// A new name on the server at `server_url`, and that name.
    fn beside(server_url: &str) -> (Self, String) {
        let (name, (server, last)) = (
            format!("test_{}", uuid::Uuid::now_v7().simple()),
            server_url.rsplit_once('/').unwrap(),
        );
        let options = last.find('?').map_or_default(|start| &last[start..]);
        (Self { url: format!("{server}/{name}{options}"), _cleanup: None }, name)
    }

    /// A new database on the PostgreSQL server at `server_url`.
    pub async fn on(server_url: &str) -> Self {
        let (place, name) = Self::beside(server_url);
        let mut admin = PgConnection::connect(server_url).await.unwrap();
        admin.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
        place
    }

    /// The server's `host:port`.
    pub fn address(&self) -> &str {
        self.url.split('/').nth(2).unwrap().rsplit('@').next().unwrap()
    }
}

/// What the tests need of each kind of database.
pub trait TestDb: Tables + TestDatabase {
    fn server() -> Server;

    async fn place() -> Place;

    /// A place whose [work](Self::work_of) does not depend on other tests.
    async fn quiet_place() -> Place {
        Self::place().await
    }

    /// Brings the planner's statistics up to date.
    async fn analyze(pool: &Self::Pool);

    /// Makes the next row's id at least `id`.
    async fn skip_ids(pool: &Self::Pool, id: i64);

    /// How much the database worked for `job`, in a unit of its own that grows with rows visited.
    /// `job` must have dropped its applications when it ends, and no other pool may be open.
    async fn work_of(url: &str, job: impl AsyncFnOnce(Self::Pool)) -> u64;
}

impl TestDb for Sqlite {
    fn server() -> Server {
        Server::default()
    }

    async fn place() -> Place {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}", folder.path().join("test.db").display());
        Place { url, _cleanup: Some(Cleanup::new(async { drop(folder) })) }
    }

    async fn analyze(pool: &Self::Pool) {
        pool.execute("ANALYZE").await.unwrap();
    }

    async fn skip_ids(pool: &Self::Pool, id: i64) {
        pool.execute(AssertSqlSafe(format!(
            "UPDATE sqlite_sequence SET seq = {id} WHERE name = 'modulith_delivery'"
        )))
        .await
        .unwrap();
    }

    async fn work_of(url: &str, job: impl AsyncFnOnce(Self::Pool)) -> u64 {
        let steps = Arc::new(AtomicU64::new(0));
        let counter = steps.clone();
        let options = PoolOptions::<Sqlite>::new().after_connect(move |connection, _| {
            let counter = counter.clone();
            Box::pin(async move {
                let count = move || counter.fetch_add(1, Ordering::Relaxed) < u64::MAX;
                connection.lock_handle().await?.set_progress_handler(20, count);
                Ok(())
            })
        });
        job(options.connect_with(with_wal(url.parse().unwrap())).await.unwrap()).await;
        steps.load(Ordering::Relaxed)
    }
}

impl TestDb for Postgres {
    fn server() -> Server {
        Server::at(server_url("DATABASE_URL"))
    }

    async fn place() -> Place {
        Place::on(&server_url("DATABASE_URL")).await
    }

    /// A long transaction in any of a server's databases holds back the watermarks of reads.
    async fn quiet_place() -> Place {
        let cluster = Cluster::new();
        Place { url: cluster.url(), _cleanup: Some(Cleanup::new(async { drop(cluster) })) }
    }

    async fn analyze(pool: &Self::Pool) {
        pool.execute("VACUUM ANALYZE").await.unwrap();
    }

    async fn skip_ids(pool: &Self::Pool, id: i64) {
        pool.execute(AssertSqlSafe(format!("ALTER TABLE modulith_delivery ALTER id RESTART {id}")))
            .await
            .unwrap();
    }

    async fn work_of(url: &str, job: impl AsyncFnOnce(Self::Pool)) -> u64 {
        let mut observer = PgConnection::connect(url).await.unwrap();
        let before = rows_visited(&mut observer).await;
        let pool = Self::connect(url, 10).await;
        job(pool.clone()).await;
        pool.close().await;
        rows_visited(&mut observer).await - before
    }
}

/// A session reports its counts at the latest when it ends.
async fn rows_visited(observer: &mut PgConnection) -> u64 {
    let sessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'";
    eventually("the other sessions to end", async || {
        sqlx::query_scalar::<_, i64>(sessions).fetch_one(&mut *observer).await.unwrap() == 1
    })
    .await;
    let visited = "SELECT CAST((SELECT coalesce(sum(seq_tup_read), 0) FROM pg_stat_user_tables) \
                   + (SELECT coalesce(sum(idx_tup_read), 0) FROM pg_stat_user_indexes) AS BIGINT)";
    sqlx::query_scalar::<_, i64>(visited).fetch_one(observer).await.unwrap() as u64
}

impl TestDb for PostgresOrm {
    fn server() -> Server {
        Postgres::server()
    }

    async fn place() -> Place {
        Place::on(&(server_url("DATABASE_URL") + THROUGH_ORM)).await
    }

    async fn quiet_place() -> Place {
        Postgres::quiet_place().await
    }

    async fn analyze(pool: &Self) {
        Postgres::analyze(pool.get_postgres_connection_pool()).await;
    }

    async fn skip_ids(pool: &Self, id: i64) {
        Postgres::skip_ids(pool.get_postgres_connection_pool(), id).await;
    }

    async fn work_of(url: &str, job: impl AsyncFnOnce(Self)) -> u64 {
        Postgres::work_of(url, async |pool| job(Self::new(pool.into())).await).await
    }
}

impl TestDb for MySql {
    fn server() -> Server {
        Server::at(server_url("MYSQL_URL"))
    }

    async fn place() -> Place {
        let (place, name) = Place::beside(&server_url("MYSQL_URL"));
        let mut admin = sqlx::MySqlConnection::connect(&server_url("MYSQL_URL")).await.unwrap();
        admin.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
        place
    }

    async fn analyze(pool: &Self::Pool) {
        pool.execute("ANALYZE TABLE modulith_event, modulith_delivery, modulith_completion")
            .await
            .unwrap();
    }

    async fn skip_ids(pool: &Self::Pool, id: i64) {
        pool.execute(AssertSqlSafe(format!("ALTER TABLE modulith_delivery AUTO_INCREMENT = {id}")))
            .await
            .unwrap();
    }

    async fn work_of(url: &str, job: impl AsyncFnOnce(Self::Pool)) -> u64 {
        let pool = Self::connect(url, 10).await;
        let fetched = "SELECT CAST(coalesce(sum(count_fetch), 0) AS UNSIGNED) \
                       FROM performance_schema.table_io_waits_summary_by_table WHERE object_schema = database()";
        let before: u64 = pool.fetch_one(fetched).await.unwrap().get(0);
        job(pool.clone()).await;
        pool.fetch_one(fetched).await.unwrap().get::<u64, _>(0) - before
    }
}

impl TestDb for Mongo {
    fn server() -> Server {
        Server::at(server_url("MONGODB_URL"))
    }

    async fn place() -> Place {
        let url = Place::beside(&server_url("MONGODB_URL")).0.url;
        // The server slows down with the number of its collections.
        let own = url.clone();
        let delete = async move { _ = Self::connect(&own, 1).await.drop().await };
        Place { url, _cleanup: Some(Cleanup::new(delete)) }
    }

    async fn analyze(_: &Self) {}

    async fn skip_ids(pool: &Self, id: i64) {
        pool.collection::<Document>("modulith_sequence")
            .update_one(doc! {}, doc! { "$set": { "last": id } })
            .await
            .unwrap();
    }

    async fn work_of(url: &str, job: impl AsyncFnOnce(Self)) -> u64 {
        let pool = Self::connect(url, 10).await;
        pool.create_collection("system.profile").capped(true).size(1 << 30).await.unwrap();
        pool.run_command(doc! { "profile": 2 }).await.unwrap();
        job(pool.clone()).await;
        let total = doc! { "$group": { "_id": 0, "work": { "$sum": { "$toLong": { "$max": ["$keysExamined", "$docsExamined"] } } } } };
        let mut sums =
            pool.collection::<Document>("system.profile").aggregate([total]).await.unwrap();
        sums.try_next().await.unwrap().unwrap().get_i64("work").unwrap() as u64
    }
}
