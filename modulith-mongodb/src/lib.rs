//! Stores events in MongoDB, in the application's own session. It needs a replica set of version 6
//! or later; one node will do.

mod documents;
mod events;
mod format_1;
mod ids;
mod inbox;
mod leases;
mod link;
mod queue;
mod records;
mod row;
mod samples;
mod schema;
mod snapshot;
mod stats;
mod store;
#[cfg(feature = "testing")]
mod testing;
mod transactions;

use std::ops::Deref;

use modulith_runtime::store::{Database, Pool};
use modulith_runtime::{Config, Error, Result};
pub use mongodb as driver;
use mongodb::ClientSession;

/// A MongoDB database, to give to the builder in place of a pool. It dereferences to the driver's.
///
/// It also names the database in `Modulith<Mongo>` and `Tx<Mongo>`, whose `conn()` is the session.
#[derive(Debug, Clone)]
pub struct Mongo(mongodb::Database);

impl Mongo {
    /// modulith's collections are in `database`. A transaction may use any other of its client too.
    pub fn new(database: mongodb::Database) -> Self {
        Self(database)
    }
}

impl Deref for Mongo {
    type Target = mongodb::Database;

    fn deref(&self) -> &mongodb::Database {
        &self.0
    }
}

impl Pool for Mongo {
    type Database = Self;
}

impl Database for Mongo {
    const NAME: &'static str = "MongoDB";

    type Pool = Self;
    type Connection = ClientSession;
    type Transaction<'c> = ClientSession;
    type Store = store::MongoStore;

    fn connection<'t>(session: &'t mut Self::Transaction<'_>) -> &'t mut ClientSession {
        session
    }

    fn store(Self(database): Self, config: &Config) -> Result<Self::Store> {
        let prefix = &config.table_prefix;
        let mistake = if config.schema.is_some() {
            "MongoDB has no schemas; set `table_prefix` in place of `schema`"
        } else if prefix.len() > 32
            || !prefix.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        {
            "`table_prefix` takes up to 32 lower-case letters, digits and `_`"
        } else {
            return Ok(store::MongoStore {
                link: link::Link::new(&database, config),
                lease: config.lease,
                ids: Default::default(),
                sessions: Default::default(),
            });
        };
        Err(Error::Wiring(vec![mistake.into()]))
    }
}
