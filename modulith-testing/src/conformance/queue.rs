//! The contract of `Queue`.

use modulith_runtime::CompletionMode;
use modulith_runtime::operations::Status;
use modulith_runtime::store::*;

use super::bench::{Bench, HOUR, LISTENER};
use crate::TestDatabase;

pub(super) const A: Option<&str> = Some("a");
pub(super) const B: Option<&str> = Some("b");

/// Asks for one row of each lane, past `ids`.
fn hold(page: &mut Page, ids: &[i64]) {
    page.per_lane = 1;
    page.held.fill(ids.to_vec());
}

pub(super) async fn a_read_takes_the_front_of_each_lane<DB: TestDatabase>(bench: Bench<DB>) {
    bench.insert(&[A, B, A, B, A, None]).await;
    assert_eq!(bench.ids(|_| ()).await, [1, 2, 3, 4, 5, 6]);
    assert_eq!(bench.ids(|page| page.per_lane = 1).await, [1, 2, 6]);
    assert_eq!(bench.ids(|page| hold(page, &[1, 6])).await, [2, 3]);
    assert_eq!(bench.ids(|page| page.lanes = Lane::of_key("b").into()).await, [2, 4]);
    assert_eq!(bench.ids(|page| page.skipped_keys = vec!["a".into()]).await, [2, 4, 6]);
    assert_eq!(bench.ids(|page| page.bytes = 1).await, [1]);
    assert_eq!(bench.ids(|page| page.bytes = 21).await, [1, 2, 3]);
    assert_eq!(bench.ids(|page| (page.newest, page.per_lane) = (true, 1)).await, [6]);
    assert_eq!(
        bench
            .ids(|page| {
                page.newest = true;
                hold(page, &[6, 1])
            })
            .await,
        [3]
    );

    bench.store.set_paused(LISTENER, true).await.unwrap();
    assert_eq!((bench.ids(|_| ()).await, bench.has_work(bench.now).await), (Vec::new(), false));
}

pub(super) async fn a_read_ends_at_its_size_among_small_and_large_events<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    let of_size = |size| NewEvent { payload: "x".repeat(size), ..bench.event(None) };
    bench.publish(&[1, 500, 1, 500, 1, 500, 1].map(of_size)).await;
    for (bytes, rows) in [(501, 2), (502, 3), (1000, 4), (1003, 5), (1504, 7), (9999, 7)] {
        assert_eq!(bench.ids(|page| page.bytes = bytes).await, Vec::from_iter(1..=rows));
    }
}

pub(super) async fn two_rows_of_one_event_do_not_stop_the_reads<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    let mut event = bench.event(A);
    event.recipients.push(Recipient { listener: "other".into(), ordered: true });
    bench.publish(&[event, bench.event(A)]).await;
    bench.store.change(&[2], Change::Reassign(LISTENER), bench.now).await.unwrap();
    assert_eq!(Vec::from_iter(bench.read(|_| ()).await.iter().map(|row| row.position)), [1, 1, 2]);
}

pub(super) async fn a_read_finds_requeued_rows_under_its_watermarks<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    let keys = ["failed", "timed", "parked", "abandoned", "reassigned", "above"];
    bench.insert(&keys.map(Some)).await;
    bench.fail(1, Retry::Now).await;
    bench.fail(2, Retry::After(HOUR)).await;
    bench.store.promote(LISTENER, Lanes::ALL, bench.now + HOUR, 9).await.unwrap();
    bench.park(&[3]).await;
    bench.apply(Transition::Unpark { keys: &["parked".into()], rows: 9 }).await;
    bench.fail(4, Retry::Never).await;
    bench.store.change(&[4], Change::Resubmit, bench.now).await.unwrap();
    for listener in ["other", LISTENER] {
        bench.store.change(&[5], Change::Reassign(listener), bench.now).await.unwrap();
    }
    assert_eq!(bench.ids(|page| page.watermarks = [5; Lane::COUNT]).await, [1, 2, 3, 4, 5, 6]);
}

pub(super) async fn a_read_says_what_stands_before_and_behind_a_row<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    let (c, d) = (Some("c"), Some("A"));
    bench.insert(&[A, A, A, B, B, B, c, c, d, None]).await;
    bench.fail(2, Retry::After(HOUR)).await;
    bench.park(&[5]).await;
    bench.fail(7, Retry::Never).await;
    let places: Vec<_> = bench.read(|_| ()).await.iter().map(|row| (row.id, row.place)).collect();
    let expected = [
        (1, Place::Clear),
        (3, Place::Blocked),
        (4, Place::AheadOfParked),
        (6, Place::Blocked),
        (8, Place::Blocked),
        (9, Place::Clear),
        (10, Place::Unordered),
    ];
    assert_eq!(places, expected);
}

