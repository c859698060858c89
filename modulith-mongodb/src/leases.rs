//! Instances, listeners and lanes. A listener's lanes are one document, which is swapped whole.

use std::collections::HashSet;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use modulith_runtime::store::{Claim, Lane, Lanes, Leases, Manifest, Member, Profile};
use modulith_runtime::{Error, Result};
use mongodb::ClientSession;
use mongodb::bson::{self, Bson, Document, doc};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::link::{INSTANCE, LANE, LISTENER, binary, update, upsert, uuid};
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

/// Each lane's owner. A free lane has none, and that of an instance that died has the nil id.
#[derive(Deserialize)]
pub(crate) struct Owners {
    #[serde(rename = "_id")]
    pub listener: String,
    pub owners: Vec<Option<bson::Uuid>>,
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

/// Gives the lanes that `owner` has to `heir`.
fn pass_on(owner: Uuid, heir: Option<Uuid>) -> Document {
    let mut statement = update(
        doc! { "owners": binary(owner) },
        doc! { "$set": { "owners.$[own]": heir.map(binary) } },
    );
    statement.insert("arrayFilters", vec![doc! { "own": binary(owner) }]);
    statement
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

    async fn owners_of(&self, wanted: &[(&str, Lanes)]) -> Result<Vec<Owners>> {
        let listeners = Vec::from_iter(
            wanted.iter().filter(|(_, lanes)| !lanes.is_empty()).map(|(listener, _)| *listener),
        );
        self.link.find(LANE, doc! { "_id": { "$in": listeners } }).await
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
        let free = |listener| {
            upsert(
                doc! { "_id": listener },
                doc! { "$setOnInsert": { "owners": vec![Bson::Null; Lane::COUNT] } },
            )
        };
        self.link.update(LANE, manifest.listeners.keys().map(free).collect()).await?;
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

    async fn evict(&self, instance: Uuid) -> Result<()> {
        let dead = doc! { "_id": binary(instance), "$expr": { "$lte": ["$lease_end", "$$NOW"] } };
        let remove = doc! { "findAndModify": self.link.name(INSTANCE), "query": dead, "remove": true, "writeConcern": { "w": "majority" } };
        let answer = self.link.command(remove).await?;
        let Ok(removed) = answer.get_document("value") else { return Ok(()) };
        self.link.update(LANE, vec![pass_on(instance, Some(Uuid::nil()))]).await?;
        // An empty list would end all of this user's sessions.
        if let Some(sessions) =
            removed.get_array("sessions").ok().filter(|sessions| !sessions.is_empty())
        {
            self.link.command(doc! { "killSessions": sessions }).await?;
        }
        Ok(())
    }

    async fn claim(&self, instance: Uuid, wanted: &[(&str, Lanes)]) -> Result<Vec<Claim>> {
        // In this order: whoever owns a lane had joined before.
        let (before, members) = (self.owners_of(wanted).await?, self.members().await?);
        let is_taken = |owner| {
            uuid(owner) != instance && members.iter().any(|member| member.id == uuid(owner))
        };
        let (mut claims, mut swaps) = (Vec::new(), Vec::new());
        for Owners { listener, owners } in before {
            let asked = wanted.iter().find(|it| it.0 == listener).map_or(Lanes::NONE, |it| it.1);
            let owner = |lane: &Lane| owners.get(lane.index()).copied().flatten();
            let lanes: Lanes =
                asked.iter().filter(|lane| !owner(lane).is_some_and(is_taken)).collect();
            let after = Lanes::ALL.iter().map(|lane| {
                if lanes.contains(lane) { Some(binary(instance)) } else { owner(&lane) }
            });
            swaps.push(update(
                doc! { "_id": &listener, "owners": &owners },
                doc! { "$set": { "owners": Vec::from_iter(after) } },
            ));
            claims.push(Claim {
                inherited: lanes.iter().filter(|lane| owner(lane).is_some()).collect(),
                listener,
                lanes,
            });
        }
        self.link.update(LANE, swaps).await?;
        let after = self.owners_of(wanted).await?;
        claims.retain(|Claim { listener, lanes, .. }| {
            let are_ours = |it: &Owners| {
                lanes
                    .iter()
                    .all(|lane| it.owners.get(lane.index()) == Some(&Some(binary(instance))))
            };
            !lanes.is_empty() && after.iter().any(|it| it.listener == *listener && are_ours(it))
        });
        Ok(claims)
    }

    async fn release(&self, instance: Uuid, lanes: &[(&str, Lanes)]) -> Result<()> {
        let free = |&(listener, lanes): &(&str, Lanes)| {
            let given_up = Vec::from_iter(lanes.iter().map(|lane| lane.index() as i32));
            let owner = doc! { "$arrayElemAt": ["$owners", "$$this"] };
            let is_given_up = doc! { "$and": [{ "$in": ["$$this", given_up] }, { "$eq": [&owner, binary(instance)] }] };
            let owners = doc! { "$map": { "input": { "$range": [0, Lane::COUNT as i32] }, "in": { "$cond": [is_given_up, null, owner] } } };
            update(doc! { "_id": listener }, vec![doc! { "$set": { "owners": owners } }])
        };
        self.link
            .update(LANE, lanes.iter().filter(|(_, lanes)| !lanes.is_empty()).map(free).collect())
            .await
            .map(drop)
    }

    async fn leave(&self, instance: Uuid) -> Result<()> {
        self.link.update(LANE, vec![pass_on(instance, None)]).await?;
        self.link.delete(INSTANCE, doc! { "_id": binary(instance) }).await.map(drop)
    }
}
