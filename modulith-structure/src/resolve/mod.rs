//! Follows each path to what it names, noting the module boundaries that it crosses.
//!
//! Wherever the source leaves room for doubt, a path leads to [`Target::Unknown`] and crosses
//! nothing more: a missed violation is a lesser fault than a false one.

mod exports;
mod globs;
mod lookup;
mod shadows;
mod trail;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use lookup::{End, Found, Query};
pub(crate) use trail::{Entry, Part, Target};
use trail::{MACRO, TYPE, Trail, VALUE};

use crate::crates::Predicates;
use crate::modules::{ModuleId, Modules};
use crate::tree::{ConditionId, ItemKind, Reference, ReferenceId, Role, ScopeId, Tree};

/// How many re-exports and aliases in a row are followed.
const MAX_CHAIN: usize = 64;
/// How many of a path's `cfg` alternatives are followed.
const MAX_ALTERNATIVES: usize = 32;

/// One use of a module by another.
pub(crate) struct Access<'t> {
    pub from: ModuleId,
    pub reference: ReferenceId,
    /// It has at least one gate, and none of a module that contains `from`.
    pub entry: Entry<'t>,
}

impl Access<'_> {
    pub fn to(&self) -> ModuleId {
        self.entry.gates.last().map_or(self.from, |gate| gate.module)
    }

    pub fn predicates(&self, tree: &Tree) -> Predicates {
        tree.predicates(self.entry.conditions.iter().copied())
    }

    /// What is accessed, from its module's name on: `inventory::stock::reserve`.
    pub fn path(&self, modules: &Modules) -> String {
        [&[modules.all[self.to()].name.as_str()], &self.entry.names[..]].concat().join("::")
    }
}

type Trails<'t> = Rc<[Rc<Trail<'t>>]>;

#[derive(Clone)]
enum Progress<'t> {
    Underway,
    Done(Trails<'t>),
}

