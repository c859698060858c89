//! A database of a test's own.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;

use crate::{BoxError, Database};

const PATIENCE: Duration = Duration::from_secs(30);

/// A database that a [`TestApp`](super::TestApp) can be started on.
///
/// SQLite gets a temporary file. On a server, the one at `DATABASE_URL`, a new database is created.
#[async_trait]
pub trait TestDatabase: Database {
    /// Makes an empty database.
    async fn create() -> Result<(Self::Pool, Cleanup), BoxError>;

    /// Runs several statements.
    async fn execute(pool: &Self::Pool, script: String) -> Result<(), BoxError>;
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
            _ = runtime.block_on(async { tokio::time::timeout(PATIENCE, delete).await });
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
    async fn create() -> Result<(Self::Pool, Cleanup), BoxError> {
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

#[cfg(feature = "postgres")]
#[async_trait]
impl TestDatabase for sqlx::Postgres {
    async fn create() -> Result<(Self::Pool, Cleanup), BoxError> {
        use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
        use sqlx::{AssertSqlSafe, ConnectOptions, Executor};

        let url = std::env::var("DATABASE_URL").map_err(
            |_| "set DATABASE_URL to a PostgreSQL server on which tests may create databases",
        )?;
        let (server, name) = (url.parse::<PgConnectOptions>()?, Cleanup::unique_name());
        let own = server.clone().database(&name);
        let run =
            async move |sql: String| server.connect().await?.execute(AssertSqlSafe(sql)).await;
        run.clone()(format!("CREATE DATABASE {name}")).await?;
        let cleanup =
            Cleanup::new(
                async move { _ = run(format!("DROP DATABASE {name} WITH (FORCE)")).await },
            );
        // Tests run side by side, and a server takes 100 connections by default.
        Ok((PgPoolOptions::new().max_connections(4).connect_with(own).await?, cleanup))
    }

    async fn execute(pool: &Self::Pool, script: String) -> Result<(), BoxError> {
        Ok(sqlx::raw_sql(sqlx::AssertSqlSafe(script)).execute(pool).await.map(drop)?)
    }
}
