//! Three real processes publish and deliver while they are killed, frozen and deployed anew,
//! PostgreSQL crashes and fails over, and the broker drops out.
//!
//! `CHAOS_EVENTS`, `CHAOS_KILLS` and `CHAOS_SEED` size the run.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::TryStreamExt;

use crate::postgres::suite::prelude::*;
use crate::support::cluster::Cluster;
use crate::support::database::Place;
use crate::support::emulator::Emulator;
use crate::support::node::Node;
use crate::support::proxy::{Action, Proxy};

const ACCOUNTS: i64 = 100;
const LEASE: Duration = Duration::from_secs(2);
const FINISHED: &str = "SELECT (SELECT count(*) FROM modulith_completion) \
    + (SELECT coalesce(sum(cardinality(ids)), 0) FROM modulith_completion_batch)";

fn size(name: &str, default: i64) -> i64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Judges what one receiver got, in the order it got it.
#[derive(Debug)]
struct Audit {
    next: Vec<i64>,
    repeated: u64,
    phantom: u64,
    out_of_order: u64,
}

impl Audit {
    fn new() -> Self {
        Self { next: vec![1; ACCOUNTS as usize], repeated: 0, phantom: 0, out_of_order: 0 }
    }

    fn see(&mut self, account: i64, seq: i64, phantom: bool) {
        let next = &mut self.next[account as usize];
        match seq.cmp(next) {
            _ if phantom => self.phantom += 1,
            std::cmp::Ordering::Less => self.repeated += 1,
            std::cmp::Ordering::Equal => *next += 1,
            std::cmp::Ordering::Greater => self.out_of_order += 1,
        }
    }

    /// Prints the result, asserts all but the repeats, and returns those.
    fn verdict(&self, receiver: &str, events: i64) -> u64 {
        let Self { next, repeated, phantom, out_of_order } = self;
        let lost = events - next.iter().map(|next| next - 1).sum::<i64>();
        println!(
            "chaos: {receiver}: {lost} lost, {phantom} phantom, {out_of_order} out of order, {repeated} repeated"
        );
        assert_eq!((lost, *phantom, *out_of_order), (0, 0, 0), "{receiver}");
        *repeated
    }
}

