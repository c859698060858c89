//! The contracts of leases, the inbox, calendars and what operators see.

use std::time::Duration;

use modulith_runtime::CompletionMode;
use modulith_runtime::operations::Status;
use modulith_runtime::store::*;

use super::bench::{Bench, HOUR, LISTENER, join};
use super::queue::{A, B};
use crate::TestDatabase;

pub(super) async fn a_lane_has_one_owner_until_that_releases_it_or_is_evicted<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    let (store, instance) = (&bench.store, bench.instance);
    let (other_store, other) = join::<DB>(&bench.pool, Duration::from_millis(1)).await;
    let [released, kept, free] = [0, 1, 2].map(|number| Lanes::from(Lane::new(number)));
    let claim = async |lanes| {
        store
            .claim(instance, &[(LISTENER, lanes)])
            .await
            .unwrap()
            .pop()
            .map(|it| (it.lanes, it.inherited))
    };

    other_store.claim(other, &[(LISTENER, released | kept)]).await.unwrap();
    store.release(instance, &[(LISTENER, Lanes::ALL)]).await.unwrap();
    assert_eq!(claim(released | kept | free).await, Some((free, Lanes::NONE)));
    other_store.release(other, &[(LISTENER, released)]).await.unwrap();
    assert_eq!(claim(released | kept).await, Some((released, Lanes::NONE)));

    drop(other_store);
    let alive =
        async || Vec::from_iter(store.members().await.unwrap().iter().map(|member| member.alive));
    while alive().await != [true, false] {
        tokio::task::yield_now().await;
    }

    assert_eq!(claim(kept).await, None);
    store.evict(other).await.unwrap();
    assert_eq!(claim(kept).await, Some((kept, kept)));
    assert_eq!(
        store.owners().await.unwrap(),
        [(instance, LISTENER.into(), released | kept | free)]
    );
    assert!(!store.renew(other, HOUR, false).await.unwrap());

    assert!(
        store.renew(instance, HOUR, true).await.unwrap()
            && store.members().await.unwrap()[0].leaving
    );
    store.leave(instance).await.unwrap();
    assert_eq!((alive().await, store.owners().await.unwrap()), (vec![], vec![]));
}

pub(super) async fn the_inbox_keeps_what_was_committed_once<DB: TestDatabase>(bench: Bench<DB>) {
    let (store, now) = (&bench.store, bench.now);
    let records = |keys: &[&str]| InboxRecords {
        listener: LISTENER.into(),
        subscriber: "subscriber".into(),
        messages: keys.iter().map(|&key| (key.into(), now)).collect(),
        now,
    };
    store.remember(&records(&["a"])).await.unwrap();
    for (keys, added, commits) in [(["a", "A"], 1, true), (["b", "a "], 2, false)] {
        let (mut transaction, _permit) = store.begin(bench.handler()).await.unwrap();
        assert_eq!(
            store.remember_in(DB::connection(&mut transaction), &records(&keys)).await.unwrap(),
            added
        );
        match commits {
            true => {
                let completion = bench.completion(CompletionMode::Update);
                let commit =
                    store.commit_handled(transaction, &[], Epoch::default(), completion).await;
                assert_eq!(commit.unwrap(), Commit::Done);
            }
            false => store.rollback(transaction).await.unwrap(),
        }
    }
    store.set_paused(LISTENER, true).await.unwrap();
    let seen = store.seen(&records(&["a", "A", "b", "a "])).await.unwrap();
    assert_eq!(seen, Seen { keys: ["a".into(), "A".into()].into(), paused: true });

    let failure = Failure {
        row: RowId { id: 0, position: 0, event_id: uuid::Uuid::nil() },
        reason: "why".into(),
        retry: Retry::Never,
        attempts: 1,
        failures: 1,
        crashes: 0,
    };
    for _ in 0..2 {
        store
            .abandon(
                &NewEvent { kind: EventKind::Message, ..bench.event(None) },
                &failure,
                &records(&["once"]),
            )
            .await
            .unwrap();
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
        bench.store.commit(transaction).await.unwrap();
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
        .add_samples(&[("a", sample(10, 5)), ("b", sample(10, 1)), ("a", sample(11, 2))])
        .await
        .unwrap();
    bench.store.add_samples(&[("a", sample(10, 3)), ("a", sample(12, 7))]).await.unwrap();
    let both = Sample { minute: 10, handled: 11, failed: 4, backlog: 6, lag_ms: 5 };
    assert_eq!(bench.store.samples(None, 0..99, 2).await.unwrap(), [both, sample(12, 7)]);
    bench.store.forget_samples(11).await.unwrap();
    assert_eq!(bench.store.samples(Some("a"), 0..12, 1).await.unwrap(), [sample(11, 2)]);
}
