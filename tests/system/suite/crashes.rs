//! Rows that were running when their instance died. `processes` has real deaths.

use modulith::store::{Failure, Lanes, Page, Queue, Retry, Transition};

use super::prelude::*;

/// Leaves each row of `plain` as `crashes` deaths would.
pub async fn after_crashes(db: &Fixture, publisher: &Modulith<Db>, crashes: u32) {
    let failure = |row| Failure {
        row: row_id(row),
        reason: "died".into(),
        retry: Retry::Now,
        attempts: crashes,
        failures: 0,
        crashes,
    };
    let rows = rows(publisher, Filter::all().listener("plain")).await;
    let failures = Vec::from_iter(rows.iter().map(failure));
    db.store().apply("plain", &[Transition::Fail(&failures)], SystemTime::now()).await.unwrap();
}

#[apply(scenario)]
async fn suspects_hold_up_no_other_listener_and_a_run_that_returns_clears_them() {
    let (db, timed_out, clock) = (Fixture::new().await, Gate::default(), frozen_clock());
    let publisher = db.publisher(plain::MODULE).await;
    publish(&publisher, (-20..0).map(job)).await;
    after_crashes(&db, &publisher, 2).await;

    let probe = Probe::with(&timed_out, async |timed_out, call| {
        if call.n < 0 {
            timed_out.pass().await;
            bail!("the service has timed out");
        }
        Ok(())
    });
    let builder = db.builder(plain::MODULE, &probe).only_modules([lazy::MODULE]);
    let app = builder.clock(clock.clone()).backoff(HOUR..HOUR).start().await.unwrap();
    probe.until_started(16).await;
    publish(&app, [job(0)]).await;
    probe.until_succeeded(2).await;

    timed_out.open();
    until_count(&app, Filter::failing().error("*timed out*"), 20).await;
    app.shutdown().await.unwrap();
    clock.advance(HOUR);
    db.store().promote("plain", Lanes::ALL, modulith::Clock::now(&clock), 99).await.unwrap();
    let rows = db.store().read("plain", &Page::new(Lanes::ALL, 99, 1 << 20)).await.unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.crashes)), [0; 20]);
}