pub(crate) struct Resolver<'t> {
    pub tree: &'t Tree,
    pub modules: &'t Modules,
    /// By reference, for those that others lead through.
    followed: Box<[Option<Progress<'t>>]>,
    /// By scope.
    globs: Box<[Option<Rc<globs::Globs<'t>>>]>,
    chain: usize,
    /// How often a lookup met an import that was itself being followed.
    interruptions: usize,
    searches: lookup::Searches<'t>,
    shadowed: HashMap<(ScopeId, bool), HashSet<&'t str>>,
    exports: HashMap<ModuleId, Rc<[exports::Export<'t>]>>,
    names_by_scope: Option<Vec<Vec<&'t str>>>,
}

impl<'t> Resolver<'t> {
    pub fn new(tree: &'t Tree, modules: &'t Modules) -> Self {
        Self {
            tree,
            modules,
            followed: vec![None; tree.references.len()].into(),
            globs: vec![None; tree.scopes.len()].into(),
            chain: 0,
            interruptions: 0,
            searches: lookup::Searches::new(tree),
            shadowed: HashMap::new(),
            exports: HashMap::new(),
            names_by_scope: None,
        }
    }

    /// Every use that the modules of the first `crates` crates make of other modules, in the order of the source.
    pub fn accesses(&mut self, crates: usize) -> Vec<Access<'t>> {
        let mut accesses = Vec::new();
        for (id, reference) in self.tree.references.iter().enumerate() {
            let Some(from) = self.modules.owners[reference.scope] else { continue };
            if self.modules.all[from].krate >= crates {
                break;
            }
            if let Role::Import | Role::Glob = reference.role {
                let trails = self.follow(id).unwrap_or_default();
                self.collect(id, from, trails.iter().map(|trail| &**trail), &mut accesses);
            } else if self.may_cross(reference) {
                let trails = self.resolve(reference);
                self.collect(id, from, trails.iter(), &mut accesses);
            }
        }
        accesses
    }

    /// A lone name that the module itself defines or imports is checked there, so only a glob or a
    /// macro can take it anywhere new. Most references end here.
    fn may_cross(&self, reference: &Reference) -> bool {
        if reference.segments.len() > 1 || reference.textual_macro.is_some() {
            return true;
        }
        let scopes = self.tree.scopes.as_slice();
        let mut scope = &scopes[reference.scope];
        while scope.globs.is_empty()
            && let (Some(parent), None) = (scope.parent, &scope.header)
        {
            scope = &scopes[parent];
        }
        !scope.globs.is_empty()
    }

    fn collect<'a>(
        &self,
        id: ReferenceId,
        from: ModuleId,
        trails: impl Iterator<Item = &'a Trail<'t>> + Clone,
        accesses: &mut Vec<Access<'t>>,
    ) where
        't: 'a,
    {
        let reference = &self.tree.references[id];
        // `use inventory::reserve` can name a function and the module that it is written in.
        let names_item = || trails.clone().any(|trail| !matches!(trail.target, Target::Module(_)));
        for trail in trails.clone() {
            if matches!(trail.target, Target::Module(_))
                && reference.role != Role::Glob
                && names_item()
            {
                continue;
            }
            for entry in trail.entries() {
                let is_outside = |gate: &trail::Gate| !self.modules.contains(gate.module, from);
                let Some(first) = entry.gates.iter().position(is_outside) else { continue };
                if entry.via.is_some_and(|via| self.author(via) == Some(from)) {
                    continue;
                }
                let mut entry = entry.clone();
                entry.gates.drain(..first);
                entry.conditions.extend(trail.conditions.iter().chain(&reference.condition));
                if let (Role::Glob, Some(gate)) = (reference.role, entry.gates.last_mut())
                    && gate.part == Part::Itself
                {
                    gate.part = Part::Api;
                }
                accesses.push(Access { from, reference: id, entry });
            }
        }
    }

    /// What the reference names, in each configuration.
    #[cfg(feature = "docs")]
    pub fn targets(&mut self, reference: ReferenceId) -> Vec<Target> {
        let trails = self.follow(reference).unwrap_or_default();
        trails.iter().map(|trail| trail.target).collect()
    }

    fn author(&self, reference: ReferenceId) -> Option<ModuleId> {
        self.modules.owners[self.tree.references[reference].scope]
    }

    /// Resolves a reference once. `None` while that is under way, as for the `log` of `use log::log`.
    fn follow(&mut self, id: ReferenceId) -> Option<Trails<'t>> {
        match &self.followed[id] {
            Some(Progress::Done(trails)) => return Some(Rc::clone(trails)),
            Some(Progress::Underway) => {
                self.interruptions += 1;
                return None;
            }
            None if self.chain == MAX_CHAIN => return Some(Rc::new([Rc::new(Trail::unknown())])),
            None => {}
        }
        self.followed[id] = Some(Progress::Underway);
        self.chain += 1;
        let trails: Trails =
            self.resolve(&self.tree.references[id]).into_iter().map(Rc::new).collect();
        self.chain -= 1;
        self.followed[id] = Some(Progress::Done(Rc::clone(&trails)));
        Some(trails)
    }

    /// Never empty: a path that names nothing known has one trail, to `Target::Unknown`.
    fn resolve(&mut self, reference: &'t Reference) -> Vec<Trail<'t>> {
        let file = &*self.tree.files[reference.file];
        let segments = &*reference.segments;
        let namespaces = |index: usize| match reference.role {
            _ if index + 1 < segments.len() => TYPE,
            Role::Glob => TYPE,
            Role::Import => TYPE | VALUE | MACRO,
            Role::Path => TYPE | VALUE,
            Role::Macro => MACRO,
        };
        let mut trails = self.start(reference, file.slice(segments[0]), namespaces(0));
        let mut index = 1;
        // Past a type come its variants and methods, which belong to whoever has the type.
        while index < segments.len() && trails.iter().any(Trail::is_at_module) {
            let (name, is_last) = (file.slice(segments[index]), index + 1 == segments.len());
            let mut next = Vec::new();
            for trail in trails {
                let Target::Module(scope) = trail.target else {
                    next.push(trail);
                    continue;
                };
                if let b"super" = name.as_bytes() {
                    next.push(Trail::at(self.tree.parent_module(scope)));
                    continue;
                }
                // A private module on the way is rustc's to refuse, and ours to explain.
                let viewer = Some(if is_last { reference.scope } else { scope });
                let found =
                    self.lookup(Query { scope, name, namespaces: namespaces(index), viewer });
                self.step(trail, name, &found, reference.scope, &mut next);
            }
            next.truncate(MAX_ALTERNATIVES);
            (trails, index) = (next, index + 1);
        }
        // `char::from` is the type's, unless a module `char` has a `from`.
        if index > 1
            && is_primitive(file.slice(segments[0]))
            && trails.iter().all(|trail| trail.target == Target::Unknown)
        {
            return vec![Trail::unknown()];
        }
        for trail in trails.as_mut_slice() {
            trail.entry.target = trail.target;
            if index < segments.len() {
                trail.namespaces = TYPE | VALUE | MACRO;
            }
        }
        trails
    }

    /// The trails of a path's first segment.
    fn start(&mut self, reference: &'t Reference, name: &'t str, namespaces: u8) -> Vec<Trail<'t>> {
        let (tree, scope) = (self.tree, reference.scope);
        let krate = &tree.crates[tree.scopes[scope].krate];
        match (name.as_bytes(), reference.global) {
            (b"crate", _) | (b"self", true) => return vec![Trail::at(Some(krate.root))],
            (b"self", _) => return vec![Trail::at(Some(tree.scopes[scope].module))],
            (b"super", _) => return vec![Trail::at(tree.parent_module(scope))],
            _ => {}
        }
        let mut found = match (reference.global, reference.role, reference.textual_macro) {
            (true, ..) | (_, Role::Macro, Some(_)) => Vec::new(),
            _ => self.lookup_lexical(reference, name, namespaces),
        };
        if let Some(item) = reference.textual_macro {
            found.push(Found { globs: Vec::new(), end: End::Item(item), namespaces: MACRO });
        }
        if found.is_empty()
            && (reference.role != Role::Path || reference.segments.len() > 1)
            && namespaces & TYPE != 0
            && let Some(&Some(id)) = krate.externs.get(name)
        {
            let mut trail = Trail::at(Some(tree.crates[id].root));
            self.arrive(&mut trail);
            return vec![trail];
        }
        let mut trails = Vec::new();
        self.step(Trail::unknown(), name, &found, scope, &mut trails);
        trails
    }

    /// Extends `trail` by one segment, once for each thing `found` under that name.
    fn step(
        &mut self,
        mut trail: Trail<'t>,
        name: &'t str,
        found: &[Found<'t>],
        scope: ScopeId,
        out: &mut Vec<Trail<'t>>,
    ) {
        let writer = self.modules.owners[scope];
        let Some((last, others)) = found.split_last() else {
            self.advance(&mut trail.entry, name, false, writer);
            return out.push(Trail {
                target: Target::Unknown,
                namespaces: TYPE | VALUE | MACRO,
                ..trail
            });
        };
        for found in others {
            out.push(self.take(trail.clone(), name, found, writer));
        }
        out.push(self.take(trail, name, last, writer));
    }

    fn take(
        &mut self,
        mut trail: Trail<'t>,
        name: &'t str,
        found: &Found<'t>,
        writer: Option<ModuleId>,
    ) -> Trail<'t> {
        let items = &self.tree.items;
        let is_submodule =
            matches!(found.end, End::Item(item) if matches!(items[item].kind, ItemKind::Module(_)));
        let globs = found.globs.len();
        self.advance(&mut trail.entry, name, is_submodule && globs == 0, writer);
        // A name that a glob brings in is the glob's path, continued.
        for (index, glob) in found.globs.iter().enumerate() {
            if self.pass(&mut trail, glob, writer) {
                self.advance(&mut trail.entry, name, is_submodule && index + 1 == globs, writer);
            }
        }
        match &found.end {
            End::Item(item) => self.reach(&mut trail, *item, name, writer),
            End::Import(import) => drop(self.pass(&mut trail, import, writer)),
            End::Unknown => trail.target = Target::Unknown,
        }
        trail.namespaces = found.namespaces;
        self.arrive(&mut trail);
        trail
    }
}

fn is_primitive(name: &str) -> bool {
    match name.as_bytes() {
        [b'i' | b'u' | b'f', width @ ..] => {
            matches!(width, b"8" | b"16" | b"32" | b"64" | b"128" | b"size")
        }
        name => matches!(name, b"bool" | b"char" | b"str"),
    }
}

fn add_condition(conditions: &mut Vec<ConditionId>, condition: Option<ConditionId>) {
    if let Some(condition) = condition
        && !conditions.contains(&condition)
    {
        conditions.push(condition);
    }
}