pub(super) async fn no_write_changes_a_finished_row<DB: TestDatabase>(bench: Bench<DB>) {
    bench.insert(&[A, B]).await;
    bench.complete(&[1]).await;
    bench.store.change(&[2], Change::Discard("gone"), bench.now).await.unwrap();
    let (before, ids) = (bench.all().await, [1, 2]);

    bench.park(&ids).await;
    bench.mark(&ids).await;
    bench.unmark(&ids).await;
    bench.complete(&ids).await;
    for id in ids {
        bench.fail(id, Retry::Now).await;
    }
    for change in [Change::Resubmit, Change::Discard("again"), Change::Reassign("other")] {
        assert_eq!(bench.store.change(&ids, change, bench.now).await.unwrap(), 0);
    }
    for mode in [CompletionMode::Update, CompletionMode::Delete, CompletionMode::Archive] {
        assert_eq!(bench.handle(&bench.rows(&ids).await, mode).await, Commit::Unchanged);
    }
    assert_eq!(bench.all().await, before);
}

pub(super) async fn writes_can_be_repeated<DB: TestDatabase>(bench: Bench<DB>) {
    bench.insert(&[None, None, None]).await;
    for _ in 0..2 {
        bench.mark(&[1, 2]).await;
        bench.fail(3, Retry::Now).await;
    }
    for _ in 0..2 {
        bench.unmark(&[2]).await;
    }
    let rows: Vec<_> = bench
        .read(|_| ())
        .await
        .iter()
        .map(|row| (row.started, row.attempts, row.failures, row.crashes))
        .collect();
    assert_eq!(rows, [(true, 1, 0, 0), (false, 0, 0, 0), (false, 3, 2, 1)]);
}

pub(super) async fn a_late_write_cannot_free_an_abandoned_row<DB: TestDatabase>(bench: Bench<DB>) {
    bench.insert(&[A]).await;
    bench.fail(1, Retry::Never).await;
    bench.mark(&[1]).await;
    bench.park(&[1]).await;
    bench.apply(Transition::Unpark { keys: &["a".into()], rows: 9 }).await;
    assert_eq!((bench.all().await[0].status, bench.ids(|_| ()).await), (Status::Abandoned, vec![]));
}

pub(super) async fn rows_are_promoted_when_due_and_in_the_given_lanes<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    bench.insert(&[A, B, None]).await;
    for id in 1..=3 {
        bench.fail(id, Retry::After(HOUR * id as u32)).await;
    }
    let at = |hours| bench.now + HOUR * hours;
    assert_eq!([bench.has_work(at(0)).await, bench.has_work(at(1)).await], [false, true]);
    let not_a = Lanes::ALL - Lane::of_key("a").into();
    let promoted = bench.store.promote(LISTENER, not_a, at(2), 10).await.unwrap();
    assert_eq!(promoted, Promoted { lanes: Lane::of_key("b").into(), next_due: Some(at(3)) });
    bench.store.promote(LISTENER, Lanes::ALL, at(3), 1).await.unwrap();
    assert_eq!(bench.ids(|_| ()).await, [1, 2]);

    let status = PollStatus {
        listener: LISTENER.into(),
        epoch: bench.epoch().await,
        ready: true,
        next_due: Some(at(3)),
        ..PollStatus::default()
    };
    assert_eq!(bench.store.poll(&[LISTENER, "unknown"]).await.unwrap(), [status]);
}

pub(super) async fn parked_keys_are_listed_and_unparked_a_page_at_a_time<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    bench.insert(&[Some(""), A, A, B, B, B]).await;
    bench.fail(2, Retry::Never).await;
    bench.park(&[1, 3, 4, 5, 6]).await;
    assert!(bench.has_work(bench.now).await);
    let key = |key: &str, parked, blocking| ParkedKey { key: key.into(), parked, blocking };
    let keys = async |after| bench.store.parked_keys(LISTENER, after, 2).await.unwrap();
    assert_eq!(keys(None).await, [key("", 1, None), key("a", 3, Some(2))]);
    assert_eq!(keys(Some("a")).await, [key("b", 4, None)]);

    bench.apply(Transition::Unpark { keys: &["".into(), "b".into()], rows: 2 }).await;
    assert_eq!(bench.ids(|_| ()).await, [1, 4, 5]);
    bench.complete(&[1, 4, 5, 6]).await;
    assert!(!bench.has_work(bench.now).await && bench.status().await.parked);
}

