//! Serves the store at `STORE_ADDRESS` (127.0.0.1:3000), from the file `STORE_DATABASE` (store.db).
//! `MODULITH_*` variables change modulith's settings.

use anyhow::Context;
use modulith::admin::Access;
use modulith::{Config, LocalBroker};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt().init();
    let address = std::env::var("STORE_ADDRESS").unwrap_or("127.0.0.1:3000".into());
    let database = std::env::var_os("STORE_DATABASE").unwrap_or("store.db".into());

    let listener = TcpListener::bind(&address)
        .await
        .with_context(|| format!("cannot listen on {address}; set STORE_ADDRESS to another"))?;
    let options = SqliteConnectOptions::new().filename(database).create_if_missing(true);
    let pool = sqlx::Pool::connect_with(options.journal_mode(SqliteJournalMode::Wal)).await?;
    store::create_tables(pool.clone()).await?;
    let app = store::App::builder(pool)
        .config(Config::from_env()?)
        .transport(LocalBroker::new())
        .start()
        .await?;

    let (address, token) = (listener.local_addr()?, uuid::Uuid::new_v4().simple().to_string());
    let router = store::router(app.clone(), Access::token(&token)?);
    println!(
        "Listening on http://{address}\nThe dashboard is at http://{address}/admin#token={token}"
    );

    let interrupted = async { drop(tokio::signal::ctrl_c().await) };
    axum::serve(listener, router).with_graceful_shutdown(interrupted).await?;
    Ok(app.shutdown().await?)
}
