//! What only MySQL and MariaDB can do to an application.

use modulith::Error;

use super::suite::prelude::*;
use crate::support::fix_in;
use crate::tables::Sql;

#[apply(scenario)]
async fn a_deadlock_that_is_ignored_cannot_make_events_commit_alone() {
    let db = Fixture::new().await.with_ledger().await;
    let app = db.publisher(plain::MODULE).await;
    let (mut first, mut second) = (app.begin().await.unwrap(), app.begin().await.unwrap());
    for (tx, account) in [(&mut first, 1), (&mut second, 2)] {
        Db::add(tx.conn(), "accounts", account, 1).await.unwrap();
        tx.publish(job(account)).await.unwrap();
    }
    let cross = async |mut tx: Tx<Db>, account| {
        _ = Db::add(tx.conn(), "accounts", account, 1).await;
        tx.commit().await
    };
    let ends = tokio::join!(cross(first, 2), cross(second, 1));
    assert!(
        matches!(
            ends,
            (Ok(()), Err(Error::TransactionEnded)) | (Err(Error::TransactionEnded), Ok(()))
        ),
        "{ends:?}"
    );
    assert_eq!((db.total("accounts").await, count(&app, Filter::all()).await), (2, 1));
}

#[apply(scenario)]
async fn text_stays_text_in_any_sql_mode() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let pool = sqlx::mysql::MySqlPoolOptions::new().after_connect(|connection, _| {
        Box::pin(async {
            sqlx::raw_sql("SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', time_zone = '+09:00'")
                .execute(connection)
                .await
                .map(drop)
        })
    });
    let app = builder_on(pool.connect(&db.place.url).await.unwrap(), transactional::MODULE, &probe)
        .start()
        .await
        .unwrap();
    let key = "\\'; DROP TABLE effects; -- \"";
    publish(&app, [keyed(key, 1)]).await;
    idle(&app).await;
    assert_eq!((probe.calls()[0].delivery.key(), db.effects().await), (Some(key), vec![1]));
    assert!(rows(&app, Filter::all().key(key)).await[0].publication_date.elapsed().unwrap() < HOUR);
}

/// What the handler of each number runs, after it has written its effect.
#[derive(Clone)]
struct Scripts(Vec<String>);

mod scripted {
    use super::*;
    selectable!();

    #[module_listener(id = "plain")]
    async fn handle(
        job: Job,
        tx: &mut Tx<Db>,
        State(scripts): State<Scripts>,
        probe: State<Probe>,
        delivery: Delivery,
    ) -> anyhow::Result<()> {
        write_effect(tx, job.n).await?;
        for statement in scripts.0[job.n as usize].split(';') {
            Db::run(tx.conn(), statement).await?;
            probe.run(job.n, delivery.clone()).await?;
        }
        Ok(())
    }
}

fn running(db: &Fixture, probe: &Probe, scripts: &[&str]) -> modulith::Builder<Db> {
    db.builder(scripted::MODULE, probe)
        .state(Scripts(scripts.iter().map(|it| it.to_string()).collect()))
}

#[apply(scenario)]
async fn events_stay_in_their_database_when_a_session_uses_another() {
    let (db, north) = (Fixture::new().await, Fixture::new().await);
    let decoy = north.publisher(plain::MODULE).await;
    publish(&decoy, [job(0)]).await;
    let switch = format!("USE {}", north.place.url.rsplit('/').next().unwrap());
    let app = running(&db, &Probe::default(), &[&switch]).start().await.unwrap();

    let mut tx = app.begin().await.unwrap();
    Db::run(tx.conn(), &switch).await.unwrap();
    tx.publish(job(0)).await.unwrap();
    tx.commit().await.unwrap();
    idle(&app).await;
    assert_eq!(statuses(&app).await, [Status::Completed]);
    assert_eq!(statuses(&decoy).await, [Status::Published]);
}

#[apply(scenario)]
async fn a_handler_whose_ddl_has_committed_its_writes_is_not_run_again() {
    let db = Fixture::new().await;
    let scripts =
        ["CREATE TABLE made (n INT)", "CREATE TABLE effects (n INT)", "START TRANSACTION"];
    let app = running(&db, &Probe::default(), &scripts).start().await.unwrap();
    publish(&app, (0..3).map(job)).await;
    until_count(&app, Filter::abandoned(), 3).await;
    assert_eq!(db.sorted_effects().await, [0, 1, 2]);
}

