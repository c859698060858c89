//! An application whose role has only what it was granted.

use modulith::Builder;

use super::suite::prelude::*;
use crate::support::fix_in;

/// A pool of a new role that may read and write the tables, which are another's.
async fn as_new_role(db: &Fixture) -> (String, Pool) {
    db.publisher(super::suite::interests::web::MODULE).await.shutdown().await.unwrap();
    let role = format!("app_{}", fastrand::u64(..));
    db.execute(&format!(
        "CREATE ROLE {role} LOGIN; GRANT USAGE ON effects_id_seq TO {role}; \
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"
    ))
    .await;
    let pool = Db::connect(&db.place.url.replace("//postgres@", &format!("//{role}@")), 10).await;
    (role, pool)
}

#[apply(scenario)]
async fn a_missing_right_and_row_level_security_are_refused_with_the_fix() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (role, pool) = as_new_role(&db).await;
    let builder = || -> Builder<Db> { builder_on(pool.clone(), transactional::MODULE, &probe) };
    for (n, fault) in (0..).zip([
        format!("REVOKE UPDATE ON modulith_delivery FROM {role}"),
        "ALTER TABLE modulith_delivery ENABLE ROW LEVEL SECURITY".into(),
    ]) {
        db.execute(&fault).await;
        db.execute(&fix_in(&builder().start().await.unwrap_err())).await;
        let app = builder().start().await.unwrap();
        publish(&app, [job(n)]).await;
        drained(&app).await;
        app.shutdown().await.unwrap();
    }
    assert_eq!(db.effects().await, [0, 1]);
}

mod tenant {
    use super::*;
    selectable!();

    #[module_listener]
    async fn handle(job: Job, tx: &mut Tx<Db>) -> sqlx::Result<()> {
        if job.n == 0 {
            sqlx::raw_sql("SET LOCAL app.tenant = 'north'").execute(tx.conn()).await?;
        }
        write_effect(tx, job.n).await
    }
}

#[apply(scenario)]
async fn a_row_that_is_hidden_from_its_handler_is_not_taken_for_finished() {
    let db = Fixture::new().await;
    let builder = builder_on(as_new_role(&db).await.1, tenant::MODULE, &Probe::default());
    let app = builder.start().await.unwrap();
    db.execute(
"CREATE POLICY no_tenant ON modulith_delivery USING (current_setting('app.tenant', TRUE) IS DISTINCT FROM 'north'); \
         ALTER TABLE modulith_delivery ENABLE ROW LEVEL SECURITY",
).await;
    publish(&app, [keyed("k", 0), keyed("k", 1)]).await;
    until_count(&app, Filter::failing().error("*row-level security*"), 1).await;
    until_health(&app, HealthStatus::Down, "row-level security").await;
    assert_eq!(db.effects().await, [0; 0]);

    db.execute("ALTER TABLE modulith_delivery DISABLE ROW LEVEL SECURITY").await;
    drained(&app).await;
    assert_eq!(db.effects().await, [0, 1]);
}
