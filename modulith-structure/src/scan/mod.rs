//! Walks a crate's tokens and fills the [`Tree`].
//!
//! This is no parser. It knows where items start and end, and takes every other run of
//! `name::name` for a path, so it reads macro arguments and unknown syntax as well as plain code.

mod attributes;
mod extent;
mod files;
mod imports;
mod items;
mod macros;
mod paths;

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

pub(crate) use attributes::{Attribute, attributes_in};
use files::Directory;
pub(crate) use files::read_source;

use crate::crates::CrateId;
use crate::source::{Delimiter, Kind, MAX_NESTING, SourceFile};
use crate::tree::{
    Binding, Bound, Condition, ConditionId, FileId, ItemId, Scope, ScopeId, Tree, Visibility,
};

/// The scan of one crate.
pub(crate) struct CrateScan<'a> {
    tree: &'a mut Tree,
    krate: CrateId,
    /// The `macro_rules!` in textual scope: the latest of each name is last.
    macros: HashMap<String, Vec<ItemId>>,
    macro_order: Vec<ItemId>,
    /// By macro: the predicates that it puts on its input, as in `$(#[cfg(unix)] $item)*`.
    gates: HashMap<ItemId, Vec<String>>,
    /// The files being scanned, so that one which includes itself is not entered again.
    open_files: Vec<PathBuf>,
    bytes_read: u64,
    depth: usize,
    /// Set once a limit is passed; nothing more is scanned.
    refused: bool,
}

/// The scan of one file.
struct Scanner<'a, 'b> {
    scan: &'a mut CrateScan<'b>,
    file: &'a SourceFile,
    file_id: FileId,
    directory: Directory,
}

/// What surrounds the tokens being walked.
#[derive(Clone, Copy)]
struct Context {
    scope: ScopeId,
    condition: Option<ConditionId>,
    syntax: Syntax,
    holds: Holds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Rust,
    /// The input of an unknown macro or attribute, where a lone name may mean anything.
    Foreign,
    /// The body of a `macro_rules!`, where only paths from `crate` mean the same at every call.
    Template,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    /// Items that bind their names in the scope.
    Items,
    /// The items of an `impl` or a trait.
    Members,
    Variants,
    Expressions,
}

impl Context {
    fn holding(self, holds: Holds) -> Self {
        Self { holds, ..self }
    }

    /// The context of a macro's or an attribute's input.
    fn foreign(self) -> Self {
        match self.syntax {
            Syntax::Template => self,
            _ => Self { syntax: Syntax::Foreign, ..self },
        }
    }

    fn binds(self) -> bool {
        matches!((self.holds, self.syntax), (Holds::Items, Syntax::Rust | Syntax::Foreign))
    }
}

impl Scanner<'_, '_> {
    fn walk(&mut self, range: Range<usize>, mut cx: Context) {
        let (start, end) = (range.start, range.end);
        if start >= end || self.scan.refused {
            return;
        }
        if self.scan.depth == MAX_NESTING {
            return self.scan.refuse_nesting(self.file.locate(self.file.tokens[start].span));
        }
        self.scan.depth += 1;
        let tokens = &*self.file.tokens;
        let mut at = start;
        while at < end {
            let token = &tokens[at];
            at = match token.kind {
                Kind::Punct(b'#') => self.attributed(at, end, &mut cx),
                Kind::Open(Delimiter::Brace) => {
                    let scope = self.scan.open_scope(cx.scope);
                    self.block(at, Context { scope, holds: Holds::Items, ..cx })
                }
                Kind::Open(_) => {
                    let next = token.next as usize;
                    self.walk(at + 1..next - 1, Context { holds: Holds::Expressions, ..cx });
                    next
                }
                // `union Name` and `safe static` start with no keyword.
                Kind::Ident
                    if at + 1 == end
                        || !matches!(
                            tokens[at + 1].kind,
                            Kind::Ident | Kind::Fn | Kind::Static
                        ) =>
                {
                    self.path(at, end, cx)
                }
                Kind::Crate | Kind::Super | Kind::SelfValue | Kind::PathSep => {
                    self.path(at, end, cx)
                }
                Kind::Ident
                | Kind::Pub
                | Kind::Use
                | Kind::Mod
                | Kind::Fn
                | Kind::Struct
                | Kind::Enum
                | Kind::Trait
                | Kind::Type
                | Kind::Const
                | Kind::Static
                | Kind::Impl
                | Kind::Extern
                | Kind::Async
                | Kind::Unsafe
                | Kind::MacroRules
                    if at == start || self.starts_statement(at) =>
                {
                    self.item(at..at, end, cx).unwrap_or(at + 1)
                }
                _ => at + 1,
            };
        }
        self.scan.depth -= 1;
    }

    /// Walks the group at `open`, whose macros go out of scope with it.
    fn block(&mut self, open: usize, cx: Context) -> usize {
        let macros = self.scan.macro_order.len();
        self.walk(self.file.inside(open), cx);
        self.scan.forget_macros(macros);
        self.file.after(open)
    }

    fn starts_statement(&self, at: usize) -> bool {
        matches!(
            self.file.kind_before(at),
            Kind::End
                | Kind::Punct(b';')
                | Kind::Open(Delimiter::Brace)
                | Kind::Close(Delimiter::Brace | Delimiter::Bracket)
        )
    }
}

impl CrateScan<'_> {
    fn open_scope(&mut self, parent: ScopeId) -> ScopeId {
        let module = self.tree.scopes[parent].module;
        self.push_scope(Some(parent), module)
    }

    fn push_scope(&mut self, parent: Option<ScopeId>, module: ScopeId) -> ScopeId {
        self.tree.scopes.push(Scope {
            parent,
            krate: self.krate,
            module,
            binds_names: false,
            globs: Vec::new(),
            shadows: Vec::new(),
            header: None,
        });
        self.tree.scopes.len() - 1
    }

    fn bind(&mut self, name: &str, scope: ScopeId, visibility: Visibility, to: Bound) {
        if !matches!(name.as_bytes(), b"_") {
            self.tree.scopes[scope].binds_names = true;
            let bindings = self.tree.bindings.entry(name.to_owned()).or_default();
            bindings.push(Binding { scope, visibility, to });
        }
    }

    /// `cx`, where `predicate` holds too.
    fn when(&mut self, cx: Context, mut predicate: String) -> Context {
        predicate.truncate(predicate.trim_end_matches(',').len());
        let (parent, krate) = (cx.condition, self.krate);
        self.tree.conditions.push(Condition { parent, krate, predicate });
        Context { condition: Some(self.tree.conditions.len() - 1), ..cx }
    }

    /// `cx`, where none of the `earlier` alternatives holds.
    fn unless(&mut self, cx: Context, earlier: &[String]) -> Context {
        earlier.iter().fold(cx, |cx, predicate| self.when(cx, format!("not({predicate})")))
    }
}
