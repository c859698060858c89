use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use uuid::Uuid;

use super::Hub;
use crate::quiet::Quiet;
use crate::store::{Completion, Member, Store};
use crate::{Clock, Config, Error, Result};

/// How long the dispatcher waits for the database before it takes the connection for dead.
const STORE_TIMEOUT: Duration = Duration::from_secs(30);

/// What all parts of a running instance share.
pub(crate) struct Instance {
    pub id: Uuid,
    pub config: Config,
    pub store: Arc<dyn Store>,
    pub clock: Arc<dyn Clock>,
    pub hub: Hub,
    /// The instances as of the last heartbeat.
    pub members: watch::Sender<Vec<Member>>,
    /// All complaints about the database share this, however many listeners there are.
    pub outage: Quiet,
}

impl Instance {
    pub fn completion(&self) -> Completion {
        Completion { mode: self.config.completion_mode, now: self.clock.now() }
    }
}

/// Gives up on a call of the store that does not answer.
pub(crate) async fn in_time<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    within(STORE_TIMEOUT, call).await
}

pub(crate) async fn within<T>(limit: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    let silent =
        |_| Error::Database(format!("the database did not answer within {limit:?}").into());
    tokio::time::timeout(limit, call).await.map_err(silent)?
}
