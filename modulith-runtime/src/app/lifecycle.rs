//! Waiting for an instance's work, and ending it.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::rename::Profiles;
use super::{housekeeping, sampler};
use crate::delivery::{Dispatcher, Instance};
use crate::fault::Fault;
use crate::publish::Calendar;
use crate::timeout::with_timeout;
use crate::{Error, RejectionKind, Result, clock};

const FIRST_LOOK: Duration = Duration::from_millis(2);
const LONGEST_LOOK: Duration = Duration::from_millis(100);
const LAST_SAMPLE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Lifecycle {
    /// Held while a sample is written.
    pub sampling: Arc<tokio::sync::Mutex<()>>,
    pub instance: Arc<Instance>,
    calendar: Option<Arc<dyn Calendar>>,
    stop: CancellationToken,
    /// Set by the first `shutdown`.
    grace: Arc<OnceLock<Duration>>,
    ended: watch::Sender<Option<Result<(), String>>>,
}

/// Stops the instance when the application's last handle goes.
pub(super) struct StopOnDrop(Lifecycle);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop.cancel();
    }
}

impl Lifecycle {
    pub fn new(instance: Arc<Instance>, calendar: Option<Arc<dyn Calendar>>) -> Self {
        Self {
            sampling: Arc::default(),
            instance,
            calendar,
            stop: CancellationToken::new(),
            grace: Arc::default(),
            ended: watch::Sender::new(None),
        }
    }

    /// Keeps `dispatcher` going until the instance is told to stop.
    pub fn supervise(&self, dispatcher: Dispatcher, own: Profiles) -> StopOnDrop {
        let this = self.clone();
        tokio::spawn(async move {
            let housekeeping = async {
                while this.instance.panicked("housekeeping", housekeeping::run(&this, &own)).await {
                }
            };
            this.stop.run_until_cancelled(housekeeping).await;
            let grace = this.grace.get().copied().unwrap_or_else(|| {
                tracing::warn!(
                    "the last `Modulith` handle was dropped without `shutdown`; delivery stops"
                );
                this.instance.config.shutdown_timeout
            });
            let result = dispatcher.stop(grace.min(clock::FOREVER)).await;
            _ = with_timeout(LAST_SAMPLE, sampler::record(&this, Default::default())).await;
            tracing::info!("stopped");
            this.ended.send_replace(Some(result.map_err(|error| error.to_string())));
        });
        StopOnDrop(self.clone())
    }

    pub fn stop(&self, grace: Duration) {
        self.grace.get_or_init(|| grace);
        self.stop.cancel();
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// Returns when the next is due.
    pub async fn publish_time_events(&self) -> Result<Option<SystemTime>> {
        match &self.calendar {
            // A listener's condition and the serializer run in here.
            Some(calendar) => {
                AssertUnwindSafe(calendar.catch_up()).catch_unwind().await.unwrap_or_else(|panic| {
                    Err(Error::refused(
                        RejectionKind::Event,
                        format!("publishing a time event {}", Fault::panicked(&*panic).reason),
                    ))
                })
            }
            None => Ok(None),
        }
    }

    pub async fn shutdown(&self, grace: Duration) -> Result<()> {
        self.stop(grace);
        let mut ended = self.ended.subscribe();
        let result = ended.wait_for(Option::is_some).await.map_err(|_| Error::Stopped)?.clone();
        result.unwrap_or(Ok(())).map_err(|error| Error::Database(error.into()))
    }

    /// Asks the store, since only it knows of other instances' work and of commits unseen here.
    pub async fn wait_until_idle(&self, on_all_instances: bool) -> Result<()> {
        let Instance { store, clock, notifier, .. } = &*self.instance;
        let mut pause = FIRST_LOOK;
        loop {
            if self.stop.is_cancelled() {
                return Err(Error::Stopped);
            }
            self.publish_time_events().await?;
            let members = if on_all_instances { store.members().await? } else { Vec::new() };
            let others = (members.iter().filter(|member| member.alive)).flat_map(|member| {
                member.manifest.listeners.keys().filter(|id| member.delivers(id))
            });
            let listeners: BTreeSet<&str> =
                others.map(String::as_str).chain(notifier.listeners()).collect();
            if !store.has_work(&Vec::from_iter(listeners), clock.reached()).await? {
                return Ok(());
            }
            notifier.poll_now();
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_LOOK);
        }
    }

    pub async fn next_due(&self) -> Result<Option<SystemTime>> {
        let Instance { store, notifier, .. } = &*self.instance;
        let time_event = self.publish_time_events().await?;
        let statuses = store.poll(&Vec::from_iter(notifier.listeners())).await?;
        Ok(statuses
            .iter()
            .filter(|status| !status.paused)
            .flat_map(|status| [status.next_due, status.next_release])
            .flatten()
            .chain(time_event)
            .min())
    }
}
