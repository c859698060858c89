//! The contracts of leases, documents, the inbox, calendars and what operators see.

use std::time::Duration;

use modulith_runtime::CompletionMode;
use modulith_runtime::operations::Status;
use modulith_runtime::store::*;

use super::bench::{Bench, HOUR, LISTENER, join};
use super::queue::{A, B};
use crate::TestDatabase;

pub(super) async fn an_instance_stays_until_it_leaves_or_is_evicted<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    let (store, instance) = (&bench.store, bench.instance);
    let (_, other) = join::<DB>(&bench.pool, Duration::from_millis(1)).await;
    let alive =
        async || Vec::from_iter(store.members().await.unwrap().iter().map(|member| member.alive));
    while alive().await != [true, false] {
        tokio::task::yield_now().await;
    }
    store.remove(other, Departure::Evicted).await.unwrap();
    assert!(!store.renew(other, HOUR, false).await.unwrap());
    assert!(store.renew(instance, HOUR, true).await.unwrap());
    assert!(store.members().await.unwrap()[0].leaving);
    store.remove(instance, Departure::Left).await.unwrap();
    assert_eq!(alive().await, [false; 0]);
}

pub(super) async fn a_document_is_swapped_only_from_its_revision<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    for name in [DocumentName::Interests, DocumentName::Owners, DocumentName::Purged] {
        assert_eq!(bench.store.document(name).await.unwrap(), (0, "{}".into()));
        for (from, to, swaps) in
            [(1, (2, "[1]"), false), (0, (1 << 52, "[\"é\"]"), true), (0, (3, "[3]"), false)]
        {
            assert_eq!(bench.store.swap_document(name, from, to).await.unwrap(), swaps);
        }
        assert_eq!(bench.store.document(name).await.unwrap(), (1 << 52, "[\"é\"]".into()));
    }
}

pub(super) async fn the_inbox_keeps_what_was_committed_once<DB: TestDatabase>(bench: Bench<DB>) {
    let (store, now) = (&bench.store, bench.now);
    let records = |keys: &[&str]| InboxRecords {
        listener: LISTENER.into(),
        subscriber: "subscriber".into(),
        messages: keys.iter().map(|&key| (key.into(), now)).collect(),
        now,
    };
    store.remember(&records(&["a"]), None).await.unwrap();
    for (keys, added, commits) in [(["a", "A"], 1, true), (["b", "a "], 2, false)] {
        let (mut transaction, _permit) = store.begin(bench.handler()).await.unwrap();
        assert_eq!(
            store.remember_in(DB::connection(&mut transaction), &records(&keys)).await.unwrap(),
            added
        );
        match commits {
            true => {
                let completion = bench.completion(CompletionMode::Update);
                let finish = Finish { rows: &[], epoch: Epoch::default(), completion };
                assert_eq!(store.commit(transaction, Some(finish)).await.unwrap(), Commit::Done);
            }
            false => _ = store.rollback(transaction, None).await.unwrap(),
        }
    }
    store.set_paused(LISTENER, true).await.unwrap();
    let seen = store.seen(&records(&["a", "A", "b", "a "])).await.unwrap();
    assert_eq!(seen, Seen { keys: ["a".into(), "A".into()].into(), paused: true });

    let message = NewEvent { kind: EventKind::Message, ..bench.event(None) };
    for _ in 0..2 {
        let abandoned = Abandoned { message: &message, reason: "why", attempts: 1 };
        store.remember(&records(&["once"]), Some(abandoned)).await.unwrap();
    }
    assert_eq!(Vec::from_iter(bench.all().await.iter().map(|row| row.status)), [Status::Abandoned]);
    let id = bench.all().await[0].id;
    store.set_paused(LISTENER, false).await.unwrap();
    store.change(&[id], Change::Resubmit, now).await.unwrap();
    assert_eq!(bench.ids(|page| page.watermarks = [i64::MAX - 1; Lane::COUNT]).await, [id]);
    assert_eq!(store.forget(Forget::WrittenBefore(now), 9).await.unwrap(), 0);
    assert_eq!(store.forget(Forget::PublishedSince(LISTENER, now), 2).await.unwrap(), 2);
    assert_eq!(store.forget(Forget::WrittenBefore(now + HOUR), 9).await.unwrap(), 1);
}

pub(super) async fn a_calendar_turns_only_from_where_it_stands<DB: TestDatabase>(bench: Bench<DB>) {
    for (from, to, turns) in [("", "first", true), ("", "second", false), ("first", "third", true)]
    {
        let (mut transaction, _permit) = bench.store.begin(Begin::default()).await.unwrap();
        let turned =
            bench.store.turn_calendar(DB::connection(&mut transaction), LISTENER, from, to).await;
        assert_eq!(turned.unwrap(), turns);
        bench.store.commit(transaction, None).await.unwrap();
    }
    join::<DB>(&bench.pool, HOUR).await;
    assert_eq!(bench.store.listeners().await.unwrap()[0].calendar, "third");
}

