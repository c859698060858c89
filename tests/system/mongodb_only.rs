//! Publishing in the application's own sessions.

use modulith::Error;
use modulith::mongodb::driver::ClientSession;

use super::suite::prelude::*;

async fn in_transaction(db: &Fixture) -> ClientSession {
    let mut session = db.pool.client().start_session().await.unwrap();
    session.start_transaction().await.unwrap();
    session
}

#[apply(scenario)]
async fn events_commit_and_abort_with_the_applications_session() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    let mut undone = in_transaction(&db).await;
    app.publish_in(&mut undone, keyed("k", -1)).await.unwrap();
    undone.abort_transaction().await.unwrap();

    let mut session = in_transaction(&db).await;
    app.publish_in(&mut session, keyed("k", 0)).await.unwrap();
    let mut adopted = app.adopt(session);
    adopted.publish(keyed("k", 1)).await.unwrap();
    adopted.commit().await.unwrap();
    idle(&app).await;
    assert_eq!(probe.started(), [0, 1]);
}

#[apply(scenario)]
async fn no_event_commits_without_a_live_transaction() {
    let db = Fixture::new().await;
    let app = db.publisher(plain::MODULE).await;
    let mut bare = db.pool.client().start_session().await.unwrap();
    std::assert_matches!(app.publish_in(&mut bare, job(0)).await, Err(Error::TransactionEnded));

    for events in 0..2 {
        let mut tx = app.begin().await.unwrap();
        for _ in 0..2 {
            // The second is a duplicate, over which the server aborts the transaction.
            _ = Db::insert(tx.conn(), "effects", &[("_id", 1), ("n", 1)]).await;
        }
        for n in 0..events {
            tx.publish(job(n)).await.unwrap();
        }
        std::assert_matches!(tx.commit().await, Err(Error::TransactionEnded));
    }
    assert_eq!((db.effects().await, count(&app, Filter::all()).await), (vec![], 0));
}

#[apply(scenario)]
async fn a_lower_id_that_commits_later_is_handled() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    let mut late = in_transaction(&db).await;
    app.publish_in(&mut late, job(1)).await.unwrap();
    publish(&app, [job(2)]).await;
    probe.until_succeeded(1).await;
    late.commit_transaction().await.unwrap();
    probe.until_succeeded(2).await;
    assert_eq!(probe.succeeded(), [2, 1]);
}

#[apply(scenario)]
async fn the_script_creates_what_a_start_would() {
    let db = Fixture::new().await;
    let builder = || db.builder(plain::MODULE, &Probe::default()).migrate(false);
    std::assert_matches!(builder().start().await, Err(Error::Schema(_)));
    for line in builder().migration_script().unwrap().lines() {
        let command = line.strip_circumfix("db.runCommand(", ");").unwrap();
        db.pool
            .run_command(
                serde_json::from_str::<modulith::mongodb::driver::bson::Document>(command).unwrap(),
            )
            .await
            .unwrap();
    }
    let app = builder().start().await.unwrap();
    publish(&app, [keyed("k", 0)]).await;
    drained(&app).await;
}

#[apply(scenario)]
async fn the_script_strands_no_row_of_format_1() {
    use crate::support::dump::Dump;

    let db = Fixture::new().await;
    Db::load(&db.pool, include_str!("../stored/1/mongodb.js")).await;
    let builder = || Modulith::builder(db.pool.clone());
    for line in builder().migration_script().unwrap().lines() {
        let command = line.strip_circumfix("db.runCommand(", ");").unwrap();
        let command: modulith::mongodb::driver::bson::Document =
            serde_json::from_str(command).unwrap();
        // The shell goes on after an error.
        _ = db.pool.run_command(command).await;
    }
    std::assert_matches!(builder().migrate(false).operations().await, Err(Error::Schema(_)));
    builder().apply_migrations().await.unwrap();
    assert_eq!(builder().operations().await.unwrap().count(&Filter::all()).await.unwrap(), 12);
}

#[apply(scenario)]
async fn a_slow_handler_with_a_transaction_runs_once() {
    let (db, gate) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&gate, async |gate, _| {
        gate.pass().await;
        Ok(())
    });
    let builder = db.builder(transactional::MODULE, &probe).only_modules([plain::MODULE]);
    let app = builder.start().await.unwrap();
    publish(&app, [job(0)]).await;
    until_count(&app, Filter::all().listener("plain").status(Status::Processing), 1).await;
    gate.open();
    idle(&app).await;
    assert_eq!((db.effects().await, probe.started()), (vec![0], vec![0, 0]));
}
