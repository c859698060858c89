use modulith::{contract, externalized};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::avro::invoice;
use crate::sqlite::suite::prelude::*;

mod anything {
    use super::*;
    selectable!();

    #[externalized("misfits")]
    #[derive(Serialize, Deserialize)]
    pub struct Anything(pub Value);

    #[contract(from = Anything, avro = "invoice.avsc", with = AsInvoice::of)]
    #[derive(Serialize)]
    struct AsInvoice(Value);

    impl AsInvoice {
        fn of(event: &Anything) -> Self {
            Self(event.0.clone())
        }
    }
}

#[tokio::test]
async fn what_the_schema_would_drop_or_round_is_refused_at_publish() {
    let db = Fixture::new().await;
    let app = db.publisher(anything::MODULE).await;
    let mut tx = app.begin().await.unwrap();
    for (pointer, value, complaint) in [
        ("/lines/0/count", json!(1_i64 << 40), "`lines` is missing, or holds a value of another"),
        ("/lines/0/share", json!(0.123_456_789_012), "`lines[].share` would be lost or changed"),
        ("/lines/0", json!({ "share": 1, "count": 1, "tax": 7 }), "`lines[].tax` would be lost"),
        ("/state", json!("Void"), "`state` is missing"),
    ] {
        let mut invoice = json!(invoice());
        invoice["gift"] = Value::Null;
        invoice["lines"][0]["share"] = json!(0.5);
        tx.publish(anything::Anything(invoice.clone())).await.unwrap();
        *invoice.pointer_mut(pointer).unwrap() = value;
        let error = tx.publish(anything::Anything(invoice)).await.unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

mod unparsable {
    use super::*;
    selectable!();

    #[externalized("unparsable")]
    #[derive(Serialize, Deserialize)]
    struct Event;

    #[contract(from = Event, avro = "mod.rs")]
    #[derive(Serialize)]
    struct Broken;
}

#[tokio::test]
async fn a_schema_that_does_not_parse_stops_the_start() {
    let error = super::builder(unparsable::MODULE).topology().unwrap_err().to_string();
    assert!(error.contains("unparsable::Broken`: its Avro schema is not valid"), "{error}");
}
