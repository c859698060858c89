//! Reads `allowed_dependencies` into grants, and finds the names in `module!` that do not exist.

use crate::modules::{ModuleId, Modules};
use crate::options::Text;
use crate::tree::{Call, Tree};
use crate::{Violation, ViolationKind, suggest};

/// What one entry of `allowed_dependencies` allows.
pub(super) struct Grant<'t> {
    pub module: ModuleId,
    pub reach: Reach<'t>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach<'t> {
    Api,
    Interface(&'t str),
    All,
}

/// What the module may use; `None` if it has no list.
pub(super) fn grants<'t>(
    tree: &'t Tree,
    modules: &'t Modules,
    id: ModuleId,
    mistakes: &mut Vec<Violation>,
) -> Option<Vec<Grant<'t>>> {
    let module = &modules.all[id];
    let names = Names { tree, modules, from: id };
    let mut grants = Vec::new();
    let mut is_restricted = !module.declarations.is_empty();
    for call in module.declarations.iter().map(|&index| &tree.declarations[index]) {
        for name in &call.options.named_interfaces {
            if !module.may_have_submodule(tree, &name.value) {
                let message = format!(
                    "module `{}` has no sub-module `{}` to make an interface of",
                    module.name, name.value
                );
                let help = suggest::help(&name.value, module.submodules(tree), "sub-modules");
                mistakes.push(unknown(tree, call, name, message).help(&help));
            }
        }
        is_restricted &= call.options.allowed_dependencies.is_some();
        for name in call.options.allowed_dependencies.iter().flatten() {
            let granted = names.resolve(&name.value);
            if granted.is_empty() && !names.may_be_unseen(&name.value) {
                let (message, candidates, plural) = names.diagnose(&name.value);
                let candidates = || candidates.iter().map(String::as_str);
                let help = suggest::help(&name.value, candidates(), plural);
                mistakes.push(unknown(tree, call, name, message).help(&help));
                // One mistake, one error: until it is fixed the entry allows what was meant.
                let meant = suggest::nearest(&name.value, candidates());
                grants.extend(meant.into_iter().flat_map(|meant| names.resolve(meant)));
            }
            grants.extend(granted);
        }
    }
    is_restricted.then_some(grants)
}

fn unknown<T>(tree: &Tree, call: &Call<T>, name: &Text, message: String) -> Violation {
    Violation::new(ViolationKind::UnknownName, message)
        .at(tree.files[call.file].locate(name.span), "")
        .when(tree.predicates(call.condition))
}

/// The names of modules, as one module may write them.
struct Names<'t> {
    tree: &'t Tree,
    modules: &'t Modules,
    from: ModuleId,
}

impl<'t> Names<'t> {
    /// A module goes by its full name, by its name within any Rust module around the writer, and
    /// by the name that the writer's crate gives its crate.
    fn modules_named(&self, name: &str) -> Vec<ModuleId> {
        let (all, from) = (self.modules, &self.modules.all[self.from]);
        let mut full_names = vec![name.to_owned()];
        let ends = from.name.match_indices("::").map(|(at, _)| at).chain([from.name.len()]);
        full_names.extend(ends.map(|end| format!("{}::{name}", &from.name[..end])));
        let (first, rest) = name.split_at(name.find("::").unwrap_or(name.len()));
        if let Some(&Some(krate)) =
            self.tree.crates[from.krate].externs.get(&first.replace('-', "_"))
        {
            full_names.push(format!("{}{rest}", self.tree.crates[krate].name));
        }
        full_names.iter().filter_map(|name| all.by_name.get(name)).flatten().copied().collect()
    }

    fn resolve(&self, entry: &str) -> Vec<Grant<'t>> {
        let grant = |module, reach| Grant { module, reach };
        let mut grants: Vec<_> =
            self.modules_named(entry).into_iter().map(|id| grant(id, Reach::Api)).collect();
        if let Some((name, part)) = entry.rsplit_once("::") {
            for id in self.modules_named(name) {
                let interface = self.modules.all[id].interfaces.iter().find(|name| *name == part);
                grants.extend(interface.map(|name| grant(id, Reach::Interface(name))));
                grants.extend((part == "*").then(|| grant(id, Reach::All)));
            }
        }
        grants
    }

    /// Whether the entry may name something that the scanner could not read.
    fn may_be_unseen(&self, entry: &str) -> bool {
        let (tree, from) = (self.tree, &self.modules.all[self.from]);
        let (first, _) = entry.split_once("::").unwrap_or((entry, ""));
        if self.modules_named(first).is_empty() {
            let mut around =
                std::iter::successors(Some(from.roots[0]), |&scope| tree.parent_module(scope));
            // Without a manifest there is no knowing which crates a module's crate depends on.
            let krate = &tree.crates[from.krate];
            return krate.externs.is_empty() && self.modules.owners[krate.root].is_some()
                || self.modules.is_unscanned_crate(tree, from.krate, first)
                || around.any(|scope| tree.may_generate(scope, first));
        }
        entry.rsplit_once("::").is_some_and(|(parent, last)| {
            let mut roots =
                self.modules_named(parent).into_iter().flat_map(|id| &self.modules.all[id].roots);
            roots.any(|&root| tree.may_generate(root, last))
        })
    }

    /// What is wrong with an entry, the entries that could be meant, and what to call those.
    fn diagnose(&self, entry: &str) -> (String, Vec<String>, &'static str) {
        let from = &self.modules.all[self.from].name;
        if let Some((name, part)) = entry.rsplit_once("::")
            && let Some(&id) = self.modules_named(name).first()
        {
            let module = &self.modules.all[id];
            let message = if module.submodules(self.tree).contains(&part) {
                format!(
                    "`{entry}` is internal: `{name}` does not list \"{part}\" in its `named_interfaces`"
                )
            } else {
                format!("module `{name}` has no named interface `{part}`")
            };
            let interfaces =
                module.interfaces.iter().map(|interface| format!("{name}::{interface}"));
            return (message, [name.to_owned()].into_iter().chain(interfaces).collect(), "choices");
        }
        let others = self.modules.all.iter().filter(|module| module.name != *from);
        let siblings = from.rsplit_once("::").map_or_default(|(parent, _)| format!("{parent}::"));
        let part = entry.rsplit_once("::").map(|(_, part)| part);
        let candidates = others.map(|module| {
            let name = module.name.trim_prefix(&siblings);
            match part.filter(|part| *part == "*" || module.interfaces.iter().any(|it| it == part))
            {
                Some(part) => format!("{name}::{part}"),
                None => name.to_owned(),
            }
        });
        let message = format!("unknown module `{entry}` in the `allowed_dependencies` of `{from}`");
        (message, candidates.collect(), "modules")
    }
}
