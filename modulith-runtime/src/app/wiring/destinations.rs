use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use super::Routed;
use crate::event::{ContractDef, EventDef};
use crate::publish::Destination;
use crate::transport::Topic;

/// Every way out of the application. Those of all linked modules are here, selected or not: leaving
/// a contract out would put the internal event on the wire.
pub(in crate::app) struct Destinations(Vec<Entry>);

struct Entry {
    type_id: TypeId,
    destination: Destination,
    /// The event's path or the route, if it belongs to this instance's modules.
    own_source: Option<String>,
}

impl Destinations {
    pub(super) fn select(
        selected: &dyn Fn(&str) -> bool,
        routes: &[Routed],
        mistakes: &mut Vec<String>,
    ) -> Self {
        let mut contracts = Vec::from_iter(inventory::iter::<ContractDef>);
        contracts.sort_by_key(|contract| (contract.name, contract.version));
        let mut events = Vec::from_iter(inventory::iter::<EventDef>);
        events.sort_by_key(|event| (event.name, event.module));

        let mut entries = Vec::new();
        for (event, outbound) in events.into_iter().filter_map(|it| Some((it, it.outbound?))) {
            let own_source = selected(event.module).then(|| event.path());
            let contracts = contracts.iter().filter(|it| it.event.type_id == event.type_id);
            let mut destinations =
                Vec::from_iter(contracts.map(|it| Destination::of_contract(it, outbound)));
            if destinations.is_empty() {
                destinations.push(match outbound.requires_contract {
                    true => Err(event.missing_contract()),
                    false => Ok(Destination::of_event(event, outbound)),
                });
            }
            for destination in destinations {
                let destination = destination.unwrap_or_else(|mistake| {
                    mistakes.extend(own_source.is_some().then(|| mistake.clone()));
                    Destination::of_event(event, outbound).refusing(mistake)
                });
                entries.push(Entry {
                    type_id: event.type_id,
                    destination,
                    own_source: own_source.clone(),
                });
            }
        }
        for route in routes.iter().cloned() {
            match route {
                Ok((type_id, destination)) => {
                    entries.push(Entry {
                        type_id,
                        own_source: Some(destination.origin.clone()),
                        destination,
                    });
                }
                Err(mistake) => mistakes.push(mistake),
            }
        }
        let destinations = Self(entries);
        destinations.check_names(mistakes);
        destinations
    }

    /// Two messages of one event have one id, so a subscriber would take them for duplicates.
    fn check_names(&self, mistakes: &mut Vec<String>) {
        let mut seen = BTreeMap::new();
        for Entry { type_id, destination, .. } in self.0.iter().filter(|it| it.own_source.is_some())
        {
            let identity = (type_id, &destination.topic, &destination.message.name);
            if let Some(first) = seen.insert(identity, &destination.origin) {
                mistakes.push(format!(
                    "`{first}` and `{}` go to one topic under one name, so subscribers could not tell \
                     them apart; change the `name` or `topic` of one",
                    destination.origin
                ));
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (TypeId, &Destination)> {
        self.0.iter().map(|entry| (entry.type_id, &entry.destination))
    }

    pub(super) fn own_sources(
        &self,
        of_topic: &dyn Fn(&str) -> bool,
    ) -> impl Iterator<Item = &String> {
        let entries = self.0.iter().filter(|entry| of_topic(&entry.destination.topic));
        BTreeSet::from_iter(entries.filter_map(|entry| entry.own_source.as_ref())).into_iter()
    }

    /// The selected modules' topics, and those of the others that are wanted `also`.
    pub(super) fn topics(&self, also: impl Fn(&str) -> bool) -> Vec<Topic> {
        let mut topics = BTreeMap::<_, Vec<_>>::new();
        for Entry { destination, .. } in
            self.0.iter().filter(|it| it.own_source.is_some() || also(&it.destination.topic))
        {
            let messages = topics.entry(destination.topic.clone()).or_default();
            if !messages.contains(&destination.message) {
                messages.push(destination.message.clone());
            }
        }
        topics.into_iter().map(|(name, messages)| Topic { name, messages }).collect()
    }
}
