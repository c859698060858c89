//! What follows when a run fails.

use modulith::{BoxError, Clock, limits, permanent, retry_after};
use serde::{Deserialize, Serialize};

use super::prelude::*;

async fn only_row(app: &Modulith<Db>) -> Publication {
    idle(app).await;
    rows(app, Filter::all()).await.remove(0)
}

#[apply(scenario)]
async fn retries_back_off_until_max_attempts_and_a_resubmission_starts_afresh() {
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let probe = Probe::new(async |_| Err(anyhow::anyhow!("no route").context("calling the bank")));
    let app = db
        .builder(plain::MODULE, &probe)
        .clock(clock.clone())
        .backoff(HOUR..3 * HOUR)
        .max_attempts(4)
        .start()
        .await
        .unwrap();
    publish(&app, [job(0)]).await;
    for (attempts, hours) in [(1, 1), (2, 2), (3, 3)] {
        let row = only_row(&app).await;
        assert_eq!((row.status, row.completion_attempts), (Status::Failed, attempts));
        assert_eq!(row.last_error.as_deref(), Some("calling the bank: no route"));
        let delay = row.next_attempt_date.unwrap().duration_since(clock.now()).unwrap();
        assert!((HOUR * hours * 4 / 5..=HOUR * hours).contains(&delay), "{delay:?}");
        clock.advance(delay);
    }
    let row = only_row(&app).await;
    assert_eq!(
        (row.status, row.completion_attempts, row.next_attempt_date),
        (Status::Abandoned, 4, None)
    );

    assert_eq!(app.operations().resubmit(&Filter::abandoned()).await.unwrap(), 1);
    let row = only_row(&app).await;
    assert_eq!(
        (row.status, row.completion_attempts, row.last_resubmission_date),
        (Status::Failed, 5, Some(clock.now()))
    );
    assert_eq!(
        probe.calls().iter().map(|call| call.delivery.attempt()).collect::<Vec<_>>(),
        [1, 2, 3, 4, 5]
    );
}

#[apply(scenario)]
async fn panics_timeouts_and_long_errors_are_stored_like_any_failure() {
    let probe = Probe::new(async |call| match call.n {
        0 => panic!("index {} is out of range", 7),
        1 => std::future::pending().await,
        2 => Err(retry_after(HOUR, "slow down").into()),
        _ => bail!("é".repeat(limits::ERROR_BYTES)),
    });
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let app = db
        .builder(plain::MODULE, &probe)
        .clock(clock.clone())
        .timeout(ms(50))
        .start()
        .await
        .unwrap();
    publish(&app, (0..4).map(job)).await;
    idle(&app).await;

    let rows = rows(&app, Filter::all().status(Status::Failed)).await;
    let errors: Vec<_> = rows.iter().map(|row| row.last_error.as_deref().unwrap()).collect();
    assert_eq!(
        errors[..3],
        ["panicked: index 7 is out of range", "timed out after 50ms", "slow down"]
    );
    assert!(errors[3].len() <= limits::ERROR_BYTES && errors[3].ends_with("é…"));
    assert_eq!(rows[2].next_attempt_date, Some(clock.now() + HOUR));
}

mod giving_up {
    use anyhow::Context;

    use super::*;
    selectable!();

