//! An application on modulith, with default settings.

use std::time::Duration;

use anyhow::Result;
use modulith::operations::Filter;
use modulith::{CompletionMode, Database, Modulith, Role};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{PgConnection, PgPool, Postgres, Sqlite, SqliteConnection, SqlitePool};
use trial::database::{self, INSERT_ORDER, Observer};
use trial::{Order, Outbox, Spec};

use crate::Variant;

/// The history is a year old, and the purge leaves all that is newer than this.
const RETENTION: Duration = Duration::from_secs(24 * 3600);

/// Instances in one process share nothing but the database.
pub struct Application<V: Variant> {
    /// The last one publishes.
    instances: Vec<Modulith<V::Database>>,
}

impl<V: Variant> Outbox for Application<V> {
    async fn install(spec: &'static Spec) -> Result<()> {
        if spec.history > 0 {
            start::<V>(spec, Role::Publisher).await?.shutdown().await?;
            Observer::connect(spec).await?.execute(&history(spec.history)).await?;
        }
        Ok(())
    }

    async fn open(spec: &'static Spec) -> Result<Self> {
        let mut instances = Vec::new();
        for _ in 0..spec.instances {
            instances.push(start::<V>(spec, Role::Full).await?);
        }
        if spec.publisher_apart || instances.is_empty() {
            instances.push(start::<V>(spec, Role::Publisher).await?);
        }
        if spec.purge {
            let (operations, old) =
                (instances[0].operations(), Filter::completed().finished_for(RETENTION));
            tokio::spawn(async move {
                if let Err(error) = operations.purge(&old).await {
                    eprintln!("the purge failed: {error}");
                    std::process::exit(1);
                }
            });
        }
        Ok(Self { instances })
    }

    async fn publish(&self, orders: Vec<Order>) -> Result<()> {
        let mut tx = self.instances[self.instances.len() - 1].begin().await?;
        V::Database::insert_order(tx.conn(), orders[0].number).await?;
        for order in orders {
            tx.publish(V::event(order)).await?;
        }
        Ok(tx.commit().await?)
    }

    async fn recorded(&self) -> Result<()> {
        Ok(self.instances[0].wait_until_idle().await?)
    }
}

async fn start<V: Variant>(spec: &Spec, role: Role) -> Result<Modulith<V::Database>> {
    let mut builder =
        Modulith::<V::Database>::builder(V::Database::connect(spec).await?).role(role);
    if spec.delete {
        builder = builder.completion_mode(CompletionMode::Delete);
    }
    if let Some(concurrency) = spec.concurrency {
        builder = builder.concurrency(concurrency);
    }
    Ok(V::wire(builder, spec).await?.start().await?)
}

/// Completed rows of the measured listener. Their payloads are empty, to be quick to write.
fn history(rows: u64) -> String {
    format!(
        "WITH stored AS (
            INSERT INTO modulith_event (publication_date, event_id, kind, event_type, serialized_event)
            SELECT now() - INTERVAL '1 year', lpad(to_hex(n), 32, '0')::UUID, 'EVENT', 'Placed', '{{}}'
            FROM generate_series(1, {rows}) AS n RETURNING id AS event, publication_date AS past,
                nextval('modulith_delivery_id_seq') AS delivery
        )
        INSERT INTO modulith_completion_batch (id_block, event_block, completion_date, first_id, ids, events,
            publication_dates, completion_attempts, archived, listener_id)
        SELECT delivery >> 10, event >> 6, past, min(delivery), array_agg(delivery), array_agg(event), array_agg(past), 1, FALSE, 'count'
        FROM stored GROUP BY 1, 2, 3 ORDER BY 1, 2"
    )
}

/// What differs between the databases.
pub trait Driver: Database {
    fn connect(spec: &Spec) -> impl Future<Output = sqlx::Result<Self::Pool>>;

    fn insert_order(
        connection: &mut Self::Connection,
        number: i64,
    ) -> impl Future<Output = sqlx::Result<()>> + Send;
}

impl Driver for Postgres {
    async fn connect(spec: &Spec) -> sqlx::Result<PgPool> {
        database::pool(spec).connect(&spec.url).await
    }

    async fn insert_order(connection: &mut PgConnection, number: i64) -> sqlx::Result<()> {
        sqlx::query(INSERT_ORDER).bind(number).execute(connection).await.map(drop)
    }
}

impl Driver for Sqlite {
    async fn connect(spec: &Spec) -> sqlx::Result<SqlitePool> {
        let options: SqliteConnectOptions = spec.url.parse()?;
        database::pool(spec).connect_with(options.journal_mode(SqliteJournalMode::Wal)).await
    }

    async fn insert_order(connection: &mut SqliteConnection, number: i64) -> sqlx::Result<()> {
        sqlx::query(INSERT_ORDER).bind(number).execute(connection).await.map(drop)
    }
}
