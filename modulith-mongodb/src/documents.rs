//! The commands on the store's own small documents.

use async_trait::async_trait;
use modulith_runtime::store::{DocumentName, Documents};
use modulith_runtime::{Error, Result};
use mongodb::bson::doc;
use serde::Deserialize;

use crate::link::{STATE, update};
use crate::store::MongoStore;

#[derive(Deserialize)]
struct State {
    revision: i64,
    value: String,
}

#[async_trait]
impl Documents for MongoStore {
    async fn document(&self, name: DocumentName) -> Result<(i64, String)> {
        let name = name.as_str();
        match self.link.find(STATE, doc! { "_id": name }).await?.pop() {
            Some(State { revision, value }) => Ok((revision, value)),
            None => {
                Err(Error::Database(format!("`{}` has no `{name}`", self.link.name(STATE)).into()))
            }
        }
    }

    async fn swap_document(
        &self,
        name: DocumentName,
        from: i64,
        (revision, json): (i64, &str),
    ) -> Result<bool> {
        let swap = update(
            doc! { "_id": name.as_str(), "revision": from },
            doc! { "$set": { "revision": revision, "value": json } },
        );
        Ok(self.link.update(STATE, vec![swap]).await? == 1)
    }
}