pub(super) async fn a_handler_completes_its_rows_in_every_mode<DB: TestDatabase>(bench: Bench<DB>) {
    bench.insert(&[None; 4]).await;
    for (id, mode) in
        (1..).zip([CompletionMode::Update, CompletionMode::Delete, CompletionMode::Archive])
    {
        // With the first row, the second try is for one that is finished.
        for (ids, commit) in [(vec![id], Commit::Done), (vec![id, 4], Commit::Unchanged)] {
            assert_eq!(bench.handle(&bench.rows(&ids).await, mode).await, commit);
        }
    }
    let rows = Vec::from_iter(
        bench.all().await.iter().map(|row| (row.id, row.status, row.completion_attempts)),
    );
    assert_eq!(
        rows,
        [(1, Status::Completed, 1), (3, Status::Completed, 1), (4, Status::Published, 0)]
    );
    assert_eq!(bench.store.change(&[1, 3, 4], Change::Purge, bench.now).await.unwrap(), 2);
}

pub(super) async fn rows_that_complete_together_are_found_and_purged_one_by_one<
    DB: TestDatabase,
>(
    bench: Bench<DB>,
) {
    let store = &bench.store;
    bench.insert(&Vec::from_iter((1..=1100).map(|id| if id % 500 == 0 { A } else { B }))).await;
    bench.fail(1000, Retry::Now).await;
    assert_eq!(bench.complete(&Vec::from_iter((2..=1100).rev())).await, 1099);
    let all = || Selection { scope: Scope::Finished, ..Selection::default() };
    let rows = async |selection, listing| store.list(&selection, listing).await.unwrap();
    let first = Listing::oldest(3, Detail::Whole);
    let of_a = rows(Selection { key: Some("a".into()), ..all() }, first).await;
    let facts = Vec::from_iter(
        of_a.iter().map(|it| (it.id, it.completion_attempts, it.last_error.as_deref())),
    );
    assert_eq!(facts, [(500, 1, None), (1000, 4, Some("why"))]);

    // The second purge meets what the first has left.
    for (ids, purged) in [(&[1, 3, 1023][..], 2), (&[3, 4], 1)] {
        assert_eq!(store.change(ids, Change::Purge, bench.now).await.unwrap(), purged);
    }
    assert_eq!(store.count(&all()).await.unwrap(), 1096);
    assert_eq!(store.purge_events(&[1, 2, 3, 500, 1023, 1100]).await.unwrap(), 2);
    for (selection, listing, ids) in [
        (all(), first, &[2, 5, 6][..]),
        (all().after(1021), first, &[1022, 1024, 1025]),
        (
            Selection { until_id: Some(1024), ..all() },
            Listing::newest(2, Detail::Facts),
            &[1024, 1022],
        ),
        (Selection { ids: Some(vec![1100, 4, 64]), ..all() }, first, &[64, 1100]),
        (Selection { positions: Some(vec![63, 128]), ..all() }, first, &[63, 128]),
        (Selection { event_id: Some(of_a[0].event_id), ..all() }, first, &[500]),
        (Selection { errors: vec!["wh*".into()], ..all() }, first, &[1000]),
        (Selection { new_to: vec![LISTENER.into()], ..all() }, first, &[]),
    ] {
        assert_eq!(Vec::from_iter(rows(selection, listing).await.iter().map(|it| it.id)), ids);
    }

    for first in (200..1000).step_by(100) {
        let purge = async |id| store.change(&[id], Change::Purge, bench.now).await.unwrap();
        assert_eq!(tokio::join!(purge(first), purge(first + 1)), (1, 1));
    }
}

pub(super) async fn what_waits_is_counted_up_to_the_cap<DB: TestDatabase>(bench: Bench<DB>) {
    bench.insert(&[A, A, B, None, None, None, None]).await;
    bench.fail(1, Retry::Never).await;
    bench.park(&[2]).await;
    bench.fail(3, Retry::After(HOUR)).await;
    let expected = Waiting {
        listener: LISTENER.into(),
        ready: 3,
        timed: 1,
        delayed: 0,
        parked: 1,
        abandoned: 1,
        failed: 1,
        blocking: 2,
        first_ready: Some((4, bench.now)),
        next_due: Some(bench.now + HOUR),
        failing_since: Some(bench.now),
    };
    assert_eq!(bench.store.waiting(&[LISTENER], 3).await.unwrap(), [expected]);
    assert_eq!(bench.store.blocking(LISTENER, 9, 9).await.unwrap(), [(1, 1), (3, 0)]);
}

pub(super) async fn samples_are_merged<DB: TestDatabase>(bench: Bench<DB>) {
    let sample =
        |minute, count| Sample { minute, handled: count, failed: 1, backlog: count, lag_ms: count };
    bench
        .store
        .add_samples(&[("a", sample(10, 5)), ("b", sample(10, 1)), ("a", sample(11, 2))], 0)
        .await
        .unwrap();
    bench.store.add_samples(&[("a", sample(10, 3)), ("a", sample(12, 7))], 10).await.unwrap();
    let both = Sample { minute: 10, handled: 11, failed: 4, backlog: 6, lag_ms: 5 };
    assert_eq!(bench.store.samples(None, 0..99, 2).await.unwrap(), [both, sample(12, 7)]);
    bench.store.add_samples(&[("b", sample(12, 1))], 11).await.unwrap();
    assert_eq!(bench.store.samples(Some("a"), 0..12, 1).await.unwrap(), [sample(11, 2)]);
}
