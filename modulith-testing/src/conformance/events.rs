//! The contract of `Events`.

use modulith_runtime::CompletionMode;
use modulith_runtime::store::*;

use super::bench::{Bench, HOUR, LISTENER};
use super::queue::{A, B};
use crate::TestDatabase;

impl<DB: TestDatabase> Bench<DB> {
    async fn positions(&self, which: EventQuery) -> Vec<i64> {
        let events = self.store.events(which, Detail::Facts, 100).await.unwrap();
        events.iter().map(|event| event.position).collect()
    }

    /// The id and the position of each ready row.
    async fn ready(&self) -> Vec<(i64, i64)> {
        self.read(|_| ()).await.iter().map(|row| (row.id, row.position)).collect()
    }

    async fn step(
        &self,
        (from, to): (Option<&str>, Option<&str>),
        positions: &[i64],
        replaces: bool,
    ) -> Option<u64> {
        let row = |&position| BackfillRow { position, lane: Lane::of_key("a"), ordered: true };
        let (listener, rows, now) = (LISTENER, positions.iter().map(row).collect(), self.now);
        self.store
            .backfill(&BackfillStep { listener, from, to, rows, replaces, now })
            .await
            .unwrap()
    }
}

pub(super) async fn an_event_is_stored_once_with_a_row_for_each_interest<DB: TestDatabase>(
    bench: Bench<DB>,
) {
    let unheard = || NewEvent { recipients: Vec::new(), ..bench.event(A) };
    let root = unheard();
    bench.publish(std::slice::from_ref(&root)).await;

    let mut interests = Interests::load(&bench.store).await.unwrap();
    for listener in [LISTENER, "other"] {
        interests.add("Event", &Recipient { listener: listener.into(), ordered: true }, &[]);
    }
    assert!(interests.save(&bench.store).await.unwrap());
    bench.store.wait_for_older_transactions().await.unwrap();

    let private = NewEvent { kind: EventKind::Private, ..unheard() };
    bench.publish(&[private, NewEvent { correlation_id: Some(root.event_id), ..unheard() }]).await;
    assert_eq!(*bench.interests.get(), Interests::load(&bench.store).await.unwrap());
    let rows = bench.all().await;
    assert_eq!(
        Vec::from_iter(rows.iter().map(|it| (&*it.listener_id, it.position))),
        [(LISTENER, 3), ("other", 3)]
    );
    assert!(!bench.read(|_| ()).await[0].decided);
    assert_eq!(bench.positions(EventQuery::After(1)).await, [2, 3]);
    assert_eq!(bench.positions(EventQuery::Correlated(root.event_id)).await, [3]);
    let stored =
        bench.store.events(EventQuery::WithId(root.event_id), Detail::Whole, 9).await.unwrap();
    assert_eq!((stored.len(), &stored[0].payload, stored[0].key.as_deref()), (1, &root.payload, A));
}

pub(super) async fn a_released_event_comes_after_all_others<DB: TestDatabase>(bench: Bench<DB>) {
    let at = |hours| bench.now + HOUR * hours;
    let delayed = |hours| NewEvent { due: Some(at(hours)), ..bench.event(A) };
    bench.publish(&[delayed(2), delayed(1), delayed(1), delayed(3), bench.event(A)]).await;
    bench.store.change(&[3], Change::Discard("unwanted"), bench.now).await.unwrap();
    assert_eq!(bench.ready().await, [(5, 5)]);
    assert_eq!(bench.status().await.next_release, Some(at(1)));
    let waiting = bench.store.waiting(&[LISTENER], 9).await.unwrap().remove(0);
    assert_eq!((waiting.delayed, waiting.blocking, waiting.next_due), (3, 0, Some(at(1))));

    let due = bench.positions(EventQuery::DueBy(at(2))).await;
    assert_eq!(due, [2, 3, 1]);
    for _ in 0..2 {
        bench.store.release_delayed(&due).await.unwrap();
    }
    assert_eq!(bench.ready().await, [(5, 5), (2, 6), (1, 8)]);
    assert_eq!(bench.all().await[2].position, 7);
    bench.complete(&[1, 2, 5]).await;
    assert_eq!([bench.has_work(at(2)).await, bench.has_work(at(3)).await], [false, true]);
}

pub(super) async fn a_backfill_holds_its_listener_and_puts_rows_in_their_events_order<
    DB: TestDatabase,
>(
    bench: Bench<DB>,
) {
    bench.insert(&[A, A, A, A]).await;
    bench.complete(&[1, 2]).await;
    let (before, stale) = (bench.epoch().await, bench.rows(&[3]).await);
    let [first, second, third] = ["first", "second", "third"].map(Some);
    assert_eq!(bench.step((None, first), &[], false).await, Some(0));
    assert_eq!(bench.step((None, second), &[1], false).await, None);
    assert_eq!(bench.step((first, second), &[2, 4, 99], false).await, Some(1));
    assert_eq!(bench.step((second, third), &[1, 3], true).await, Some(2));
    assert_eq!(bench.store.listeners().await.unwrap()[0].backfill.as_deref(), third);
    assert!(bench.status().await.backfilling);
    assert_eq!(bench.ready().await, []);

    assert_eq!(bench.step((third, None), &[], false).await, Some(0));
    let rows = bench.read(|page| page.watermarks = [3; Lane::COUNT]).await;
    assert_eq!(
        Vec::from_iter(rows.iter().map(|it| (it.position, it.decided))),
        [(1, false), (2, false), (3, false), (4, true)]
    );
    assert!(rows[0].epoch != before && rows[0].epoch == bench.epoch().await);
    assert_eq!(bench.handle(&stale, CompletionMode::Update).await, Commit::Unchanged);
}

pub(super) async fn only_events_that_nothing_needs_are_purged<DB: TestDatabase>(bench: Bench<DB>) {
    let unheard = |kind, due| NewEvent { recipients: Vec::new(), kind, due, ..bench.event(B) };
    let (event, message) = (EventKind::Event, EventKind::Message);
    bench.insert(&[A, A]).await;
    bench.complete(&[1]).await;
    bench
        .publish(&[unheard(event, Some(bench.now)), unheard(message, None), unheard(event, None)])
        .await;
    let purge = async |positions| {
        (
            bench.store.purge_events(positions).await.unwrap(),
            bench.store.document(DocumentName::Purged).await.unwrap().0 != 0,
        )
    };
    bench.step((None, Some("begun")), &[], false).await;
    assert_eq!(purge(&[4, 5]).await, (0, false));
    bench.step((Some("begun"), None), &[], false).await;
    assert_eq!(purge(&[1, 2, 3, 4]).await, (1, false));
    assert_eq!(purge(&[5]).await, (1, true));
    assert_eq!(bench.positions(EventQuery::After(0)).await, [1, 2, 3]);
}
