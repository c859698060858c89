//! Follows `mod`, `#[path]` and `include!` to the files they name, by rustc's rules.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::items::Head;
use super::{Context, CrateScan, Holds, Scanner, Syntax, attributes_in};
use crate::crates::CrateId;
use crate::source::{Delimiter, Kind, LexError, Location, MAX_NESTING, SourceFile, Span};
use crate::tree::{Bound, Crate, ItemKind, ModuleHeader, ScopeId, Shadow, Tree};
use crate::violation::{Violation, ViolationKind};

/// How much source one crate may have. A file counts each time it is included.
const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 50_000;

/// Where the files of a module's children are.
#[derive(Clone)]
pub(super) struct Directory {
    /// What `#[path]` is relative to.
    base: PathBuf,
    /// Where a plain `mod` is looked for: below `base` in a file not named `mod.rs`.
    children: PathBuf,
}

impl Directory {
    fn at(path: PathBuf) -> Self {
        Self { base: path.clone(), children: path }
    }

    fn of(file: &Path) -> Self {
        Self::at(file.parent().unwrap_or(file).to_owned())
    }
}

/// Reads a file of at most the size that a crate may have.
pub(crate) fn read_source(path: &Path) -> io::Result<String> {
    let size = std::fs::metadata(path)?.len();
    if size > MAX_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut text = String::with_capacity(size as usize);
    File::open(path)?.take(size).read_to_string(&mut text)?;
    Ok(text)
}

impl<'a> CrateScan<'a> {
    /// Adds to `tree` the crate whose root file, at `path`, holds `text`.
    pub fn run(
        tree: &'a mut Tree,
        name: String,
        externs: HashMap<String, Option<CrateId>>,
        path: &Path,
        text: String,
    ) {
        let (krate, root) = (tree.crates.len(), tree.scopes.len());
        tree.crates.push(Crate { name: name.clone(), root, externs });
        let mut scan = Self {
            tree,
            krate,
            macros: HashMap::new(),
            macro_order: Vec::new(),
            gates: HashMap::new(),
            open_files: Vec::new(),
            bytes_read: 0,
            depth: 0,
            refused: false,
        };
        let cx =
            Context { scope: root, condition: None, syntax: Syntax::Rust, holds: Holds::Items };
        scan.open_module(None, name, cx);
        scan.file(path, text, Directory::of(path), cx);
        scan.close_module(root);
    }

    fn open_module(&mut self, parent: Option<ScopeId>, name: String, cx: Context) -> ScopeId {
        let scope = self.push_scope(parent, self.tree.scopes.len());
        let header =
            ModuleHeader { name, end: scope + 1, condition: cx.condition, item: None, body: None };
        self.tree.scopes[scope].header = Some(Box::new(header));
        scope
    }

    fn close_module(&mut self, scope: ScopeId) {
        let end = self.tree.scopes.len();
        self.update_header(scope, |header| header.end = end);
    }

    fn start_body(&mut self, scope: ScopeId, file: usize, token: usize) {
        self.update_header(scope, |header| header.body = header.body.or(Some((file, token))));
    }

    /// Does nothing unless `scope` is a module.
    pub(super) fn update_header(&mut self, scope: ScopeId, update: impl FnOnce(&mut ModuleHeader)) {
        if let Some(header) = &mut self.tree.scopes[scope].header {
            update(header);
        }
    }

    fn file(&mut self, path: &Path, text: String, directory: Directory, cx: Context) {
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.open_files.contains(&identity) {
            return;
        }
        self.bytes_read += text.len() as u64;
        let (file, error) = SourceFile::new(path.to_owned(), text);
        let place = |at: usize| file.locate(Span { start: at as u32, end: at as u32 });
        match error {
            _ if self.bytes_read > MAX_BYTES || self.tree.files.len() == MAX_FILES => {
                return self.refuse_size(place(0));
            }
            Some(LexError::TooDeep(at)) => return self.refuse_nesting(place(at)),
            Some(LexError::Malformed(at)) => {
                let cause = "this bracket, string or comment is unpaired".to_owned();
                return self.unread(cause, place(at), cx);
            }
            None => {}
        }
        let (file, file_id) = (Arc::new(file), self.tree.files.len());
        self.tree.files.push(Arc::clone(&file));
        self.start_body(cx.scope, file_id, 0);
        self.open_files.push(identity);
        Scanner { scan: self, file: &file, file_id, directory }.walk(0..file.tokens.len(), cx);
        self.open_files.pop();
    }

    /// Under a `cfg` or in a macro's input, a file may well be absent.
    fn unread(&mut self, cause: String, place: Location, cx: Context) {
        self.tree.scopes[cx.scope].shadows.push(Shadow::Unread);
        if cx.condition.is_none() && cx.syntax == Syntax::Rust {
            self.tree.problems.push(Violation::new(ViolationKind::Unreadable, cause).at(place, ""));
        }
    }

