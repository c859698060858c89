//! Moves the rows of format 1, where each had a copy of its event. Each step is a transaction that
//! also deletes what it has moved, so a kill loses only the step that was under way.

use std::collections::HashMap;

use modulith_runtime::Result;
use modulith_runtime::store::{
    EventKind, SUBSCRIPTION_LISTENER, TIME_KEY, TOPIC_LISTENER, wait_for_old_instances,
};
use mongodb::bson::{Bson, Document, doc};

use crate::link::{
    ARCHIVE, COMPLETION, DELIVERY, EVENT, Link, PUBLICATION, SEQUENCE, has_code, limit, number,
    update,
};
use crate::queue::among;
use crate::row::{self, Stored, without_nulls};
use crate::store::MongoStore;

/// Begins the names of the collections that were set aside.
const OLD: &str = "modulith_old_";
const STEP_ROWS: usize = 1000;
const STEP_BYTES: usize = 8 << 20;

const NAMESPACE_NOT_FOUND: i32 = 26;
const NAMESPACE_EXISTS: i32 = 48;
const NOT_ON_VIEW: i32 = 166;

impl MongoStore {
    pub(crate) async fn wait_for_format_1(&self) -> Result<()> {
        wait_for_old_instances(self.lease, || async {
            let members = self.members_in("modulith_instance").await?.into_iter();
            Ok(members.filter(|member| member.alive).map(|member| member.manifest.name).collect())
        })
        .await
    }

    /// Whether rows lie in a collection where a view belongs, or in one that was set aside.
    pub(crate) async fn has_old_collections(&self) -> Result<bool> {
        let names = format!("^({}$|{})", self.link.name(PUBLICATION), self.link.name(OLD));
        Ok(!self.list(doc! { "name": { "$regex": names }, "type": "collection" }).await?.is_empty())
    }

    /// Puts the views in the place of any old collections, and moves the rows of those.
    pub(crate) async fn replace_format_1(&self) -> Result<()> {
        for name in [PUBLICATION, ARCHIVE] {
            self.replace_by_view(name).await?;
        }
        let counters =
            vec![doc! { "$set": { "last_event": { "$max": ["$last_event", "$last"] } } }];
        self.link.update(SEQUENCE, vec![update(doc! {}, counters)]).await?;

        let old =
            self.list(doc! { "name": { "$regex": format!("^{}", self.link.name(OLD)) } }).await?;
        let old = Vec::from_iter(old.iter().map(|name| &name[self.link.name("").len()..]));
        while !old.is_empty() && self.atomically(|link| move_next_rows(link, &old)).await? {}
        // An instance of release 0.1 that wakes up finds only itself in the last two.
        for name in old.into_iter().chain(["modulith_instance", "modulith_lane"]) {
            match self.link.command(doc! { "drop": self.link.name(name) }).await {
                Err(error) if has_code(&error, NAMESPACE_NOT_FOUND) => {}
                result => _ = result?,
            }
        }
        Ok(())
    }

    /// No write to a view succeeds. One of release 0.1 that comes before the view is there creates the
    /// collection anew, and then that is set aside too.
    async fn replace_by_view(&self, name: &str) -> Result<()> {
        let path = |name: &str| format!("{}.{}", self.link.database.name(), self.link.name(name));
        while self.list(doc! { "name": self.link.name(name), "type": "view" }).await?.is_empty() {
            let aside = format!("{OLD}{}_{name}", uuid::Uuid::now_v7().simple());
            let rename = doc! { "renameCollection": path(name), "to": path(&aside), "writeConcern": { "w": "majority" } };
            match self.link.admin().command(rename).await {
                Err(error)
                    if has_code(&error, NAMESPACE_NOT_FOUND) || has_code(&error, NOT_ON_VIEW) => {}
                result => _ = result?,
            }
            match self.link.command(self.view(name)).await {
                Err(error) if has_code(&error, NAMESPACE_EXISTS) => {}
                result => _ = result?,
            }
        }
        Ok(())
    }

    async fn list(&self, filter: Document) -> Result<Vec<String>> {
        let answer = self
            .link
            .command(doc! { "listCollections": 1, "filter": filter, "nameOnly": true })
            .await?;
        let found = answer
            .get_document("cursor")
            .and_then(|it| it.get_array("firstBatch"))
            .into_iter()
            .flatten();
        Ok(found.filter_map(|it| Some(it.as_document()?.get_str("name").ok()?.into())).collect())
    }
}

