//! Passes wake-ups to whoever should look at the store, here or in another instance.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Instance;
use super::listener_state::ListenerState;
use crate::publish::Observer;
use crate::scheduler::Settings;
use crate::store::{Hint, Interests, Lanes, NewEvent};
use crate::telemetry::Meter;

/// Commits within this span share one hint.
const HINT_GAP: Duration = Duration::from_millis(3);
const RECONNECT_DELAY: Duration = Duration::from_secs(1);
/// When to look for rows of a transaction whose commit we cannot see.
const REMINDERS_MS: [u64; 5] = [2, 6, 24, 96, 384];

pub(crate) struct Notifier {
    states: BTreeMap<Arc<str>, Arc<ListenerState>>,
    poll: Notify,
    members: Notify,
    connections: Notify,
    backfills: Notify,
    outgoing: Mailbox,
    expected: Mailbox,
}

/// Wake-ups that are yet to be passed on, merged.
#[derive(Default)]
struct Mailbox {
    news: Mutex<News>,
    filled: Notify,
}

#[derive(Default)]
struct News {
    ready: HashMap<Arc<str>, Lanes>,
    delayed: bool,
}

impl News {
    fn of(events: &[NewEvent], interests: &Interests) -> Self {
        let mut news =
            Self { delayed: events.iter().any(|it| it.due.is_some()), ..Self::default() };
        for row in events.iter().filter(|it| it.due.is_none()).flat_map(|it| interests.rows(it)) {
            *news.ready.entry(row.listener.clone()).or_default() |= row.lane;
        }
        news
    }

    fn merge(&mut self, other: Self) {
        self.delayed |= other.delayed;
        for (listener, lanes) in other.ready {
            *self.ready.entry(listener).or_default() |= lanes;
        }
    }
}

impl Mailbox {
    fn lock(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn put(&self, news: News) {
        if news.delayed || !news.ready.is_empty() {
            self.lock().merge(news);
            self.filled.notify_one();
        }
    }

    async fn take(&self) -> News {
        self.filled.notified().await;
        std::mem::take(&mut self.lock())
    }
}

impl Notifier {
    /// A notifier for the listeners that this instance delivers.
    pub fn new(listeners: impl IntoIterator<Item = (Arc<str>, Settings)>) -> Self {
        let state = |(id, settings): (Arc<str>, _)| {
            (id.clone(), Arc::new(ListenerState::new(id, settings)))
        };
        Self {
            states: listeners.into_iter().map(state).collect(),
            poll: Notify::new(),
            members: Notify::new(),
            connections: Notify::new(),
            backfills: Notify::new(),
            outgoing: Mailbox::default(),
            expected: Mailbox::default(),
        }
    }

    pub fn poll_now(&self) {
        self.poll.notify_one();
    }

    pub(super) async fn connections_suspected(&self) {
        self.connections.notified().await;
    }

    pub(super) fn saw_backfill(&self) {
        self.backfills.notify_one();
    }

    /// Returns once a poll has found that one of this instance's listeners has a backfill.
    pub async fn backfill_seen(&self) {
        self.backfills.notified().await;
    }

    pub fn listeners(&self) -> impl Iterator<Item = &str> {
        self.states.keys().map(|id| &**id)
    }

    pub fn meters(&self) -> impl Iterator<Item = (&str, &Meter)> {
        self.states.iter().map(|(id, state)| (&**id, &state.meter))
    }

    pub(super) fn state(&self, listener: &str) -> Option<&Arc<ListenerState>> {
        self.states.get(listener)
    }

    pub(super) fn states(&self) -> impl Iterator<Item = &Arc<ListenerState>> {
        self.states.values()
    }

    pub(super) async fn poll_wanted(&self) {
        self.poll.notified().await;
    }

    pub(super) fn check_members(&self) {
        self.members.notify_one();
    }

    pub(super) async fn members_changed(&self) {
        self.members.notified().await;
    }

    fn announce(&self, news: &News) {
        if news.delayed {
            self.poll_now();
        }
        let elsewhere = (news.ready.iter())
            .map(|(listener, &lanes)| (listener.clone(), self.wake(listener, lanes)))
            .filter(|(_, lanes)| !lanes.is_empty());
        self.outgoing.put(News { ready: elsewhere.collect(), delayed: news.delayed });
    }

    /// Returns the lanes that this instance does not serve.
    fn wake(&self, listener: &str, lanes: Lanes) -> Lanes {
        self.state(listener).map_or(lanes, |state| state.with(|scheduler, _| scheduler.wake(lanes)))
    }

    fn receive(&self, hint: Hint) {
        match hint {
            Hint::Ready(ready) => {
                for (listener, lanes) in ready {
                    self.wake(&listener, lanes);
                }
            }
            Hint::Poll => self.poll_now(),
            Hint::Members => self.check_members(),
        }
    }
}

impl Observer for Notifier {
    fn committed(&self, events: &[NewEvent], interests: &Interests) {
        self.announce(&News::of(events, interests));
    }

    fn expect(&self, events: &[NewEvent], interests: &Interests) {
        self.expected.put(News::of(events, interests));
    }

    fn check_connections(&self) {
        self.connections.notify_one();
    }
}

/// Hints go out here, after the commit: inside a transaction they would serialize all commits.
pub(super) async fn send_hints(instance: Arc<Instance>) {
    loop {
        let news = instance.notifier.outgoing.take().await;
        let ready = news.ready.into_iter().map(|(listener, lanes)| (listener.to_string(), lanes));
        let hint = if news.delayed { Hint::Poll } else { Hint::Ready(ready.collect()) };
        _ = instance.with_timeout(instance.store.send_hint(&hint)).await;
        sleep(HINT_GAP).await;
    }
}

pub(super) async fn receive_hints(instance: Arc<Instance>) {
    loop {
        if let Err(error) =
            instance.store.receive_hints(&|hint| instance.notifier.receive(hint)).await
        {
            tracing::debug!(%error, "no wake-ups from other instances for now; polling goes on");
        }
        sleep(RECONNECT_DELAY).await;
    }
}

pub(super) async fn remind(instance: Arc<Instance>) {
    let notifier = &instance.notifier;
    loop {
        let mut news = notifier.expected.take().await;
        let mut reminders = REMINDERS_MS.iter();
        while let Some(&delay) = reminders.next() {
            let delay = Duration::from_millis(delay);
            if let Ok(more) = timeout(delay, notifier.expected.take()).await {
                news.merge(more);
                sleep(Duration::from_millis(REMINDERS_MS[0])).await;
                reminders = REMINDERS_MS.iter();
            }
            notifier.announce(&news);
        }
    }
}
