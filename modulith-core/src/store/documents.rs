//! The part of a store that keeps small JSON texts, each of which is replaced whole.

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Keeps each [`DocumentName`]'s text under a revision. At first they are `{}` and 0.
#[async_trait]
pub trait Documents: Sync {
    /// The revision and the text.
    async fn document(&self, name: DocumentName) -> Result<(i64, String)>;

    /// Replaces both, if the revision is `from`.
    async fn swap_document(&self, name: DocumentName, from: i64, to: (i64, &str)) -> Result<bool>;
}

/// The documents that a store keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DocumentName {
    /// The [`Interests`](super::Interests).
    Interests,
    /// The [`Owners`](super::Owners). A heartbeat uses it, so it must not wait behind other work.
    Owners,
    /// The store gives it a revision other than 0 when it purges an event of the kind
    /// [`EventKind::Event`](super::EventKind::Event), or upgrades tables that may have left one out.
    Purged,
}

impl DocumentName {
    /// The stored name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Interests => "interests",
            Self::Owners => "owners",
            Self::Purged => "purged",
        }
    }
}

/// A value that is kept as a document. Its JSON repeats its revision.
#[async_trait]
pub trait Document: Serialize + DeserializeOwned + Send {
    /// Where it is kept.
    const NAME: DocumentName;

    /// The revision that it was read with.
    fn revision(&mut self) -> &mut i64;

    /// Reads the stored text.
    fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| {
            let name = Self::NAME.as_str();
            Error::Database(format!("the stored {name} cannot be read: {error}").into())
        })
    }

    /// Reads it from `store`.
    async fn load(store: &dyn Documents) -> Result<Self> {
        Self::parse(&store.document(Self::NAME).await?.1)
    }

    /// Stores it, unless another instance has come between.
    ///
    /// The revision is drawn at random, since a database that loses commits would count to the same again.
    async fn save(mut self, store: &dyn Documents) -> Result<bool> {
        let revision = fastrand::i64(1..1 << 53);
        let from = std::mem::replace(self.revision(), revision);
        let json = serde_json::json!(self).to_string();
        store.swap_document(Self::NAME, from, (revision, &json)).await
    }

    /// Applies `change` to the stored value, and again if another instance has come between.
    async fn update(
        store: &dyn Documents,
        change: impl for<'a> Fn(&'a mut Self) + Send,
    ) -> Result<()> {
        loop {
            let mut value = Self::load(store).await?;
            change(&mut value);
            if value.save(store).await? {
                return Ok(());
            }
        }
    }
}