    #[derive(Debug, thiserror::Error)]
    enum Own {
        #[error(transparent)]
        Transparent(#[from] modulith::HandlerError),
        #[error("wrapped")]
        Wrapped(#[source] BoxError),
    }

    fn parse() -> Result<(), modulith::HandlerError> {
        "x".parse::<u8>().map(drop).map_err(permanent)
    }

    #[module_listener]
    async fn anyhow_with_context(_: Job) -> anyhow::Result<()> {
        parse().context("reading")
    }

    #[module_listener]
    async fn anyhow_inside(_: Job) -> anyhow::Result<()> {
        Ok("x".parse::<u8>().context("reading").map(drop).map_err(permanent)?)
    }

    #[module_listener]
    async fn boxed(_: Job) -> Result<(), BoxError> {
        Ok(parse()?)
    }

    #[module_listener]
    async fn boxed_without_send(_: Job) -> Result<(), Box<dyn std::error::Error>> {
        Ok(parse()?)
    }

    #[module_listener]
    async fn sqlx_error(_: Job) -> sqlx::Result<()> {
        Ok(parse()?)
    }

    #[module_listener]
    async fn transparent(_: Job) -> Result<(), Own> {
        Ok(parse()?)
    }

    #[module_listener]
    async fn wrapped(_: Job) -> Result<(), Own> {
        parse().map_err(|error| Own::Wrapped(anyhow::Error::from(error).into()))
    }
}

#[apply(scenario)]
async fn a_permanent_error_abandons_at_once_through_any_wrapper() {
    let db = Fixture::new().await;
    let app = db.start(giving_up::MODULE, &Probe::default()).await;
    publish(&app, [job(0)]).await;
    until_count(&app, Filter::abandoned(), 7).await;
    let errors: Vec<_> =
        rows(&app, Filter::all()).await.into_iter().map(|row| row.last_error.unwrap()).collect();
    let expected = ["reading: ", "reading: ", "", "", "", "", "wrapped: "];
    assert_eq!(errors, expected.map(|context| format!("{context}invalid digit found in string")));
}

mod before {
    use super::*;
    selectable!();

    #[modulith::event(name = "Shipped")]
    #[derive(Serialize, Deserialize)]
    pub enum Shipped {
        ByPost { n: i64 },
    }

    #[module_listener(id = "tracking", max_attempts = 1)]
    async fn track(
        Shipped::ByPost { n }: Shipped,
        delivery: Delivery,
        probe: State<Probe>,
    ) -> anyhow::Result<()> {
        probe.run(n, delivery).await
    }
}

mod after {
    use super::*;
    selectable!();

    #[modulith::event(name = "Shipped")]
    #[derive(Serialize, Deserialize)]
    pub enum Dispatched {
        ByPost { n: i64, insured: Option<bool> },
        ByDrone { n: i64 },
    }

    #[module_listener(group = "tracking", unordered)]
    async fn follow(
        event: Dispatched,
        delivery: Delivery,
        probe: State<Probe>,
    ) -> anyhow::Result<()> {
        let (Dispatched::ByPost { n, .. } | Dispatched::ByDrone { n }) = event;
        probe.run(n, delivery).await
    }

    #[module_listener(group = "tracking")]
    async fn also(job: Job, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(job.n, delivery).await
    }
}

struct BreaksTheSecond;

impl modulith::Serializer for BreaksTheSecond {
    fn serialize(&self, _: &str, json: String) -> Result<String, modulith::BoxError> {
        Ok(if json.contains('1') { r#"{"card-4111":"#.into() } else { json })
    }

    fn deserialize(&self, _: &str, stored: &str) -> Result<String, modulith::BoxError> {
        Ok(stored.into())
    }
}

#[apply(scenario)]
async fn old_rows_reach_a_grown_event_and_a_broken_row_fails_alone() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let publisher =
        db.builder(before::MODULE, &probe).role(Role::Publisher).serializer(BreaksTheSecond);
    publish(&publisher.start().await.unwrap(), (0..3).map(|n| before::Shipped::ByPost { n })).await;

    let app = db.builder(after::MODULE, &probe).backoff(HOUR..HOUR).start().await.unwrap();
    idle(&app).await;
    assert_eq!(probe.succeeded_sorted(), [0, 2]);
    let reason = rows(&app, Filter::failing()).await.remove(0).last_error.unwrap();
    assert!(
        reason.starts_with("cannot read the stored `Shipped`: unknown variant `card-4111`"),
        "{reason}"
    );
    assert!(
        logs::has_line_with(&["tracking", "cannot be read"])
            && !logs::has_line_with(&["card-4111"])
    );
}

#[apply(scenario)]
async fn an_old_instance_keeps_what_only_a_new_one_can_read() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let (old, new_publisher) =
        (db.start(before::MODULE, &probe).await, db.publisher(after::MODULE).await);
    publish(&new_publisher, [after::Dispatched::ByDrone { n: 0 }]).await;
    publish(&new_publisher, [job(1)]).await;
    eventually("retries past max_attempts", async || {
        let failed = rows(&old, Filter::all().status(Status::Failed)).await;
        failed.iter().filter(|row| row.completion_attempts > 2).count() == 2
    })
    .await;

