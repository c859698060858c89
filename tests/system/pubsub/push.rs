//! The push endpoint, called as Google's docs say the service does.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use modulith::pubsub::{PubSub, Push};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::Faked;
use super::tokens::{ACCOUNT, AUDIENCE, Issuer, Key};
use crate::sqlite::suite::prelude::*;
use crate::sqlite::suite::subscribers::in_transaction::MODULE;
use crate::support::serve;

struct Endpoint {
    faked: Faked,
    url: String,
    issuer: Issuer,
    key: Key,
    http: reqwest::Client,
}

impl Endpoint {
    async fn start(probe: &Probe) -> Self {
        let (issuer, key) = (Issuer::default(), Key::new("first"));
        issuer.publish_only(&key);
        let push =
            Push::new(AUDIENCE, ACCOUNT).unwrapped(["tenantId"]).keys_url(issuer.serve().await);
        let faked = Faked::start_with(MODULE, probe, |transport| transport.push(push)).await;
        let url =
            serve(|_| axum::Router::new().nest("/pubsub", faked.pubsub.router().unwrap())).await;
        Self { faked, url, issuer, key, http: crate::support::http_client() }
    }

    fn request(&self, token: &str) -> reqwest::RequestBuilder {
        self.http.post(format!("{}/pubsub/parcels-sub", self.url)).bearer_auth(token)
    }

    async fn push_with(&self, token: &str, envelope: &Value) -> u16 {
        self.request(token).json(envelope).send().await.unwrap().status().as_u16()
    }

    async fn push(&self, envelope: &Value) -> u16 {
        self.push_with(&self.key.token(json!({})), envelope).await
    }

    /// The status for a request whose body is announced and never sent.
    async fn status_without_body(&self, token: &str, length: usize) -> u16 {
        let mut socket =
            tokio::net::TcpStream::connect(self.url.trim_start_matches("http://")).await.unwrap();
        let head = format!(
            "POST /pubsub/parcels-sub HTTP/1.1\r\nhost: shop\r\nauthorization: Bearer {token}\r\ncontent-length: {length}\r\n\r\n"
        );
        socket.write_all(head.as_bytes()).await.unwrap();
        let mut line = [0; 12];
        in_time("a status", socket.read_exact(&mut line)).await.unwrap();
        str::from_utf8(&line[9..]).unwrap().parse().unwrap()
    }
}

fn envelope(n: i64, data: &str) -> Value {
    let (id, time) = (n.to_string(), "2027-01-02T16:33:55.791Z");
    json!({
        "subscription": "projects/shop/subscriptions/parcels-sub",
        "deliveryAttempt": 4,
        "message": {
            "data": STANDARD.encode(data), "attributes": { "eventType": "Parcel" }, "orderingKey": "a",
            "messageId": id, "message_id": id, "publishTime": time, "publish_time": time,
        },
    })
}

