//! From a URL to the store of its kind.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
use clap::Args;
use modulith::mongodb::Mongo;
use modulith::mongodb::driver::Client;
use modulith::mongodb::driver::options::ClientOptions;
use modulith::operations::Operations;
use modulith::{Builder, Config, Database, Modulith};
use sqlx::pool::PoolOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, MySql, Postgres, Sqlite};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const UNREADABLE: &str = "the database's URL cannot be read";

#[derive(Args)]
#[command(next_help_heading = "Database")]
pub struct Location {
    /// postgres://…, mysql://…, mongodb://… or sqlite:FILE
    #[arg(long, global = true, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// The PostgreSQL schema of the tables, if the application sets one
    #[arg(long, global = true, value_name = "NAME")]
    schema: Option<String>,
    /// What the application puts before the tables' names
    #[arg(long, global = true, value_name = "PREFIX")]
    table_prefix: Option<String>,
}

/// What a command needs of a builder, whatever its kind of database.
#[async_trait(?Send)]
pub trait Tables {
    /// Checks the tables, and changes nothing.
    async fn operations(self: Box<Self>) -> modulith::Result<Operations>;

    async fn migrate(&self) -> modulith::Result<()>;

    fn script(&self) -> modulith::Result<String>;
}

#[async_trait(?Send)]
impl<DB: Database> Tables for Builder<DB> {
    async fn operations(self: Box<Self>) -> modulith::Result<Operations> {
        (*self).operations().await
    }

    async fn migrate(&self) -> modulith::Result<()> {
        self.apply_migrations().await
    }

    fn script(&self) -> modulith::Result<String> {
        self.migration_script()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The database must be there.
    Existing,
    /// A file is created if it is missing.
    Create,
    /// Only the URL's scheme counts.
    Offline,
}

impl Location {
    pub async fn operations(&self) -> Result<Operations> {
        Ok(self.open(Reach::Existing).await?.operations().await?)
    }

    /// No error quotes the URL, which may hold a password.
    pub async fn open(&self, reach: Reach) -> Result<Box<dyn Tables>> {
        let url = self.database_url.as_deref().map(str::trim).filter(|url| !url.is_empty());
        let url = url.context("no database is named; give --database-url, or set DATABASE_URL")?;
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        match &*scheme.to_lowercase() {
            "postgres" | "postgresql" => {
                self.on_sqlx::<Postgres>(url.parse().context(UNREADABLE)?, reach).await
            }
            "mysql" | "mariadb" => {
                self.on_sqlx::<MySql>(url.parse().context(UNREADABLE)?, reach).await
            }
            "mongodb" | "mongodb+srv" => {
                let mut options =
                    ClientOptions::parse(url).await.map_err(|_| anyhow!(UNREADABLE))?;
                options.server_selection_timeout.get_or_insert(CONNECT_TIMEOUT);
                let database = Client::with_options(options)?.default_database();
                let database = database.context("the URL names no database; end it with /NAME")?;
                Ok(Box::new(Modulith::builder(Mongo::new(database)).config(self.config()?)))
            }
            "sqlite" => {
                let options: SqliteConnectOptions =
                    format!("sqlite:{rest}").parse().context(UNREADABLE)?;
                if reach == Reach::Existing && !options.get_filename().is_file() {
                    bail!("there is no file {}", options.get_filename().display());
                }
                self.on_sqlx::<Sqlite>(options.create_if_missing(reach == Reach::Create), reach)
                    .await
            }
            _ => bail!(
                "the database's URL must begin with postgres://, mysql://, mongodb:// or sqlite:"
            ),
        }
    }

    async fn on_sqlx<DB: sqlx::Database + Database<Pool = sqlx::Pool<DB>>>(
        &self,
        options: <<DB as sqlx::Database>::Connection as Connection>::Options,
        reach: Reach,
    ) -> Result<Box<dyn Tables>>
    where
        sqlx::Pool<DB>: modulith::store::Pool<Database = DB>,
    {
        if reach != Reach::Offline {
            // A pool would try again until its timeout, and then not tell the cause.
            let connected = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
            let connected = connected
                .map_err(|_| anyhow!("the database did not answer within {CONNECT_TIMEOUT:?}"))?;
            connected.context("cannot connect to the database")?.close().await?;
        }
        let pool = PoolOptions::<DB>::new().max_connections(4).acquire_timeout(CONNECT_TIMEOUT);
        Ok(Box::new(Modulith::builder(pool.connect_lazy_with(options)).config(self.config()?)))
    }

    /// The application's own variables hold here too.
    fn config(&self) -> Result<Config> {
        let mut config = Config::from_env()?;
        config.schema = self.schema.clone().or(config.schema);
        config.table_prefix = self.table_prefix.clone().unwrap_or(config.table_prefix);
        Ok(config)
    }
}
