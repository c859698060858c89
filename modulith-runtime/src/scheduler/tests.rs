//! The rules that the simulation does not pin down, since no guarantee breaks without them, or only rarely.

use super::*;
use crate::publish::SLOW;
use crate::store::{EventKind, Lane, Place, Row};

const MINUTE: Duration = Duration::from_secs(60);

fn lanes(numbers: &[u64]) -> Lanes {
    numbers.iter().map(|&number| Lane::new(number)).collect()
}

fn row(id: i64, event_type: &str) -> Row {
    Row {
        id,
        position: id,
        kind: EventKind::Event,
        decided: true,
        epoch: Epoch::default(),
        lane: Lane::new(0),
        event_id: uuid::Uuid::nil(),
        event_type: event_type.into(),
        key: None,
        place: Place::Unordered,
        payload: String::new(),
        metadata: None,
        published_at: std::time::UNIX_EPOCH,
        started: false,
        attempts: 0,
        failures: 0,
        crashes: 0,
    }
}

/// One that owns the lanes 0 and 1, and has read `rows`.
fn holding(rows: Vec<Row>, batching: Batching, inherited: Lanes, now: Instant) -> Scheduler {
    let mut scheduler = Scheduler::new(Settings::new(8, batching, 3), now);
    scheduler.lease_until(now + MINUTE);
    scheduler.aim_for(lanes(&[0, 1]), now);
    scheduler.own(lanes(&[0, 1]), inherited);
    assert!(matches!(scheduler.next_task(now), Some(Task::Read(_))));
    scheduler.replied(Reply::Rows(rows), now);
    scheduler
}

fn holding_singles(count: i64, now: Instant) -> Scheduler {
    holding((1..=count).map(|id| row(id, "a")).collect(), Batching::Types(vec![]), Lanes::NONE, now)
}

fn runs(scheduler: &mut Scheduler, now: Instant) -> Vec<Run> {
    std::iter::from_fn(|| scheduler.next_run(now)).collect()
}

#[test]
fn a_batch_has_rows_of_one_batched_type_that_have_never_failed() {
    for (batching, expected) in [
        (Batching::Types(vec!["a"]), [3, 1, 1, 1, 1, 1, 1].as_slice()),
        (Batching::OtherTypes(vec!["a"]), &[1, 1, 1, 1, 2, 1, 1, 1]),
    ] {
        let mut rows =
            Vec::from_iter((1..).zip("aaaabbaaa".chars()).map(|(id, it)| row(id, &it.to_string())));
        rows[7].failures = 1;
        let now = Instant::now();
        let runs = runs(&mut holding(rows, batching, Lanes::NONE, now), now);
        assert_eq!(Vec::from_iter(runs.iter().map(|run| run.rows.len())), expected);
    }
}

#[test]
fn a_run_that_has_waited_begins_only_while_its_lane_is_leased_served_and_not_paused() {
    let now = Instant::now();
    let mut scheduler = holding_singles(1, now);
    let run = scheduler.next_run(now).unwrap();
    assert_eq!([now, now + MINUTE].map(|at| scheduler.may_begin(&run, at)), [true, false]);
    for paused in [true, false] {
        scheduler.polled(&PollStatus { paused, ..PollStatus::default() }, None, now);
        assert_eq!(scheduler.may_begin(&run, now), !paused);
    }
    scheduler.aim_for(lanes(&[1]), now);
    assert!(!scheduler.may_begin(&run, now));
}

#[test]
fn a_pause_or_a_discard_empties_the_queues() {
    for (paused, revision, left) in [(false, 0, 2), (true, 0, 0), (false, 1, 0)] {
        let now = Instant::now();
        let mut scheduler = holding_singles(2, now);
        scheduler.polled(
            &PollStatus { paused, epoch: Epoch { server: 0, revision }, ..PollStatus::default() },
            None,
            now,
        );
        assert_eq!((scheduler.queues.rows(), runs(&mut scheduler, now).len()), (left, left));
    }
}

#[test]
fn a_lane_is_released_after_its_runs_and_stays_in_service_beside_a_slow_one() {
    for (waited, in_service) in [(SLOW / 2, lanes(&[])), (SLOW, lanes(&[0]))] {
        let now = Instant::now();
        let mut scheduler = holding_singles(1, now);
        let run = scheduler.next_run(now).unwrap();
        scheduler.aim_for(Lanes::NONE, now + waited);
        assert_eq!(scheduler.ownership.serving(), in_service);

        scheduler.own(lanes(&[0]), Lanes::NONE);
        assert!(!scheduler.can_release());
        scheduler.finished(run, Outcome::Committed, now + waited);
        assert!(scheduler.can_release());
    }
}

#[test]
fn rows_that_a_dead_instance_may_have_run_are_marked_first() {
    let (now, mut rows) = (Instant::now(), vec![row(1, "a"), row(2, "a"), row(3, "a")]);
    (rows[1].crashes, rows[2].crashes) = (1, 2);
    for (inherited, first) in [(Lanes::NONE, false), (lanes(&[0]), true)] {
        let runs = runs(&mut holding(rows.clone(), Batching::Types(vec![]), inherited, now), now);
        assert_eq!(Vec::from_iter(runs.iter().map(|run| run.marks_first)), [first, true, true]);
    }

    let mut ownership = Ownership::new(now);
    ownership.own(Lanes::ALL, Lanes::ALL, 2);
    assert_eq!(
        [5, 5, 6, 7].map(|id| ownership.is_suspect(&row(id, "a"))),
        [true, true, true, false]
    );
}

#[test]
fn watermarks_stop_at_the_horizon_and_fall_with_it_or_with_time() {
    for (horizon, later, watermark) in
        [(11, MINUTE / 2, 10), (10, MINUTE / 2, 10), (9, MINUTE / 2, 0), (10, MINUTE, 0)]
    {
        let now = Instant::now();
        let mut watermarks = Watermarks::new(now);
        watermarks.set_horizon(10, now);
        watermarks.raise(Lane::new(0), 15, 10, false);
        assert_eq!(
            (watermarks.set_horizon(horizon, now + later), watermarks.positions(false)[0]),
            (watermark == 0, watermark)
        );
    }
}

#[test]
fn a_lane_is_read_again_if_its_page_was_full_in_rows_or_bytes() {
    let now = Instant::now();
    let large = Row { payload: "x".repeat(16 << 20), ..row(1, "a") };
    assert_eq!(holding(vec![large], Batching::Key, Lanes::NONE, now).dirty, lanes(&[0, 1]));
    assert_eq!(holding_singles(4096, now).dirty, lanes(&[0]));
    assert_eq!(holding_singles(2, now).dirty, Lanes::NONE);
}

#[test]
fn first_failures_in_a_row_open_the_breaker_until_a_success() {
    let now = Instant::now();
    let mut breaker = CircuitBreaker::new(2, now);
    for is_open in [false, true] {
        breaker.failed();
        assert_eq!(breaker.is_open(), is_open);
    }
    breaker.probed(now);
    assert!(breaker.next_probe() > now);
    breaker.succeeded();
    assert!(!breaker.is_open());
}
