use std::sync::Arc;

use super::Agreement;
use crate::dispatcher::Batching;
use crate::event::TIME_MODULE;
use crate::handler::{HandlerDef, ListenerDef, Options};

/// Keeps a listener's id and a key together within what a database can index.
const LISTENER_ID_BYTES: usize = 400;

/// One handler, or a group of them.
pub(in crate::app) struct Listener {
    pub id: Arc<str>,
    pub members: Vec<&'static ListenerDef>,
    pub options: Options,
}

impl Listener {
    pub fn handlers(&self) -> impl Iterator<Item = &'static HandlerDef> {
        self.members.iter().map(|member| &member.handler)
    }

    pub fn batching(&self) -> Batching {
        let batched = self.members.iter().filter(|member| member.handler.takes_batch);
        Batching::Types(batched.map(|member| member.event.name).collect())
    }
}

pub(super) fn select(selected: &dyn Fn(&str) -> bool, mistakes: &mut Vec<String>) -> Vec<Listener> {
    let mut all =
        Vec::from_iter(inventory::iter::<ListenerDef>().filter(|it| selected(it.handler.module)));
    all.sort_by_key(|it| (it.id, it.handler.module, it.handler.function));
    all.chunk_by(|a, b| a.id == b.id).map(|members| listener(members, mistakes)).collect()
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
    Listener { id: id.into(), members: members.to_vec(), options }
}
