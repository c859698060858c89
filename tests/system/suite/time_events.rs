//! Events that say that time has passed.

use std::sync::{Arc, Mutex};

use modulith::time::jiff::Timestamp;
use modulith::time::{DayPassed, HourPassed, MonthPassed, QuarterPassed, WeekPassed, YearPassed};
use modulith::{Builder, Module};

use super::prelude::*;

#[derive(Clone, Default)]
struct Diary(Arc<Mutex<Vec<String>>>);

impl Diary {
    fn note(&self, entry: String) {
        self.0.lock().unwrap().push(entry);
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

mod hourly {
    use super::*;
    selectable!();

    #[module_listener(id = "hourly")]
    async fn hour(event: HourPassed, diary: State<Diary>) {
        diary.note(format!("{} {}h", event.date, event.hour));
    }
}

mod calendar {
    use super::*;
    selectable!();

    #[module_listener(group = "calendar")]
    async fn day(event: DayPassed, diary: State<Diary>) {
        diary.note(format!(
            "{} of {}h",
            event.date,
            event.start.duration_until(event.end).as_hours()
        ));
    }

    #[module_listener(group = "calendar")]
    async fn week(event: WeekPassed, diary: State<Diary>) {
        diary.note(format!("{}-W{}", event.year, event.week));
    }

    #[module_listener(group = "calendar")]
    async fn month(event: MonthPassed, diary: State<Diary>) {
        diary.note(format!("{}-{}", event.year, event.month));
    }

    #[module_listener(group = "calendar")]
    async fn quarter(event: QuarterPassed, diary: State<Diary>) {
        diary.note(format!("{}-Q{}", event.year, event.quarter));
    }

    #[module_listener(group = "calendar")]
    async fn year(event: YearPassed, diary: State<Diary>) {
        diary.note(event.year.to_string());
    }
}

struct World {
    db: Fixture,
    clock: ManualClock,
    diary: Diary,
}

impl World {
    async fn at(time: &str) -> Self {
        let clock =
            ManualClock::starting_at(time.parse::<Timestamp>().unwrap().try_into().unwrap());
        Self { db: Fixture::new().await, clock, diary: Diary::default() }
    }

    fn builder(&self, module: Module, zone: &str) -> Builder<Db> {
        self.db
            .builder(module, &Probe::default())
            .state(self.diary.clone())
            .clock(self.clock.clone())
            .time_zone(zone)
    }

    /// What a process that runs now, and then ends, is told.
    async fn visit(&self, module: Module, zone: &str) -> Vec<String> {
        let app = self.builder(module, zone).start().await.unwrap();
        assert!(app.run_until_idle(HOUR).await.unwrap().idle);
        self.diary.take()
    }
}

#[apply(scenario)]
async fn periods_that_ended_during_downtime_come_in_order() {
    let world = World::at("2026-12-30T12:00Z").await;
    assert!(world.visit(calendar::MODULE, "UTC").await.is_empty());
    world.clock.advance(108 * HOUR);
    let expected = [
        "2026-12-30 of 24h",
        "2026-12-31 of 24h",
        "2026-12",
        "2026-Q4",
        "2026",
        "2027-01-01 of 24h",
        "2027-01-02 of 24h",
        "2027-01-03 of 24h",
        "2026-W53",
    ];
    assert_eq!(world.visit(calendar::MODULE, "UTC").await, expected);
    assert!(world.visit(calendar::MODULE, "UTC").await.is_empty());
}

#[apply(scenario)]
async fn three_instances_publish_each_hour_once() {
    let world = World::at("2026-01-01T00:30Z").await;
    let start = async || world.builder(hourly::MODULE, "UTC").start().await.unwrap();
    let apps = tokio::join!(start(), start(), start());
    for hours in [1, 1, 2_498] {
        world.clock.advance(hours * HOUR);
        tokio::join!(idle(&apps.0), idle(&apps.1), idle(&apps.2));
    }
    let hours = world.diary.take();
    assert!(hours.is_sorted_by_key(|it| (it[..10].to_owned(), it.len(), it.clone())));
    assert_eq!((hours.len(), count(&apps.0, Filter::all()).await), (2_500, 2_500));

    // Nobody asks this time.
    world.clock.advance(HOUR);
    until_count(&apps.0, Filter::completed(), 2_501).await;
}

#[apply(scenario)]
async fn days_and_hours_follow_daylight_saving() {
    let world = World::at("2026-10-24T23:30Z").await;
    for module in [hourly::MODULE, calendar::MODULE] {
        world.visit(module, "Europe/Paris").await;
    }
    world.clock.advance(4 * HOUR);
    let hours = world.visit(hourly::MODULE, "Europe/Paris").await;
    assert_eq!(hours, ["2026-10-25 1h", "2026-10-25 2h", "2026-10-25 2h", "2026-10-25 3h"]);
    world.clock.advance(19 * HOUR);
    assert!(world.visit(calendar::MODULE, "Europe/Paris").await.is_empty());
    world.clock.advance(HOUR / 2);
    assert_eq!(
        world.visit(calendar::MODULE, "Europe/Paris").await,
        ["2026-10-25 of 25h", "2026-W43"]
    );
}

#[apply(scenario)]
async fn a_change_of_zone_neither_repeats_nor_skips_a_day() {
    let world = World::at("2026-06-02T12:00Z").await;
    let mut days = Vec::new();
    for zone in ["UTC", "Asia/Tokyo", "America/Los_Angeles", "Pacific/Auckland", "UTC", "UTC"] {
        days.extend(world.visit(calendar::MODULE, zone).await);
        world.clock.advance(13 * HOUR);
    }
    assert_eq!(days, ["2026-06-02 of 24h", "2026-06-03 of 24h", "2026-06-04 of 24h"]);
}

#[apply(scenario)]
async fn nothing_is_written_for_nobody_and_a_job_learns_when_to_run_again() {
    let world = World::at("2026-06-02T12:15Z").await;
    let app = world.builder(plain::MODULE, "UTC").start().await.unwrap();
    world.clock.advance(1_000 * HOUR);
    idle(&app).await;
    assert_eq!(count(&app, Filter::all()).await, 0);

    let job = world.builder(hourly::MODULE, "UTC").start().await.unwrap();
    let next_due = job.run_until_idle(HOUR).await.unwrap().next_due;
    assert_eq!(next_due, Some(modulith::Clock::now(&world.clock) + HOUR * 3 / 4));

    let error = world.builder(hourly::MODULE, "Europe/Pariss").start().await.unwrap_err();
    assert!(error.to_string().contains("did you mean `Europe/Paris`?"), "{error}");
}

mod careless {
    use super::*;
    selectable!();

    #[module_listener]
    async fn unnamed(_: DayPassed) {}
}

mod jumpy {
    use super::*;
    selectable!();

    #[module_listener(id = "jumpy", condition = |_| panic!("startled"))]
    async fn hour(_: HourPassed) {}
}

#[apply(scenario)]
async fn a_time_listener_needs_an_id_and_its_panic_stops_nothing_else() {
    let world = World::at("2026-06-02T12:15Z").await;
    let error = world.builder(careless::MODULE, "UTC").start().await.unwrap_err();
    assert!(error.to_string().contains("give it an `id`"), "{error}");

    let app =
        world.builder(jumpy::MODULE, "UTC").only_modules([plain::MODULE]).start().await.unwrap();
    world.clock.advance(HOUR);
    logs::until_line_with(&["publishing time events failed", "startled"]).await;
    publish(&app, [job(1)]).await;
    until_count(&app, Filter::completed(), 1).await;
    in_time("the shutdown", app.shutdown()).await.unwrap();
}
