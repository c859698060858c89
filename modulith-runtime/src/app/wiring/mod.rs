//! Selects an instance's registrations and finds every way in which they do not fit together.

mod destinations;
mod listeners;
mod manifest;
mod subscriptions;

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::sync::Arc;

pub(super) use destinations::Destinations;
pub(super) use listeners::Listener;
pub(super) use subscriptions::Subscribed;

use crate::event::EventDef;
use crate::handler::{HandlerDef, ListenerDef, Need, Options, States, SubscriberDef};
use crate::publish::{Destination, FanOut, Listening};
use crate::store::{ANY_TYPE, Recipient};
use crate::transport::{TOPIC_LISTENER, Topology, Transports};
use crate::{Config, Database, Error, Externalize, Result, Serializer, module};

/// What `Route::into_destination` gave.
pub(super) type Routed = Result<(TypeId, Destination), String>;

pub(super) struct Wiring {
    /// The events of the selected modules and those that their listeners hear, by name.
    pub events: Vec<&'static EventDef>,
    pub listeners: Vec<Listener>,
    pub subscriptions: Vec<Subscribed>,
    pub destinations: Destinations,
    externalize: Externalize,
    pub mistakes: Vec<String>,
}

impl Wiring {
    /// The registrations of `modules`, or all that are linked.
    pub fn select(modules: Option<&[String]>, routes: &[Routed], config: &Config) -> Self {
        let selected =
            |path: &str| modules.is_none_or(|all| all.iter().any(|it| module::contains(it, path)));
        let mut mistakes = config.mistakes();
        let listeners = listeners::select(&selected, &mut mistakes);
        let subscriptions = subscriptions::select(&selected, config, &mut mistakes);
        let destinations = Destinations::select(&selected, routes, &mut mistakes);

        let own_events =
            Vec::from_iter(inventory::iter::<EventDef>().filter(|it| selected(it.module)));
        let heard = listeners.iter().flat_map(|listener| &listener.members).map(|it| it.event);
        let mut events: Vec<_> = own_events.iter().copied().chain(heard).collect();
        events.retain(|event| event.name != ANY_TYPE);
        events.sort_by_key(|event| (event.name, event.type_id));
        events.dedup_by_key(|event| event.type_id);
        for pair in events.windows(2).filter(|pair| pair[0].name == pair[1].name) {
            mistakes.push(format!(
                "`{}` and `{}` both have the event name `{}`; give one `name = \"…\"` in its attribute",
                pair[0].path(),
                pair[1].path(),
                pair[0].name
            ));
        }
        let externalize = config.externalize;
        Self { events, listeners, subscriptions, destinations, externalize, mistakes }
    }

    /// Fails with all mistakes at once.
    pub fn checked(self) -> Result<Self> {
        if self.mistakes.is_empty() { Ok(self) } else { Err(Error::Wiring(self.mistakes)) }
    }

