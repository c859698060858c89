//! Every form of `#[event]`, `#[externalized]` and `#[contract]`, as it shows on the wire.

use modulith::transport::Message;
use modulith::{Event, LocalBroker, contract, event, externalized};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::sqlite::suite::prelude::*;

selectable!();

#[derive(Clone, Serialize, Deserialize)]
struct Customer {
    id: u32,
    region: Option<String>,
}

const ADA: Customer = Customer { id: 7, region: None };

macro_rules! with_a_customer {
    ($($name:ident: $attribute:meta;)*) => {$(
        #[$attribute]
        #[derive(Serialize, Deserialize)]
        struct $name {
            customer: Customer,
        }
    )*};
}

with_a_customer! {
    Bare: externalized;
    Renamed: externalized(name = "customer.renamed", key = customer.id);
    OnTopic: externalized("on-topic");
    ByPath: externalized(" by-path :: customer.id ");
    ByMethod: externalized("by-method::label()");
    ByOption: event(key = customer.region);
    ByCallInPath: event(key = self.customer.id.count_ones(),);
}

impl ByMethod {
    fn label(&self) -> String {
        format!("customer-{}", self.customer.id)
    }
}

#[derive(Serialize, Deserialize)]
#[externalized("by-keyword::type")]
struct ByKeyword {
    r#type: char,
}

#[event(key = 0.id)]
#[derive(Serialize, Deserialize)]
struct Newtype(Customer);

#[event(key = order)]
#[derive(Serialize, Deserialize)]
enum Payment {
    Taken {
        order: u32,
    },
    Refunded {
        amount: u32,
        order: String,
    },
    #[cfg(any())]
    Never {
        order: Missing,
    },
}

#[event(key = kind())]
#[derive(Serialize, Deserialize)]
enum Signal {
    Up,
}

impl Signal {
    fn kind(&self) -> &str {
        "signal"
    }
}

#[test]
fn keys_are_read_from_fields_methods_options_and_variants() {
    let keys = [
        ByOption { customer: ADA }.ordering_key(),
        ByOption { customer: Customer { region: Some("eu".into()), ..ADA } }.ordering_key(),
        ByCallInPath { customer: ADA }.ordering_key(),
        ByKeyword { r#type: 'x' }.ordering_key(),
        Newtype(ADA).ordering_key(),
        Payment::Taken { order: 1 }.ordering_key(),
        Payment::Refunded { amount: 5, order: "2".into() }.ordering_key(),
        Signal::Up.ordering_key(),
    ];
    let expected =
        [None, Some("eu"), Some("3"), Some("x"), Some("7"), Some("1"), Some("2"), Some("signal")];
    assert_eq!(keys.each_ref().map(Option::as_deref), expected);
}

async fn sent<E: Event>(event: E, topic: &str) -> Vec<Message> {
    let (pool, broker) =
        (sqlx::SqlitePool::connect("sqlite::memory:").await.unwrap(), LocalBroker::new());
    let app = Modulith::builder(pool)
        .only_modules([MODULE])
        .transport(broker.clone())
        .start()
        .await
        .unwrap();
    publish(&app, [event]).await;
    idle(&app).await;
    broker.messages(topic)
}

#[tokio::test]
async fn each_form_of_target_gives_its_topic_key_and_type() {
    let messages = [
        sent(Bare { customer: ADA }, "Bare").await,
        sent(Renamed { customer: ADA }, "customer.renamed").await,
        sent(OnTopic { customer: ADA }, "on-topic").await,
        sent(ByPath { customer: ADA }, "by-path").await,
        sent(ByMethod { customer: ADA }, "by-method").await,
    ]
    .concat();
    let seen: Vec<_> =
        messages.iter().map(|it| (it.attribute("eventType").unwrap(), it.key.as_deref())).collect();
    let expected = [
        ("Bare", None),
        ("customer.renamed", Some("7")),
        ("OnTopic", None),
        ("ByPath", Some("7")),
        ("ByMethod", Some("customer-7")),
    ];
    assert_eq!(seen, expected);
    assert_eq!(
        messages[0].json::<serde_json::Value>().unwrap(),
        json!({ "customer": { "id": 7, "region": null } })
    );
    assert_eq!(messages[0].attributes.keys().collect::<Vec<_>>(), ["eventId", "eventType"]);
}

#[externalized("invoices::customer.id", requires_contract)]
#[derive(Serialize, Deserialize)]
struct Invoiced {
    customer: Customer,
    net_cents: u32,
}

#[contract(from = Invoiced, version = "1")]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct InvoicedV1 {
    net_cents: u64,
}

#[contract(from = Invoiced, version = "2", name = "invoice.issued", with = InvoicedV2::of)]
#[derive(Serialize)]
struct InvoicedV2(String);

impl InvoicedV2 {
    fn of(event: &Invoiced) -> Self {
        Self(format!("{} cents", event.net_cents))
    }
}

#[tokio::test]
async fn each_contract_is_sent_in_place_of_the_event_with_the_events_key() {
    let [first, second] = &sent(Invoiced { customer: ADA, net_cents: 5 }, "invoices").await[..]
    else {
        panic!("two")
    };
    let describe = |it: &Message| {
        json!([
            it.attribute("eventType"),
            it.attribute("schemaVersion"),
            it.key,
            it.json::<serde_json::Value>().unwrap()
        ])
    };
    assert_eq!(describe(first), json!(["InvoicedV1", "1", "7", { "netCents": 5 }]));
    assert_eq!(describe(second), json!(["invoice.issued", "2", "7", "5 cents"]));
    assert_eq!(first.attribute("eventId"), second.attribute("eventId"));
}

#[event]
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Price {
    Plain { cents: u32 },
    WithVoucher { cents: u32, voucher: String },
}

#[event]
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Amount {
    Net { cents: u32 },
    Gross { cents: u32 },
}

#[event]
#[derive(Default, Serialize, Deserialize)]
struct Quoted {
    prices: Vec<Price>,
    amount: Option<Amount>,
    note: Option<Option<String>>,
    #[serde(skip_deserializing)]
    margin: u32,
    tags: std::collections::HashSet<u32>,
    rates: std::collections::HashMap<String, f64>,
}

#[tokio::test]
async fn an_event_that_would_arrive_as_another_value_is_refused() {
    let db = Fixture::new().await;
    let app = db.publisher(plain::MODULE).await;
    let mut tx = app.begin().await.unwrap();
    let voucher = || Price::WithVoucher { cents: 5, voucher: "spring".into() };
    let refusals = [
        tx.publish(voucher()).await,
        tx.publish(Quoted { prices: vec![voucher()], ..Quoted::default() }).await,
        tx.publish(Amount::Gross { cents: 5 }).await,
        tx.publish(Quoted { note: Some(None), ..Quoted::default() }).await,
        tx.publish(Quoted { margin: 5, ..Quoted::default() }).await,
    ];
    for (case, refusal) in refusals.into_iter().enumerate() {
        assert!(
            refusal.is_err_and(|it| it.to_string().contains("would read another value")),
            "case {case}"
        );
    }

    let mut random = fastrand::Rng::with_seed(1);
    let faithful = Quoted {
        prices: vec![Price::Plain { cents: 5 }],
        amount: Some(Amount::Net { cents: 5 }),
        note: Some(Some("".into())),
        margin: 0,
        tags: (0..100).collect(),
        rates: (0..1_000)
            .map(|n| (n.to_string(), random.f64() * 10_f64.powi(n % 40 - 20)))
            .collect(),
    };
    tx.publish(faithful).await.unwrap();
    tx.commit().await.unwrap();
}
