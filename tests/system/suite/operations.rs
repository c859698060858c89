//! What an operator can see and do.

use modulith::{Error, Staleness};

use super::prelude::*;

/// Abandons negative numbers until `mended` opens.
fn giving_up_below_zero(mended: &Gate) -> Probe {
    Probe::with(mended, async |mended, call| {
        ensure!(call.n >= 0 || mended.is_open(), modulith::permanent("negative"));
        Ok(())
    })
}

#[apply(scenario)]
async fn rows_are_listed_in_pages_and_counted_by_filter() {
    let db = Fixture::new().await;
    let builder = db.builder(plain::MODULE, &giving_up_below_zero(&Gate::default()));
    let app = builder.completion_mode(CompletionMode::Archive).start().await.unwrap();
    publish(&app, (0..25).map(|n| keyed(n % 10, if n % 10 == 9 { -1 } else { n }))).await;
    idle(&app).await;

    let operations = Modulith::builder(db.pool.clone()).operations().await.unwrap();
    let mut ids = Vec::new();
    for length in [10, 10, 5, 0] {
        let page = operations.list(&Filter::all(), ids.last().copied(), 10).await.unwrap();
        assert_eq!(page.len(), length);
        ids.extend(page.iter().map(|row| row.id));
    }
    assert_eq!(ids, (1..=25).collect::<Vec<_>>());

    let row = operations.get(3).await.unwrap().unwrap();
    for (filter, expected) in [
        (Filter::incomplete(), 2),
        (Filter::failing(), 1),
        (Filter::abandoned(), 1),
        (Filter::completed(), 23),
        (Filter::stale(), 0),
        (Filter::orphaned(), 0),
        // A second condition of one kind narrows too.
        (Filter::all().min_age(HOUR).min_age(ms(0)), 0),
        (Filter::all().finished_for(HOUR).finished_for(ms(0)), 0),
        (Filter::all().key("1").key("2"), 0),
        (Filter::all().key("2").key("2"), 3),
        (Filter::all().error("no such*").error("*"), 0),
        (Filter::all().event_id(uuid::Uuid::nil()).event_id(row.event_id), 0),
        (Filter::all().event_id(row.event_id), 1),
        (Filter::completed().key("2"), 3),
        (Filter::incomplete().listener("plain").event_type("Job"), 2),
        (Filter::all().event_type("Other"), 0),
        (Filter::failing().status(Status::Completed), 0),
        (Filter::all().min_age(HOUR), 0),
        (Filter::all().min_age(Duration::MAX), 0),
        (Filter::all().published_since(SystemTime::now() + HOUR), 0),
        (Filter::ids([]), 0),
    ] {
        assert_eq!(operations.count(&filter).await.unwrap(), expected, "{filter:?}");
    }
    assert!(matches!(
        operations.list(&Filter::all(), None, usize::MAX).await,
        Err(Error::Refused(_))
    ));
}

#[apply(scenario)]
async fn resubmitting_in_a_tight_loop_repeats_no_run() {
    let probe = Probe::new(async |_| {
        tokio::time::sleep(ms(50)).await;
        Ok(())
    });
    let db = Fixture::new().await;
    let app = db.start(plain::MODULE, &probe).await;
    let resubmit = async {
        while probe.succeeded().len() < 100 {
            assert_eq!(app.operations().resubmit(&Filter::incomplete()).await.unwrap(), 0);
        }
    };
    let flow = async {
        for n in 0..100 {
            publish(&app, [keyed(n % 10, n)]).await;
        }
    };
    in_time("the events", async { tokio::join!(resubmit, flow) }).await;
    idle(&app).await;
    assert_eq!(probe.started().len(), 100);
}