pub(super) async fn an_id_is_never_used_again<DB: TestDatabase>(bench: Bench<DB>) {
    bench.insert(&[None]).await;
    bench
        .store
        .complete(&bench.rows(&[1]).await, bench.completion(CompletionMode::Delete))
        .await
        .unwrap();
    bench.insert(&[None]).await;
    assert_eq!(bench.ids(|_| ()).await, [2]);
}

pub(super) async fn many_held_keys_and_long_queues_are_told_apart<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    let names = Vec::from_iter((0..600).map(|number| format!("key {number}")));
    let keys = Vec::from_iter(names.iter().map(|name| Some(name.as_str())));
    bench.insert(&[&[A; 600][..], &keys, &keys, &[A, B]].concat()).await;
    bench.park(&Vec::from_iter(1..=1200)).await;
    let rows = bench.read(|_| ()).await;
    let free =
        Vec::from_iter(rows.iter().filter(|row| row.place != Place::Blocked).map(|row| row.id));
    assert_eq!((rows.len(), free), (602, vec![1802]));
    assert_eq!(bench.store.parked_keys(LISTENER, None, 1000).await.unwrap().len(), 601);
    bench.complete(&[1802]).await;
    assert_eq!(bench.ids(|page| (page.newest, page.per_lane) = (true, 1)).await, [0; 0]);
}

pub(super) async fn keys_differ_by_case_accents_and_trailing_spaces<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    bench.insert(&["a", "A", "á", "a ", "a\0", "a"].map(Some)).await;
    bench.fail(1, Retry::Never).await;
    let rows = bench.read(|_| ()).await;
    assert_eq!(
        Vec::from_iter(rows.iter().filter(|row| row.place == Place::Blocked).map(|row| row.id)),
        [6]
    );
    assert_eq!(
        bench
            .store
            .count(&Selection { key: Some("a".into()), ..Selection::default() })
            .await
            .unwrap(),
        2
    );
}

pub(super) async fn no_write_changes_another_row_with_the_same_id<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    bench.insert(&[Some("a"), Some("a")]).await;
    bench.mark(&[2]).await;
    let before = bench.all().await;
    let lost = [1, 2].map(|id| RowId { id, position: id, event_id: uuid::Uuid::now_v7() });
    let failed = lost.map(|row| Failure {
        row,
        reason: "why".into(),
        retry: Retry::Never,
        attempts: 1,
        failures: 1,
        crashes: 0,
    });
    let transitions = [
        Transition::Fail(&failed),
        Transition::Park(&lost),
        Transition::Start(&lost),
        Transition::Unstart(&lost),
    ];
    bench.store.apply(LISTENER, &transitions, bench.now).await.unwrap();
    for mode in [CompletionMode::Update, CompletionMode::Delete, CompletionMode::Archive] {
        assert_eq!(bench.store.complete(&lost, bench.completion(mode)).await.unwrap(), 0);
        assert_eq!(bench.handle(&lost, mode).await, Commit::Unchanged);
        let by_another = Completion { listener: "another", ..bench.completion(mode) };
        assert_eq!(bench.store.complete(&bench.rows(&[1]).await, by_another).await.unwrap(), 0);
    }
    assert_eq!(bench.all().await, before);
    assert_eq!(bench.complete(&[2, 1]).await, 2);
}

pub(super) async fn only_retries_that_failed_in_the_future_are_reset<DB: TestDatabase>(
    mut bench: Bench<DB>,
) {
    let now = bench.now;
    bench.insert(&[None, None, None]).await;
    bench.fail(1, Retry::After(9 * HOUR)).await;
    bench.now += 2 * HOUR;
    bench.fail(2, Retry::After(HOUR)).await;
    bench.fail(3, Retry::Never).await;
    bench.store.apply(LISTENER, &[Transition::ResetMisdated(now + HOUR)], now).await.unwrap();
    let due = Vec::from_iter(bench.all().await.iter().map(|row| row.next_attempt_date));
    assert_eq!(due, [Some(now + 9 * HOUR), Some(now), None]);
}
