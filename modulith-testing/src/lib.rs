//! Tests an application, or one module of it, on a private database with a clock and a broker that
//! the test controls. Like assertions, all of this panics when something is wrong.

mod broker;
pub mod conformance;
mod database;
mod dependencies;
mod published;
mod scenario;
mod setup;
mod story;

use std::collections::{BTreeSet, HashSet};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use broker::Broker;
pub use database::{Cleanup, Server, TestDatabase};
use modulith_runtime::store::{EventKind, StoredEvent};
use modulith_runtime::transport::{EVENT_ID, EVENT_TYPE, Message, Transport};
use modulith_runtime::{BoxError, Clock, Database, Event, ManualClock, Module, Modulith};
use modulith_util::suggest;
pub use published::Published;
pub use scenario::Scenario;
pub use setup::Setup;

/// A running application in a test. It dereferences to its [`Modulith`].
///
/// Its clock stands still, so a retry or a delayed event waits for [`advance`](Self::advance).
/// Dropping it stops the application and deletes the database.
pub struct TestApp<DB: Database> {
    app: Modulith<DB>,
    clock: ManualClock,
    broker: Broker,
    deadline: Duration,
    dead_letters: Vec<String>,
    expects_failures: AtomicBool,
    _cleanup: Cleanup,
}

impl<DB: TestDatabase> TestApp<DB> {
    /// Sets up the listeners and subscribers of one module, and of no other.
    pub fn module(module: Module) -> Setup<DB> {
        Setup::new(Some(vec![module]))
    }

    /// Sets up everything that is linked.
    pub fn everything() -> Setup<DB> {
        Setup::new(None)
    }
}

