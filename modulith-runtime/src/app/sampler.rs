//! Looks at the backlog now and then, for the gauges and the charts.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Lifecycle, gauges};
use crate::delivery::Instance;
use crate::operations::{ACTIVITY_SPAN, Backlog, Operations, minute_of};
use crate::store::Sample;
use crate::{Error, Result, clock, telemetry};

/// The polls from one sample to the next.
pub(super) const POLLS: u32 = 10;

pub(super) async fn take(lifecycle: &Lifecycle) -> Result<()> {
    let backlogs = Operations::within(&lifecycle.instance).backlogs(true).await?;
    telemetry::describe();
    gauges::describe();
    for (listener, backlog) in &backlogs {
        gauges::set(listener, backlog);
    }
    record(lifecycle, backlogs).await
}

/// Tells the store what this instance has done since the last time. Counts that are taken get written
/// even if the caller is cancelled, and the next sample waits for that.
pub(super) async fn record(
    lifecycle: &Lifecycle,
    backlogs: BTreeMap<String, Backlog>,
) -> Result<()> {
    let (turn, instance) =
        (lifecycle.sampling.clone().lock_owned().await, lifecycle.instance.clone());
    let writing = tokio::spawn(async move {
        let _turn = turn;
        instance.with_timeout(write(&instance, &backlogs)).await
    });
    writing.await.map_err(|_| Error::Stopped)?
}

/// An idle listener writes nothing.
async fn write(instance: &Instance, backlogs: &BTreeMap<String, Backlog>) -> Result<()> {
    let minute = minute_of(instance.clock.now());
    // Also the listeners of other instances, which may all be down.
    let mut samples =
        BTreeMap::from_iter(backlogs.iter().map(|(listener, Backlog { incomplete, lag, .. })| {
            let lag_ms = lag.as_millis().try_into().unwrap_or(u64::MAX);
            (
                listener.as_str(),
                Sample { minute, backlog: *incomplete, lag_ms, ..Sample::default() },
            )
        }));
    for (listener, meter) in instance.notifier.meters() {
        let sample = samples.entry(listener).or_insert(Sample { minute, ..Sample::default() });
        (sample.handled, sample.failed) = meter.take_counts();
    }
    samples.retain(|_, it| it.handled + it.failed + it.backlog > 0);
    // A chart's first period may begin before its span.
    let oldest =
        minute_of(clock::before(instance.clock.reached(), ACTIVITY_SPAN + Duration::from_hours(1)));
    for part in Vec::from_iter(samples).chunks(1000) {
        instance.store.add_samples(part, oldest).await?;
    }
    Ok(())
}
