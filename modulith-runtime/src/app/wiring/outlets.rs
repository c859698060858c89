use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use super::Routed;
use crate::event::{ContractDef, EventDef};
use crate::publish::Outlet;
use crate::transport::Topic;

/// Every way out of the application. Those of all linked modules are here, selected or not: leaving
/// a contract out would put the internal event on the wire.
pub(in crate::app) struct Outlets(Vec<Entry>);

struct Entry {
    type_id: TypeId,
    outlet: Outlet,
    /// The event's path or the route, if it belongs to this instance's modules.
    own_source: Option<String>,
}

impl Outlets {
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
            let mut outlets = Vec::from_iter(contracts.map(|it| Outlet::of_contract(it, outbound)));
            if outlets.is_empty() {
                outlets.push(match outbound.requires_contract {
                    true => Err(event.missing_contract()),
                    false => Ok(Outlet::of_event(event, outbound)),
                });
            }
            for outlet in outlets {
                let outlet = outlet.unwrap_or_else(|mistake| {
                    mistakes.extend(own_source.is_some().then(|| mistake.clone()));
                    Outlet::of_event(event, outbound).refusing(mistake)
                });
                entries.push(Entry {
                    type_id: event.type_id,
                    outlet,
                    own_source: own_source.clone(),
                });
            }
        }
        for route in routes.iter().cloned() {
            match route {
                Ok((type_id, outlet)) => {
                    entries.push(Entry {
                        type_id,
                        own_source: Some(outlet.origin.clone()),
                        outlet,
                    });
                }
                Err(mistake) => mistakes.push(mistake),
            }
        }
        let outlets = Self(entries);
        outlets.check_names(mistakes);
        outlets
    }

    /// Two messages of one event have one id, so a subscriber would take them for duplicates.
    fn check_names(&self, mistakes: &mut Vec<String>) {
        let mut seen = BTreeMap::new();
        for Entry { type_id, outlet, .. } in self.0.iter().filter(|it| it.own_source.is_some()) {
            let identity = (type_id, &outlet.topic, &outlet.message.name);
            if let Some(first) = seen.insert(identity, &outlet.origin) {
                mistakes.push(format!(
                    "`{first}` and `{}` go to one topic under one name, so subscribers could not tell \
                     them apart; change the `name` or `topic` of one",
                    outlet.origin
                ));
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (TypeId, &Outlet)> {
        self.0.iter().map(|entry| (entry.type_id, &entry.outlet))
    }

    pub(super) fn own_sources(
        &self,
        of_topic: &dyn Fn(&str) -> bool,
    ) -> impl Iterator<Item = &String> {
        let entries = self.0.iter().filter(|entry| of_topic(&entry.outlet.topic));
        BTreeSet::from_iter(entries.filter_map(|entry| entry.own_source.as_ref())).into_iter()
    }

    /// The selected modules' topics, and those of the others that are wanted `also`.
    pub(super) fn topics(&self, also: impl Fn(&str) -> bool) -> Vec<Topic> {
        let mut topics = BTreeMap::<_, Vec<_>>::new();
        for Entry { outlet, .. } in
            self.0.iter().filter(|it| it.own_source.is_some() || also(&it.outlet.topic))
        {
            let messages = topics.entry(outlet.topic.clone()).or_default();
            if !messages.contains(&outlet.message) {
                messages.push(outlet.message.clone());
            }
        }
        topics.into_iter().map(|(name, messages)| Topic { name, messages }).collect()
    }
}
