//! What the application's code and clock can do to delivery, and delivery to the application's runtime.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use modulith::Clock;
use modulith::store::Leases;

use super::prelude::*;

#[apply(scenario)]
async fn handlers_that_compute_let_the_applications_tasks_run_in_between() {
    let probe = Probe::new(async |_| {
        // It stands for computing: the thread is taken.
        std::thread::sleep(ms(2));
        Ok(())
    });
    let db = Fixture::new().await;
    let app = db.start(plain::MODULE, &probe).await;
    let watched = probe.clone();
    let most_between_ticks = tokio::spawn(async move {
        let (mut ticks, mut before, mut most) = (tokio::time::interval(ms(1)), 0, 0);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while before < 1_000 {
            ticks.tick().await;
            let now = watched.started().len();
            (before, most) = (now, most.max(now - before));
        }
        most
    });
    publish(&app, (0..1_000).map(job)).await;
    let most = in_time("the handlers", most_between_ticks).await.unwrap();
    assert!(most < 200, "{most} handlers ran before a timer did");
}

struct PanicsWhenDropped;

impl Drop for PanicsWhenDropped {
    fn drop(&mut self) {
        panic!("dropped");
    }
}

fn hanging_once() -> Probe {
    Probe::with(&Arc::new(AtomicBool::new(true)), async |is_first, _| {
        if is_first.swap(false, SeqCst) {
            let _guard = PanicsWhenDropped;
            std::future::pending::<()>().await;
        }
        Ok(())
    })
}

#[apply(scenario)]
async fn a_panic_as_a_run_is_cancelled_does_not_block_its_key() {
    for loses_its_lease in [false, true] {
        let (db, probe) = (Fixture::new().await, hanging_once());
        let timeout = if loses_its_lease { HOUR } else { ms(200) };
        let builder = db.builder(plain::MODULE, &probe).timeout(timeout).lease(ms(2_000));
        let app = builder.start().await.unwrap();
        publish(&app, [keyed("k", 0), keyed("k", 1)]).await;
        probe.until_started(1).await;
        if loses_its_lease {
            let store = db.store();
            let instance = store.members().await.unwrap()[0].id;
            store.remove(instance, modulith::store::Departure::Left).await.unwrap();
        }
        drained(&app).await;
        assert_eq!(probe.succeeded(), [0, 1]);
    }
}

/// The system's clock, put through `fault` while that is on.
#[derive(Clone)]
struct Faulty {
    is_on: Arc<AtomicBool>,
    fault: fn(SystemTime) -> SystemTime,
}

impl Clock for Faulty {
    fn now(&self) -> SystemTime {
        if self.is_on.load(SeqCst) { (self.fault)(SystemTime::now()) } else { SystemTime::now() }
    }
}

#[apply(scenario)]
async fn a_background_task_that_panics_is_reported_and_starts_again() {
    let (db, probe, is_on) = (Fixture::new().await, Probe::default(), Arc::<AtomicBool>::default());
    // The test's own calls are in no task.
    let fault = |now| if tokio::task::try_id().is_some() { panic!("no time") } else { now };
    let builder = db.builder(plain::MODULE, &probe).clock(Faulty { is_on: is_on.clone(), fault });
    let app = builder.retention(ms(1)).start().await.unwrap();
    let web = db.publisher(plain::MODULE).await;
    is_on.store(true, SeqCst);
    publish(&web, [keyed("k", 0), keyed("k", 1)]).await;
    until_health(&app, HealthStatus::Degraded, "a task has panicked").await;
    logs::until_line_with(&["a background task panicked", "no time"]).await;

    is_on.store(false, SeqCst);
    let mut tx = web.begin().await.unwrap();
    tx.publish_after(ms(200), job(2)).await.unwrap();
    tx.commit().await.unwrap();
    until_count(&web, Filter::all(), 0).await;
    assert_eq!(probe.succeeded_sorted(), [0, 1, 2]);
}

#[apply(scenario)]
async fn a_clock_that_was_a_day_ahead_holds_up_neither_a_retry_nor_purging() {
    let (db, is_on) = (Fixture::new().await, Arc::<AtomicBool>::default());
    let clock = Faulty { is_on: is_on.clone(), fault: |now| now + 24 * HOUR };
    let probe = Probe::with(&is_on, async |is_on, call| {
        ensure!(call.n != 1 || !is_on.load(SeqCst), "not now");
        Ok(())
    });
    let builder = db.builder(plain::MODULE, &probe).clock(clock).retention(ms(1));
    let app = builder.start().await.unwrap();
    is_on.store(true, SeqCst);
    publish(&app, (0..3).map(|n| keyed("k", n))).await;
    until_count(&app, Filter::failing(), 1).await;
    until_count(&app, Filter::all(), 2).await;

    is_on.store(false, SeqCst);
    until_count(&app, Filter::all(), 0).await;
    assert_eq!(probe.succeeded(), [0, 1, 2]);
}
