//! A small Pub/Sub on loopback that does what Google's docs say and the emulator does not: a nack
//! brings back the key's later messages too, and ordered messages are dead-lettered. It ignores
//! flow control and retry policies, and no lease expires.

mod state;
pub mod wire;

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State as Shared};
use axum::http::{Method, StatusCode};
use axum::response::{Json, Response};
use axum::routing::{any, post};
use google_cloud_auth::credentials::anonymous;
use modulith::pubsub::{Builder, PubSub};
use serde_json::{Value, json};
pub use state::State;
use tokio::sync::watch;
use wire::*;

use super::{in_time, serve};

type Handle = Arc<watch::Sender<State>>;

pub struct Service {
    url: String,
    state: Handle,
}

impl Service {
    pub async fn start() -> Self {
        let state = Handle::default();
        let router = Router::new()
            .route("/google.pubsub.v1.Publisher/Publish", post(publish))
            .route("/google.pubsub.v1.Subscriber/StreamingPull", post(pull))
            .route("/google.pubsub.v1.Subscriber/Acknowledge", post(acknowledge))
            .route("/google.pubsub.v1.Subscriber/ModifyAckDeadline", post(modify_deadline))
            .route("/v1/{*name}", any(administer))
            .with_state(state.clone());
        Self { url: serve(|_| router).await, state }
    }

    /// A transport that takes this for Google Cloud, in the project `shop`.
    pub fn transport(&self) -> Builder {
        PubSub::builder("shop").endpoint(&self.url).credentials(anonymous::Builder::new().build())
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        change(&self.state, act)
    }

    pub async fn until(&self, what: &str, holds: impl Fn(&State) -> bool) {
        in_time(what, self.state.subscribe().wait_for(|state| holds(state))).await.unwrap();
    }
}

fn change<T>(state: &Handle, act: impl FnOnce(&mut State) -> T) -> T {
    let mut result = None;
    state.send_modify(|state| result = Some(act(state)));
    result.unwrap()
}

async fn publish(Shared(state): Shared<Handle>, mut body: Body) -> Response {
    let request = read(&mut body).await;
    respond_once(
        change(&state, |state| state.publish(request))
            .map(|message_ids| PublishResponse { message_ids }),
    )
}

async fn pull(Shared(state): Shared<Handle>, mut body: Body) -> Response {
    let request: StreamingPullRequest = read(&mut body).await;
    change(&state, |state| state.streams.push(request.clone()));
    // The request's body is kept, since dropping it would reset the stream.
    respond(futures_util::stream::unfold(Some((state, request.subscription, body)), async |open| {
        let (state, name, body) = open?;
        state.subscribe().wait_for(|state| state.has_news(&name)).await.map(drop).unwrap();
        let response = change(&state, |state| state.deliver(&name));
        let open = response.is_ok().then_some((state, name, body));
        Some((response, open))
    }))
}

async fn acknowledge(Shared(state): Shared<Handle>, mut body: Body) -> Response {
    let AcknowledgeRequest { ack_ids } = read(&mut body).await;
    respond_once(change(&state, |state| state.acknowledge(&ack_ids)))
}

async fn modify_deadline(Shared(state): Shared<Handle>, mut body: Body) -> Response {
    let ModifyAckDeadlineRequest { ack_deadline_seconds, ack_ids } = read(&mut body).await;
    change(&state, |state| match ack_deadline_seconds {
        0 => ack_ids.iter().for_each(|id| state.nack(id)),
        _ => state.extensions += ack_ids.len(),
    });
    respond_once(Ok(()))
}

async fn administer(
    Shared(state): Shared<Handle>,
    method: Method,
    Path(name): Path<String>,
    body: Bytes,
) -> (StatusCode, Json<Value>) {
    let body = serde_json::from_slice(&body).unwrap_or_default();
    match change(&state, |state| state.administer(method.as_str(), &name, body)) {
        Some(resource) => (StatusCode::OK, Json(resource)),
        None => (
            StatusCode::NOT_FOUND,
            Json(json!({ "error": { "code": 404, "status": "NOT_FOUND" } })),
        ),
    }
}
