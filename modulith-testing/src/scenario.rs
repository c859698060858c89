use std::collections::HashSet;
use std::time::Duration;

use modulith_runtime::{Database, Event, Uuid};

use super::TestApp;

/// A state sends no signal, so it is looked at this often.
const LOOK: Duration = Duration::from_millis(5);

/// Something was done to a [`TestApp`]; this waits for what should follow from it.
pub struct Scenario<'a, DB: Database, T> {
    /// What the call returned.
    pub output: T,
    app: &'a TestApp<DB>,
    /// The journal's entries from before the scenario, and those that it has returned.
    taken: std::sync::Mutex<HashSet<Uuid>>,
    deadline: Duration,
}

impl<'a, DB: Database, T> Scenario<'a, DB, T> {
    pub(super) fn new(app: &'a TestApp<DB>, earlier: HashSet<Uuid>, output: T) -> Self {
        Self { output, app, taken: earlier.into(), deadline: app.deadline }
    }

    /// Replaces the application's deadline for this scenario.
    pub fn within(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Waits for an event that was committed since the scenario began. Each is given once.
    pub async fn event<E: Event>(&self) -> E {
        self.wait_for_event(&format!("a `{}`", E::NAME), |_| true).await
    }

    /// Like [`event`](Self::event), for one of which `condition` holds.
    pub async fn event_matching<E: Event>(&self, condition: impl Fn(&E) -> bool) -> E {
        self.wait_for_event(&format!("a matching `{}`", E::NAME), condition).await
    }

    /// Waits until `condition` holds.
    pub async fn until(&self, mut condition: impl AsyncFnMut() -> bool) {
        self.wait("the condition to hold", async || condition().await.then_some(())).await;
    }

    /// Waits until `look` finds something, and gives that.
    pub async fn state<S>(&self, look: impl AsyncFnMut() -> Option<S>) -> S {
        self.wait("the state to change", look).await
    }

    async fn wait_for_event<E: Event>(&self, what: &str, condition: impl Fn(&E) -> bool) -> E {
        let look = async || {
            let entries = self.app.journal().await;
            let mut taken = self.taken.lock().expect("a condition has panicked");
            let events = entries.iter().filter_map(|it| Some((it.event_id, self.app.decode(it)?)));
            events
                .into_iter()
                .find(|(id, event)| !taken.contains(id) && condition(event) && taken.insert(*id))
        };
        self.wait(what, look).await.1
    }

    async fn wait<S>(&self, what: &str, mut look: impl AsyncFnMut() -> Option<S>) -> S {
        let mut looks = tokio::time::interval(LOOK);
        looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let search = async {
            loop {
                looks.tick().await;
                if let Some(found) = look().await {
                    return found;
                }
            }
        };
        match tokio::time::timeout(self.deadline, search).await {
            Ok(found) => found,
            Err(_) => self.app.fail(format!("waited {:?} in vain for {what}", self.deadline)).await,
        }
    }
}

impl<DB: Database, T: std::fmt::Debug> std::fmt::Debug for Scenario<'_, DB, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scenario").field("output", &self.output).finish_non_exhaustive()
    }
}
