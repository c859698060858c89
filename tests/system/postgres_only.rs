//! What is particular to PostgreSQL: concurrent transactions, a network, and frozen instances.

use std::sync::atomic::{AtomicU32, Ordering};

use super::suite::prelude::*;
use crate::support::cluster::Cluster;
use crate::support::database::Place;
use crate::support::fix_in;
use crate::support::proxy::{Action, contains};

#[apply(scenario)]
async fn a_lower_id_that_commits_later_is_handled() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    let mut slow = db.pool.begin().await.unwrap();
    app.publish_in(&mut slow, keyed("k", 0)).await.unwrap();
    publish(&app, [keyed("k", 1)]).await;
    idle(&app).await;
    slow.commit().await.unwrap();
    probe.until_succeeded(2).await;
    assert_eq!(probe.started(), [1, 0]);
}

#[apply(scenario)]
async fn an_id_is_settled_once_every_lower_one_is_committed_whatever_readers_hold() {
    use modulith::store::{Database, Queue};
    // Any open write on the server holds the horizon back, so other tests must not be there.
    let cluster = Cluster::new();
    let db = Fixture::at(Place::on(&cluster.url()).await).await;
    let app = db.publisher(plain::MODULE).await;
    let store = Db::store(db.pool.clone(), &modulith::Config::default()).unwrap();
    let settles_at = async |id| {
        eventually("the id to settle", async || store.commit_horizon().await.unwrap() == id).await
    };
    let mut reader = db.pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ").await.unwrap();
    sqlx::query("TABLE event_publication").execute(&mut *reader).await.unwrap();
    publish(&app, [job(1)]).await;
    settles_at(1).await;

    let mut slow = db.pool.begin().await.unwrap();
    app.publish_in(&mut slow, job(2)).await.unwrap();
    for n in 3..6 {
        publish(&app, [job(n)]).await;
        assert_eq!(store.commit_horizon().await.unwrap(), 1);
    }
    slow.commit().await.unwrap();
    settles_at(5).await;

    tokio::task::block_in_place(|| (cluster.crash(), cluster.start()));
    assert_eq!(store.commit_horizon().await.unwrap(), 0);
    settles_at(5).await;
}

#[apply(scenario)]
async fn ids_follow_the_order_of_the_applications_row_locks() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    let mut began_first = app.begin().await.unwrap();
    began_first.publish(keyed("k", 1)).await.unwrap();
    let operations = app.operations();
    operations.pause(&["plain"]).await.unwrap();
    publish(&app, [keyed("k", 0)]).await;
    began_first.commit().await.unwrap();
    operations.resume(&["plain"]).await.unwrap();
    idle(&app).await;
    assert_eq!(probe.started(), [0, 1]);
}

#[apply(scenario)]
async fn the_tables_can_live_in_a_schema() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db
        .builder(transactional::MODULE, &probe)
        .schema("order")
        .table_prefix("x_")
        .start()
        .await
        .unwrap();
    publish(&app, [job(0)]).await;
    idle(&app).await;
    assert_eq!(
        db.number(r#"SELECT count(*) FROM "order".x_event_publication WHERE status = 'COMPLETED'"#)
            .await,
        1
    );
}

#[apply(scenario)]
async fn a_database_that_cannot_hold_all_text_is_refused() {
    let db = Fixture::new().await;
    let name = format!("{}_latin", db.place.url.rsplit('/').next().unwrap());
    db.execute(&format!("CREATE DATABASE {name} ENCODING 'LATIN1' TEMPLATE template0")).await;
    let pool = Db::connect(&format!("{}_latin", db.place.url), 1).await;
    let refusal = builder_on(pool, plain::MODULE, &Probe::default()).start().await.unwrap_err();
    assert!(refusal.to_string().contains("ENCODING 'UTF8'"), "{refusal}");
}

#[apply(scenario)]
async fn a_commit_in_one_instance_wakes_another_without_a_poll() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let _worker = db.builder(plain::MODULE, &probe).poll_interval(HOUR).start().await.unwrap();
    let web = db.publisher(plain::MODULE).await;
    for n in 0..20 {
        publish(&web, [job(n)]).await;
        probe.until_succeeded(n as usize + 1).await;
    }
}

#[apply(scenario)]
async fn delivery_goes_on_when_notifications_are_swallowed_or_their_connection_is_killed() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (proxy, pool) = db.through_proxy().await;
    let (_worker, web) = (
        builder_on(pool, plain::MODULE, &probe).start().await.unwrap(),
        db.publisher(plain::MODULE).await,
    );
    let listening =
        "FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'";
    for (n, swallow) in [(0, false), (1, true)] {
        eventually("a connection that listens", async || {
            db.number(&format!("SELECT count(*) {listening}")).await == 1
        })
        .await;
        proxy.set_rule(move |piece| {
            if swallow && contains(piece, "LISTEN") { Action::GoSilent } else { Action::Forward }
        });
        db.execute(&format!("SELECT pg_terminate_backend(pid, 10000) {listening}")).await;
        publish(&web, [job(n)]).await;
        probe.until_succeeded(n as usize + 1).await;
    }
    publish(&web, [job(2)]).await;
    probe.until_succeeded(3).await;
}

