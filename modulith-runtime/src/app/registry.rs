use std::fmt;

use super::wiring::{Subscribed, Wiring};
use crate::publish::Destination;

/// The events and subscriptions of an instance, and where each one goes. Print it with `Display`.
#[derive(Debug, Clone)]
pub struct Registry {
    /// For each, a heading and its destinations.
    sections: Vec<(String, Vec<String>)>,
}

impl Registry {
    pub(super) fn of(wiring: &Wiring) -> Self {
        let describe = |destination: &Destination| {
            format!("topic {} as {}", destination.topic, destination.message.name)
        };
        let destinations = || wiring.destinations.all().filter(|_| wiring.sends());
        let events = wiring.events.iter().map(|event| {
            let heading = match event.key {
                Some(key) => format!("{} (key: {key})", event.name),
                None => event.name.into(),
            };
            let listeners = (wiring.listeners.iter().flat_map(|listener| &listener.members))
                .filter(|member| member.event.type_id == event.type_id)
                .map(|member| format!("listener {}", member.id));
            let topics =
                destinations().filter(|(id, _)| *id == event.type_id).map(|(_, it)| describe(it));
            (heading, listeners.chain(topics).collect())
        });
        let routes = destinations()
            .filter(|(id, it)| {
                it.is_route && wiring.events.iter().all(|event| event.type_id != *id)
            })
            .map(|(_, destination)| (destination.origin.clone(), vec![describe(destination)]));
        let subscriptions =
            wiring.subscriptions.iter().map(|Subscribed { subscription, members, .. }| {
                let subscribers = members.iter().map(|member| {
                    format!(
                        "subscriber {} for {}",
                        member.handler.path(),
                        member.event_type.unwrap_or("any type")
                    )
                });
                (
                    format!("subscription {} (topic: {})", subscription.name, subscription.topic),
                    subscribers.collect(),
                )
            });
        Self { sections: events.chain(routes).chain(subscriptions).collect() }
    }
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (heading, destinations) in &self.sections {
            writeln!(f, "{heading}")?;
            for destination in destinations {
                writeln!(f, "  -> {destination}")?;
            }
        }
        Ok(())
    }
}
