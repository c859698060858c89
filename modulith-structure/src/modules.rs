//! Which Rust modules are application modules, and which one each scope belongs to.

use std::collections::HashMap;

use crate::crates::CrateId;
use crate::options::Text;
use crate::suggest;
use crate::tree::{Bound, ItemKind, ScopeId, Tree};

pub(crate) type ModuleId = usize;

/// An application module. Its declarations under different `cfg`s are merged into the most lenient.
pub(crate) struct Module {
    /// Its path from the crate root, after the crate's name if the whole crate is a module.
    pub name: String,
    pub krate: CrateId,
    pub parent: Option<ModuleId>,
    /// Its Rust module: several, if `cfg` chooses among them.
    pub roots: Vec<ScopeId>,
    /// Indices into `Tree::declarations`.
    pub declarations: Vec<usize>,
    pub interfaces: Vec<String>,
    pub open: bool,
    pub shared: bool,
}

pub(crate) struct Modules {
    /// A module comes after the one that it is nested in.
    pub all: Vec<Module>,
    /// A crate and another's top-level module can share a name.
    pub by_name: HashMap<String, Vec<ModuleId>>,
    /// By scope. The code of the crate root has no owner.
    pub owners: Box<[Option<ModuleId>]>,
}

impl Modules {
    pub fn of(tree: &Tree) -> Self {
        let mut declarations: HashMap<ScopeId, Vec<usize>> = HashMap::new();
        for (index, declaration) in tree.declarations.iter().enumerate() {
            declarations.entry(declaration.scope).or_default().push(index);
        }
        let mut all: Vec<Module> = Vec::new();
        let mut by_name: HashMap<String, Vec<ModuleId>> = HashMap::new();
        let mut owners = vec![None; tree.scopes.len()].into_boxed_slice();
        for (id, scope) in tree.scopes.iter().enumerate() {
            let parent = match scope.parent {
                Some(parent) => owners[parent],
                None => None,
            };
            owners[id] = parent;
            let Some(header) = &scope.header else { continue };
            let (krate, root) = (scope.krate, tree.crates[scope.krate].root);
            let declared = declarations.remove(&id).unwrap_or_default();
            // The root's own tests and their helpers are the root's code.
            let is_top_level = parent.is_none()
                && scope.parent == Some(root)
                && !tree.is_test_only(header.condition);
            if declared.is_empty() && !is_top_level {
                continue;
            }
            let in_module_crate = id == root || owners[root].is_some();
            let name = tree.path(id)[usize::from(!in_module_crate)..].join("::");
            let namesakes = by_name.entry(name.clone()).or_default();
            let earlier = namesakes.iter().copied().find(|&module| all[module].krate == krate);
            let module = earlier.unwrap_or_else(|| {
                namesakes.push(all.len());
                let (roots, declarations, interfaces) = Default::default();
                let (open, shared) = (false, false);
                all.push(Module {
                    name,
                    krate,
                    parent,
                    roots,
                    declarations,
                    interfaces,
                    open,
                    shared,
                });
                all.len() - 1
            });
            owners[id] = Some(module);
            all[module].roots.push(id);
            all[module].declarations.extend(declared);
        }
        for module in &mut all {
            module.apply_declarations(tree);
        }
        Self { all, by_name, owners }
    }

    /// Whether `inner` is `outer` or is nested in it.
    pub fn contains(&self, outer: ModuleId, mut inner: ModuleId) -> bool {
        while inner > outer
            && let Some(parent) = self.all[inner].parent
        {
            inner = parent;
        }
        inner == outer
    }

    /// The outermost module that contains `module` but not `other`.
    pub fn apart_from(&self, module: ModuleId, other: Option<ModuleId>) -> Option<ModuleId> {
        let mut outermost = None;
        let mut next = Some(module);
        while let Some(module) = next
            && !matches!(other, Some(other) if self.contains(module, other))
        {
            (outermost, next) = (next, self.all[module].parent);
        }
        outermost
    }

    /// Whether, in `krate`, `name` is a dependency whose source is not read, and is no module.
    pub fn is_unscanned_crate(&self, tree: &Tree, krate: CrateId, name: &str) -> bool {
        tree.crates[krate].externs.get(&name.replace('-', "_")) == Some(&None)
            && !self.by_name.contains_key(name)
    }

    /// The application module whose Rust module `scope` is.
    pub fn rooted_at(&self, scope: ScopeId) -> Option<ModuleId> {
        self.owners[scope].filter(|&module| self.all[module].roots.contains(&scope))
    }
}

impl Module {
    fn apply_declarations(&mut self, tree: &Tree) {
        for &declaration in &self.declarations {
            let options = &tree.declarations[declaration].options;
            self.open |= options.open;
            self.shared |= options.shared;
        }
        let calls = self.declarations.iter().map(|&index| &tree.declarations[index]);
        for Text { value, .. } in calls.flat_map(|call| &call.options.named_interfaces) {
            // A misspelt name is reported once, and until then stands for what was meant.
            let meant = match self.may_have_submodule(tree, value) {
                true => None,
                false => suggest::nearest(value, self.submodules(tree)),
            };
            let name = meant.unwrap_or(value).to_owned();
            if !self.interfaces.contains(&name) {
                self.interfaces.push(name);
            }
        }
    }

    /// The names of the Rust modules directly within it.
    pub fn submodules<'t>(&self, tree: &'t Tree) -> Vec<&'t str> {
        let children = self.roots.iter().flat_map(|&root| {
            let descendants = tree.scopes[root..].iter().zip(root..);
            let descendants = descendants.take_while(move |&(_, id)| tree.contains(root, id));
            descendants.filter(move |(scope, _)| scope.parent == Some(root))
        });
        children.filter_map(|(scope, _)| Some(scope.header.as_ref()?.name.as_str())).collect()
    }

    /// Whether `name` is, or for all the scanner can tell may be, a module in its root.
    pub fn may_have_submodule(&self, tree: &Tree, name: &str) -> bool {
        let bindings = tree.bindings.get(name).into_iter().flatten();
        let mut here = bindings.filter(|binding| self.roots.contains(&binding.scope));
        here.any(|binding| match binding.to {
            Bound::Item(item) => matches!(tree.items[item].kind, ItemKind::Module(_)),
            _ => true,
        }) || self.roots.iter().any(|&root| tree.may_generate(root, name))
    }
}
