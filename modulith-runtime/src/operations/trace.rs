//! Which event has caused which.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use serde::Serialize;
use uuid::Uuid;

use super::{LONGEST_PAGE, Operations, Publication, json};
use crate::store::{Detail, EventQuery, Listing, Selection, StoredEvent};
use crate::{Metadata, Result};

const MOST_EVENTS: usize = 1000;

/// The result of [`Operations::trace`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Trace {
    /// Each event is followed by those that it caused.
    pub events: Vec<TracedEvent>,
    /// Whether the chain is too long, so that these are only its first 1,000 or so.
    pub partial: bool,
}

/// One event of a [`Trace`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TracedEvent {
    /// Its id.
    pub event_id: Uuid,
    /// The id of the event whose handler published it.
    pub causation_id: Option<Uuid>,
    /// How many of its causes are in the trace. One may be purged, or another application's.
    pub depth: usize,
    /// Its name.
    pub event_type: String,
    /// Its key.
    pub ordering_key: Option<String>,
    /// When it was published.
    #[serde(serialize_with = "json::date")]
    pub publication_date: SystemTime,
    /// Its rows and those of its messages, in brief.
    pub rows: Vec<Publication>,
}

fn metadata(event: &StoredEvent) -> Metadata {
    Metadata::read(event.metadata.as_deref()).unwrap_or_default()
}

impl Operations {
    /// The whole chain of causes that the event `id` is part of. It is empty if no event has that id,
    /// or was caused by it.
    pub async fn trace(&self, id: Uuid) -> Result<Trace> {
        let read = |which| self.store.events(which, Detail::Summary, MOST_EVENTS);
        let own = read(EventQuery::WithId(id)).await?;
        let root = own.first().and_then(|event| metadata(event).correlation_id()).unwrap_or(id);
        let caused = read(EventQuery::Correlated(root)).await?;
        let partial = caused.len() == MOST_EVENTS;
        let stored = [read(EventQuery::WithId(root)).await?, caused].concat();

        let positions = Some(stored.iter().map(|event| event.position).collect());
        let listing = Listing::oldest(LONGEST_PAGE, Detail::Summary);
        let mut rows = HashMap::<_, Vec<_>>::new();
        for row in
            self.store.list(&Selection { positions, ..Selection::default() }, listing).await?
        {
            rows.entry(row.event_id).or_default().push(row);
        }

        // An event's messages have its id, and come after it.
        let mut ids = HashSet::new();
        let events = Vec::from_iter(stored.into_iter().filter(|event| ids.insert(event.event_id)));
        let mut effects = HashMap::<_, Vec<_>>::new();
        for event in events.into_iter().rev() {
            effects
                .entry(metadata(&event).causation_id().filter(|it| ids.contains(it)))
                .or_default()
                .push(event);
        }
        let mut effects_of =
            |cause, depth| effects.remove(&cause).into_iter().flatten().map(move |it| (it, depth));
        let (mut pending, mut events) = (Vec::from_iter(effects_of(None, 0)), Vec::new());
        while let Some((event, depth)) = pending.pop() {
            pending.extend(effects_of(Some(event.event_id), depth + 1));
            events.push(TracedEvent {
                event_id: event.event_id,
                causation_id: metadata(&event).causation_id(),
                depth,
                event_type: event.event_type,
                ordering_key: event.key,
                publication_date: event.published_at,
                rows: rows.remove(&event.event_id).unwrap_or_default(),
            });
        }
        Ok(Trace { events, partial })
    }
}