#[apply(scenario)]
async fn resubmit_heeds_age_and_batch_size_and_looks_past_rejected_rows() {
    let (db, mended, clock) = (Fixture::new().await, Gate::default(), frozen_clock());
    let probe = giving_up_below_zero(&mended);
    let app = db.builder(plain::MODULE, &probe).clock(clock.clone()).start().await.unwrap();
    publish(&app, (-500..-2).map(job)).await;
    clock.advance(HOUR);
    publish(&app, (-2..0).map(job)).await;
    idle(&app).await;
    mended.open();

    let (operations, old) = (app.operations(), Filter::failing().min_age(HOUR));
    let is_late =
        |row: &Publication| serde_json::from_str::<Job>(&row.serialized_event).unwrap().n >= -10;
    assert_eq!(operations.resubmit_where(&old, 5, is_late).await.unwrap(), 5);
    idle(&app).await;
    assert_eq!(probe.succeeded_sorted(), [-10, -9, -8, -7, -6]);
    assert_eq!(operations.resubmit_where(&old, 5, is_late).await.unwrap(), 3);
    idle(&app).await;
    assert_eq!(operations.resubmit(&old).await.unwrap(), 490);
    idle(&app).await;
    assert_eq!(count(&app, Filter::failing()).await, 2);
}

#[apply(scenario)]
async fn a_discarded_row_leaves_a_trace_even_when_completed_ones_are_deleted() {
    let db = Fixture::new().await;
    let builder = db.builder(plain::MODULE, &giving_up_below_zero(&Gate::default()));
    let app = builder.completion_mode(CompletionMode::Delete).start().await.unwrap();
    publish(&app, [job(-1), job(-2), job(0)]).await;
    idle(&app).await;

    let operations = app.operations();
    assert_eq!(operations.discard(&Filter::ids([1]), "refunded by hand").await.unwrap(), 1);
    assert_eq!(operations.discard(&Filter::ids([1]), "again").await.unwrap(), 0);
    assert_eq!(operations.resubmit(&Filter::ids([1])).await.unwrap(), 0);
    let row = operations.get(1).await.unwrap().unwrap();
    assert_eq!(
        row.last_error.as_deref(),
        Some("discarded: refunded by hand; last error: negative")
    );

    assert_eq!(operations.purge(&Filter::incomplete()).await.unwrap(), 0);
    assert_eq!(operations.purge(&Filter::all()).await.unwrap(), 1);
    assert_eq!(statuses(&app).await, [Status::Abandoned]);
}

#[apply(scenario)]
async fn replay_inserts_new_rows_with_the_old_event_ids() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let old = db
        .builder(plain::MODULE, &probe)
        .only_modules([lazy::MODULE])
        .completion_mode(CompletionMode::Archive)
        .start()
        .await
        .unwrap();
    publish(&old, [keyed("k", 1), keyed("k", 3)]).await;
    idle(&old).await;
    for _ in 0..2 {
        assert_eq!(old.operations().replay(&Filter::all().listener("plain")).await.unwrap(), 2);
        idle(&old).await;
    }
    assert_eq!(probe.started().len(), 8);

    let newcomer = Probe::default();
    let new = db.start(transactional::MODULE, &newcomer).await;
    let too_many = new.operations().replay_to(&Filter::all().at_most(1), "transactional").await;
    assert!(too_many.unwrap_err().to_string().contains("1 were agreed to"));
    for (filter, new_to_it) in [(Filter::ids([1]), 1), (Filter::all(), 1), (Filter::all(), 0)] {
        assert_eq!(new.operations().replay_to(&filter, "transactional").await.unwrap(), new_to_it);
        idle(&new).await;
    }
    assert_eq!(newcomer.succeeded_sorted(), [1, 3]);
    assert_eq!(
        rows(&new, Filter::all().event_id(newcomer.calls()[0].delivery.event_id())).await.len(),
        5
    );
    let refusal =
        new.operations().replay_to(&Filter::all(), "plian").await.unwrap_err().to_string();
    assert!(refusal.ends_with("did you mean `plain`?"), "{refusal}");
}

mod old_name {
    use super::*;
    selectable!();

    #[module_listener]
    async fn unpinned(_: Job) {}

    #[module_listener(id = "plain")]
    async fn pinned(_: Job) {}
}

