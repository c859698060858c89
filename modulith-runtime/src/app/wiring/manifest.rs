//! What an instance tells the database of itself, for the other instances and for operators.

use super::{Listener, Subscribed, Wiring, topic_listener};
use crate::event::EventDef;
use crate::module;
use crate::store::{Manifest, Profile};
use crate::transport::{Topic, Transports};

impl Wiring {
    pub fn manifest(&self, delivers: bool, transports: &Transports) -> Manifest {
        let listeners = self.listeners.iter().map(|it| (it.id.to_string(), of_listener(it)));
        let topics = (self.topics(transports).into_iter())
            .map(|topic| (topic_listener(&topic.name).to_string(), self.of_topic(topic)));
        let subscriptions =
            self.subscriptions.iter().map(|it| (it.listener.to_string(), of_subscription(it)));
        let host = gethostname::gethostname();
        Manifest {
            name: format!("{}:{}", host.display(), std::process::id()),
            delivers,
            listeners: listeners.chain(topics).chain(subscriptions).collect(),
            events: self.own_events.iter().map(|event| event.name.into()).collect(),
        }
    }

    fn of_topic(&self, topic: Topic) -> Profile {
        let is_sent = |event: &&EventDef| {
            self.outlets.all().any(|(id, outlet)| id == event.type_id && outlet.topic == topic.name)
        };
        Profile {
            sources: inventory::iter::<EventDef>().filter(is_sent).map(source).collect(),
            event_types: topic.messages.iter().map(|it| it.name.clone()).collect(),
            ..Profile::default()
        }
    }
}

fn of_listener(Listener { members, .. }: &Listener) -> Profile {
    Profile {
        event_types: members.iter().map(|it| it.event.name.into()).collect(),
        module: Some(module::owner(members[0].handler.module).into()),
        sources: members.iter().map(|it| source(it.event)).collect(),
        replaces: members
            .iter()
            .flat_map(|it| it.replaces.unwrap_or_default())
            .map(|id| id.to_string())
            .collect(),
        ..Profile::default()
    }
}

fn of_subscription(Subscribed { members, subscription, .. }: &Subscribed) -> Profile {
    Profile {
        module: Some(module::owner(members[0].handler.module).into()),
        topic: Some(subscription.topic.clone()),
        takes: members.iter().map(|it| it.event_type.map(String::from)).collect(),
        ..Profile::default()
    }
}

fn source(event: &EventDef) -> (String, String) {
    (event.name.into(), module::owner(event.module).into())
}
