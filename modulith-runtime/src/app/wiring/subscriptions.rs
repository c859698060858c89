use std::sync::Arc;

use humantime::format_duration;

use super::Agreement;
use crate::Config;
use crate::handler::{HandlerDef, Options, SubscriberDef};
use crate::scheduler::Batching;
use crate::transport::{SUBSCRIPTION_LISTENER, Subscription};

/// A subscription and its subscribers.
pub(in crate::app) struct Subscribed {
    pub listener: Arc<str>,
    pub subscription: Subscription,
    pub members: Vec<&'static SubscriberDef>,
    pub options: Options,
}

impl Subscribed {
    pub fn handlers(&self) -> impl Iterator<Item = &'static HandlerDef> {
        self.members.iter().map(|member| &member.handler)
    }

    pub fn batching(&self) -> Batching {
        let types = |batched| {
            let members = self.members.iter().filter(|it| it.handler.takes_batch == batched);
            members.filter_map(|member| member.event_type).collect()
        };
        match self.members.iter().any(|it| it.event_type.is_none() && it.handler.takes_batch) {
            true => Batching::OtherTypes(types(false)),
            false => Batching::Types(types(true)),
        }
    }
}

pub(super) fn select(
    selected: &dyn Fn(&str) -> bool,
    config: &Config,
    mistakes: &mut Vec<String>,
) -> Vec<Subscribed> {
    let mut all = Vec::from_iter(inventory::iter::<SubscriberDef>);
    all.sort_by_key(|it| (it.subscription, it.event_type, it.handler.module, it.handler.function));
    let mut subscriptions = Vec::new();
    for members in all.chunk_by(|a, b| a.subscription == b.subscription) {
        let (here, elsewhere): (Vec<&SubscriberDef>, Vec<_>) =
            members.iter().partition(|it| selected(it.handler.module));
        let unread =
            elsewhere.iter().find(|other| here.iter().all(|it| it.event_type != other.event_type));
        if let (Some(here), Some(elsewhere)) = (here.first(), unread) {
            mistakes.push(format!(
                "`{}` shares the subscription `{}` with `{}`, whose messages this instance would \
                 acknowledge unread; select both modules, or give each a subscription of its own",
                here.handler.path(),
                here.subscription,
                elsewhere.handler.path()
            ));
        }
        if !here.is_empty() {
            subscriptions.push(subscribed(here, config, mistakes));
        }
    }
    check_clashes(subscriptions.iter().flat_map(|it| it.members.clone()).collect(), mistakes);
    subscriptions
}

fn subscribed(
    members: Vec<&'static SubscriberDef>,
    config: &Config,
    mistakes: &mut Vec<String>,
) -> Subscribed {
    let name = members[0].subscription;
    let mut agreement = Agreement { whose: format!("the subscription `{name}`"), mistakes };
    let options = agreement.on_options(members.iter().map(|member| &member.handler));
    let all = || members.iter().map(|member| &member.options);
    let topic = agreement.on("topic", members.iter().map(|it| Some(it.topic))).unwrap_or_default();
    let default = Subscription::new(name, topic);
    let subscription = Subscription {
        event_types: members.iter().filter_map(|it| it.event_type.map(String::from)).collect(),
        ordered: options.unordered != Some(true),
        filter: agreement.on("filter", all().map(|it| it.filter)).map(String::from),
        dead_letter: agreement.on("dead_letter", all().map(|it| it.dead_letter)).map(String::from),
        backoff: options.backoff.clone().unwrap_or(config.backoff.clone()),
        timeout: options.timeout.unwrap_or(config.timeout),
        retention: agreement
            .on("retention", all().map(|it| it.retention))
            .unwrap_or(default.retention),
        retain_acked: all().any(|it| it.retain_acked),
        exactly_once: all().any(|it| it.exactly_once),
        max_messages: agreement
            .on("max_messages", all().map(|it| it.max_messages))
            .unwrap_or(default.max_messages),
        max_bytes: agreement
            .on("max_bytes", all().map(|it| it.max_bytes))
            .unwrap_or(default.max_bytes),
        ..default
    };
    if subscription.retention >= config.inbox_retention {
        mistakes.push(format!(
            "the subscription `{name}` keeps messages for {}, so the inbox would forget some that \
             can still come again; set `inbox_retention` above that",
            format_duration(subscription.retention)
        ));
    }
    if subscription.dead_letter.as_ref() == Some(&subscription.topic) {
        mistakes.push(format!(
            "the subscription `{name}` would send dead letters to its own topic, and get them again; \
             name another in `dead_letter`"
        ));
    }
    Subscribed {
        listener: format!("{SUBSCRIPTION_LISTENER}{name}").into(),
        subscription,
        members,
        options,
    }
}

fn check_clashes(members: Vec<&SubscriberDef>, mistakes: &mut Vec<String>) {
    for (index, second) in members.iter().enumerate() {
        for first in &members[..index] {
            let clash = if (first.subscription, first.event_type)
                == (second.subscription, second.event_type)
            {
                format!(
                    "take the same messages of `{}`; give one another `event_type`, or a subscription of its own",
                    first.subscription
                )
            } else if first.id == second.id {
                format!("have the id `{}`, and so one inbox; give one another `id`", first.id)
            } else {
                continue;
            };
            mistakes.push(format!(
                "`{}` and `{}` both {clash}",
                first.handler.path(),
                second.handler.path()
            ));
        }
    }
}
