//! A database of a test's own.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use modulith_runtime::{BoxError, Database};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A database that a [`TestApp`](super::TestApp) can be started on.
///
/// SQLite gets a temporary file. On a server a new database is created.
#[async_trait]
pub trait TestDatabase: Database {
    /// Makes an empty database. If it needs a server, [`Server::url`] says which.
    async fn create(server: &Server) -> Result<(Self::Pool, Cleanup), BoxError>;

    /// Runs several statements.
    async fn execute(pool: &Self::Pool, script: String) -> Result<(), BoxError>;
}

/// Where tests create their databases: at a URL, or by default at `DATABASE_URL`.
#[derive(Clone, Default)]
pub struct Server(Option<String>);

impl Server {
    /// The server at `url`.
    pub fn at(url: impl Into<String>) -> Self {
        Self(Some(url.into()))
    }

    /// Its URL.
    pub fn url(&self) -> Result<String, BoxError> {
        let url = self.0.clone().or_else(|| std::env::var("DATABASE_URL").ok());
        Ok(url.ok_or("set DATABASE_URL to a server on which tests may create databases")?)
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}

/// Deletes a test's database when it is dropped.
pub struct Cleanup(Mutex<Option<BoxFuture<'static, ()>>>);

impl Cleanup {
    /// `delete` runs on a runtime of its own, so it must open its own connection.
    pub fn new(delete: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(Mutex::new(Some(Box::pin(delete))))
    }

    /// A name that no other database has.
    pub fn unique_name() -> String {
        format!("modulith_test_{}", uuid::Uuid::now_v7().simple())
    }
}

impl Drop for Cleanup {
    /// The test's own runtime ends with the test, and would not finish a task.
    fn drop(&mut self) {
        let Ok(Some(delete)) = self.0.get_mut().map(Option::take) else { return };
        let thread = std::thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            _ = runtime.block_on(async { tokio::time::timeout(TIMEOUT, delete).await });
            std::io::Result::Ok(())
        });
        _ = thread.join();
    }
}

impl std::fmt::Debug for Cleanup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cleanup").finish_non_exhaustive()
    }
}

#[cfg(feature = "sqlite")]
#[async_trait]
impl TestDatabase for sqlx::Sqlite {
    async fn create(_: &Server) -> Result<(Self::Pool, Cleanup), BoxError> {
        use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};

        let folder = tempfile::tempdir()?;
        let options = (SqliteConnectOptions::new().filename(folder.path().join("test.db")))
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Off);
        Ok((sqlx::Pool::connect_with(options).await?, Cleanup::new(async { drop(folder) })))
    }

    async fn execute(pool: &Self::Pool, script: String) -> Result<(), BoxError> {
        Ok(sqlx::raw_sql(sqlx::AssertSqlSafe(script)).execute(pool).await.map(drop)?)
    }
}

macro_rules! on_servers {
    ($($feature:literal: $database:ty, $options:ty, $delete:expr;)*) => {$(
        #[cfg(feature = $feature)]
        #[async_trait]
        impl TestDatabase for $database {
            async fn create(server: &Server) -> Result<(Self::Pool, Cleanup), BoxError> {
                use sqlx::{AssertSqlSafe, ConnectOptions, Executor};

                let (server, name) = (server.url()?.parse::<$options>()?, Cleanup::unique_name());
                let own = server.clone().database(&name);
                server.connect().await?.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await?;
                let cleanup = Cleanup::new(async move {
                    if let Ok(mut admin) = server.connect().await {
                        let delete = $delete;
                        _ = delete(&mut admin, name).await;
                    }
                });
                // Tests run side by side, and a server takes about 100 connections by default.
                Ok((sqlx::pool::PoolOptions::new().max_connections(4).connect_with(own).await?, cleanup))
            }

            async fn execute(pool: &Self::Pool, script: String) -> Result<(), BoxError> {
                Ok(sqlx::raw_sql(sqlx::AssertSqlSafe(script)).execute(pool).await.map(drop)?)
            }
        }
    )*};
}

on_servers! {
    "postgres": sqlx::Postgres, sqlx::postgres::PgConnectOptions, async |admin: &mut sqlx::PgConnection, name| {
        admin.execute(AssertSqlSafe(format!("DROP DATABASE {name} WITH (FORCE)"))).await
    };
    "mysql": sqlx::MySql, sqlx::mysql::MySqlConnectOptions, async |admin: &mut sqlx::MySqlConnection, name| {
        // One of the test's sessions may be in a transaction, which would hold the DROP up.
        let sessions = format!("SELECT concat('KILL ', id) FROM information_schema.processlist WHERE db = '{name}'");
        for kill in admin.fetch_all(AssertSqlSafe(sessions)).await? {
            _ = admin.execute(AssertSqlSafe(sqlx::Row::try_get_unchecked::<String, _>(&kill, 0)?)).await;
        }
        admin.execute(AssertSqlSafe(format!("DROP DATABASE {name}"))).await
    };
}

#[cfg(feature = "sea-orm")]
#[async_trait]
impl<DB: modulith_sql::sea_orm::OrmBackend + TestDatabase<Pool = sqlx::Pool<DB>>> TestDatabase
    for modulith_sql::sea_orm::SeaOrm<DB>
where
    Self: Database<Pool = Self>,
{
    async fn create(server: &Server) -> Result<(Self, Cleanup), BoxError> {
        let (pool, cleanup) = DB::create(server).await?;
        Ok((Self::new(DB::wrap(pool)), cleanup))
    }

    async fn execute(pool: &Self, script: String) -> Result<(), BoxError> {
        Ok(sea_orm::ConnectionTrait::execute_unprepared(&**pool, &script).await.map(drop)?)
    }
}