#[apply(scenario)]
async fn connections_cut_before_or_after_commit_lose_and_double_nothing() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (proxy, pool) = db.through_proxy().await;
    let app = builder_on(pool, transactional::MODULE, &probe).start().await.unwrap();
    db.execute("CREATE TABLE orders (n BIGINT)").await;
    let commits = AtomicU32::new(0);
    proxy.set_rule(move |piece| {
        match contains(piece, "COMMIT\0").then(|| commits.fetch_add(1, Ordering::Relaxed) % 11) {
            Some(3) => Action::Cut,
            Some(8) => Action::CutAnswer,
            _ => Action::Forward,
        }
    });

    let mut in_doubt = 0;
    for n in 0..150 {
        let mut tx = app.begin().await.unwrap();
        sqlx::query("INSERT INTO orders VALUES ($1)").bind(n).execute(tx.conn()).await.unwrap();
        tx.publish(keyed(n % 5, n)).await.unwrap();
        in_doubt += i32::from(tx.commit().await.is_err());
    }
    drained(&app).await;
    assert!(
        in_doubt > 0 && probe.started().len() > db.effects().await.len(),
        "the cuts hit both sides"
    );
    let by_key = |table| {
        format!(
            "SELECT n FROM {table} ORDER BY n % 5, {}",
            if table == "orders" { "n" } else { "id" }
        )
    };
    assert_eq!(db.numbers(&by_key("effects")).await, db.numbers(&by_key("orders")).await);
}

#[apply(scenario)]
async fn links_that_die_in_silence_are_replaced() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (proxy, pool) = db.through_proxy().await;
    let _worker = builder_on(pool, plain::MODULE, &probe).lease(ms(1000)).start().await.unwrap();
    let web = db.publisher(plain::MODULE).await;
    let silenced = Gate::default();
    let once = silenced.clone();
    // The renewal is the only statement whose parameters end in this lease and `false`.
    proxy.set_rule(move |piece| {
        if once.is_open()
            || !contains_bytes(piece, &[&1000_i64.to_be_bytes()[..], &[0, 0, 0, 1, 0]].concat())
        {
            return Action::Forward;
        }
        once.open();
        Action::GoSilent
    });
    in_time("a heartbeat", silenced.pass()).await;
    let lease_end =
        "SELECT CAST(extract(epoch FROM min(lease_end)) AS BIGINT) FROM modulith_instance";
    let before = db.number(lease_end).await;
    eventually("later heartbeats", async || db.number(lease_end).await > before + 1).await;
    publish(&web, [job(0)]).await;
    probe.until_succeeded(1).await;
}

fn contains_bytes(piece: &[u8], part: &[u8]) -> bool {
    piece.windows(part.len()).any(|window| window == part)
}

#[apply(scenario)]
async fn a_restart_of_the_database_needs_no_restart_of_the_application() {
    let cluster = Cluster::new();
    let (db, probe) = (Fixture::at(Place::on(&cluster.url()).await).await, Probe::default());
    let builder = || db.builder(transactional::MODULE, &probe).lease(ms(1000)).max_attempts(3);
    let apps = [builder().start().await.unwrap(), builder().start().await.unwrap()];
    for round in 0..2 {
        publish(&apps[round], (0..1_000).map(|n| keyed(n % 20, round as i64 * 1_000 + n))).await;
        probe.until_started(probe.started().len() + 100).await;
        tokio::task::block_in_place(|| cluster.crash());
        // The outage is part of the scenario: it outlasts the lease.
        tokio::time::sleep(ms(1500)).await;
        tokio::task::block_in_place(|| cluster.start());
        drained(&apps[0]).await;
    }
    let in_order: Vec<_> =
        (0..20).flat_map(|key| (0..100).map(move |step| step * 20 + key)).collect();
    assert_eq!(db.numbers("SELECT n FROM effects ORDER BY n % 20, id").await, in_order);
}

#[apply(scenario)]
async fn a_slow_serializable_handler_runs_once_and_a_lazy_one_is_not_failed_by_its_mark() {
    let db = Fixture::new().await;
    let name = db.place.url.rsplit('/').next().unwrap();
    db.execute(&format!(
        "ALTER DATABASE {name} SET default_transaction_isolation = 'serializable'"
    ))
    .await;
    let gate = Gate::default();
    let probe = Probe::with(&gate, async |gate, _| {
        gate.pass().await;
        Ok(())
    });
    let app = builder_on(Db::connect(&db.place.url, 6).await, transactional::MODULE, &probe)
        .only_modules([begun_early::MODULE])
        .state(gate.clone())
        .max_attempts(1)
        .start()
        .await
        .unwrap();
    publish(&app, [job(0)]).await;
    until_count(&app, Filter::all().status(Status::Processing), 1).await;
    gate.open();
    idle(&app).await;
    assert_eq!((db.effects().await, probe.started()), (vec![0, 0], vec![0]));
    assert_eq!(statuses(&app).await, [Status::Completed; 2]);
}

