use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use uuid::Uuid;

use crate::ids::Ids;
use crate::link::Link;

/// The store behind [`Mongo`](crate::Mongo).
pub struct MongoStore {
    pub(crate) link: Link,
    pub(crate) lease: Duration,
    pub(crate) ids: Arc<Ids>,
    pub(crate) sessions: Mutex<Sessions>,
}

/// The sessions that this instance has told the database of. The server keeps a dead process's
/// transactions, and their locks, for a minute, unless whoever evicts it ends them.
#[derive(Default)]
pub(crate) struct Sessions {
    pub instance: Option<Uuid>,
    pub announced: HashSet<String>,
}
