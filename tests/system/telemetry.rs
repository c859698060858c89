//! Spans and metrics. Each test has one thread, and so a subscriber and a recorder of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use metrics_util::debugging::{DebugValue, DebuggingRecorder};
use modulith::{LocalBroker, Module};
use opentelemetry::trace::{SpanKind, Status as SpanStatus, TracerProvider};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use serde::{Deserialize, Serialize};
use tracing::Instrument;
use tracing_subscriber::layer::SubscriberExt;

use crate::sqlite::suite::prelude::*;

const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

#[derive(Debug, Clone, Default)]
struct Spans(Arc<Mutex<Vec<SpanData>>>);

impl SpanExporter for Spans {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.lock().unwrap().extend(batch);
        Ok(())
    }
}

impl Spans {
    fn record() -> (Self, tracing::subscriber::DefaultGuard) {
        let spans = Self::default();
        let tracer =
            SdkTracerProvider::builder().with_simple_exporter(spans.clone()).build().tracer("test");
        let subscriber =
            tracing_subscriber::registry().with(tracing_opentelemetry::layer().with_tracer(tracer));
        (spans, tracing::subscriber::set_default(subscriber))
    }

    async fn named<const N: usize>(&self, name: &str) -> [SpanData; N] {
        let found =
            || Vec::from_iter(self.0.lock().unwrap().iter().filter(|it| it.name == name).cloned());
        eventually(name, async || found().len() >= N).await;
        found().try_into().unwrap()
    }
}

mod relay {
    use super::*;
    selectable!();

    #[modulith::externalized("telemetry-relayed")]
    #[derive(Serialize, Deserialize)]
    struct Relayed(i64);

    #[module_listener(id = "relay")]
    async fn relay(job: Job, tx: &mut Tx<Db>, delivery: Delivery) -> anyhow::Result<()> {
        ensure!(delivery.attempt() > 1, "once");
        Ok(tx.publish(Relayed(job.n)).await?)
    }

    #[modulith::subscriber("telemetry", topic = "telemetry-relayed")]
    async fn receive(n: i64, delivery: Delivery, probe: State<Probe>) -> anyhow::Result<()> {
        probe.run(n, delivery).await
    }
}

/// Publishes a job, whose first run fails; a second process retries it and relays it through a broker.
async fn relay_across_a_restart(
    module: Module,
    metadata: (&str, &str),
    span: tracing::Span,
) -> Delivery {
    let (db, clock, probe) = (Fixture::new().await, frozen_clock(), Probe::default());
    let start =
        || db.builder(module, &probe).transport(LocalBroker::new()).clock(clock.clone()).start();
    let first = start().await.unwrap().with_metadata(metadata.0, metadata.1).unwrap();
    publish(&first, [job(1)]).instrument(span).await;
    idle(&first).await;
    first.shutdown().await.unwrap();
    clock.advance(HOUR);
    let second = start().await.unwrap();
    idle(&second).await;
    second.shutdown().await.unwrap();
    probe.calls().remove(0).delivery
}

#[tokio::test]
async fn one_trace_runs_through_a_retry_a_restart_and_the_broker() {
    let (spans, _guard) = Spans::record();
    let delivery =
        relay_across_a_restart(relay::MODULE, ("tenant", "acme"), tracing::info_span!("request"))
            .await;
    assert_eq!(delivery.metadata().get("tenant"), Some("acme"));

    let ([request], [published]) = (spans.named("request").await, spans.named("publish Job").await);
    let ([failed, retried], [relayed]) =
        (spans.named("deliver relay").await, spans.named("publish Relayed").await);
    let [sent] = spans.named("deliver topic:telemetry-relayed").await;
    let [received] = spans.named("deliver subscription:telemetry").await;
    for (parent, child) in [
        (&request, &published),
        (&published, &failed),
        (&published, &retried),
        (&retried, &relayed),
        (&relayed, &sent),
        (&relayed, &received),
    ] {
        assert_eq!(child.parent_span_id, parent.span_context.span_id(), "{}", child.name);
        assert_eq!(child.span_context.trace_id(), request.span_context.trace_id());
    }
    assert_eq!((published.span_kind, received.span_kind), (SpanKind::Producer, SpanKind::Consumer));
    assert!(matches!(
        (&failed.status, &retried.status),
        (SpanStatus::Error { .. }, SpanStatus::Unset)
    ));
    assert!(!format!("{:?}", spans.0).contains("acme"));
}

#[tokio::test]
async fn a_traceparent_that_is_set_by_hand_goes_on_with_or_without_opentelemetry() {
    let traceparent = format!("00-{TRACE_ID}-00f067aa0ba902b7-01");
    for traced in [false, true] {
        let _guard = traced.then(Spans::record);
        let delivery = relay_across_a_restart(
            relay::MODULE,
            ("traceparent", &traceparent),
            tracing::Span::none(),
        )
        .await;
        let arrived = delivery.metadata().get("traceparent").unwrap();
        assert!(arrived.contains(TRACE_ID) && (arrived == traceparent) != traced, "{arrived}");
    }
}

