//! Builds the model from the scanned source.

mod events;
mod publishers;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::model::{ApiItem, Dependency, Function, Model, Module};
use crate::crates::PRIMARY;
use crate::modules::{ModuleId, Modules};
use crate::resolve::{Access, Part, Resolver, Target};
use crate::scan::{Attribute, attributes_in};
use crate::source::Doc;
use crate::tree::{FileId, ItemId, ItemKind, ReferenceId, ScopeId, Tree};

struct Reader<'t> {
    tree: &'t Tree,
    modules: &'t Modules,
    resolver: Resolver<'t>,
    /// By the file and the byte at which they start.
    references: HashMap<(FileId, u32), ReferenceId>,
    /// Which module listens to which event.
    listening: HashSet<(Option<ModuleId>, ItemId)>,
}

pub(super) fn model(tree: &Tree, modules: &Modules) -> Model {
    let references = tree.references.iter().enumerate();
    let mut reader = Reader {
        tree,
        modules,
        resolver: Resolver::new(tree, modules),
        references: references.map(|(id, at)| ((at.file, at.span.start), id)).collect(),
        listening: HashSet::new(),
    };
    let (events, subscribers) = reader.events();
    let mut accesses: Vec<Vec<Access>> = modules.all.iter().map(|_| Vec::new()).collect();
    for access in reader.resolver.accesses(tree.crates.len()) {
        if !access.entry.conditions.iter().any(|&condition| tree.is_test_only(Some(condition))) {
            accesses[access.from].push(access);
        }
    }
    let is_shipped = |id: &ModuleId| {
        let mut headers = modules.all[*id].roots.iter().flat_map(|&root| &tree.scopes[root].header);
        headers.any(|header| !tree.is_test_only(header.condition))
    };
    let shipped = (0..modules.all.len()).filter(is_shipped);
    let mut modules: Vec<_> = shipped.map(|id| reader.module(id, &accesses[id])).collect();
    modules.sort_by(|one, other| one.name.cmp(&other.name));
    Model { name: tree.crates[PRIMARY].name.clone(), modules, events, subscribers }
}

impl<'t> Reader<'t> {
    fn module(&mut self, id: ModuleId, accesses: &[Access]) -> Module {
        let (tree, module) = (self.tree, &self.modules.all[id]);
        let options = || module.declarations.iter().map(|&index| &tree.declarations[index].options);
        let lists: Option<Vec<_>> =
            options().map(|options| options.allowed_dependencies.as_ref()).collect();
        let allowed = lists.filter(|lists| !lists.is_empty());
        Module {
            name: module.name.clone(),
            display_name: options()
                .find_map(|options| options.display_name.clone())
                .unwrap_or(module.name.clone()),
            parent: module.parent.map(|parent| self.modules.all[parent].name.clone()),
            doc: self.module_doc(module.roots[0]),
            open: module.open,
            shared: module.shared,
            allowed_dependencies: allowed
                .map(|lists| sorted(lists.into_iter().flatten().map(|name| name.value.clone()))),
            named_interfaces: sorted(module.interfaces.iter().cloned()),
            api: self.api(id),
            dependencies: self.dependencies(accesses),
        }
    }

    /// The comment on its `mod` line, then the one inside it.
    fn module_doc(&self, scope: ScopeId) -> String {
        let Some(header) = &self.tree.scopes[scope].header else { return String::new() };
        let outer = header.item.map(|item| self.doc(item));
        let inner = header.body.map(|(file, token)| self.tree.files[file].doc(token, Doc::Inner));
        let parts: Vec<_> = outer.into_iter().chain(inner).filter(|doc| !doc.is_empty()).collect();
        parts.join("\n\n")
    }

    fn api(&mut self, module: ModuleId) -> Vec<ApiItem> {
        let exports = self.resolver.exports(module);
        sorted(exports.iter().filter_map(|export| {
            let (kind, doc) = match export.target {
                Target::Item(item) if self.tree.is_test_only(self.tree.items[item].condition) => {
                    return None;
                }
                Target::Item(item) => (self.kind_name(item), self.doc(item)),
                Target::Module(scope) => ("module", self.module_doc(scope)),
                Target::Unknown => ("re-export", String::new()),
            };
            let interface = match export.part {
                Part::Interface(name) => Some(name.to_owned()),
                _ => None,
            };
            let (name, kind) = (export.name.to_owned(), kind.to_owned());
            Some(ApiItem { interface, name, kind, summary: summary(&doc) })
        }))
    }

    fn kind_name(&self, item: ItemId) -> &'static str {
        match self.tree.items[item].kind {
            _ if self.attributes(item).iter().any(Attribute::declares_event) => "event",
            ItemKind::Module(_) => "module",
            ItemKind::Function => "function",
            ItemKind::Struct => "struct",
            ItemKind::Enum => "enum",
            ItemKind::Trait => "trait",
            ItemKind::Alias => "type",
            ItemKind::Constant => "constant",
            ItemKind::Macro => "macro",
        }
    }

    fn dependencies(&self, accesses: &[Access]) -> Vec<Dependency> {
        let mut by_module: BTreeMap<&str, Dependency> = BTreeMap::new();
        for access in accesses {
            let dependency = by_module.entry(&self.modules.all[access.to()].name).or_default();
            let name = access.entry.names.join("::");
            let owner = Some(access.from);
            match access.entry.target {
                Target::Module(_) => {}
                Target::Item(item) if self.listening.contains(&(owner, item)) => {
                    dependency.listens_to.push(name)
                }
                Target::Item(item) if self.tree.items[item].kind == ItemKind::Function => {
                    dependency.calls.push(name)
                }
                _ => dependency.uses.push(name),
            }
        }
        let finish = |(module, Dependency { calls, listens_to, uses, .. }): (&str, _)| Dependency {
            module: module.to_owned(),
            calls: sorted(calls),
            listens_to: sorted(listens_to),
            uses: sorted(uses),
        };
        by_module.into_iter().map(finish).collect()
    }

    fn attributes(&self, item: ItemId) -> Vec<Attribute<'t>> {
        let item = &self.tree.items[item];
        attributes_in(&self.tree.files[item.file], item.attributes.clone())
    }

    fn doc(&self, item: ItemId) -> String {
        let item = &self.tree.items[item];
        self.tree.files[item.file].doc(item.attributes.start, Doc::Outer)
    }

    fn owner(&self, item: ItemId) -> Option<ModuleId> {
        self.modules.owners[self.tree.items[item].scope]
    }

    fn owner_name(&self, item: ItemId) -> Option<String> {
        self.owner(item).map(|module| self.modules.all[module].name.clone())
    }

    fn function(&self, item: ItemId) -> Function {
        Function { module: self.owner_name(item), name: self.tree.item_name(item).to_owned() }
    }

    /// The item named by the path that starts at this token, seen through plain aliases.
    fn item_at(&mut self, file: FileId, token: usize) -> Option<ItemId> {
        let start = self.tree.files[file].tokens.get(token)?.span.start;
        let mut reference = *self.references.get(&(file, start))?;
        let mut seen = HashSet::new();
        loop {
            let item =
                self.resolver.targets(reference).into_iter().find_map(|target| match target {
                    Target::Item(item) => Some(item),
                    _ => None,
                })?;
            let found = &self.tree.items[item];
            if found.kind != ItemKind::Alias || found.expansion.len() != 1 || !seen.insert(item) {
                return Some(item);
            }
            reference = found.expansion.start;
        }
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// The first paragraph, on one line.
pub(super) fn summary(doc: &str) -> String {
    doc.split("\n\n").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}