mod begun_early {
    use super::*;
    selectable!();

    #[module_listener]
    async fn write(job: Job, tx: &mut LazyTx<Db>, gate: State<Gate>) -> anyhow::Result<()> {
        write_effect(tx.begin().await?, job.n).await?;
        gate.pass().await;
        Ok(())
    }
}

mod stuck {
    use super::*;
    selectable!();

    #[module_listener(timeout = "100ms", backoff = "1h")]
    async fn in_a_query(_: Job, tx: &mut Tx<Db>) -> sqlx::Result<()> {
        sqlx::query("SELECT pg_sleep(3600)").execute(tx.conn()).await.map(drop)
    }
}

#[apply(scenario)]
async fn a_timeout_also_ends_the_handlers_query() {
    let db = Fixture::new().await;
    let app = db.start(stuck::MODULE, &Probe::default()).await;
    publish(&app, [job(0)]).await;
    until_count(&app, Filter::failing(), 1).await;
    let sleeping = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    eventually("the query to end", async || db.number(sleeping).await == 0).await;
}

#[apply(scenario)]
async fn a_listening_connection_that_goes_silent_is_replaced() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (proxy, pool) = db.through_proxy().await;
    let at_first = proxy.swallow(1, |piece| contains(piece, "LISTEN"));
    let worker = builder_on(pool, plain::MODULE, &probe).poll_interval(HOUR);
    let _worker = worker.database_timeout(ms(1000)).start().await.unwrap();
    let web = db.publisher(plain::MODULE).await;
    at_first.await;
    publish(&web, [job(0)]).await;
    probe.until_succeeded(1).await;

    let empty_query = b"Q\0\0\0\x05\0";
    proxy.swallow(1, move |piece| piece == empty_query).await;
    publish(&web, [job(1)]).await;
    probe.until_succeeded(2).await;
}

#[apply(scenario)]
async fn health_tells_of_a_query_that_keeps_failing_until_it_works_again() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.start(plain::MODULE, &probe).await;
    for (function, status, message) in [
        ("modulith_newest", HealthStatus::Down, "cannot look for rows"),
        ("modulith_read", HealthStatus::Degraded, "cannot be read"),
        ("modulith_finish", HealthStatus::Degraded, "cannot be completed"),
    ] {
        db.execute(&format!("ALTER FUNCTION {function} RENAME TO gone")).await;
        publish(&app, [job(0)]).await;
        until_health(&app, status, message).await;
        db.execute(&format!("ALTER FUNCTION gone RENAME TO {function}")).await;
        drained(&app).await;
        until_health(&app, HealthStatus::Up, "").await;
    }
    assert_eq!(probe.started(), [0; 3]);
}

#[apply(scenario)]
async fn a_sequence_whose_ids_do_not_ascend_is_refused_with_the_fix() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let running = db.start(plain::MODULE, &probe).await;
    for change in ["CACHE 20", "CYCLE", "INCREMENT -1"] {
        db.execute(&format!("ALTER SEQUENCE modulith_event_id_seq {change}")).await;
        assert_eq!(running.health().await.status, HealthStatus::Down);
        let refusal = db.builder(plain::MODULE, &probe).start().await.unwrap_err();
        db.execute(&fix_in(&refusal)).await;
        db.start(plain::MODULE, &probe).await.shutdown().await.unwrap();
    }
}

#[apply(scenario)]
async fn handlers_pass_their_connections_on_and_give_them_back_clean() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let pool = Db::connect(&db.place.url, 4).await;
    let app = builder_on(pool.clone(), transactional::MODULE, &probe).start().await.unwrap();
    publish(&app, (0..300).map(|n| keyed(n % 5, n))).await;
    probe.until_succeeded(300).await;

    let all = futures_util::future::try_join_all([(); 4].map(|()| pool.acquire()));
    for mut connection in in_time("every connection", all).await.unwrap() {
        let is_fresh =
            "SELECT now() = statement_timestamp() AND current_setting('statement_timeout') = '0'";
        let row = sqlx::raw_sql(is_fresh).fetch_one(&mut *connection).await.unwrap();
        assert!(
            sqlx::Row::get::<bool, _>(&row, 0)
                && !sqlx::Connection::is_in_transaction(&*connection)
        );
    }
    assert_eq!(db.effects().await.len(), 300);
}
