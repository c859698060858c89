use std::collections::BTreeMap;

use base64::Engine;
use modulith::pubsub::{Builder, PubSub};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{http_client, in_time};

/// A project of a test's own on the Pub/Sub emulator, reached by REST: apart from the client under test.
pub struct Emulator {
    pub host: String,
    pub project: String,
    http: reqwest::Client,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Received {
    data: String,
    pub attributes: BTreeMap<String, String>,
    pub ordering_key: Option<String>,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_slice(
            &base64::engine::general_purpose::STANDARD.decode(&self.data).unwrap(),
        )
        .unwrap()
    }
}

impl Emulator {
    pub fn new() -> Self {
        let host = std::env::var("PUBSUB_EMULATOR_HOST")
            .expect("run scripts/test, which sets PUBSUB_EMULATOR_HOST");
        let http = http_client();
        Self { host, project: format!("test-{}", uuid::Uuid::now_v7().simple()), http }
    }

    /// A transport to this project by way of `host`.
    pub fn transport(&self, host: &str) -> Builder {
        PubSub::builder(&self.project).emulator(host)
    }

    async fn call(&self, method: reqwest::Method, path: &str, body: Value) -> Value {
        let url = format!("http://{}/v1/projects/{}/{path}", self.host, self.project);
        let response = self.http.request(method, url).json(&body).send().await.unwrap();
        response.error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn create_topic(&self, topic: &str) {
        self.call(reqwest::Method::PUT, &format!("topics/{topic}"), json!({})).await;
    }

    pub async fn delete_topic(&self, topic: &str) {
        self.call(reqwest::Method::DELETE, &format!("topics/{topic}"), json!({})).await;
    }

    /// Creates an ordered subscription with the topic's name.
    pub async fn subscribe(&self, topic: &str) {
        let name = format!("projects/{}/topics/{topic}", self.project);
        let subscription =
            json!({ "topic": name, "enableMessageOrdering": true, "ackDeadlineSeconds": 600 });
        self.call(reqwest::Method::PUT, &format!("subscriptions/{topic}"), subscription).await;
    }

    /// Pulls and acknowledges what is there now.
    pub async fn pull(&self, topic: &str) -> Vec<Received> {
        let request = json!({ "maxMessages": 1000, "returnImmediately": true });
        let pulled =
            self.call(reqwest::Method::POST, &format!("subscriptions/{topic}:pull"), request).await;
        let Some(pulled) = pulled["receivedMessages"].as_array() else { return Vec::new() };
        let ack = json!({ "ackIds": pulled.iter().map(|it| &it["ackId"]).collect::<Vec<_>>() });
        self.call(reqwest::Method::POST, &format!("subscriptions/{topic}:acknowledge"), ack).await;
        pulled.iter().map(|it| Received::deserialize(&it["message"]).unwrap()).collect()
    }

    /// Pulls at least `count` messages, and then any that are left.
    pub async fn receive(&self, topic: &str, count: usize) -> Vec<Received> {
        let mut all = Vec::new();
        in_time(&format!("{count} messages"), async {
            loop {
                let more = self.pull(topic).await;
                if more.is_empty() && all.len() >= count {
                    break;
                }
                all.extend(more);
            }
        })
        .await;
        all
    }
}