#[apply(scenario)]
async fn a_handler_that_loses_a_deadlock_is_retried() {
    let db = Fixture::new().await.with_ledger().await;
    let both_hold_one = std::sync::Arc::new(tokio::sync::Barrier::new(2));
    let probe = Probe::with(&(both_hold_one, Gate::default()), async |(both, met), _| {
        if !met.is_open() {
            both.wait().await;
            met.open();
        }
        Ok(())
    });
    let add = |id| format!("UPDATE accounts SET n = n + 1 WHERE id = {id}");
    let scripts = [format!("{};{}", add(1), add(2)), format!("{};{}", add(2), add(1))];
    let app = running(&db, &probe, &[&scripts[0], &scripts[1]]).start().await.unwrap();
    publish(&app, [job(0), job(1)]).await;
    drained(&app).await;
    assert!(probe.calls().iter().any(|call| call.delivery.attempt() > 1));
    assert_eq!((db.sorted_effects().await, db.total("accounts").await), (vec![0, 1], 4));
}

#[apply(scenario)]
async fn a_timeout_also_ends_the_handlers_query() {
    let db = Fixture::new().await;
    let builder = running(&db, &Probe::default(), &["DO sleep(3600)"]).backoff(HOUR..HOUR);
    let app = builder.timeout(ms(500)).database_timeout(ms(1_000)).start().await.unwrap();
    publish(&app, [job(0)]).await;
    until_count(&app, Filter::failing(), 1).await;
    let sleeping = "SELECT count(*) FROM information_schema.processlist WHERE db = database() AND info LIKE 'DO sleep%'";
    eventually("the query to end", async || db.number(sleeping).await == 0).await;
}

#[apply(scenario)]
async fn a_table_without_transactions_is_refused_with_the_fix() {
    let db = Fixture::new().await;
    let running = db.start(plain::MODULE, &Probe::default()).await;
    db.execute("ALTER TABLE modulith_completion ENGINE = MyISAM").await;
    assert_eq!(running.health().await.status, HealthStatus::Down);
    db.execute(&fix_in(&db.builder(plain::MODULE, &Probe::default()).start().await.unwrap_err()))
        .await;
    assert_eq!(running.health().await.status, HealthStatus::Up);
}

/// The server's `read_only` would stop the other tests too.
#[apply(scenario)]
async fn connections_that_take_no_writes_are_down_until_that_ends() {
    let (db, is_read_only) = (Fixture::new().await, tokio::sync::watch::Sender::new(false));
    let (proxy, _) = db.through_proxy().await;
    let seen = is_read_only.subscribe();
    let pool = sqlx::mysql::MySqlPoolOptions::new().after_connect(move |connection, _| {
        let access = if *seen.borrow() { "ONLY" } else { "WRITE" };
        Box::pin(async move {
            Ok(Db::run(connection, &format!("SET SESSION TRANSACTION READ {access}")).await?)
        })
    });
    let pool =
        pool.connect(&db.place.url.replace(db.place.address(), &proxy.address)).await.unwrap();
    let builder = builder_on(pool, transactional::MODULE, &Probe::default());
    let app = builder.lease(ms(2_000)).start().await.unwrap();
    is_read_only.send_replace(true);
    proxy.cut_all();
    until_health(&app, HealthStatus::Down, "it is read-only").await;

    is_read_only.send_replace(false);
    publish(&db.publisher(transactional::MODULE).await, [job(0)]).await;
    drained(&app).await;
    until_health(&app, HealthStatus::Up, "").await;
}

#[apply(scenario)]
async fn a_shutdown_leaves_the_applications_connections_open() {
    let db = Fixture::new().await;
    let pool = Db::connect(&db.place.url, 1).await;
    let app =
        builder_on(pool.clone(), transactional::MODULE, &Probe::default()).start().await.unwrap();
    publish(&app, [job(0)]).await;
    idle(&app).await;
    let mut request = pool.begin().await.unwrap();
    Db::insert(&mut request, "effects", &[("n", 1)]).await.unwrap();
    app.shutdown().await.unwrap();
    request.commit().await.unwrap();
    assert_eq!(db.effects().await, [0, 1]);
}
