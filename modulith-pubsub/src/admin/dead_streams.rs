//! The emulator does not notice that a subscriber has gone, and goes on giving messages to its
//! stream. After one restart of the application, some keys would never arrive.

use std::time::Duration;

use google_cloud_pubsub::model::PushConfig;
use modulith_runtime::BoxError;
use tokio::net::TcpListener;

use super::Admin;
use crate::names::{Kind, Name};

/// The emulator gives no sign that it has acted on a new push configuration.
const SETTLING: Duration = Duration::from_millis(300);

impl Admin {
    /// Ends all streams of a subscription, by making it push for a moment to a port of ours that
    /// takes nothing. Subscribers that are alive open theirs again.
    pub async fn end_streams(&self, subscription: &Name) -> Result<(), BoxError> {
        let socket = TcpListener::bind("127.0.0.1:0").await?;
        let nowhere =
            PushConfig::new().set_push_endpoint(format!("http://{}", socket.local_addr()?));
        for config in [nowhere, PushConfig::new()] {
            let modify = self.subscriptions.modify_push_config().set_subscription(subscription);
            modify.set_push_config(config).send().await?;
            _ = tokio::time::timeout(SETTLING, async { while socket.accept().await.is_ok() {} })
                .await;
        }
        self.restore_order(subscription).await
    }

    /// A message whose push has failed comes back up to a second late, behind later ones of its key.
    /// Seeking to the present puts all that are unacknowledged back in order.
    async fn restore_order(&self, subscription: &Name) -> Result<(), BoxError> {
        let id = format!("modulith-{}", fastrand::u64(..));
        let snapshot = Name { kind: Kind::Snapshot, id, project: subscription.project.clone() };
        let client = &self.subscriptions;
        client.create_snapshot().set_name(&snapshot).set_subscription(subscription).send().await?;
        client.seek().set_subscription(subscription).set_snapshot(&snapshot).send().await?;
        Ok(client.delete_snapshot().set_snapshot(&snapshot).send().await?)
    }
}
