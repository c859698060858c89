//! Which listener hears which type of event, so that a publisher need not know.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError, RwLock};

use serde::{Deserialize, Serialize};

use super::{Document, DocumentName, EventKind, Lane, NewEvent, TOPIC_LISTENER};
use crate::Result;

/// Stands for every type.
pub const ANY_TYPE: &str = "*";

/// Every listener's interests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interests {
    /// Another with each change. It is 0 before the first.
    pub revision: i64,
    /// By type, and then by listener.
    types: BTreeMap<String, BTreeMap<Arc<str>, Interest>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Interest {
    ordered: bool,
    /// The listener that gets these events in this one's place.
    #[serde(skip_serializing_if = "Option::is_none")]
    heir: Option<Arc<str>>,
}

/// A listener that gets an event.
#[derive(Debug, Clone)]
pub struct Recipient {
    /// Its id.
    pub listener: Arc<str>,
    /// Whether it keeps each key's order.
    pub ordered: bool,
}

/// The listeners of which a publisher knows whether they get an event.
#[derive(Debug, Clone, Default)]
pub struct Decided {
    /// Their ids.
    pub listeners: BTreeSet<Arc<str>>,
    /// Whether all topics count among them.
    pub all_topics: bool,
}

/// A row to insert beside its event.
#[derive(Debug, Clone, Copy)]
pub struct NewRow<'a> {
    /// Who receives it.
    pub listener: &'a Arc<str>,
    /// The event's key, if the row takes part in that key's order.
    pub ordering_key: Option<&'a str>,
    /// Its lane.
    pub lane: Lane,
    /// See [`Row::decided`](super::Row::decided).
    pub decided: bool,
}

impl Document for Interests {
    const NAME: DocumentName = DocumentName::Interests;

    fn revision(&mut self) -> &mut i64 {
        &mut self.revision
    }
}

impl Interests {
    /// The rows of `event`: one for each recipient, and one for each other listener of its type.
    pub fn rows<'a>(&'a self, event: &'a NewEvent) -> impl Iterator<Item = NewRow<'a>> {
        let row = move |listener, ordered: bool, decided| {
            let ordering_key = event.key.as_deref().filter(|_| ordered);
            NewRow { listener, ordering_key, lane: Lane::of(ordering_key, event.event_id), decided }
        };
        let [named, any] = [&*event.event_type, ANY_TYPE]
            .map(|name| self.types.get(name).filter(|_| event.kind == EventKind::Event));
        let is_named = move |listener: &str| named.is_some_and(|it| it.contains_key(listener));
        let others = (named.into_iter().flat_map(|it| undecided(it, &event.decided))).chain(
            any.into_iter()
                .flat_map(|it| undecided(it, &event.decided))
                .filter(move |it| !is_named(it.0)),
        );
        let recipients = event.recipients.iter().map(move |it| row(&it.listener, it.ordered, true));
        recipients.chain(others.map(move |(listener, it)| row(listener, it.ordered, false)))
    }

    /// Makes `recipient` hear `event_type`, in the place of any of its `predecessors` that did.
    pub fn add(&mut self, event_type: &str, recipient: &Recipient, predecessors: &[&str]) {
        let Recipient { listener, ordered } = recipient;
        let listeners = self.types.entry(event_type.into()).or_default();
        for (id, interest) in &mut *listeners {
            let is_replaced = |id: &Arc<str>| predecessors.contains(&&**id);
            if is_replaced(id) || interest.heir.as_ref().is_some_and(is_replaced) {
                interest.heir = Some(listener.clone());
            }
        }
        listeners.insert(listener.clone(), Interest { ordered: *ordered, heir: None });
    }

    /// Ends the interest of `listener` in one type, or in all.
    pub fn remove(&mut self, listener: &str, event_type: Option<&str>) {
        self.types.retain(|name, listeners| {
            if event_type.is_none_or(|it| it == name) {
                listeners.remove(listener);
            }
            !listeners.is_empty()
        });
    }

