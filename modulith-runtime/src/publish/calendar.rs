use std::time::SystemTime;

use async_trait::async_trait;

use crate::Result;

/// Publishes time events.
#[async_trait]
pub(crate) trait Calendar: Send + Sync {
    /// Publishes those that are due, and says when the next is. Until then it asks no database.
    async fn catch_up(&self) -> Result<Option<SystemTime>>;
}