impl<DB: Database> TestApp<DB> {
    /// Begins a scenario by publishing `event` in a transaction of its own.
    pub async fn publish<E: Event>(&self, event: E) -> Scenario<'_, DB, ()> {
        self.call(async |app| {
            let mut tx = app.begin().await?;
            tx.publish(event).await?;
            tx.commit().await
        })
        .await
    }

    /// Begins a scenario by calling the application's own code, which must succeed.
    pub async fn call<T, E: std::fmt::Debug>(
        &self,
        stimulus: impl AsyncFnOnce(&Modulith<DB>) -> Result<T, E>,
    ) -> Scenario<'_, DB, T> {
        let earlier = self.journal().await.into_iter().map(|entry| entry.event_id).collect();
        match tokio::time::timeout(self.deadline, stimulus(&self.app)).await {
            Ok(Ok(output)) => Scenario::new(self, earlier, output),
            Ok(Err(error)) => self.fail(format!("the scenario's call failed: {error:?}")).await,
            Err(_) => self.fail(format!("the scenario's call took over {:?}", self.deadline)).await,
        }
    }

    /// Begins a scenario by sending `body` as JSON to the subscribers of `topic`, which must take it.
    pub async fn receive(
        &self,
        topic: &str,
        event_type: &str,
        body: impl serde::Serialize,
    ) -> Scenario<'_, DB, ()> {
        let mut message = Message::new(serde_json::to_vec(&body).expect("the body is no JSON"));
        message.attributes.insert(EVENT_ID.into(), uuid::Uuid::now_v7().to_string());
        message.attributes.insert(EVENT_TYPE.into(), event_type.into());
        self.receive_message(topic, message).await
    }

    /// Like [`receive`](Self::receive), for a message as it is on the wire.
    pub async fn receive_message(&self, topic: &str, message: Message) -> Scenario<'_, DB, ()> {
        let taken = || -> u64 {
            let counts = self.app.subscriptions().into_values();
            counts.map(|it| it.handled + it.duplicates + it.dead_lettered + it.abandoned).sum()
        };
        self.call(async |_| {
            if self.broker.local.subscriptions_in_process(topic).unwrap_or_default().is_empty() {
                return Err(format!("no selected module subscribes to the topic `{topic}`").into());
            }
            let (before, name) =
                (taken(), message.attribute(EVENT_TYPE).unwrap_or_default().to_owned());
            self.broker.local.send(topic, vec![message]).await?;
            match taken() > before {
                true => Ok::<_, BoxError>(()),
                false => Err(format!("no subscriber of `{topic}` takes the type `{name}`").into()),
            }
        })
        .await
    }

    /// Moves the clock in one jump, and waits for what became due: retries, delayed events and time
    /// events. What those schedule in turn counts from the new time.
    pub async fn advance(&self, by: Duration) -> Scenario<'_, DB, ()> {
        self.settle().await;
        let scenario = self.call(async |_| {
            self.clock.advance(by);
            Ok::<_, BoxError>(())
        });
        let scenario = scenario.await;
        self.settle().await;
        scenario
    }

    /// The time on the application's clock.
    pub fn now(&self) -> SystemTime {
        self.clock.now()
    }

    /// Waits until nothing is due or running, and asserts that no listener has failed, unless
    /// [`Setup::expect_failures`] allows that. A row that has failed is not due until the clock moves.
    pub async fn settle(&self) {
        match self.expects_failures.load(Ordering::Relaxed) {
            true => self.wait_until_idle_or_fail().await,
            false => self.assert_no_failures().await,
        }
    }

    /// Waits as [`settle`](Self::settle) does, and asserts that no row is failed or abandoned by then.
    pub async fn assert_no_failures(&self) {
        self.wait_until_idle_or_fail().await;
        if self.story().await.has_failures {
            let fix = "if the test means one to, call `expect_failures()` on its setup";
            self.fail(format!("expected no listener to have failed; {fix}")).await
        }
    }

    async fn wait_until_idle_or_fail(&self) {
        match tokio::time::timeout(self.deadline, self.app.wait_until_idle()).await {
            Ok(idle) => idle.expect("the test's database failed"),
            Err(_) => {
                self.fail(format!("listeners were still at work after {:?}", self.deadline)).await
            }
        }
    }

    /// Settles, and gives the committed events of one type in order, whether or not anyone listens.
    pub async fn published<E: Event>(&self) -> Published<E> {
        self.settle().await;
        let events = self.journal().await.iter().filter_map(|entry| self.decode(entry)).collect();
        Published::new(events, self.story().await)
    }

    /// Settles, and gives the messages that the broker has accepted for `topic`, as on the wire.
    pub async fn sent(&self, topic: &str) -> Vec<Message> {
        let dead_letters = self.dead_letters.iter().map(String::as_str);
        let topics = BTreeSet::from_iter(self.app.topics().chain(dead_letters));
        let fits = |known: &&str| {
            known.split_once('{').map_or(*known == topic, |(start, _)| topic.starts_with(start))
        };
        if !topics.iter().any(fits) {
            panic!("nothing is sent to `{topic}`; {}", suggest::help(topic, topics, "topics"));
        }
        self.settle().await;
        self.broker.local.messages(topic)
    }

    /// Makes the broker refuse the next `count` sends, each of one message. From here on, the test
    /// [expects failures](Setup::expect_failures).
    pub fn fail_next_sends(&self, count: usize) {
        self.expects_failures.store(true, Ordering::Relaxed);
        self.broker.fail_next(count);
    }

    /// The events that were committed.
    async fn journal(&self) -> Vec<StoredEvent> {
        let (mut entries, mut seen) =
            (self.app.stored_events().await.expect("the test's database failed"), HashSet::new());
        // A time event is published once for each of its listeners.
        entries.retain(|entry| entry.kind != EventKind::Message && seen.insert(entry.event_id));
        entries
    }

    fn json(&self, entry: &StoredEvent) -> String {
        self.app
            .serializer()
            .deserialize(&entry.event_type, &entry.payload)
            .expect("the serializer failed")
    }

    /// `None` if `entry` is of another type.
    fn decode<E: Event>(&self, entry: &StoredEvent) -> Option<E> {
        (entry.event_type == E::NAME)
            .then(|| E::JSON.read(&self.json(entry)).expect("two events share a name"))
    }

    async fn fail(&self, what: String) -> ! {
        panic!("{what}\n{}", self.story().await)
    }
}

impl<DB: Database> Deref for TestApp<DB> {
    type Target = Modulith<DB>;

    fn deref(&self) -> &Modulith<DB> {
        &self.app
    }
}

impl<DB: Database> Drop for TestApp<DB> {
    fn drop(&mut self) {
        self.app.stop_at_once();
    }
}

impl<DB: Database> std::fmt::Debug for TestApp<DB> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("TestApp").field(&self.app).finish()
    }
}
