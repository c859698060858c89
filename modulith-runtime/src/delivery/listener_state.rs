use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Instant, SystemTime};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::scheduler::{Scheduler, Settings};
use crate::telemetry::{Incident, Meter};

/// One listener's scheduler, shared by the tasks that feed it facts and carry out its commands.
pub(super) struct ListenerState {
    pub listener: Arc<str>,
    pub meter: Meter,
    pub incidents: Incidents,
    state: Mutex<Guarded>,
    fetch_loop: Notify,
}

#[derive(Default)]
pub(super) struct Incidents {
    pub tasks: Incident,
    pub completions: Incident,
    pub runs: Incident,
    pub source: OnceLock<Arc<Incident>>,
}

impl Incidents {
    /// Each with what it means.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, &Incident)> {
        let own = [
            ("its rows cannot be read or updated", &self.tasks),
            ("its rows cannot be completed", &self.completions),
            ("its runs cannot start", &self.runs),
        ];
        own.into_iter()
            .chain(self.source.get().map(|it| ("its messages cannot be received", &**it)))
    }
}

struct Guarded {
    scheduler: Scheduler,
    fetch_loop: FetchLoop,
    stopped: bool,
    /// Cancels the runs started so far.
    runs: CancellationToken,
    /// The latest date with which a failure was recorded.
    last_failure: Option<SystemTime>,
}

#[derive(Clone, Copy)]
enum FetchLoop {
    Busy,
    Asleep { until: Option<Instant> },
}

impl ListenerState {
    pub fn new(listener: Arc<str>, settings: Settings) -> Self {
        let state = Guarded {
            scheduler: Scheduler::new(settings, Instant::now()),
            fetch_loop: FetchLoop::Busy,
            stopped: false,
            runs: CancellationToken::new(),
            last_failure: None,
        };
        Self {
            meter: Meter::new(&listener),
            listener,
            incidents: Incidents::default(),
            state: Mutex::new(state),
            fetch_loop: Notify::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Guarded> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Works with the scheduler, and wakes the fetch loop if that gave it something to do sooner.
    pub fn with<T>(&self, act: impl FnOnce(&mut Scheduler, Instant) -> T) -> T {
        let (mut state, now) = (self.lock(), Instant::now());
        let result = act(&mut state.scheduler, now);
        if let FetchLoop::Asleep { until } = state.fetch_loop {
            let sooner = |time| until.is_none_or(|until| time < until);
            if state.stopped || state.scheduler.wake_at(now).is_some_and(sooner) {
                state.fetch_loop = FetchLoop::Busy;
                self.fetch_loop.notify_one();
            }
        }
        result
    }

    /// Puts the fetch loop to sleep until the scheduler may have something for it.
    pub async fn sleep(&self) {
        let until = {
            let mut state = self.lock();
            if state.is_finished() {
                return;
            }
            let until = state.scheduler.wake_at(Instant::now());
            state.fetch_loop = FetchLoop::Asleep { until };
            until
        };
        match until {
            // Tokio's timers round up to a millisecond, even those that are due.
            Some(time) if time <= Instant::now() => tokio::task::yield_now().await,
            Some(time) => {
                _ = tokio::time::timeout_at(time.into(), self.fetch_loop.notified()).await
            }
            None => self.fetch_loop.notified().await,
        }
        self.lock().fetch_loop = FetchLoop::Busy;
    }

    pub fn stop(&self) {
        self.lock().stopped = true;
        self.with(|scheduler, _| scheduler.stop());
    }

    pub fn is_finished(&self) -> bool {
        self.lock().is_finished()
    }

    pub fn note_failure_date(&self, date: SystemTime) {
        let last = &mut self.lock().last_failure;
        *last = Some(date).max(*last);
    }

    /// Whether a failure was recorded with a date past `latest`. It says so once.
    pub fn take_misdated(&self, latest: SystemTime) -> bool {
        self.lock().last_failure.take_if(|date| *date > latest).is_some()
    }

    pub fn cancellation(&self) -> CancellationToken {
        self.lock().runs.clone()
    }

    pub fn cancel_runs(&self) {
        std::mem::take(&mut self.lock().runs).cancel();
    }
}

impl Guarded {
    fn is_finished(&self) -> bool {
        self.stopped && self.scheduler.in_use().is_empty()
    }
}
