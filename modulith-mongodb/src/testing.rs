use async_trait::async_trait;
use modulith_runtime::BoxError;
use modulith_testing::{Cleanup, Server, TestDatabase};
use mongodb::Client;

use crate::Mongo;

#[async_trait]
impl TestDatabase for Mongo {
    async fn create(server: &Server) -> Result<(Self, Cleanup), BoxError> {
        let (url, name) = (server.url()?, Cleanup::unique_name());
        let database = Client::with_uri_str(&url).await?.database(&name);
        let cleanup = Cleanup::new(async move {
            if let Ok(client) = Client::with_uri_str(url).await {
                _ = client.database(&name).drop().await;
            }
        });
        Ok((Self::new(database), cleanup))
    }

    async fn execute(_: &Self, _: String) -> Result<(), BoxError> {
        Err("MongoDB takes no SQL; set the database up with `prepare`".into())
    }
}