    pub fn handlers(&self) -> impl Iterator<Item = &'static HandlerDef> {
        let listeners = self.listeners.iter().flat_map(Listener::handlers);
        listeners.chain(self.subscriptions.iter().flat_map(Subscribed::handlers))
    }

    /// Checks what only an instance that delivers needs.
    pub fn check_delivery<DB: Database>(&mut self, states: &States, transports: &Transports) {
        let needs = self.handlers().flat_map(|it| it.needs.iter().map(move |need| (it, *need)));
        let mut mistakes = Vec::from_iter(needs.filter_map(|(handler, need)| match need {
            Need::State { id, name } if !states.contains_key(&id) => Some(format!(
                "`{}` takes `State<{}>`, which the builder was not given; call `.state(…)` with a value of that type",
                handler.path(),
                name()
            )),
            Need::Database { id, name, .. } if id != TypeId::of::<DB>() => Some(format!(
                "`{}` is written for {name}, and the pool is for {}; change its parameter's \
                 type, or leave its module out with `.only_modules(…)`",
                handler.path(),
                DB::NAME
            )),
            _ => None,
        }));
        let lacks_transport = |topic: &str| transports.of(topic).is_none();
        let senders = self.destinations.own_sources(&lacks_transport).filter(|_| self.sends());
        let subscribers =
            self.subscriptions.iter().filter(|it| lacks_transport(&it.subscription.topic));
        let users = (senders.map(|source| format!("`{source}` is externalized"))).chain(
            subscribers
                .flat_map(Subscribed::handlers)
                .map(|handler| format!("`{}` is a subscriber", handler.path())),
        );
        mistakes.extend(users.map(|user| {
            format!(
                "{user}, and there is no transport; call `.transport(…)` with \
                 `PubSub::from_env().await?`, or with `LocalBroker::new()` to run without a broker"
            )
        }));
        let subscribed = inventory::iter::<SubscriberDef>().map(|it| it.topic);
        let linked = self.destinations.all().map(|(_, destination)| destination.topic.as_str());
        mistakes.extend(
            transports.mistakes(&Vec::from_iter(linked.chain(subscribed.map(|it| it as &str)))),
        );
        self.mistakes.extend(mistakes);
    }

    /// On a broker in the process, only this application can feed a subscriber.
    pub fn warn_of_unfed_subscribers(&self, transports: &Transports) {
        let is_local = |topic| {
            transports.of(topic).and_then(|it| it.subscriptions_in_process(topic)).is_some()
        };
        for member in self.subscriptions.iter().flat_map(|it| &it.members) {
            let feeds = |(_, destination): (_, &Destination)| {
                (destination.topic == member.topic || destination.topic.contains('{'))
                    && member.event_type.is_none_or(|name| name == destination.message.name)
            };
            if is_local(member.topic) && !self.destinations.all().any(feeds) {
                tracing::warn!(
                    subscriber = member.handler.path(),
                    topic = member.topic,
                    event_type = member.event_type,
                    "nothing in this process sends what the subscriber takes; check both names"
                );
            }
        }
    }

    pub fn sends(&self) -> bool {
        self.externalize != Externalize::Off
    }

    /// What the selected modules need of the broker.
    pub fn topology(&self) -> Topology {
        Topology {
            topics: self.topics(&Transports::default()),
            subscriptions: self.subscriptions.iter().map(|it| it.subscription.clone()).collect(),
        }
    }

    /// The topics that this instance has a listener for, each with its message types. A selected
    /// module can publish another's event, so those include every linked topic that has a transport.
    pub fn topics(&self, transports: &Transports) -> Vec<crate::transport::Topic> {
        if self.sends() {
            self.destinations.topics(|topic| transports.of(topic).is_some())
        } else {
            Vec::new()
        }
    }

    /// Modules that are never selected together may have events of one name, and the store goes by names.
    fn namesakes(&self) -> Vec<(TypeId, Arc<str>)> {
        let events = Vec::from_iter(inventory::iter::<EventDef>);
        let heard = inventory::iter::<ListenerDef>().map(|it| (it.event, Arc::from(it.id)));
        let sent = self.destinations.all().filter_map(|(type_id, it)| {
            Some((
                *events.iter().find(|event| event.type_id == type_id)?,
                topic_listener(&it.topic),
            ))
        });
        let all = Vec::from_iter(heard.chain(sent));
        let linked =
            HashSet::<_>::from_iter(all.iter().map(|(its, listener)| (its.type_id, listener)));
        let mut pairs = Vec::new();
        for (its, listener) in &all {
            let others = events
                .iter()
                .filter(|it| it.name == its.name && !linked.contains(&(it.type_id, listener)));
            pairs.extend(others.map(|it| (it.type_id, listener.clone())));
        }
        pairs
    }

    /// The [`events`](Self::events) that are sent to `topic`, each once for every way in which it is.
    pub fn sources(&self, topic: &str) -> Vec<(&'static EventDef, Destination)> {
        let with_event = |(type_id, destination): (_, &Destination)| {
            Some((*self.events.iter().find(|it| it.type_id == type_id)?, destination.clone()))
        };
        self.destinations.all().filter(|(_, it)| it.topic == topic).filter_map(with_event).collect()
    }

    pub fn fan_out(&self, serializer: Arc<dyn Serializer>) -> FanOut {
        let (mut listeners, mut destinations) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for Listener { id, members, options, .. } in &self.listeners {
            let recipient =
                Recipient { listener: id.clone(), ordered: options.unordered != Some(true) };
            for member in members {
                let listening =
                    Listening { recipient: recipient.clone(), condition: member.condition };
                listeners.entry(member.event.type_id).or_default().push(listening);
            }
        }
        for (type_id, destination) in self.destinations.all() {
            destinations
                .entry(type_id)
                .or_default()
                .push((topic_listener(&destination.topic), destination.clone()));
        }
        FanOut::new(listeners, destinations, &self.namesakes(), self.externalize, serializer)
    }
}

impl Topology {
    /// That of everything that is linked, under default settings. `Builder::topology` also knows
    /// an application's own settings, modules and routes.
    pub fn linked() -> Result<Self> {
        Ok(Wiring::select(None, &[], &Config::default()).checked()?.topology())
    }
}

pub(super) fn topic_listener(topic: &str) -> Arc<str> {
    format!("{TOPIC_LISTENER}{topic}").into()
}

/// Finds the options of a group or a subscription, which any of its handlers may set.
struct Agreement<'a> {
    whose: String,
    mistakes: &'a mut Vec<String>,
}

impl Agreement<'_> {
    fn on<T: PartialEq + Debug>(
        &mut self,
        name: &str,
        values: impl Iterator<Item = Option<T>>,
    ) -> Option<T> {
        let mut values = values.flatten();
        let first = values.next()?;
        if let Some(other) = values.find(|value| *value != first) {
            self.mistakes.push(format!(
                "{} sets `{name}` to both {first:?} and {other:?}; set it on one handler, and it holds for all",
                self.whose
            ));
        }
        Some(first)
    }

    fn on_options<'h>(&mut self, handlers: impl Iterator<Item = &'h HandlerDef>) -> Options {
        let all = Vec::from_iter(handlers.map(|handler| &handler.options));
        Options {
            unordered: self.on("unordered", all.iter().map(|it| it.unordered)),
            concurrency: self.on("concurrency", all.iter().map(|it| it.concurrency)),
            timeout: self.on("timeout", all.iter().map(|it| it.timeout)),
            backoff: self.on("backoff", all.iter().map(|it| it.backoff.clone())),
            max_attempts: self.on("max_attempts", all.iter().map(|it| it.max_attempts)),
            batch_size: self.on("batch_size", all.iter().map(|it| it.batch_size)),
        }
    }
}
