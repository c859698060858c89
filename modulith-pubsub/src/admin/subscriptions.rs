use google_cloud_gax::error::rpc::Code;
use google_cloud_pubsub::model::push_config::{NoWrapper, OidcToken};
use google_cloud_pubsub::model::{
    DeadLetterPolicy, ExpirationPolicy, PushConfig, RetryPolicy, Subscription,
};
use google_cloud_wkt::{Duration, FieldMask};

use super::{Admin, Report, unless};
use crate::Error;
use crate::resources::{DELIVERY_ATTEMPTS, PushTarget, Wanted};

const EMULATOR_RETENTION: std::time::Duration = std::time::Duration::from_secs(7 * 24 * 3600);

impl Admin {
    pub(super) async fn provision_subscription(
        &self,
        wanted: &Wanted,
        report: &mut Report,
    ) -> Result<(), Error> {
        let (name, desired) = (&wanted.name, model(&self.within_reach(wanted.clone())));
        let found = self.subscriptions.get_subscription().set_subscription(name).send().await;
        let Some(found) = unless(Code::NotFound, found).map_err(Error::request("read", name))?
        else {
            let create =
                self.subscriptions.create_subscription().with_request(desired).send().await;
            let created =
                unless(Code::AlreadyExists, create).map_err(Error::request("create", name))?;
            report.created.extend(created.map(|_| name.to_string()));
            return Ok(());
        };

        report.drift.extend(drift(&desired, &found).map(|drift| format!("{name}: {drift}")));
        let mut changes = changes(&desired, &found);
        changes.retain(|field| !self.on_emulator || *field != "expiration_policy");
        if changes.is_empty() {
            return Ok(());
        }
        if self.on_emulator && changes.contains(&"push_config") {
            self.end_streams(name).await.map_err(Error::request("update", name))?;
        }
        let update = self.subscriptions.update_subscription().set_subscription(desired);
        let update = update.set_update_mask(FieldMask::default().set_paths(changes.clone()));
        update.send().await.map_err(Error::request("update", name))?;
        report.updated.push(format!("{name}: {}", changes.join(", ")));
        Ok(())
    }

    fn within_reach(&self, mut wanted: Wanted) -> Wanted {
        if self.on_emulator {
            wanted.retention = wanted.retention.min(EMULATOR_RETENTION);
            // With both, the emulator stops delivering. Subscribers dead-letter messages themselves.
            wanted.dead_letter.take_if(|_| wanted.ordered);
        }
        wanted
    }
}

fn model(wanted: &Wanted) -> Subscription {
    let duration = |span: std::time::Duration| {
        Duration::clamp(span.as_secs() as i64, span.subsec_nanos() as i32)
    };
    let retries = (RetryPolicy::new().set_minimum_backoff(duration(wanted.backoff.start)))
        .set_maximum_backoff(duration(wanted.backoff.end));
    let dead_letter = wanted.dead_letter.as_ref().map(|topic| {
        DeadLetterPolicy::new()
            .set_dead_letter_topic(topic)
            .set_max_delivery_attempts(DELIVERY_ATTEMPTS)
    });
    (Subscription::new().set_name(&wanted.name).set_topic(&wanted.topic))
        .set_enable_message_ordering(wanted.ordered)
        .set_filter(wanted.filter.clone().unwrap_or_default())
        .set_ack_deadline_seconds(wanted.ack_deadline_seconds)
        .set_message_retention_duration(duration(wanted.retention))
        .set_retain_acked_messages(wanted.retain_acked)
        .set_enable_exactly_once_delivery(wanted.exactly_once)
        // Without a policy it would expire after 31 idle days; with an empty one it never does.
        .set_expiration_policy(ExpirationPolicy::new())
        .set_retry_policy(retries)
        .set_or_clear_dead_letter_policy(dead_letter)
        .set_push_config(wanted.push.as_ref().map(push_config).unwrap_or_default())
}

fn push_config(target: &PushTarget) -> PushConfig {
    let mut config = PushConfig::new().set_push_endpoint(&target.url);
    if let Some(identity) = &target.identity {
        let token = OidcToken::new().set_service_account_email(&identity.service_account);
        config = config.set_oidc_token(token.set_audience(&identity.audience));
    }
    if target.unwrapped {
        config.set_no_wrapper(NoWrapper::new().set_write_metadata(true))
    } else {
        config
    }
}

fn retention(subscription: &Subscription) -> i64 {
    subscription.message_retention_duration.map_or_default(|span| span.seconds())
}

/// The fields to update. None takes away messages that the subscription keeps.
fn changes(desired: &Subscription, found: &Subscription) -> Vec<&'static str> {
    // The service adds attributes and defaults of its own to a push configuration.
    let push = |subscription: &Subscription| {
        let config = subscription.push_config.clone().unwrap_or_default();
        (config.oidc_token().cloned(), config.no_wrapper().cloned(), config.push_endpoint)
    };
    let fields = [
        ("ack_deadline_seconds", desired.ack_deadline_seconds != found.ack_deadline_seconds),
        ("message_retention_duration", retention(desired) > retention(found)),
        ("retain_acked_messages", desired.retain_acked_messages && !found.retain_acked_messages),
        (
            "enable_exactly_once_delivery",
            desired.enable_exactly_once_delivery != found.enable_exactly_once_delivery,
        ),
        (
            "expiration_policy",
            found.expiration_policy.as_ref().is_none_or(|policy| policy.ttl.is_some()),
        ),
        ("retry_policy", desired.retry_policy != found.retry_policy),
        (
            "dead_letter_policy",
            desired.dead_letter_policy.is_some()
                && desired.dead_letter_policy != found.dead_letter_policy,
        ),
        ("push_config", push(desired) != push(found)),
    ];
    fields.into_iter().filter_map(|(field, differs)| differs.then_some(field)).collect()
}

fn drift(desired: &Subscription, found: &Subscription) -> impl Iterator<Item = String> {
    let fixed = |it: &Subscription| {
        [
            ("topic", it.topic.clone()),
            ("filter", it.filter.clone()),
            ("ordering", it.enable_message_ordering.to_string()),
        ]
    };
    let fixed =
        fixed(found).into_iter().zip(fixed(desired)).filter(|(found, desired)| found != desired);
    let fixed = fixed.map(|((field, found), (_, desired))| {
        format!("its {field} is {found:?}, and the code has {desired:?}; only a new subscription can change that")
    });
    let kept = [
        (retention(found) > retention(desired), "it keeps messages for longer than the code says"),
        (
            found.retain_acked_messages && !desired.retain_acked_messages,
            "it keeps acknowledged messages, and the code does not say so",
        ),
        (
            found.dead_letter_policy.is_some() && desired.dead_letter_policy.is_none(),
            "it has a dead-letter topic, and the code has none",
        ),
    ];
    fixed.chain(kept.into_iter().filter(|(holds, _)| *holds).map(|(_, drift)| drift.into()))
}