    /// Whether `listener` hears `event_type`, or has an heir that does.
    pub fn knows(&self, listener: &str, event_type: &str) -> bool {
        self.types.get(event_type).is_some_and(|listeners| listeners.contains_key(listener))
    }

    /// The types that `listener` hears, which may include [`ANY_TYPE`].
    pub fn types_of(&self, listener: &str) -> BTreeSet<&str> {
        let hears =
            |it: &BTreeMap<_, Interest>| it.get(listener).is_some_and(|it| it.heir.is_none());
        self.types.iter().filter(|(_, it)| hears(it)).map(|(name, _)| name.as_str()).collect()
    }
}

/// A publisher that has decided on a listener has also decided on its heir, so no event goes to both.
fn undecided<'a>(
    listeners: &'a BTreeMap<Arc<str>, Interest>,
    decided: &'a Decided,
) -> impl Iterator<Item = (&'a Arc<str>, &'a Interest)> {
    let is_decided = |id: &Arc<str>| {
        decided.listeners.contains(id)
            || decided.all_topics && id.starts_with(TOPIC_LISTENER)
            || (decided.listeners.iter())
                .any(|known| listeners.get(known).is_some_and(|it| it.heir.as_ref() == Some(id)))
    };
    listeners.iter().filter(move |(id, interest)| interest.heir.is_none() && !is_decided(id))
}

/// The interests that a publisher saw last. A store checks their revision in each transaction.
#[derive(Debug, Default)]
pub struct InterestCache(RwLock<Arc<Interests>>);

impl InterestCache {
    /// The interests that were seen last.
    pub fn get(&self) -> Arc<Interests> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Keeps and returns the interests in a stored text.
    pub fn set(&self, json: &str) -> Result<Arc<Interests>> {
        let interests = Arc::new(Interests::parse(json)?);
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = interests.clone();
        Ok(interests)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recipient(listener: &str) -> Recipient {
        Recipient { listener: listener.into(), ordered: true }
    }

    /// Who gets a `Paid` from a publisher that knows these listeners, and wants it to go to them.
    fn receivers(interests: &Interests, known: &[&str], all_topics: bool) -> String {
        let listeners = known.iter().map(|&id| id.into()).collect();
        let event = NewEvent {
            event_id: uuid::Uuid::nil(),
            correlation_id: None,
            kind: EventKind::Event,
            event_type: "Paid".into(),
            key: None,
            payload: String::new(),
            metadata: None,
            published_at: std::time::UNIX_EPOCH,
            due: None,
            recipients: known.iter().copied().map(recipient).collect(),
            decided: Arc::new(Decided { listeners, all_topics }),
        };
        Vec::from_iter(interests.rows(&event).map(|row| &**row.listener)).join(" ")
    }

    #[test]
    fn each_listener_of_a_type_gets_one_row() {
        let mut interests = Interests::default();
        for (event_type, listener) in [
            ("Paid", "a"),
            ("Paid", "b"),
            ("Paid", "topic:t"),
            ("Sent", "c"),
            (ANY_TYPE, "b"),
            (ANY_TYPE, "audit"),
        ] {
            interests.add(event_type, &recipient(listener), &[]);
        }
        assert_eq!(receivers(&interests, &["b"], false), "b a topic:t audit");
        assert_eq!(receivers(&interests, &[], true), "a b audit");
        interests.remove("b", None);
        assert_eq!(
            receivers(
                &Interests::parse(&serde_json::to_string(&interests).unwrap()).unwrap(),
                &[],
                true
            ),
            "a audit"
        );
    }

    #[test]
    fn of_a_listener_and_its_heirs_exactly_one_gets_an_event() {
        let mut interests = Interests::default();
        // The last start is a rollback.
        let starts: [(_, &[_]); 4] = [("a", &[]), ("b", &["a"]), ("c", &["b"]), ("b", &["a", "c"])];
        for (done, (latest, predecessors)) in starts.into_iter().enumerate() {
            interests.add("Paid", &recipient(latest), predecessors);
            assert_eq!(receivers(&interests, &[], false), latest);
            for (known, _) in &starts[..=done] {
                assert_eq!(receivers(&interests, &[known], false), *known);
            }
        }
    }
}
