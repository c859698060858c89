//! What the scanner finds in an application's crates: scopes, the names they bind, and the paths
//! written in them. Nothing here is resolved yet.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::crates::{CrateId, Predicates};
use crate::options::{ModuleOptions, VerifyOptions};
use crate::source::{Location, SourceFile, Span};
use crate::violation::Violation;

pub(crate) type FileId = usize;
pub(crate) type ScopeId = usize;
pub(crate) type ItemId = usize;
pub(crate) type ReferenceId = usize;
pub(crate) type ConditionId = usize;

#[derive(Default)]
pub(crate) struct Tree {
    pub crates: Vec<Crate>,
    pub files: Vec<Arc<SourceFile>>,
    /// In the order of a depth-first walk.
    pub scopes: Vec<Scope>,
    pub items: Vec<Item>,
    pub references: Vec<Reference>,
    /// Every binding of each name, sorted by scope once scanning is over.
    pub bindings: HashMap<String, Vec<Binding>>,
    pub conditions: Vec<Condition>,
    pub declarations: Vec<Call<ModuleOptions>>,
    pub verifications: Vec<Call<VerifyOptions>>,
    /// What kept source from being read.
    pub problems: Vec<Violation>,
}

pub(crate) struct Crate {
    pub name: String,
    pub root: ScopeId,
    /// The crates that it can name, each with its id if it was scanned.
    pub externs: HashMap<String, Option<CrateId>>,
}

/// A Rust module, a block, or the generics and body of an item.
pub(crate) struct Scope {
    pub parent: Option<ScopeId>,
    pub krate: CrateId,
    /// The nearest Rust module: the scope itself if it is one.
    pub module: ScopeId,
    pub binds_names: bool,
    pub globs: Vec<Binding>,
    pub shadows: Vec<Shadow>,
    pub header: Option<Box<ModuleHeader>>,
}

/// What only the scope of a Rust module has.
pub(crate) struct ModuleHeader {
    pub name: String,
    /// One past its last descendant.
    pub end: ScopeId,
    pub condition: Option<ConditionId>,
    /// Its `mod` item; a crate root has none.
    pub item: Option<ItemId>,
    /// Its file and first token, where its inner doc comment stands.
    pub body: Option<(FileId, usize)>,
}

/// Source that may bind names in a way that the scanner does not follow.
pub(crate) enum Shadow {
    /// The patterns in these tokens bind local variables.
    Locals(FileId, Range<usize>),
    /// A macro may define any name among these tokens.
    MacroInput(FileId, Range<usize>),
    /// Source that could not be read may define anything.
    Unread,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ItemKind {
    Module(ScopeId),
    Function,
    Struct,
    Enum,
    Trait,
    Alias,
    Constant,
    Macro,
}

pub(crate) struct Item {
    pub kind: ItemKind,
    pub file: FileId,
    pub scope: ScopeId,
    pub condition: Option<ConditionId>,
    pub attributes: Range<usize>,
    /// The token of its name.
    pub name: usize,
    /// One past its last token.
    pub end: usize,
    /// The paths that a type alias, or a macro with one rule, stands for.
    pub expansion: Range<ReferenceId>,
}

/// The Rust module within which a name can be used; `None` for `pub`.
pub(crate) type Visibility = Option<ScopeId>;

#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub scope: ScopeId,
    pub visibility: Visibility,
    pub to: Bound,
}

#[derive(Clone, Copy)]
pub(crate) enum Bound {
    Item(ItemId),
    Import(ReferenceId),
    GenericParameter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A leaf of a `use` tree.
    Import,
    /// The path before `::*`.
    Glob,
    /// A path in a type, an expression or a pattern.
    Path,
    Macro,
}

/// A path as it is written.
pub(crate) struct Reference {
    pub role: Role,
    pub file: FileId,
    pub scope: ScopeId,
    pub condition: Option<ConditionId>,
    /// Whether it starts with `::`.
    pub global: bool,
    pub segments: Box<[Span]>,
    pub span: Span,
    /// The `macro_rules!` of this name that precedes it in the text.
    pub textual_macro: Option<ItemId>,
}

/// One `cfg` predicate, within those around it.
pub(crate) struct Condition {
    pub parent: Option<ConditionId>,
    pub krate: CrateId,
    pub predicate: String,
}

/// A call of `module!` or `verify!`.
pub(crate) struct Call<Options> {
    pub file: FileId,
    pub scope: ScopeId,
    pub condition: Option<ConditionId>,
    pub options: Options,
}

impl Tree {
    /// Whether `scope` lies in the Rust module `module`, at any depth.
    pub fn contains(&self, module: ScopeId, scope: ScopeId) -> bool {
        match &self.scopes[module].header {
            Some(header) => module <= scope && scope < header.end,
            None => false,
        }
    }

    /// What `super` means in `scope`.
    pub fn parent_module(&self, scope: ScopeId) -> Option<ScopeId> {
        let parent = self.scopes[self.scopes[scope].module].parent?;
        Some(self.scopes[parent].module)
    }

    /// The names of the crate and of the Rust modules down to `scope`.
    pub fn path(&self, scope: ScopeId) -> Vec<&str> {
        let modules =
            std::iter::successors(Some(self.scopes[scope].module), |&at| self.parent_module(at));
        let mut names: Vec<&str> =
            modules.filter_map(|at| Some(&*self.scopes[at].header.as_ref()?.name)).collect();
        names.reverse();
        names
    }

    /// Whether a macro or unread source could define `name` in `scope`.
    pub fn may_generate(&self, scope: ScopeId, name: &str) -> bool {
        self.scopes[scope].shadows.iter().any(|shadow| match shadow {
            Shadow::MacroInput(file, input) => {
                input.clone().any(|at| self.files[*file].word(at) == name)
            }
            Shadow::Unread => true,
            Shadow::Locals(..) => false,
        })
    }

    pub fn item_name(&self, item: ItemId) -> &str {
        let item = &self.items[item];
        self.files[item.file].word(item.name)
    }

    pub fn locate(&self, reference: ReferenceId) -> Location {
        let reference = &self.references[reference];
        self.files[reference.file].locate(reference.span)
    }

    /// `condition` and the conditions around it.
    pub fn enclosing(&self, condition: Option<ConditionId>) -> impl Iterator<Item = &Condition> {
        let get = |id: Option<ConditionId>| id.map(|id| &self.conditions[id]);
        std::iter::successors(get(condition), move |condition| get(condition.parent))
    }

    /// The predicates that must all hold for `conditions` to.
    pub fn predicates(&self, conditions: impl IntoIterator<Item = ConditionId>) -> Predicates {
        let all = conditions.into_iter().flat_map(|id| self.enclosing(Some(id)));
        all.map(|condition| (condition.krate, condition.predicate.clone())).collect()
    }

    pub fn is_test_only(&self, condition: Option<ConditionId>) -> bool {
        self.enclosing(condition).any(|Condition { predicate, .. }| {
            predicate == "test"
                || predicate.starts_with("all(test,")
                || predicate.starts_with("all(") && predicate.ends_with(",test)")
        })
    }
}
