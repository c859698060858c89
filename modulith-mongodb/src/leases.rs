//! The commands on instances and listeners.

use std::collections::HashSet;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use modulith_runtime::store::{Departure, Leases, Manifest, Member, Profile};
use modulith_runtime::{Error, Result};
use mongodb::ClientSession;
use mongodb::bson::{self, Document, doc};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::link::{INSTANCE, LISTENER, binary, update, upsert, uuid};
use crate::store::{MongoStore, Sessions};

/// The driver uses its sessions again, so an instance has few.
const MOST_SESSIONS: i32 = 2000;

#[derive(Deserialize)]
pub(crate) struct Known {
    #[serde(rename = "_id")]
    pub id: String,
    pub profile: String,
    pub calendar: String,
    pub last_start: bson::Uuid,
    pub backfill: Option<String>,
    pub paused: bool,
    pub revision: i64,
}

#[derive(Deserialize)]
struct Instance {
    #[serde(rename = "_id")]
    id: bson::Uuid,
    alive: bool,
    leaving: bool,
    manifest: String,
}

pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::Database(error.into()))
}

fn text(value: impl serde::Serialize) -> Document {
    doc! { "$literal": serde_json::json!(value).to_string() }
}

/// On the server's clock.
fn lease_end(lease: Duration) -> Document {
    doc! { "$add": ["$$NOW", lease.as_millis() as i64] }
}

impl MongoStore {
    fn sessions(&self) -> MutexGuard<'_, Sessions> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn announce(&self, session: &ClientSession) -> Result<()> {
        let id = session.id().to_string();
        let instance = Some(self.sessions())
            .filter(|it| !it.announced.contains(&id))
            .and_then(|it| it.instance);
        let Some(instance) = instance else { return Ok(()) };
        let add =
            doc! { "$push": { "sessions": { "$each": [session.id()], "$slice": -MOST_SESSIONS } } };
        self.link.update(INSTANCE, vec![update(doc! { "_id": binary(instance) }, add)]).await?;
        let mut sessions = self.sessions();
        if sessions.announced.len() >= MOST_SESSIONS as usize / 2 {
            sessions.announced.clear();
        }
        sessions.announced.insert(id);
        Ok(())
    }

    pub(crate) async fn members_in(&self, collection: &str) -> Result<Vec<Member>> {
        let fields = doc! { "$project": { "alive": { "$gt": ["$lease_end", "$$NOW"] }, "leaving": 1, "manifest": 1 } };
        let all =
            self.link.query(collection, None, vec![doc! { "$sort": { "_id": 1 } }, fields]).await?;
        let member = |Instance { id, alive, leaving, manifest }| {
            Ok(Member { id: uuid(id), alive, leaving, manifest: parse(&manifest)? })
        };
        all.into_iter().map(member).collect()
    }
}

#[async_trait]
impl Leases for MongoStore {
    async fn join(&self, instance: Uuid, manifest: &Manifest, lease: Duration) -> Result<()> {
        let id = binary(instance);
        // Instance ids ascend with time, so `last_start` tells which instance started last.
        let register = |(listener, profile): (_, &Profile)| {
            let fields = doc! {
                "profile": { "$cond": [{ "$lt": ["$last_start", id] }, text(profile), "$profile"] },
                "last_start": { "$max": ["$last_start", id] },
                "backfill": { "$cond": ["$last_start", "$backfill", profile.first_backfill()] },
                "calendar": { "$ifNull": ["$calendar", ""] },
                "paused": { "$ifNull": ["$paused", false] },
                "revision": { "$ifNull": ["$revision", 0] },
            };
            upsert(doc! { "_id": listener }, vec![doc! { "$set": fields }])
        };
        self.link.update(LISTENER, manifest.listeners.iter().map(register).collect()).await?;
        let enroll = doc! { "$set": { "lease_end": lease_end(lease), "leaving": false, "manifest": text(manifest) } };
        self.link.update(INSTANCE, vec![upsert(doc! { "_id": id }, vec![enroll])]).await?;
        *self.sessions() = Sessions { instance: Some(instance), announced: HashSet::new() };
        Ok(())
    }

    async fn renew(&self, instance: Uuid, lease: Duration, leaving: bool) -> Result<bool> {
        let renewal = vec![doc! { "$set": { "lease_end": lease_end(lease), "leaving": leaving } }];
        Ok(self
            .link
            .update(INSTANCE, vec![update(doc! { "_id": binary(instance) }, renewal)])
            .await?
            == 1)
    }

    async fn members(&self) -> Result<Vec<Member>> {
        self.members_in(INSTANCE).await
    }

    async fn remove(&self, instance: Uuid, departure: Departure) -> Result<()> {
        let mut gone = doc! { "_id": binary(instance) };
        if departure == Departure::Left {
            // The driver gives its sessions to the application again, so they must not be ended.
            return self.link.delete(INSTANCE, gone).await.map(drop);
        }
        gone.insert("$expr", doc! { "$lte": ["$lease_end", "$$NOW"] });
        let remove = doc! { "findAndModify": self.link.name(INSTANCE), "query": gone, "remove": true, "writeConcern": { "w": "majority" } };
        let answer = self.link.command(remove).await?;
        let Ok(removed) = answer.get_document("value") else { return Ok(()) };
        // An empty list would end all of this user's sessions.
        if let Some(sessions) =
            removed.get_array("sessions").ok().filter(|sessions| !sessions.is_empty())
        {
            self.link.command(doc! { "killSessions": sessions }).await?;
        }
        Ok(())
    }
}
