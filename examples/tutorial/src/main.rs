mod orders;
mod payments;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::put;
use modulith::{Config, Modulith};
use tokio::signal::unix::{SignalKind, signal};

modulith::verify!();

type Db = sqlx::Sqlite;

const TABLES: &str = "CREATE TABLE IF NOT EXISTS orders (id BIGINT PRIMARY KEY);
                      CREATE TABLE IF NOT EXISTS payments (id BIGINT PRIMARY KEY, state TEXT)";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt().init();
    let pool = sqlx::Pool::<Db>::connect(&std::env::var("DATABASE_URL")?).await?;
    sqlx::raw_sql(TABLES).execute(&pool).await?;
    let app = Modulith::builder(pool).config(Config::from_env()?).start().await?;

    let routes = axum::Router::new().route("/orders/{order}", put(place).delete(cancel));
    let address = std::env::var("ADDRESS").unwrap_or("127.0.0.1:3000".into());
    let socket = tokio::net::TcpListener::bind(address).await?;
    let mut terminate = signal(SignalKind::terminate())?;
    let terminated = async move { _ = terminate.recv().await };
    axum::serve(socket, routes.with_state(app.clone())).with_graceful_shutdown(terminated).await?;
    Ok(app.shutdown().await?)
}

async fn place(app: State<Modulith<Db>>, Path(order): Path<i64>) -> StatusCode {
    orders::place(&app, order, 500).await.map_or(StatusCode::CONFLICT, |()| StatusCode::CREATED)
}

async fn cancel(app: State<Modulith<Db>>, Path(order): Path<i64>) -> StatusCode {
    orders::cancel(&app, order).await.map_or(StatusCode::CONFLICT, |()| StatusCode::NO_CONTENT)
}