    pub(super) fn refuse_nesting(&mut self, place: Location) {
        let cause = format!("the source nests more than {MAX_NESTING} levels deep");
        self.refuse(cause, "flatten it, or move it to a crate without `verify!()`", place);
    }

    fn refuse_size(&mut self, place: Location) {
        let size = MAX_BYTES >> 20;
        let cause = format!("the crate has more than {size} MiB or {MAX_FILES} files of source");
        self.refuse(cause, "move generated code to a crate without `verify!()`", place);
    }

    fn refuse(&mut self, cause: String, fix: &str, place: Location) {
        self.refused = true;
        let message = format!("cannot check module boundaries: {cause}");
        let problem = Violation::new(ViolationKind::TooLarge, message).at(place, "").help(fix);
        self.tree.problems.push(problem);
    }
}

impl Scanner<'_, '_> {
    /// Walks `mod name;` or `mod name { … }`.
    pub(super) fn module(
        &mut self,
        head: Head,
        name: usize,
        end: usize,
        cx: Context,
    ) -> Option<usize> {
        let (file, body) = (self.file, name + 1);
        let is_inline = file.kind(body) == Kind::Open(Delimiter::Brace);
        if body >= end || !is_inline && file.kind(body) != Kind::Punct(b';') {
            return None;
        }
        let attributes = attributes_in(file, head.attributes.clone());
        let macros = self.scan.macro_order.len();

        // The first `path` that applies wins, and each makes a module of its own.
        let mut otherwise = Some(cx);
        for attribute in attributes.iter().filter(|attribute| attribute.name == "path") {
            let (Some(mut cx), Some(path)) = (otherwise, file.string(attribute.input.start)) else {
                continue;
            };
            otherwise = None;
            if let Some(predicate) = &attribute.predicate {
                otherwise = Some(self.scan.unless(cx, std::slice::from_ref(predicate)));
                cx = self.scan.when(cx, predicate.clone());
            }
            self.module_variant(&head, name, Some(self.directory.base.join(path)), cx);
        }
        if let Some(cx) = otherwise {
            self.module_variant(&head, name, None, cx);
        }
        if !attributes.iter().any(|attribute| attribute.name == "macro_use") {
            self.scan.forget_macros(macros);
        }
        Some(file.after(body))
    }

    fn module_variant(&mut self, head: &Head, name: usize, path: Option<PathBuf>, cx: Context) {
        let (word, body) = (self.file.word(name), name + 1);
        let scope = self.scan.open_module(Some(cx.scope), word.to_owned(), cx);
        let item = self.add_item(ItemKind::Module(scope), head, name, cx);
        self.scan.bind(word, cx.scope, head.visibility, Bound::Item(item));
        self.scan.update_header(scope, |header| header.item = Some(item));

        let cx = Context { scope, ..cx };
        let children = self.directory.children.join(word);
        if self.file.kind(body) == Kind::Open(Delimiter::Brace) {
            let inner = Directory::at(path.unwrap_or(children));
            let outer = std::mem::replace(&mut self.directory, inner);
            self.scan.start_body(scope, self.file_id, body + 1);
            self.walk(self.file.inside(body), cx);
            self.directory = outer;
        } else if let Some(path) = path {
            self.enter(&path, Directory::of(&path), name, cx);
        } else if children.join("mod.rs").exists() {
            self.enter(&children.join("mod.rs"), Directory::at(children), name, cx);
        } else {
            let (path, base) = (children.with_extension("rs"), self.directory.children.clone());
            self.enter(&path, Directory { base, children }, name, cx);
        }
        self.scan.close_module(scope);
    }

    /// Follows `include!("file")`. A computed path, as into `OUT_DIR`, cannot be followed.
    pub(super) fn include(&mut self, input: Range<usize>, cx: Context) {
        match self.file.string(input.start) {
            Some(relative) => {
                let path = Directory::of(&self.file.path).base.join(relative);
                self.enter(&path, Directory::of(&path), input.start, cx);
            }
            None if cx.binds() => self.scan.tree.scopes[cx.scope].shadows.push(Shadow::Unread),
            None => {}
        }
    }

    /// Scans the file that the token `origin` names.
    fn enter(&mut self, path: &Path, directory: Directory, origin: usize, cx: Context) {
        if self.scan.refused {
            return;
        }
        let place = || self.file.locate(self.file.tokens[origin].span);
        match read_source(path) {
            Ok(text) if cx.syntax == Syntax::Foreign => {
                self.scan.file(path, text, directory, Context { syntax: Syntax::Rust, ..cx });
            }
            Ok(text) => self.scan.file(path, text, directory, cx),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                self.scan.refuse_size(place())
            }
            Err(error) => {
                self.scan.unread(format!("cannot read {}: {error}", path.display()), place(), cx);
            }
        }
    }
}
