//! What decides whether, where and how an event is sent.

use std::sync::{Arc, Mutex};

use modulith::transport::{Message, Transport, async_trait};
use modulith::{BoxError, Externalize, LocalBroker, Route, event, externalized};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::sqlite::suite::prelude::*;

selectable!();

#[externalized(
    "sales-{ region }-{size()}::n",
    attributes = [region, coupon, "x-size" = size(), source = "shop"],
    condition = |sold| sold.n >= 0
)]
#[derive(Serialize, Deserialize)]
struct Sold {
    n: i64,
    region: String,
    coupon: Option<String>,
}

impl Sold {
    fn new(n: i64, region: &str) -> Self {
        Self { n, region: region.into(), coupon: None }
    }

    fn size(&self) -> &str {
        if self.n < 1000 { "small" } else { "large" }
    }
}

#[module_listener]
async fn hear(sold: Sold, probe: State<Probe>, delivery: Delivery) -> anyhow::Result<()> {
    probe.run(sold.n, delivery).await
}

#[event(key = customer)]
#[derive(Serialize, Deserialize)]
struct Refunded {
    customer: String,
    cents: i64,
}

async fn fixture() -> (Fixture, LocalBroker, modulith::Builder<Db>) {
    let (db, broker) = (Fixture::new().await, LocalBroker::new());
    let builder = db.builder(MODULE, &Probe::default()).transport(broker.clone());
    (db, broker, builder)
}

fn attributes(message: &Message) -> Vec<String> {
    let named = message.attributes.iter().filter(|(name, _)| *name != "eventId");
    named.map(|(name, value)| format!("{name}={value}")).collect()
}

#[tokio::test]
async fn the_event_gives_its_topic_and_attributes_and_says_whether_it_is_sent() {
    let (_db, broker, builder) = fixture().await;
    let app = builder.start().await.unwrap();
    let with_coupon = Sold { coupon: Some("ünï".into()), ..Sold::new(1000, "us") };
    publish(&app, [Sold::new(1, "eu"), with_coupon, Sold::new(-1, "eu")]).await;
    idle(&app).await;

    let [small] = &broker.messages("sales-eu-small")[..] else { panic!("one message") };
    let names = r#"metadataNames=["region","source","x-size"]"#;
    assert_eq!(
        attributes(small),
        ["eventType=Sold", names, "region=eu", "source=shop", "x-size=small"]
    );
    assert_eq!(broker.messages("sales-us-large")[0].attribute("coupon"), Some("ünï"));
    assert_eq!(count(&app, Filter::completed().listener("system::producing::hear")).await, 3);
}

#[tokio::test]
async fn an_event_cannot_name_another_projects_topic_or_pass_the_attribute_limits() {
    let (_db, _, builder) = fixture().await;
    let app = builder.start().await.unwrap();
    let mut tx = app.begin().await.unwrap();
    for region in ["", "x/topics/y", "{size()}"] {
        let error = tx.publish(Sold::new(1, region)).await.unwrap_err().to_string();
        assert!(error.contains("`region` is part of its topic"), "{error}");
    }
    let error = tx
        .publish(Sold { coupon: Some("x".repeat(1025)), ..Sold::new(1, "eu") })
        .await
        .unwrap_err();
    assert!(error.to_string().contains("\"coupon\" has 1025 bytes"), "{error}");
    assert!(tx.set_metadata("modulith.topic", "elsewhere").is_err());
    tx.commit().await.unwrap();
    assert_eq!(count(&app, Filter::all()).await, 0);
}

