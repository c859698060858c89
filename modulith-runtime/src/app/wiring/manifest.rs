//! What an instance tells the database of itself, for the other instances and for operators.

use std::collections::BTreeSet;

use super::{Listener, Subscribed, Wiring, topic_listener};
use crate::event::EventDef;
use crate::handler::{ListenerDef, SubscriberDef};
use crate::store::{Manifest, Origin, Profile};
use crate::transport::{Topic, Transports};
use crate::{Config, Role, module};

impl Wiring {
    pub fn manifest(&self, config: &Config, transports: &Transports) -> Manifest {
        let listeners = self.listeners.iter().map(|it| (it.id.to_string(), of_listener(it)));
        let topics = (self.topics(transports).into_iter()).map(|topic| {
            (topic_listener(&topic.name).to_string(), self.of_topic(topic, transports))
        });
        let subscriptions = self
            .subscriptions
            .iter()
            .map(|it| (it.listener.to_string(), of_subscription(it, transports)));
        let origin = Origin { name: config.application.clone(), crates: linked_crates() };
        let from_here = |(id, profile)| (id, Profile { origin: origin.clone(), ..profile });
        let host = gethostname::gethostname();
        Manifest {
            name: format!("{}:{}", host.display(), std::process::id()),
            delivers: config.role == Role::Full,
            listeners: listeners.chain(topics).chain(subscriptions).map(from_here).collect(),
        }
    }

    fn of_topic(&self, topic: Topic, transports: &Transports) -> Profile {
        Profile {
            sources: self
                .sources(&topic.name)
                .into_iter()
                .map(|(event, _)| source(event))
                .collect(),
            event_types: topic.messages.iter().map(|it| it.name.clone()).collect(),
            destination: transports.of(&topic.name).and_then(|it| it.destination(&topic.name)),
            ..Profile::default()
        }
    }
}

fn of_listener(Listener { members, options, starts_at_beginning, .. }: &Listener) -> Profile {
    Profile {
        event_types: members.iter().map(|it| it.event.name.into()).collect(),
        module: Some(module::owner(members[0].handler.module).into()),
        sources: members.iter().map(|it| source(it.event)).collect(),
        unordered: options.unordered == Some(true),
        starts_at_beginning: *starts_at_beginning,
        replaces: members
            .iter()
            .flat_map(|it| it.replaces.unwrap_or_default())
            .map(|id| id.to_string())
            .collect(),
        ..Profile::default()
    }
}

fn of_subscription(
    Subscribed { members, subscription, .. }: &Subscribed,
    transports: &Transports,
) -> Profile {
    let transport = transports.of(&subscription.topic);
    Profile {
        module: Some(module::owner(members[0].handler.module).into()),
        topic: Some(subscription.topic.clone()),
        destination: transport.and_then(|it| it.destination(&subscription.name)),
        takes: members.iter().map(|it| it.event_type.map(String::from)).collect(),
        ..Profile::default()
    }
}

fn source(event: &EventDef) -> (String, String) {
    (event.name.into(), module::owner(event.module).into())
}

fn linked_crates() -> BTreeSet<String> {
    let events = inventory::iter::<EventDef>().map(|it| it.module);
    let listeners = inventory::iter::<ListenerDef>().map(|it| it.handler.module);
    let subscribers = inventory::iter::<SubscriberDef>().map(|it| it.handler.module);
    let modules = events.chain(listeners).chain(subscribers);
    modules.filter_map(|path| path.split("::").next()).map(String::from).collect()
}