    // The tries of the old one have used up no attempt.
    let probe = Probe::with(&Gate::default(), async |has_failed, call| {
        let fails = call.n == 0 && !has_failed.is_open();
        if fails {
            has_failed.open();
        }
        ensure!(!fails, "once");
        Ok(())
    });
    let new = db.builder(after::MODULE, &probe).max_attempts(2).start().await.unwrap();
    old.shutdown().await.unwrap();
    drained(&new).await;
    assert_eq!((probe.started().len(), probe.succeeded_sorted()), (3, vec![0, 1]));
}

fn failing_below_zero() -> Probe {
    Probe::new(async |call| {
        ensure!(call.n >= 0, "always");
        Ok(())
    })
}

#[apply(scenario)]
async fn good_rows_behind_a_heap_of_failing_ones_complete() {
    for (bad, with_keys) in [(1_000, false), (30_000, false), (30_000, true)] {
        let (db, probe) = (Fixture::new().await, failing_below_zero());
        let events = (-bad..10).map(|n| if with_keys { keyed(n, n) } else { job(n) });
        publish(&db.publisher(plain::MODULE).await, events).await;
        let app = db.builder(plain::MODULE, &probe).backoff(HOUR..HOUR).start().await.unwrap();
        probe.until_succeeded(10).await;
        // So they did not wait for the heap to be worked through.
        assert!(probe.started().len() < 15_000, "{}", probe.started().len());
        app.shutdown().await.unwrap();
    }
}

#[apply(scenario)]
async fn an_outage_does_not_rewrite_the_backlog_and_ends_by_itself() {
    let (db, over) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&over, async |over, _| {
        ensure!(over.is_open(), "the service is down");
        Ok(())
    });
    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, (0..10_000).map(|n| keyed(n % 5_000, n))).await;
    let probed_the_far_end =
        |log: &crate::support::probe::Log| log.started.iter().any(|call| call.n == 4_990);
    probe.until("ten probes of the newest keys", probed_the_far_end).await;
    assert!(count(&app, Filter::failing()).await < 1_200);

    over.open();
    drained(&app).await;
    assert_eq!(probe.succeeded_sorted(), upto(10_000));
    probe.assert_key_order();
}

#[apply(scenario)]
async fn a_retry_after_a_restart_still_has_the_publishers_trace() {
    const TRACE: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let (db, failing, probe) = (Fixture::new().await, failing_below_zero(), Probe::default());
    let first = db.start(plain::MODULE, &failing).await;
    let mut tx = first.begin().await.unwrap();
    tx.set_metadata("traceparent", TRACE).unwrap();
    tx.publish(job(-1)).await.unwrap();
    tx.commit().await.unwrap();
    failing.until_started(1).await;
    first.shutdown().await.unwrap();

    drained(&db.start(plain::MODULE, &probe).await).await;
    let (failed, retry) = (&failing.calls()[0].delivery, &probe.calls()[0].delivery);
    assert_eq!(
        (retry.event_id(), retry.metadata().get("traceparent")),
        (failed.event_id(), Some(TRACE))
    );
    assert!(retry.attempt() > 1);
}

#[apply(scenario)]
async fn an_outcome_never_goes_to_another_row_that_has_drawn_the_same_id() {
    let (db, gate) = (Fixture::new().await, Gate::default());
    let probe = Probe::with(&gate, async |gate, call| {
        gate.pass().await;
        if call.n == -1 { Err(permanent("lost").into()) } else { Ok(()) }
    });
    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, (-30..0).map(job)).await;
    probe.until_started(30).await;

    // As a restore from a backup would.
    Db::clear(&db.pool, "modulith_delivery").await;
    Db::skip_ids(&db.pool, 1).await;
    publish(&app, (0..40).map(job)).await;
    gate.open();
    drained(&app).await;
    assert_eq!(probe.succeeded_sorted()[29..], upto(40));
    assert_eq!(statuses(&app).await, [Status::Completed; 40]);
}
