//! Publishers and handlers that take another schema and role, as tenants' do.

use modulith::store::{Begin, Transactions};
use modulith::{Database, LocalBroker};
use sqlx::{AssertSqlSafe, Executor, Postgres};

use super::suite::prelude::*;
use crate::tables::Sql;

/// The statements by which a transaction becomes the tenant's.
#[derive(Clone)]
struct Switch(String);

mod tenant {
    use super::*;
    selectable!();

    #[modulith::externalized("tenant-booked")]
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Booked(i64);

    #[module_listener(id = "plain")]
    async fn book(job: Job, tx: &mut Tx<Db>, State(switch): State<Switch>) -> anyhow::Result<()> {
        Db::run(tx.conn(), &switch.0).await?;
        write_effect(tx, job.n).await?;
        Ok(tx.publish(Booked(job.n + 10)).await?)
    }

    #[modulith::subscriber("tenant-sub", topic = "tenant-booked")]
    async fn confirm(n: i64, tx: &mut Tx<Db>, State(switch): State<Switch>) -> anyhow::Result<()> {
        Db::run(tx.conn(), &switch.0).await?;
        Ok(write_effect(tx, n).await?)
    }
}

#[apply(scenario)]
async fn events_stay_in_their_tables_whatever_schema_and_role_a_session_has() {
    for (set, schema, mode) in [
        ("SET LOCAL", None, CompletionMode::Update),
        ("SET LOCAL", Some("events"), CompletionMode::Archive),
        ("SET", None, CompletionMode::Archive),
        ("SET", Some("events"), CompletionMode::Delete),
    ] {
        let db = Fixture::new().await;
        let builder = |module| db.builder(module, &Probe::default()).max_attempts(1);
        // The tenant's schema has the tables too, with rows of the same ids and listener.
        let decoy =
            builder(plain::MODULE).schema("north").role(Role::Publisher).start().await.unwrap();
        publish(&decoy, (0..4).map(job)).await;
        decoy.shutdown().await.unwrap();

        let (admin, role) =
            (Postgres::connect(&db.place.url, 1).await, format!("tenant_{}", fastrand::u64(..)));
        let setup = format!(
            "CREATE ROLE {role}; GRANT USAGE ON SCHEMA north TO {role}; \
             CREATE TABLE north.effects (n BIGINT, who TEXT DEFAULT current_user); \
             GRANT ALL ON ALL TABLES IN SCHEMA north TO {role}"
        );
        admin.execute(AssertSqlSafe(setup)).await.unwrap();
        let switch = Switch(format!("{set} search_path = north; {set} ROLE {role}"));
        let mut builder = builder(tenant::MODULE).state(switch.clone()).completion_mode(mode);
        if let Some(schema) = schema {
            builder = builder.schema(schema);
        }
        let app = builder.transport(LocalBroker::new()).start().await.unwrap();

        let mut tx = app.begin().await.unwrap();
        Db::run(tx.conn(), &switch.0).await.unwrap();
        tx.publish(keyed("k", 1)).await.unwrap();
        tx.commit().await.unwrap();

        let store = db.store();
        let (mut borrowed, _) = Transactions::<Db>::begin(&store, Begin::default()).await.unwrap();
        Db::run(Db::connection(&mut borrowed), &switch.0).await.unwrap();
        app.publish_in(&mut borrowed, keyed("k", 2)).await.unwrap();
        Db::insert(Db::connection(&mut borrowed), "effects", &[("n", 0)]).await.unwrap();
        Transactions::<Db>::commit(&store, borrowed, None).await.unwrap();

        idle(&app).await;
        let left = rows(&app, Filter::incomplete()).await;
        assert!(left.is_empty(), "{set}, {schema:?}: {left:?}");
        let numbers = async |sql: String| -> Vec<i64> {
            sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&admin).await.unwrap()
        };
        let effects = format!("SELECT n FROM north.effects WHERE who = '{role}' ORDER BY n");
        assert_eq!(numbers(effects).await, [0, 1, 2, 11, 12]);
        let untouched =
            "SELECT id FROM north.event_publication WHERE status = 'PUBLISHED' ORDER BY id";
        assert_eq!(numbers(untouched.into()).await, [1, 2, 3, 4]);
        assert_eq!(app.health().await.status, HealthStatus::Up);
    }
}
