use std::path::Path;

use sqlx::Pool;

use crate::shared::Db;

pub const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, customer_id TEXT NOT NULL, cents BIGINT NOT NULL);
    CREATE TABLE IF NOT EXISTS notifications (order_id TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS parcels (order_id TEXT NOT NULL, customer_id TEXT NOT NULL, number BIGINT NOT NULL);";

/// Opens the database, with the shop's own tables in it. A file goes into `folder`.
pub async fn database(folder: &Path) -> anyhow::Result<Pool<Db>> {
    let pool = connect(folder).await?;
    sqlx::raw_sql(TABLES).execute(&pool).await?;
    Ok(pool)
}

#[cfg(feature = "postgres")]
async fn connect(_: &Path) -> anyhow::Result<Pool<Db>> {
    use anyhow::Context;

    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL database")?;
    println!("Database: PostgreSQL");
    Ok(Pool::connect(&url).await?)
}

#[cfg(not(feature = "postgres"))]
async fn connect(folder: &Path) -> anyhow::Result<Pool<Db>> {
    use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};

    let options =
        SqliteConnectOptions::new().filename(folder.join("shop.db")).create_if_missing(true);
    println!("Database: SQLite, in a temporary file");
    Ok(Pool::connect_with(options.journal_mode(SqliteJournalMode::Wal)).await?)
}
