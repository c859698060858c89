//! What an instance delivers, and with which settings.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::wiring::{Listener, Subscribed, Wiring, topic_listener};
use super::{Holder, Modulith, Shared};
use crate::delivery::{
    Bodies, Consumer, Counter, Invoker, ListenerTarget, MessageOrigin, RetryPolicy,
    SubscriptionTarget, Target, TopicTarget,
};
use crate::event::EventDef;
use crate::fault::Fault;
use crate::handler::{HandlerDef, Options, States, Transaction};
use crate::publish::Destination;
use crate::scheduler::{Batching, Settings};
use crate::transport::{self, Transport, Transports};
use crate::{Config, Database, Error, Result, Role};

const BATCH_SIZE: usize = 100;

pub(super) struct Plan<'a> {
    entries: Vec<Entry<'a>>,
    bodies: Arc<Bodies>,
}

/// One listener id.
struct Entry<'a> {
    id: Arc<str>,
    settings: Settings,
    options: Options,
    job: Job<'a>,
}

enum Job<'a> {
    Listener(&'a Listener),
    Topic(String, Arc<dyn Transport>, Vec<(&'static EventDef, Destination)>),
    Subscription(&'a Subscribed, Arc<dyn Transport>, Counter),
}

type Targets = Vec<(Arc<str>, Box<dyn Target>, RetryPolicy)>;

impl<'a> Plan<'a> {
    pub fn new(
        wiring: &'a Wiring,
        config: &Config,
        transports: &Transports,
        transactions: usize,
    ) -> Self {
        let bodies =
            Arc::new(Bodies::new(wiring.destinations.all().map(|(_, destination)| destination)));
        let mut entries = Vec::new();
        if config.role == Role::Publisher {
            return Self { entries, bodies };
        }
        // Where several handlers share the transactions, one that hangs must not get them all.
        let are_shared = wiring.handlers().filter(|it| it.transaction().is_some()).count() > 1;
        let transactions = (transactions - usize::from(are_shared)).max(1);
        let settings = |handlers: Vec<&HandlerDef>, options: &Options, batching| {
            let mut concurrency = options.concurrency.unwrap_or(config.concurrency);
            if handlers.iter().all(|handler| handler.transaction() == Some(Transaction::Eager)) {
                concurrency = concurrency.min(transactions);
            }
            Settings::new(concurrency, batching, options.batch_size.unwrap_or(BATCH_SIZE))
        };

        entries.extend(wiring.listeners.iter().map(|listener| Entry {
            id: listener.id.clone(),
            settings: settings(
                listener.handlers().collect(),
                &listener.options,
                listener.batching(),
            ),
            options: listener.options.clone(),
            job: Job::Listener(listener),
        }));
        entries.extend(wiring.topics(transports).into_iter().filter_map(|topic| {
            let transport = transports.of(&topic.name)?.clone();
            Some(Entry {
                id: topic_listener(&topic.name),
                settings: for_topic(transport.batching()),
                options: Options::default(),
                job: Job::Topic(topic.name.clone(), transport, wiring.sources(&topic.name)),
            })
        }));
        entries.extend(wiring.subscriptions.iter().filter_map(|subscribed| {
            let transport = transports.of(&subscribed.subscription.topic)?.clone();
            Some(Entry {
                id: subscribed.listener.clone(),
                settings: settings(
                    subscribed.handlers().collect(),
                    &subscribed.options,
                    subscribed.batching(),
                ),
                options: subscribed.options.clone(),
                job: Job::Subscription(subscribed, transport, Counter::default()),
            })
        }));
        Self { entries, bodies }
    }

    pub fn settings(&self) -> impl Iterator<Item = (Arc<str>, Settings)> {
        self.entries.iter().map(|entry| (entry.id.clone(), entry.settings.clone()))
    }

    /// By subscription.
    pub fn counters(&self) -> BTreeMap<String, Counter> {
        let counter = |entry: &Entry<'_>| match &entry.job {
            Job::Subscription(it, _, counter) => {
                Some((it.subscription.name.clone(), counter.clone()))
            }
            _ => None,
        };
        self.entries.iter().filter_map(counter).collect()
    }

    /// Makes each listener's target, and opens the subscriptions.
    pub async fn carry_out<DB: Database>(
        self,
        shared: &Arc<Shared<DB>>,
        states: Arc<States>,
    ) -> Result<(Targets, Vec<Consumer>)> {
        let (instance, config) = (&shared.lifecycle.instance, &shared.publisher.config);
        let for_handlers = shared.clone();
        let make_app = Arc::new(move |permits, metadata| {
            let (shared, holder) = (for_handlers.clone(), Holder::Handler { permits });
            Box::new(Modulith { shared, holder, metadata: Arc::new(metadata) }) as _
        });
        let (mut targets, mut consumers) = (Targets::new(), Vec::new());
        for Entry { id, settings, options, job } in self.entries {
            let timeout = options.timeout.unwrap_or(config.timeout);
            let retry = RetryPolicy {
                backoff: options.backoff.unwrap_or(config.backoff.clone()),
                max_attempts: options.max_attempts.or(config.max_attempts),
            };
            let permits = shared.publisher.permits.for_listener();
            let invoker = || Invoker {
                instance: instance.clone(),
                publisher: shared.publisher.clone(),
                make_app: make_app.clone(),
                states: states.clone(),
                timeout,
                permits: permits.clone(),
            };
            let target: Box<dyn Target> = match job {
                Job::Listener(listener) => Box::new(ListenerTarget {
                    listener: id.clone(),
                    invoker: invoker(),
                    members: listener.members.clone(),
                }),
                Job::Topic(name, transport, sources) => {
                    let serializer = shared.publisher.fan_out.serializer.clone();
                    let instance = instance.clone();
                    Box::new(TopicTarget {
                        name,
                        transport,
                        serializer,
                        timeout,
                        instance,
                        sources,
                    })
                }
                Job::Subscription(Subscribed { subscription, members, .. }, transport, counter) => {
                    let source = transport.subscribe(subscription).await.map_err(|error| {
                        let (name, cause) = (&subscription.name, Fault::of(&*error).reason);
                        Error::Wiring(vec![format!(
                            "the transport refuses the subscription `{name}`: {cause}"
                        )])
                    })?;
                    let target = |origin| {
                        Box::new(SubscriptionTarget {
                            origin,
                            listener: id.clone(),
                            members: members.clone(),
                            dead_letter: subscription.dead_letter.clone(),
                            invoker: invoker(),
                            transport: transport.clone(),
                            bodies: self.bodies.clone(),
                            counter: counter.clone(),
                            unknown_types: Default::default(),
                        })
                    };
                    consumers.push(Consumer {
                        listener: id.clone(),
                        subscription: subscription.clone(),
                        settings,
                        retry: retry.clone(),
                        source,
                        subscribers: target(MessageOrigin::Broker),
                        counter: counter.clone(),
                    });
                    target(MessageOrigin::Store)
                }
            };
            targets.push((id, target, retry));
        }
        Ok((targets, consumers))
    }
}

fn for_topic(limits: transport::Batching) -> Settings {
    let batching = if limits.atomic { Batching::Key } else { Batching::Keyless };
    let mut settings = Settings::new(
        limits.concurrency.clamp(1, 100_000),
        batching,
        limits.messages.clamp(1, 100_000),
    );
    settings.batch_bytes = limits.bytes;
    if limits.atomic {
        // Only a deep look ahead fills the batches of many keys.
        settings.capacity = settings.capacity.max(32 * limits.messages.min(4096));
    }
    settings
}