fn numbered(n: i64) -> Value {
    envelope(n, &format!(r#"{{"n":{n}}}"#))
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_handled_or_stored_message_is_acknowledged() {
    let probe = Probe::new(async |call| if call.n == 2 { bail!("not yet") } else { Ok(()) });
    let endpoint = Endpoint::start(&probe).await;
    let mut misrouted = numbered(4);
    misrouted["subscription"] = json!("projects/shop/subscriptions/other");
    let mut not_base64 = numbered(5);
    not_base64["message"]["data"] = json!("%");
    for (envelope, status) in [
        (numbered(1), 204),
        (numbered(1), 204),
        (numbered(2), 503),
        (envelope(3, "unreadable"), 204),
        (misrouted, 400),
        (not_base64, 400),
        (json!({ "n": 6 }), 400),
    ] {
        assert_eq!(endpoint.push(&envelope).await, status, "{envelope}");
    }
    let Faked { app, db, .. } = &endpoint.faked;
    assert_eq!((db.effects().await, statuses(app).await), (vec![1], vec![Status::Abandoned]));
    let delivery = probe.calls().remove(0).delivery;
    assert_eq!((delivery.key(), delivery.attempt()), (Some("a"), 4));
    assert_eq!(delivery.published_at(), SystemTime::UNIX_EPOCH + ms(1_798_907_635_791));

    app.shutdown().await.unwrap();
    assert_eq!(endpoint.push(&numbered(7)).await, 503);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_unwrapped_message_has_its_named_attributes_and_no_other_header() {
    let probe = Probe::default();
    let endpoint = Endpoint::start(&probe).await;
    let headers = [
        ("x-goog-pubsub-message-id", "1"),
        ("x-goog-pubsub-ordering-key", "a"),
        ("x-goog-pubsub-subscription-name", "projects/shop/subscriptions/parcels-sub"),
        ("eventtype", "Parcel"),
        ("tenantid", "acme"),
        ("cookie", "secret"),
    ];
    let request = endpoint.request(&endpoint.key.token(json!({}))).body(r#"{"n":1}"#);
    let request =
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    assert_eq!(request.send().await.unwrap().status(), 204);
    let delivery = probe.calls().remove(0).delivery;
    assert_eq!(
        Vec::from_iter(delivery.metadata().iter()),
        [("eventType", "Parcel"), ("tenantId", "acme")]
    );
    assert_eq!(delivery.key(), Some("a"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_without_the_right_token_is_refused_before_its_body_is_read() {
    let probe = Probe::default();
    let endpoint = Endpoint::start(&probe).await;
    let wrong = [
        json!({ "aud": "https://other.example" }),
        json!({ "aud": null }),
        json!({ "iss": "https://other.example" }),
        json!({ "iss": null }),
        json!({ "email": "other@shop.iam.gserviceaccount.com" }),
        json!({ "email": null }),
        json!({ "email_verified": false }),
        json!({ "exp": 1_000_000 }),
        json!({ "exp": null }),
        json!({ "alg": "none" }),
        json!({ "alg": "HS256" }),
        json!({ "kid": null }),
    ];
    let forged = [Key::new("first").token(json!({})), "junk".into(), String::new()];
    for token in wrong.map(|change| endpoint.key.token(change)).into_iter().chain(forged) {
        assert_eq!(endpoint.status_without_body(&token, 100).await, 401, "{token}");
    }
    let token = endpoint.key.token(json!({ "iss": "accounts.google.com" }));
    assert_eq!(endpoint.status_without_body(&token, (16 << 20) + 1).await, 413);
    assert!(probe.started().is_empty());

    let largest = format!(r#"{{"n":1,"padding":"{}"}}"#, "x".repeat(9_999_000));
    assert_eq!(endpoint.push_with(&token, &envelope(1, &largest)).await, 204);
}

#[tokio::test(flavor = "multi_thread")]
async fn unknown_keys_cause_few_fetches_and_a_rotation_is_still_followed() {
    let endpoint = Endpoint::start(&Probe::default()).await;
    let began = std::time::Instant::now();
    assert_eq!(endpoint.push(&numbered(1)).await, 204);
    let next = Key::new("second");
    endpoint.issuer.publish_only(&next);
    let (token, stranger) = (next.token(json!({})), next.token(json!({ "kid": "unknown" })));
    eventually("the new key", async || {
        assert_eq!(endpoint.push_with(&stranger, &numbered(2)).await, 401);
        endpoint.push_with(&token, &numbered(2)).await == 204
    })
    .await;
    assert!(endpoint.issuer.fetches() as u64 <= 1 + began.elapsed().as_secs() / 10);
    assert_eq!(endpoint.push(&numbered(3)).await, 401);
}

#[tokio::test]
async fn an_endpoint_that_anyone_could_call_cannot_be_built() {
    let service = crate::support::service::Service::start().await;
    for (push, complaint) in [
        (Push::for_emulator("https://shop.example"), "on Google Cloud use `Push::new`"),
        (Push::new(" ", ACCOUNT).endpoint(AUDIENCE), "audience is empty"),
        (Push::new(AUDIENCE, ""), "is not a service account"),
        (Push::new("shop", ACCOUNT), "the push endpoint is \"shop\""),
        (Push::new("http://shop.example", ACCOUNT), "only to an https endpoint"),
    ] {
        let error = service.transport().push(push).connect().await.unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
    let pulling: PubSub = service.transport().connect().await.unwrap();
    assert!(pulling.router::<()>().is_err());
}