#[tokio::test]
async fn a_batch_is_linked_to_each_of_its_events() {
    let ((spans, _guard), db) = (Spans::record(), Fixture::new().await);
    publish(&db.publisher(batched::MODULE).await, (0..3).map(job)).await;
    idle(&db.start(batched::MODULE, &Probe::default()).await).await;
    let [batch] = spans.named("deliver batched").await;
    let published = spans.named::<3>("publish Job").await.map(|it| it.span_context.span_id());
    assert_eq!(Vec::from_iter(batch.links.iter().map(|it| it.span_context.span_id())), published);
}

#[tokio::test]
async fn metrics_count_outcomes_and_show_the_backlog() {
    let (db, clock) = (Fixture::new().await, frozen_clock());
    let probe = crate::sqlite::suite::stats::troubled();
    let app = db
        .builder(plain::MODULE, &probe)
        .clock(clock.clone())
        .poll_interval(ms(10))
        .start()
        .await
        .unwrap();
    // After the start, as some exporters are.
    let recorder = DebuggingRecorder::new();
    let _guard = metrics::set_default_local_recorder(&recorder);
    publish(&app, [job(1), job(2), keyed("a", -1), keyed("a", 3), job(1000)]).await;
    idle(&app).await;
    clock.advance(ms(2));

    let mut seen = BTreeMap::<String, f64>::new();
    eventually("a census", async || {
        for (key, _, _, value) in recorder.snapshotter().snapshot().into_vec() {
            let labels = Vec::from_iter(key.key().labels().map(|label| label.value()));
            let seen =
                seen.entry(format!("{} {}", key.key().name(), labels.join(" "))).or_default();
            match value {
                DebugValue::Counter(count) => *seen += count as f64,
                DebugValue::Gauge(level) => *seen = level.0,
                DebugValue::Histogram(runs) => *seen += runs.len() as f64,
            }
        }
        seen.get("modulith.events.oldest_age plain") == Some(&0.002)
    })
    .await;
    let expected = [
        ("modulith.deliveries plain abandoned", 1.0),
        ("modulith.deliveries plain failed", 1.0),
        ("modulith.deliveries plain handled", 2.0),
        ("modulith.delivery.duration plain", 4.0),
        ("modulith.events.abandoned plain", 1.0),
        ("modulith.events.failed plain", 1.0),
        ("modulith.events.incomplete plain", 3.0),
        ("modulith.events.lag plain", 0.0),
        ("modulith.events.oldest_age plain", 0.002),
        ("modulith.keys.blocked plain", 1.0),
    ];
    assert_eq!(seen, expected.map(|(name, value)| (name.to_owned(), value)).into());
}

#[tokio::test]
async fn a_row_that_is_abandoned_for_crashing_is_logged_and_counted() {
    use modulith::store::{Queue, Transition};

    let (db, recorder) = (Fixture::new().await, DebuggingRecorder::new());
    let publisher = db.publisher(plain::MODULE).await;
    publish(&publisher, [job(1)]).await;
    crate::sqlite::suite::crashes::after_crashes(&db, &publisher, 6).await;
    let row = row_id(&rows(&publisher, Filter::all()).await[0]);
    db.store().apply("plain", &[Transition::Start(&[row])], SystemTime::now()).await.unwrap();

    let _guard = metrics::set_default_local_recorder(&recorder);
    until_count(&db.start(plain::MODULE, &Probe::default()).await, Filter::abandoned(), 1).await;
    assert!(logs::has_line_with(&[&row.event_id.to_string(), "the process died"]));
    let abandoned = recorder
        .snapshotter()
        .snapshot()
        .into_vec()
        .into_iter()
        .find(|(key, ..)| key.key().labels().any(|label| label.value() == "abandoned"));
    assert_eq!(abandoned.unwrap().3, DebugValue::Counter(1));
}

#[tokio::test]
async fn an_outage_logs_a_few_lines_and_health_says_down() {
    #[derive(Clone, Default)]
    struct Lines(Arc<Mutex<Vec<String>>>);

    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Lines {
        fn on_event(
            &self,
            event: &tracing::Event<'_>,
            _: tracing_subscriber::layer::Context<'_, S>,
        ) {
            if event.metadata().target().starts_with("modulith")
                && *event.metadata().level() <= tracing::Level::INFO
            {
                self.0.lock().unwrap().push(format!("{event:?}"));
            }
        }
    }

    let (lines, db, mended) = (Lines::default(), Fixture::new().await, Gate::default());
    let _guard =
        tracing::subscriber::set_default(tracing_subscriber::registry().with(lines.clone()));
    let probe = Probe::with(&mended, async |mended, _| {
        ensure!(mended.is_open(), "the bank is down");
        Ok(())
    });
    let app = db.start(plain::MODULE, &probe).await;
    publish(&app, (0..300).map(job)).await;
    probe.until_started(900).await;
    mended.open();
    drained(&app).await;
    let logged = lines.0.lock().unwrap().clone();
    let [started, logged @ ..] = &logged[..] else { panic!("nothing was logged") };
    assert!(started.contains(r#"started, role: Full, listeners: ["plain"]"#), "{started}");
    assert!(logged.len() <= 4 && logged[0].contains("the bank is down"), "{logged:#?}");
    assert!(logged.last().unwrap().contains("a retry has succeeded"), "{logged:#?}");

    db.pool.close().await;
    assert_eq!(serde_json::json!(app.health().await)["status"], "down");
}