#[tokio::test]
async fn routes_send_events_and_foreign_types_without_an_attribute() {
    let refunds =
        Route::new("refunds", "RefundV2", |it: &Refunded| json!({ "euros": it.cents / 100 }));
    let addresses = Route::new("seen-{family}", "Address", |address: &std::net::IpAddr| *address)
        .key(|address| *address)
        .attribute("local", |address| address.is_loopback())
        .fill("family", |address| if address.is_ipv4() { "v4" } else { "v6" });
    let (_db, broker, builder) = fixture().await;
    let app = builder
        .route(refunds.version("2").when(|it| it.cents > 0))
        .route(addresses)
        .start()
        .await
        .unwrap();

    let mut tx = app.begin().await.unwrap();
    for cents in [0, 500] {
        tx.publish(Refunded { customer: "ada".into(), cents }).await.unwrap();
    }
    tx.externalize(&std::net::IpAddr::from([127, 0, 0, 1])).await.unwrap();
    assert!(tx.externalize(&"text").await.unwrap_err().to_string().contains("it has no route"));
    assert!(
        tx.externalize(&Sold::new(1, "eu"))
            .await
            .unwrap_err()
            .to_string()
            .contains("call `publish`")
    );
    tx.commit().await.unwrap();
    idle(&app).await;

    let ([refund], [address]) = (&broker.messages("refunds")[..], &broker.messages("seen-v4")[..])
    else {
        panic!("one message each")
    };
    assert_eq!((&*refund.body, refund.key.as_deref()), (&br#"{"euros":5}"#[..], Some("ada")));
    assert_eq!(attributes(refund), ["eventType=RefundV2", "schemaVersion=2"]);
    assert_eq!(
        (&*address.body, address.key.as_deref()),
        (&br#""127.0.0.1""#[..], Some("127.0.0.1"))
    );
    assert_eq!(
        attributes(address),
        ["eventType=Address", "local=true", r#"metadataNames=["local"]"#]
    );
    assert!(app.registry().to_string().contains("IpAddr>\n  -> topic seen-{family} as Address"));
}

#[tokio::test]
async fn a_route_with_an_open_placeholder_stops_the_start() {
    let (_db, _, builder) = fixture().await;
    let error =
        builder.route(Route::new("t-{part}", "Byte", |byte: &u8| *byte)).start().await.unwrap_err();
    assert!(error.to_string().contains("call `fill` for each placeholder"), "{error}");
}

#[tokio::test]
async fn with_externalizing_off_listeners_go_on_and_no_transport_is_needed() {
    let (db, probe) = (Fixture::new().await, Probe::default());
    let app = db.builder(MODULE, &probe).externalize(Externalize::Off).start().await.unwrap();
    publish(&app, [Sold::new(1, "eu")]).await;
    idle(&app).await;
    assert_eq!((probe.succeeded(), statuses(&app).await), (vec![1], vec![Status::Completed]));
}

/// Refuses every fifth request, and any that comes while another is under way.
#[derive(Clone, Default)]
struct OneAtATime(Arc<(tokio::sync::Mutex<usize>, Mutex<Vec<Message>>)>);

#[async_trait]
impl Transport for OneAtATime {
    async fn send(&self, _: &str, messages: Vec<Message>) -> Result<(), BoxError> {
        let mut requests = self.0.0.try_lock().map_err(modulith::permanent)?;
        tokio::task::yield_now().await;
        *requests += 1;
        if *requests % 5 == 0 {
            return Err("busy".into());
        }
        self.0.1.lock().unwrap().extend(messages);
        Ok(())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn in_serial_mode_a_topic_has_one_order_across_keys_and_failures() {
    let (db, transport) = (Fixture::new().await, OneAtATime::default());
    let builder = db.builder(MODULE, &Probe::default()).transport(transport.clone());
    let app = builder.externalize(Externalize::Serial).start().await.unwrap();
    publish(&app, (0..40).map(|n| Sold::new(n, "eu"))).await;
    drained(&app).await;

    let mut next = 0;
    for message in transport.0.1.lock().unwrap().iter() {
        let n = message.json::<Sold>().unwrap().n;
        assert!(n <= next && message.key == Some(n.to_string()), "{n} came before {next}");
        next = next.max(n + 1);
    }
    assert_eq!(next, 40);
}
