use modulith::store::{Detail, Document, Leases, Listing, Owners, Records, RowId};
use modulith::{Builder, Database, Module};

use super::prelude::*;
use crate::support::database::Place;

pub type Pool = <Db as modulith::Database>::Pool;

pub const HOUR: Duration = Duration::from_secs(3600);

/// A private database, with a table `effects` for handlers to write to.
pub struct Fixture {
    pub pool: Pool,
    pub place: Place,
}

impl Fixture {
    pub async fn new() -> Self {
        Self::at(Db::place().await).await
    }

    pub async fn at(place: Place) -> Self {
        logs::capture();
        let this = Self { pool: Db::connect(&place.url, 10).await, place };
        Db::create_table(&this.pool, "effects", &["n"]).await;
        this
    }

    pub fn builder(&self, module: Module, probe: &Probe) -> Builder<Db> {
        builder_on(self.pool.clone(), module, probe)
    }

    pub async fn start(&self, module: Module, probe: &Probe) -> Modulith<Db> {
        self.builder(module, probe).start().await.unwrap()
    }

    pub async fn publisher(&self, module: Module) -> Modulith<Db> {
        Modulith::builder(self.pool.clone())
            .only_modules([module])
            .role(Role::Publisher)
            .start()
            .await
            .unwrap()
    }

    /// What handlers have written, in order.
    pub async fn effects(&self) -> Vec<i64> {
        Db::column(&self.pool, "effects", "n").await.unwrap()
    }

    pub async fn sorted_effects(&self) -> Vec<i64> {
        let mut effects = self.effects().await;
        effects.sort_unstable();
        effects
    }

    pub fn store(&self) -> <Db as Database>::Store {
        Db::store(self.pool.clone(), &Default::default()).unwrap()
    }

    /// The first rows, also without an application.
    pub async fn rows(&self, limit: usize) -> Vec<RowId> {
        let rows =
            self.store().list(&Default::default(), Listing::oldest(limit, Detail::Facts)).await;
        rows.unwrap().iter().map(row_id).collect()
    }

    /// How many lanes each instance has of each listener.
    pub async fn shares(&self) -> Vec<usize> {
        let store = self.store();
        let (owners, members) =
            (Owners::load(&store).await.unwrap(), store.members().await.unwrap());
        members.iter().flat_map(|it| owners.of(it.id)).map(|(_, lanes)| lanes.len()).collect()
    }

    /// Waits until each of `instances` owns its share of the lanes.
    pub async fn until_balanced(&self, instances: usize) {
        eventually("the lanes to balance", async || {
            let shares = self.shares().await;
            !shares.is_empty()
                && shares.len() % instances == 0
                && shares.iter().all(|&share| share.abs_diff(32 / instances) <= 1)
                && shares.iter().sum::<usize>() == 32 * shares.len() / instances
        })
        .await;
    }
}

/// A builder whose retries and polls are quick.
pub fn builder_on(pool: Pool, module: Module, probe: &Probe) -> Builder<Db> {
    Modulith::builder(pool)
        .only_modules([module])
        .state(probe.clone())
        .backoff(ms(5)..ms(50))
        .poll_interval(ms(100))
}

pub fn frozen_clock() -> ManualClock {
    ManualClock::starting_at(SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000))
}

/// Publishes `events` in one transaction.
pub async fn publish<E: modulith::Event>(app: &Modulith<Db>, events: impl IntoIterator<Item = E>) {
    let mut tx = app.begin().await.unwrap();
    for event in events {
        tx.publish(event).await.unwrap();
    }
    tx.commit().await.unwrap();
}

pub async fn write_effect(tx: &mut Tx<Db>, n: i64) -> sqlx::Result<()> {
    Ok(Db::insert(tx.conn(), "effects", &[("n", n)]).await?)
}

pub async fn rows(app: &Modulith<Db>, filter: Filter) -> Vec<Publication> {
    app.operations().list(&filter, None, 10_000).await.unwrap()
}

pub fn row_id(row: &Publication) -> RowId {
    RowId { id: row.id, position: row.position, event_id: row.event_id }
}

pub async fn statuses(app: &Modulith<Db>) -> Vec<Status> {
    rows(app, Filter::all()).await.iter().map(|row| row.status).collect()
}

pub async fn count(app: &Modulith<Db>, filter: Filter) -> u64 {
    app.operations().count(&filter).await.unwrap()
}

pub async fn until_count(app: &Modulith<Db>, filter: Filter, expected: u64) {
    let what = format!("{expected} rows of {filter:?}");
    eventually(&what, async || {
        app.operations().count(&filter).await.is_ok_and(|count| count == expected)
    })
    .await;
}

/// Waits until no row is incomplete.
pub async fn drained(app: &Modulith<Db>) {
    until_count(app, Filter::incomplete(), 0).await;
}

/// Waits for this status, and a problem whose message has `part`.
pub async fn until_health(app: &Modulith<Db>, status: HealthStatus, part: &str) {
    eventually(&format!("health to be {status:?} with {part:?}"), async || {
        let health = app.health().await;
        health.status == status
            && (part.is_empty() || health.problems.iter().any(|it| it.message.contains(part)))
    })
    .await;
}

pub async fn idle(app: &Modulith<Db>) {
    in_time("idleness", app.wait_until_idle()).await.unwrap();
}

pub fn upto(count: i64) -> Vec<i64> {
    (0..count).collect()
}