/// Moves the rows with the lowest ids, and says whether there were any.
async fn move_next_rows(link: Link, collections: &[&str]) -> Result<bool> {
    let mut sizes = Vec::new();
    for name in collections {
        let front = vec![
            doc! { "$sort": { "_id": 1 } },
            limit(STEP_ROWS),
            doc! { "$project": { "bytes": 1 } },
        ];
        sizes.extend(
            link.query::<Stored>(name, None, front).await?.iter().map(|it| (it.id, it.bytes)),
        );
    }
    sizes.sort_unstable();
    let mut bytes = 0;
    let fits = |&&(_, size): &&(_, usize)| {
        bytes += size;
        bytes - size < STEP_BYTES
    };
    let ids = Vec::from_iter(sizes.iter().take(STEP_ROWS).take_while(fits).map(|&(id, _)| id));

    let mut rows = Vec::new();
    for name in collections {
        let found = link.find::<Document>(name, among(&ids, doc! {})).await?;
        link.delete(name, among(&ids, doc! {})).await?;
        rows.extend(found.into_iter().map(|row| (row, name.ends_with(ARCHIVE))));
    }
    rows.sort_by_key(|(row, _)| number(row.get("_id")));

    let of_events = doc! { "event_id": { "$in": Vec::from_iter(rows.iter().filter_map(|(row, _)| row.get("event_id"))) } };
    let mut moved = Moved::default();
    for event in link.find::<Document>(EVENT, of_events.clone()).await? {
        moved.twins(&event).events.push(event.clone());
    }
    for row in link.find::<Document>(DELIVERY, of_events).await? {
        moved.twins(&row).waiting.extend(row.get("listener_id").cloned());
    }
    for (row, is_archived) in rows {
        moved.add(row, is_archived);
    }
    link.insert(EVENT, moved.events).await?;
    link.insert(DELIVERY, moved.deliveries).await?;
    link.insert(COMPLETION, moved.completions).await?;
    Ok(!ids.is_empty())
}

#[derive(Default)]
struct Moved {
    twins: HashMap<String, Twins>,
    events: Vec<Document>,
    deliveries: Vec<Document>,
    completions: Vec<Document>,
}

/// What there is already with one event id and type.
#[derive(Default)]
struct Twins {
    events: Vec<Document>,
    /// The listeners that have an incomplete row.
    waiting: Vec<Bson>,
}

impl Moved {
    fn twins(&mut self, document: &Document) -> &mut Twins {
        self.twins
            .entry(format!("{:?}", ["event_id", "event_type"].map(|it| document.get(it))))
            .or_default()
    }

    /// A row shares the first event that is identical to its own. Time events are not shared, and no
    /// listener may get two incomplete rows of one event.
    fn add(&mut self, mut row: Document, is_archived: bool) {
        let text = |field| row.get_str(field).unwrap_or_default();
        let is_message = [TOPIC_LISTENER, SUBSCRIPTION_LISTENER]
            .iter()
            .any(|it| text("listener_id").starts_with(it));
        let (is_time, is_delayed) = (
            text("ordering_key") == TIME_KEY,
            (text("status"), text("queue")) == ("PUBLISHED", "TIME"),
        );
        let listener = Bson::from(text("listener_id"));
        let is_incomplete = row.remove("incomplete").is_some();
        let mut event = without_nulls(doc! {
            "serialized_event": row.remove("serialized_event"),
            "metadata": row.remove("metadata"),
            "due_date": row.get("next_attempt_date").filter(|_| is_delayed),
        });
        for field in ["_id", "event_id", "event_type", "ordering_key", "bytes", "publication_date"]
        {
            event.extend(row.get(field).map(|value| (field.into(), value.clone())));
        }

        let Twins { events, waiting } = self.twins(&row);
        let is_alike = |twin: &&Document| {
            (twin.get_str("kind").ok() == Some(EventKind::Message.as_str())) == is_message
        };
        let is_identical = |twin: &&Document| {
            ["serialized_event", "metadata", "due_date", "ordering_key"]
                .iter()
                .all(|it| twin.get(it) == event.get(it))
        };
        let may_share = !is_time
            && !(is_message && is_incomplete)
            && !(is_incomplete && waiting.contains(&listener));
        let shared = events.iter().filter(is_alike).find(is_identical).filter(|_| may_share);
        row.insert("event", shared.unwrap_or(&event).get("_id").cloned());
        waiting.extend(is_incomplete.then_some(listener));
        if shared.is_none() {
            let kind = match events.iter().find(is_alike) {
                _ if is_message => EventKind::Message,
                None if !is_time => EventKind::Event,
                _ => EventKind::Private,
            };
            event.insert("kind", kind.as_str());
            events.push(event.clone());
            self.events.push(event);
        }

        if is_delayed {
            row.insert("queue", "DELAY");
        }
        row.insert("decided", true);
        match is_incomplete {
            true => self.deliveries.push(row),
            false => self.completions.push(row::completion(row, doc! { "archived": is_archived })),
        }
    }
}
