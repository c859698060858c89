//! What each diagram shows.

use std::collections::HashMap;

use super::diagram::{Arrow, Diagram, Node, Shape};
use crate::docs::read::summary;
use crate::docs::{Event, Function, Model, Module};

/// How many events an arrow names.
const LISTED: usize = 3;

pub(in crate::docs) fn module_diagram(model: &Model) -> Diagram {
    let ids: HashMap<&str, usize> =
        model.modules.iter().enumerate().map(|(id, module)| (&*module.name, id)).collect();
    let nodes = model.modules.iter().map(|module| Node {
        parent: module.parent.as_deref().and_then(|parent| ids.get(parent).copied()),
        ..module_node(module)
    });
    let mut arrows = Vec::new();
    for (from, module) in model.modules.iter().enumerate() {
        for dependency in &module.dependencies {
            let Some(&to) = ids.get(&*dependency.module) else { continue };
            let mut add =
                |label, is_asynchronous| arrows.push(Arrow { from, to, label, is_asynchronous });
            let events: Vec<_> =
                dependency.listens_to.iter().filter_map(|path| path.rsplit("::").next()).collect();
            if !dependency.calls.is_empty() {
                add("calls".to_owned(), false);
            } else if !dependency.uses.is_empty() || events.is_empty() {
                add("uses".to_owned(), false);
            }
            match events.len() {
                0 => {}
                1..=LISTED => add(format!("listens to {}", events.join(", ")), true),
                count => add(format!("listens to {count} events"), true),
            }
        }
    }
    Diagram {
        title: format!("Modules of {}", model.name),
        is_left_to_right: false,
        nodes: nodes.collect(),
        arrows,
    }
}

fn module_node(module: &Module) -> Node {
    let is_renamed = !module.display_name.eq_ignore_ascii_case(&module.name);
    let details = [(is_renamed, &*module.name), (module.shared, "shared"), (module.open, "open")];
    let details: Vec<_> =
        details.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect();
    Node {
        shape: Shape::Module,
        label: module.display_name.clone(),
        detail: details.join(", "),
        description: summary(&module.doc).replace('`', ""),
        parent: None,
    }
}

pub(in crate::docs) fn event_flow_diagram(model: &Model) -> Diagram {
    let title = format!("Events of {}", model.name);
    let diagram = Diagram { title, is_left_to_right: true, nodes: Vec::new(), arrows: Vec::new() };
    let mut flow = Flow { model, diagram, ids: HashMap::new() };
    for event in &model.events {
        let key = event.key.as_ref().map_or_default(|key| format!("by {key}"));
        let id = flow.add(Shape::Event, &event.name, key, event.summary.replace('`', ""));
        for publisher in &event.publishers {
            let from = flow.function(publisher);
            flow.connect(from, id, "", false);
        }
        if let (Some(module), []) = (&event.module, &event.publishers[..]) {
            let from =
                flow.function(&Function { module: Some(module.clone()), name: String::new() });
            flow.connect(from, id, "defines", false);
        }
        for listener in &event.listeners {
            let to = flow.function(&listener.function);
            let condition = listener.condition.as_ref().map_or_default(|test| format!("if {test}"));
            flow.connect(id, to, &condition, true);
        }
        if let Some(topic) = &event.topic {
            let contracts: Vec<_> =
                event.contracts.iter().map(|contract| format!("as {}", contract.name)).collect();
            let to = flow.topic(topic);
            flow.connect(id, to, &contracts.join(", "), true);
        }
    }
    for subscriber in &model.subscribers {
        let to = flow.function(&subscriber.function);
        if let Some(topic) = subscriber.topic.as_ref().or(subscriber.subscription.as_ref()) {
            let from = flow.topic(topic);
            flow.connect(from, to, subscriber.event_type.as_deref().unwrap_or_default(), true);
            for template in templates(model, topic, subscriber.event_type.as_ref()) {
                let template = flow.topic(template);
                flow.connect(template, from, "", true);
            }
        }
    }
    flow.diagram
}

/// The computed topics, such as `orders-{region}`, by which this type of event may reach `topic`.
fn templates<'a>(model: &'a Model, topic: &str, event_type: Option<&String>) -> Vec<&'a str> {
    let is_of_type = |event: &&Event| {
        let mut names = event.contracts.iter().map(|contract| &contract.name).chain([&event.name]);
        event_type.is_none_or(|wanted| names.any(|name| name == wanted))
    };
    let topics = model.events.iter().filter(is_of_type).filter_map(|event| event.topic.as_deref());
    topics.filter(|template| fits(topic, template).is_some()).collect()
}

/// `Some` if `template` has placeholders and some values of them make it `topic`.
fn fits(topic: &str, template: &str) -> Option<()> {
    let ((start, inner), (_, end)) = (template.split_once('{')?, template.rsplit_once('}')?);
    let middle = topic.strip_circumfix(start, end)?;
    let mut between = inner.split('}').filter_map(|part| Some(part.split_once('{')?.0));
    between.try_fold(middle, |rest, text| Some(rest.split_once(text)?.1)).map(drop)
}

/// A function is one node however many events it hears and publishes, so chains read as chains.
struct Flow<'a> {
    model: &'a Model,
    diagram: Diagram,
    ids: HashMap<(Shape, Option<String>, String), usize>,
}

impl Flow<'_> {
    fn add(&mut self, shape: Shape, label: &str, detail: String, description: String) -> usize {
        self.diagram.nodes.push(Node {
            shape,
            label: label.to_owned(),
            detail,
            description,
            parent: None,
        });
        self.diagram.nodes.len() - 1
    }

    fn function(&mut self, Function { module, name }: &Function) -> usize {
        let key = (Shape::Module, module.clone(), name.clone());
        if !self.ids.contains_key(&key) {
            let module =
                self.model.modules.iter().find(|found| Some(&found.name) == module.as_ref());
            let label = module.map_or(&self.model.name, |module| &module.display_name);
            let id = self.add(Shape::Module, label, name.clone(), String::new());
            self.ids.insert(key.clone(), id);
        }
        self.ids[&key]
    }

    fn topic(&mut self, name: &str) -> usize {
        let key = (Shape::Topic, None, name.to_owned());
        if !self.ids.contains_key(&key) {
            let id = self.add(Shape::Topic, name, "topic".to_owned(), String::new());
            self.ids.insert(key.clone(), id);
        }
        self.ids[&key]
    }

    fn connect(&mut self, from: usize, to: usize, label: &str, is_asynchronous: bool) {
        let arrow = Arrow { from, to, label: label.to_owned(), is_asynchronous };
        if !self.diagram.arrows.contains(&arrow) {
            self.diagram.arrows.push(arrow);
        }
    }
}