#[apply(scenario)]
async fn rows_of_a_renamed_listener_follow_its_id_or_are_reported_and_reassigned() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let old = db.publisher(old_name::MODULE).await;
    publish(&old, (0..3).map(|n| keyed("k", n))).await;
    old.shutdown().await.unwrap();
    assert_eq!(count(&old, Filter::orphaned()).await, 0, "a stopped application has no orphans");

    let app = db
        .builder(plain::MODULE, &probe)
        .only_modules([transactional::MODULE])
        .start()
        .await
        .unwrap();
    idle(&app).await;
    assert_eq!((probe.succeeded(), count(&app, Filter::orphaned()).await), (upto(3), 3));
    let orphan = format!("{}::unpinned", old_name::MODULE.path());
    logs::until_line_with(&[&format!("id = \"{orphan}\""), "reassign", "rows=3"]).await;

    let refusal = app.operations().reassign("plain", "transactional").await.unwrap_err();
    assert!(refusal.to_string().contains("still delivered by"), "{refusal}");
    assert_eq!(app.operations().reassign(&orphan, "transactional").await.unwrap(), 3);
    idle(&app).await;
    assert_eq!((db.effects().await, count(&app, Filter::incomplete()).await), (upto(3), 0));
}

#[apply(scenario)]
async fn a_paused_listener_waits_on_all_instances_and_across_restarts() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (first, second) =
        (db.start(plain::MODULE, &probe).await, db.start(plain::MODULE, &probe).await);
    let operations = Modulith::builder(db.pool.clone()).operations().await.unwrap();
    operations.pause(&["plain"]).await.unwrap();
    publish(&first, (0..100).map(|n| keyed(n % 20, n))).await;
    idle(&second).await;
    first.shutdown().await.unwrap();
    let third = db.start(plain::MODULE, &probe).await;
    db.until_balanced(2).await;
    assert_eq!((probe.started(), operations.listeners().await.unwrap()[0].paused), (vec![], true));

    operations.resume(&["plain"]).await.unwrap();
    drained(&third).await;
    probe.assert_key_order();
    std::assert_matches!(operations.pause(&["unheard of"]).await, Err(Error::Refused(_)));
}

#[apply(scenario)]
async fn each_staleness_limit_works_alone() {
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let probe = Probe::new(async |call| {
        if call.n < 0 {
            Err(modulith::permanent("no").into())
        } else {
            std::future::pending().await
        }
    });
    let app = db
        .builder(plain::MODULE, &probe)
        .clock(clock.clone())
        .concurrency(1)
        .start()
        .await
        .unwrap();
    publish(&app, [job(-1)]).await;
    idle(&app).await;
    publish(&app, [job(0)]).await;
    until_count(&app, Filter::all().status(Status::Processing), 1).await;
    publish(&app, [job(1)]).await;
    app.operations().resubmit(&Filter::failing()).await.unwrap();
    clock.advance(HOUR);

    let stale = async |published, processing, resubmitted| {
        let mut limits = Staleness::default();
        (limits.published, limits.processing, limits.resubmitted) =
            (published, processing, resubmitted);
        let operations = Modulith::builder(db.pool.clone())
            .clock(clock.clone())
            .staleness(limits)
            .operations()
            .await
            .unwrap();
        Vec::from_iter(
            operations.list(&Filter::stale(), None, 10).await.unwrap().iter().map(|row| row.status),
        )
    };
    assert_eq!(stale(Some(HOUR), None, Some(2 * HOUR)).await, [Status::Published]);
    assert_eq!(stale(Some(2 * HOUR), Some(HOUR), None).await, [Status::Processing]);
    assert_eq!(stale(None, Some(2 * HOUR), Some(HOUR)).await, [Status::Resubmitted]);
    assert_eq!(stale(None, None, None).await, []);
    logs::until_line_with(&["waited too long", "listeners=[\"plain\"]"]).await;
    assert_eq!(probe.started(), [-1, 0], "a stale row is reported, not run again");
}
