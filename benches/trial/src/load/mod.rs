//! Puts a load on a library.

mod finish;
mod idle;
mod latency;
mod throughput;

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use crate::database::{Observer, TABLES};
use crate::{Load, Metric, Orders, Outbox, Outcome, Spec, usage};

/// The most bytes of events in one transaction of a backlog.
const CHUNK_BYTES: usize = 2 << 20;

pub async fn prepare<O: Outbox>(spec: &'static Spec) -> Result<Outcome> {
    Observer::connect(spec).await?.execute(TABLES).await?;
    O::install(spec).await?;
    let (outbox, orders) = (O::open(spec).await?, Orders::new(spec));
    let chunk = CHUNK_BYTES.div_ceil(spec.size) as u64;
    for numbers in chunks(spec.hung, chunk) {
        outbox.publish(orders.hung(numbers)).await?;
    }
    for numbers in chunks(if spec.load == Load::Drain { spec.events } else { 0 }, chunk) {
        outbox.publish(orders.numbered(numbers)).await?;
    }
    Ok(Outcome::default())
}

pub async fn measure<O: Outbox>(spec: &'static Spec) -> Result<Outcome> {
    let mut observer = Observer::connect(spec).await?;
    if spec.old_snapshot {
        observer.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE orders LIMIT 1").await?;
    }
    let work = async {
        match spec.load {
            Load::Live { publishers } => throughput::live::<O>(spec, publishers).await,
            Load::Drain => throughput::drain::<O>(spec).await,
            Load::Bursts { of } => throughput::bursts::<O>(spec, of).await,
            Load::Paced { per_second } => latency::paced::<O>(spec, per_second).await,
            Load::Idle => idle::idle::<O>(spec).await,
        }
    };
    let mut longest = 0;
    let mut outcome = tokio::select! {
        outcome = work => outcome?,
        Err(error) = watch_transactions(&mut observer, &mut longest), if spec.purge => return Err(error),
    };
    if spec.purge {
        outcome = outcome.with(Metric::LongestTransaction, longest as f64);
    }
    Ok(outcome.with(Metric::Memory, usage::peak_megabytes()?))
}

/// Keeps the age in milliseconds of the oldest transaction seen.
async fn watch_transactions(observer: &mut Observer, longest: &mut i64) -> Result<()> {
    const AGE: &str = "
        SELECT (1000 * extract(epoch FROM clock_timestamp() - min(xact_start)))::BIGINT
        FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'";
    loop {
        *longest = observer.number(AGE).await?.max(*longest);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Opens the library, and leaves it time to listen and to share the work among its instances.
async fn open_settled<O: Outbox>(spec: &'static Spec) -> Result<&'static O> {
    let outbox = open(spec).await?;
    tokio::time::sleep(Duration::from_millis(if spec.instances > 1 { 3000 } else { 300 })).await;
    tokio::time::sleep(spec.head_start).await;
    Ok(outbox)
}

/// It is never dropped, since that would begin a shutdown.
async fn open<O: Outbox>(spec: &'static Spec) -> Result<&'static O> {
    Ok(Box::leak(Box::new(O::open(spec).await?)))
}

fn chunks(total: u64, size: u64) -> impl Iterator<Item = Range<u64>> {
    (0..total).step_by(size as usize).map(move |from| from..total.min(from + size))
}

fn milliseconds(span: Duration) -> f64 {
    span.as_secs_f64() * 1e3
}
