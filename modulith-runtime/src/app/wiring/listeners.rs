use std::collections::BTreeMap;
use std::sync::Arc;

use super::Agreement;
use crate::event::TIME_MODULE;
use crate::handler::{HandlerDef, ListenerDef, Options};
use crate::module;
use crate::scheduler::Batching;
use crate::store::ANY_TYPE;

/// Keeps a listener's id and a key together within what a database can index.
const LISTENER_ID_BYTES: usize = 400;

/// One handler, or a group of them.
pub(in crate::app) struct Listener {
    pub id: Arc<str>,
    pub members: Vec<&'static ListenerDef>,
    pub options: Options,
    pub starts_at_beginning: bool,
}

impl Listener {
    pub fn handlers(&self) -> impl Iterator<Item = &'static HandlerDef> {
        self.members.iter().map(|member| &member.handler)
    }

    pub fn batching(&self) -> Batching {
        let types = |batched| {
            let members =
                self.members.iter().filter(|member| member.handler.takes_batch == batched);
            Vec::from_iter(members.map(|member| member.event.name))
        };
        match types(true).contains(&ANY_TYPE) {
            true => Batching::OtherTypes(types(false)),
            false => Batching::Types(types(true)),
        }
    }
}

pub(super) fn select(selected: &dyn Fn(&str) -> bool, mistakes: &mut Vec<String>) -> Vec<Listener> {
    let mut all =
        Vec::from_iter(inventory::iter::<ListenerDef>().filter(|it| selected(it.handler.module)));
    all.sort_by_key(|it| (it.id, it.handler.module, it.handler.function));
    let listeners = Vec::from_iter(
        all.chunk_by(|a, b| a.id == b.id).map(|members| listener(members, mistakes)),
    );
    check_orders(&listeners, mistakes);
    listeners
}

/// Order holds within one listener. A module that hears two events of one key through two
/// listeners most likely relies on an order that it does not have.
fn check_orders(listeners: &[Listener], mistakes: &mut Vec<String>) {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for listener in listeners.iter().filter(|it| it.options.unordered != Some(true)) {
        for member in &listener.members {
            let Some(key) = member.event.key else { continue };
            let modules =
                (module::owner(member.handler.module), module::owner(member.event.module));
            by_key.entry((modules, key)).or_default().push((listener, member));
        }
    }
    for ((_, key), members) in by_key {
        let race = members.iter().filter(|(_, lone)| !lone.grouped).find_map(|(_, lone)| {
            let hears_it =
                |it: &Listener| it.members.iter().any(|it| it.event.type_id == lone.event.type_id);
            Some((lone, members.iter().find(|(other, _)| !hears_it(other))?.1))
        });
        mistakes.extend(race.map(|(lone, other)| {
            format!(
                "`{}` and `{}` hear events with the key `{key}` as two listeners, so `{}` could \
                 overtake `{}`; for one order, give both the same `group`; if none is needed, give \
                 the first `group = \"{}\"`",
                lone.handler.path(),
                other.handler.path(),
                lone.event.name,
                other.event.name,
                lone.id
            )
        }));
    }
}

fn listener(members: &[&'static ListenerDef], mistakes: &mut Vec<String>) -> Listener {
    let id = members[0].id;
    if id.len() > LISTENER_ID_BYTES {
        mistakes.push(format!(
            "the listener id `{id}` is over {LISTENER_ID_BYTES} bytes; set a shorter `id`"
        ));
    }
    if members[0].event.module == TIME_MODULE && id == members[0].handler.path() {
        mistakes.push(format!(
            "`{id}` listens to time, and under a new name it would miss the periods that end while \
             the application is down; give it an `id`"
        ));
    }
    for (index, second) in members.iter().enumerate() {
        let clashes = |first: &&&ListenerDef| {
            !first.grouped || !second.grouped || first.event.type_id == second.event.type_id
        };
        if let Some(first) = members[..index].iter().find(clashes) {
            mistakes.push(format!(
                "`{}` and `{}` both have the listener id `{id}`; give one another `id`, or, if they \
                 handle different events and should share one order, give both `group = \"{id}\"`",
                first.handler.path(),
                second.handler.path()
            ));
        }
    }
    let mut agreement = Agreement { whose: format!("the group `{id}`"), mistakes };
    let options = agreement.on_options(members.iter().map(|member| &member.handler));
    let starts_at_beginning =
        agreement.on("start", members.iter().map(|it| it.starts_at_beginning)) == Some(true);
    let events =
        members.iter().filter(|it| it.event.module != TIME_MODULE && it.event.name != ANY_TYPE);
    let having_key = |has| events.clone().find(|it| it.event.key.is_some() == has);
    if let (Some(keyed), Some(keyless), None) =
        (having_key(true), having_key(false), options.unordered)
    {
        mistakes.push(format!(
            "in the group `{id}`, `{}` has no key, so it would overtake `{}`; give it a `key`, or \
             take its handler out of the group",
            keyless.event.name, keyed.event.name
        ));
    }
    members.iter().for_each(|member| check_replaced(member, mistakes));
    Listener { id: id.into(), members: members.to_vec(), options, starts_at_beginning }
}

fn check_replaced(heir: &ListenerDef, mistakes: &mut Vec<String>) {
    let (id, linked) = (heir.id, inventory::iter::<ListenerDef>);
    for old in heir.replaces.unwrap_or_default() {
        let is_rival = |other: &&ListenerDef| {
            other.id > id
                && other.event.type_id == heir.event.type_id
                && other.replaces.unwrap_or_default().contains(old)
        };
        if linked().any(|it| it.id == *old && it.event.name == heir.event.name) {
            mistakes.push(format!(
                "`{id}` replaces `{old}`, which still exists for the same event; remove one of the two"
            ));
        } else if let Some(rival) = linked().find(is_rival) {
            mistakes.push(format!(
                "`{id}` and `{}` both replace `{old}`, whose rows can go to only one; give the other \
                 `replaces = []`, and its share with `replay_to`",
                rival.id
            ));
        }
    }
}
