use serde_json::json;

use crate::contracts::topology;
use crate::sqlite::suite::prelude::*;
use crate::support::emulator::Emulator;
use crate::support::service::Service;

pub mod everything {
    selectable!();

    #[modulith::externalized("orders")]
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Ordered;

    #[modulith::subscriber(
        "billing",
        topic = "orders",
        filter = r#"attributes.note = "it's ${x} $${y} %{z} `id` \"""#,
        dead_letter = "billing.dead",
        max_attempts = 7,
        backoff = "1500ms..1h",
        timeout = "30s",
        retention = "3d",
        retain_acked
    )]
    async fn bill(_: ()) {}

    #[modulith::subscriber("rates", topic = "projects/bank/topics/rates", unordered)]
    async fn note(_: ()) {}
}

const BILLING: &str = "projects/shop/subscriptions/billing";

#[tokio::test]
async fn it_creates_what_the_annotations_say_once_and_only_when_asked() {
    let (db, service) = (Fixture::new().await, Service::start().await);
    let (pubsub, topology) =
        (service.transport().connect().await.unwrap(), topology(everything::MODULE));
    db.builder(everything::MODULE, &Probe::default())
        .transport(pubsub.clone())
        .start()
        .await
        .unwrap()
        .shutdown()
        .await
        .unwrap();
    assert_eq!(service.with(|it| it.writes.len()), 0);

    let created = [
        "topics/billing.dead",
        "topics/orders",
        "subscriptions/billing",
        "subscriptions/rates",
        "subscriptions/billing.dead-kept",
    ];
    assert_eq!(
        pubsub.provision(&topology).await.unwrap().created,
        created.map(|name| format!("projects/shop/{name}"))
    );
    let expected = json!({
        "topic": "projects/shop/topics/orders",
        "enableMessageOrdering": true,
        "filter": r#"attributes.note = "it's ${x} $${y} %{z} `id` \"""#,
        "deadLetterPolicy": { "deadLetterTopic": "projects/shop/topics/billing.dead", "maxDeliveryAttempts": 100 },
        "retryPolicy": { "minimumBackoff": "1.5s", "maximumBackoff": "600s" },
        "ackDeadlineSeconds": 35,
        "messageRetentionDuration": "259200s",
        "retainAckedMessages": true,
        "expirationPolicy": {},
        "pushConfig": {},
    });
    assert_eq!(service.with(|it| it.resources[BILLING].clone()), expected);
    assert_eq!(pubsub.provision(&topology).await.unwrap().to_string(), "nothing to change\n");
    assert_eq!(service.with(|it| it.writes.len()), created.len());
}

#[tokio::test]
async fn it_updates_what_can_change_and_reports_the_rest() {
    let service = Service::start().await;
    let (pubsub, topology) =
        (service.transport().connect().await.unwrap(), topology(everything::MODULE));
    let by_hand = json!({
        "name": BILLING, "topic": "projects/shop/topics/orders", "ackDeadlineSeconds": 10,
        "messageRetentionDuration": "604800s", "expirationPolicy": { "ttl": "2678400s" },
    });
    let with_schema =
        json!({ "schemaSettings": { "schema": "projects/shop/schemas/old", "encoding": "JSON" } });
    service.with(|it| {
        it.resources.extend([
            (BILLING.into(), by_hand),
            ("projects/shop/topics/orders".into(), with_schema),
        ])
    });

    let report = pubsub.provision(&topology).await.unwrap();
    let fields = "ack_deadline_seconds, retain_acked_messages, expiration_policy, retry_policy, dead_letter_policy";
    assert_eq!(report.updated, [format!("{BILLING}: {fields}")]);
    let drift = [
        "it has the schema `old` as JSON",
        "its filter is \"\"",
        "its ordering is \"false\"",
        "for longer than the code says",
    ];
    assert!(
        report.drift.len() == 4
            && report.drift.iter().zip(drift).all(|(line, part)| line.contains(part)),
        "{report}"
    );

    let again = pubsub.provision(&topology).await.unwrap();
    assert_eq!((again.updated.len(), again.drift), (0, report.drift));
    assert!(service.with(|it| it.writes.iter().all(|write| !write.starts_with("DELETE"))));
}

#[tokio::test]
async fn what_the_service_would_refuse_is_named_before_anything_is_created() {
    type Change = fn(&mut modulith::transport::Topology);
    let changes: [(Change, _); 4] = [
        (|it| it.subscriptions[0].filter = Some("x".repeat(257)), "`filter` of over 256 bytes"),
        (|it| it.subscriptions[0].retention = ms(1000), "from 10 minutes to 31 days"),
        (|it| it.subscriptions[1].name = "ab".into(), "cannot name a Pub/Sub subscription"),
        (
            |it| {
                it.topics[0]
                    .messages
                    .extend(topology(crate::contracts::avro::MODULE).topics.remove(0).messages)
            },
            "give one contract its own `topic`",
        ),
    ];
    let service = Service::start().await;
    for (change, complaint) in changes {
        let mut topology = topology(everything::MODULE);
        change(&mut topology);
        let error =
            service.transport().connect().await.unwrap().provision(&topology).await.unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
    assert_eq!(service.with(|it| it.writes.len()), 0);
}

mod pubsub_emulator {
    use super::*;

    #[apply(emulated)]
    async fn provisioning_is_idempotent_and_follows_changes() {
        let emulator = Emulator::new();
        let pubsub = emulator.transport(&emulator.host).connect().await.unwrap();
        let builder = crate::contracts::builder(everything::MODULE)
            .only_modules([crate::contracts::avro::MODULE]);
        let mut topology = builder.topology().unwrap();
        assert!(pubsub.provision(&topology).await.unwrap().created.len() >= 17);
        assert_eq!(pubsub.provision(&topology).await.unwrap().to_string(), "nothing to change\n");

        topology.subscriptions[0].exactly_once = true;
        topology.subscriptions[0].ordered = false;
        let schema = topology.topics[0].messages[0].avro.as_mut().unwrap();
        schema.definition = schema.definition.replace("EUR", "CHF").into();
        let report = pubsub.provision(&topology).await.unwrap();
        let changes = [
            "invoices: a new revision",
            "billing: enable_exactly_once_delivery, dead_letter_policy",
        ];
        assert!(
            report.updated.len() == 2
                && report.updated.iter().zip(changes).all(|(it, end)| it.ends_with(end)),
            "{report}"
        );
        assert!(report.drift[0].contains("its ordering is \"true\""), "{report}");
        assert_eq!(pubsub.provision(&topology).await.unwrap().updated, [""; 0]);
    }
}
