use std::sync::Arc;

use super::{Topology, Transport};

/// An application's transports, and which topics each has.
#[derive(Default)]
pub(crate) struct Transports {
    /// The first that fits counts.
    chosen: Vec<(Vec<String>, Arc<dyn Transport>)>,
    for_the_rest: Option<Arc<dyn Transport>>,
}

fn fits(pattern: &str, topic: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == topic, |start| topic.starts_with(start))
}

impl Transports {
    pub fn set_default(&mut self, transport: Arc<dyn Transport>) {
        self.for_the_rest = Some(transport);
    }

    pub fn add(&mut self, patterns: Vec<String>, transport: Arc<dyn Transport>) {
        self.chosen.push((patterns, transport));
    }

    /// `topic` is as it was written, with any placeholders.
    pub fn of(&self, topic: &str) -> Option<&Arc<dyn Transport>> {
        let chosen =
            self.chosen.iter().find(|(patterns, _)| patterns.iter().any(|it| fits(it, topic)));
        chosen.map(|(_, transport)| transport).or(self.for_the_rest.as_ref())
    }

    /// Each transport, with its part of `topology`.
    pub fn divide(&self, topology: &Topology) -> Vec<(&Arc<dyn Transport>, Topology)> {
        let all = self.chosen.iter().map(|(_, transport)| transport).chain(&self.for_the_rest);
        let part = |transport| {
            let is_its = |topic: &str| self.of(topic).is_some_and(|it| Arc::ptr_eq(it, transport));
            let mut part = topology.clone();
            part.topics.retain(|topic| is_its(&topic.name));
            part.subscriptions.retain(|subscription| is_its(&subscription.topic));
            (transport, part)
        };
        all.map(part).collect()
    }

    /// A slip in a pattern would send its topic to another broker.
    pub fn mistakes(&self, topics: &[&str]) -> Vec<String> {
        let patterns = self.chosen.iter().flat_map(|(patterns, _)| patterns);
        let unused = patterns.filter(|pattern| !topics.iter().any(|topic| fits(pattern, topic)));
        let mistake = |pattern: &String| {
            let help = crate::suggest::help(pattern, topics.iter().copied(), "topics");
            format!("`transport_for` names `{pattern}`, which fits no topic; {help}")
        };
        unused.map(mistake).collect()
    }
}