/// Waits for a count to reach `goal`, for as long as it keeps growing.
async fn progress(db: &Fixture, count: &'static str, goal: i64) {
    let mut seen = i64::MIN;
    while seen < goal {
        let before = seen;
        eventually(&format!("progress past {before} in: {count}"), async || {
            seen = sqlx::query_scalar(count).fetch_one(&db.pool).await.unwrap_or(seen);
            seen > before
        })
        .await;
        tokio::time::sleep(ms(20)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and the Pub/Sub emulator; run scripts/test"]
async fn nothing_is_lost_doubled_or_reordered_on_postgres_and_the_pubsub_emulator() {
    let (events, kills) =
        (size("CHAOS_EVENTS", 10_000) / ACCOUNTS * ACCOUNTS, size("CHAOS_KILLS", 6));
    let mut random = fastrand::Rng::with_seed(size("CHAOS_SEED", 1) as u64);
    let (mut cluster, emulator, folder) =
        (Cluster::new(), Emulator::new(), tempfile::tempdir().unwrap());
    let db = Fixture::at(Place::on(&cluster.url()).await).await.with_ledger().await;
    emulator.create_topic("entries").await;
    emulator.subscribe("entries").await;
    let (proxy, journal) = (Proxy::to(&emulator.host).await, folder.path().join("journal"));
    let late_journal = folder.path().join("late");

    let numbers =
        [LEASE.as_millis() as i64, ACCOUNTS, events / ACCOUNTS].map(|number| number.to_string());
    let settings = [
        ("LEASE_MS", &*numbers[0]),
        ("ACCOUNTS", &numbers[1]),
        ("PUBLISH_UP_TO", &numbers[2]),
        ("PUBLISH_PAUSE_MS", "10"),
        ("FAIL_ONE_IN", "500"),
        ("JOURNAL", journal.to_str().unwrap()),
        ("EMULATOR", &proxy.address),
        ("PROJECT", &emulator.project),
    ];
    let mut nodes = Vec::new();
    for _ in 0..3 {
        nodes.push(Node::start(&db.place.url, &settings).await);
    }

    let (began, broker, delivered) =
        (Instant::now(), Mutex::new(Audit::new()), AtomicBool::new(false));
    let consume = async {
        loop {
            let is_last = delivered.load(Ordering::SeqCst);
            let messages = emulator.pull("entries").await;
            for entry in messages.iter().map(|message| message.json()) {
                let number = |name| entry[name].as_i64().unwrap();
                broker.lock().unwrap().see(
                    number("account"),
                    number("seq"),
                    entry["phantom"] == true,
                );
            }
            match messages.len() {
                0 if is_last => break,
                0..100 => tokio::time::sleep(ms(50)).await,
                _ => {}
            }
        }
    };
    let mut faults = [0; 4];
    let wreak_havoc = async {
        let booked = "SELECT CAST(coalesce(sum(n), 0) AS BIGINT) FROM counters";
        for kill in 0..kills {
            // Kills are spread over the work, not over time, so that a slow machine gets as many.
            progress(
                &db,
                booked,
                (events * 9 / 10 * kill + random.i64(0..events * 9 / 10)) / kills,
            )
            .await;
            let victim = if kill == kills / 2 { 0 } else { random.usize(..3) };
            nodes[victim].kill().await;
            // The first node always has the newest build, and the others any.
            let is_new = victim == 0 || random.bool();
            let late = ("LATE_JOURNAL", late_journal.to_str().unwrap());
            let build = if !is_new {
                Some(("OLD_BUILD", "yes"))
            } else {
                (kill >= kills / 2).then_some(late)
            };
            nodes[victim] =
                Node::start(&db.place.url, &[&settings[..], build.as_slice()].concat()).await;

            // The sleeps below are the faults' durations.
            let (other, span) = (&nodes[random.usize(..3)], LEASE.mul_f64(2.0 * random.f64()));
            match kill % 10 {
                0 | 3 | 7 => {
                    other.freeze();
                    tokio::time::sleep(span).await;
                    other.thaw();
                    faults[0] += 1;
                }
                1 => {
                    tokio::task::block_in_place(|| cluster.crash());
                    tokio::time::sleep(span).await;
                    tokio::task::block_in_place(|| cluster.start());
                    faults[1] += 1;
                }
                2 | 5 => {
                    if kill % 10 == 2 {
                        proxy.go_down()
                    } else {
                        proxy.set_rule(|_| Action::CutAnswer)
                    }
                    tokio::time::sleep(span).await;
                    proxy.come_up();
                    faults[2] += 1;
                }
                // Copying the database takes long, so this is rarer.
                4 if kill % 30 == 4 => {
                    let standby = tokio::task::block_in_place(|| cluster.standby());
                    tokio::time::sleep(span).await;
                    cluster.fail_over(standby).await;
                    faults[3] += 1;
                }
                _ => {}
            }
        }
        progress(&db, booked, events).await;
        progress(&db, FINISHED, 4 * events).await;
        delivered.store(true, Ordering::SeqCst);
    };
    tokio::join!(consume, wreak_havoc);
    assert!(nodes.iter_mut().all(|node| !node.has_ended()), "a node ended by itself");

    let [freezes, crashes, outages, failovers] = faults;
    println!(
        "chaos: {events} events, {kills} kills, {freezes} freezes, {crashes} database crashes, {failovers} failovers, {outages} broker outages, {:.0?}",
        began.elapsed()
    );
    assert_eq!(db.number("SELECT CAST(sum(n) AS BIGINT) FROM accounts").await, events);
    assert_eq!(db.number("SELECT count(*) FROM event_publication").await, 4 * events);

    let mut ledger = Audit::new();
    let mut bookings = sqlx::query_as("SELECT account, seq, phantom = 1 FROM bookings ORDER BY id")
        .fetch(&db.pool);
    while let Some((account, seq, phantom)) = bookings.try_next().await.unwrap() {
        ledger.see(account, seq, phantom);
    }
    assert_eq!(ledger.verdict("transactional handler", events), 0, "doubled effects");

    for (receiver, journal) in [("plain handler", journal), ("late handler", late_journal)] {
        let mut plain = Audit::new();
        for line in std::fs::read_to_string(&journal).unwrap().lines() {
            let [account, seq, phantom] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            plain.see(account.parse().unwrap(), seq.parse().unwrap(), phantom == "true");
        }
        plain.verdict(receiver, events);
    }
    broker.lock().unwrap().verdict("broker", events);
}
