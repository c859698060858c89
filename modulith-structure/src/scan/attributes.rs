//! Attributes: the conditions they set and the paths they name.

use std::ops::Range;

use super::{Context, Holds, Scanner, Syntax};
use crate::source::{Delimiter, Kind, SourceFile, Span};
use crate::tree::Role;

/// The keys of `#[serde(…)]` whose strings are paths.
const SERDE_PATHS: [&str; 10] = [
    "default",
    "deserialize_with",
    "from",
    "getter",
    "into",
    "remote",
    "serialize_with",
    "skip_serializing_if",
    "try_from",
    "with",
];

/// One attribute, taken out of any `cfg_attr` around it.
pub(crate) struct Attribute<'a> {
    /// The last segment of its path.
    pub name: &'a str,
    /// What stands in its brackets or after its `=`.
    pub input: Range<usize>,
    /// The predicate under which `cfg_attr` applies it.
    pub predicate: Option<String>,
    tokens: Range<usize>,
}

impl Attribute<'_> {
    pub fn declares_event(&self) -> bool {
        matches!(self.name, "event" | "externalized")
    }
}

/// The attributes in `range`, which holds nothing else.
pub(crate) fn attributes_in(file: &SourceFile, range: Range<usize>) -> Vec<Attribute<'_>> {
    let mut found = Vec::new();
    let mut at = range.start;
    while at < range.end {
        if let Kind::Open(_) = file.kind(at) {
            unwrap(file, file.inside(at), None, &mut found);
        }
        at = file.after(at);
    }
    found
}

fn unwrap<'a>(
    file: &'a SourceFile,
    tokens: Range<usize>,
    predicate: Option<String>,
    found: &mut Vec<Attribute<'a>>,
) {
    let mut at = tokens.start;
    while at < tokens.end && !matches!(file.kind(at), Kind::Open(_) | Kind::Punct(b'=')) {
        at += 1;
    }
    let input = match file.kind(at) {
        Kind::Open(_) if at < tokens.end => file.inside(at),
        _ => at + 1..tokens.end,
    };
    let name = file.word(at - 1);
    if !matches!(name.as_bytes(), b"cfg_attr") {
        return found.push(Attribute { name, input, predicate, tokens });
    }
    let mut parts = file.split_commas(input).into_iter();
    let Some(inner) = parts.next().map(|part| file.compact(part)) else { return };
    let predicate = match predicate {
        Some(outer) => format!("all({outer},{inner})"),
        None => inner,
    };
    for part in parts {
        unwrap(file, part, Some(predicate.clone()), found);
    }
}

impl Scanner<'_, '_> {
    /// Walks the attributes at `at` and what they apply to. An inner one changes `cx`.
    pub(super) fn attributed(&mut self, at: usize, end: usize, cx: &mut Context) -> usize {
        let file = self.file;
        let opens = |at| at < end && matches!(file.kind(at), Kind::Open(Delimiter::Bracket));
        if matches!(file.kind(at + 1), Kind::Punct(b'!')) && opens(at + 2) {
            let next = file.after(at + 2);
            *cx = self.apply(at..next, *cx);
            self.scan.update_header(cx.scope, |header| header.condition = cx.condition);
            return next;
        }
        let mut target = at;
        while matches!(file.kind(target), Kind::Punct(b'#')) && opens(target + 1) {
            target = file.after(target + 1);
        }
        if target == at {
            return at + 1;
        }
        let inner = self.apply(at..target, *cx);
        let item = self.item(at..target, end, inner);
        if inner.condition == cx.condition {
            return item.unwrap_or(target);
        }
        let next = item.unwrap_or_else(|| {
            let next = self.element_end(target, end);
            self.walk(target..next, inner);
            next
        });
        if cx.syntax == Syntax::Template {
            self.gate_macro_input(at..target, target..next);
        }
        next
    }

    /// Records the paths in the attributes, and returns the context of what they apply to.
    fn apply(&mut self, range: Range<usize>, mut cx: Context) -> Context {
        let attributes = attributes_in(self.file, range);
        for attribute in &attributes {
            let predicate = match attribute.name.as_bytes() {
                b"cfg" => self.file.compact(attribute.input.clone()),
                b"test" | b"bench" | b"rstest" | b"test_case" => "test".to_owned(),
                _ => continue,
            };
            let predicate = match &attribute.predicate {
                Some(applies) => format!("any(not({applies}),{predicate})"),
                None => predicate,
            };
            cx = self.scan.when(cx, predicate);
        }
        for attribute in attributes {
            if let b"cfg" | b"doc" | b"inline" | b"allow" | b"expect" | b"warn" | b"deny"
            | b"forbid" = attribute.name.as_bytes()
            {
                continue;
            }
            let mut cx = cx.foreign().holding(Holds::Expressions);
            if let Some(predicate) = attribute.predicate {
                cx = self.scan.when(cx, predicate);
            }
            self.walk(attribute.tokens, cx);
            if let b"serde" | b"contract" = attribute.name.as_bytes() {
                self.known_arguments(attribute.name, attribute.input, cx);
            }
        }
        cx
    }

    /// Records the paths that only knowledge of the attribute reveals.
    fn known_arguments(&mut self, attribute: &str, input: Range<usize>, cx: Context) {
        if cx.syntax == Syntax::Template {
            return;
        }
        for argument in self.file.split_commas(input).into_iter().filter(|part| part.len() == 3) {
            let (key, value) = (self.file.word(argument.start), argument.start + 2);
            let span = self.file.tokens[value].span;
            let segments = match (attribute, self.file.kind(value)) {
                ("contract", Kind::Ident) if key == "from" => Some(vec![span]),
                ("serde", Kind::Str) if SERDE_PATHS.contains(&key) => self.path_in_string(span),
                _ => None,
            };
            if let Some(segments) = segments {
                self.record(Role::Path, false, segments, span, cx);
            }
        }
    }

    fn path_in_string(&self, literal: Span) -> Option<Vec<Span>> {
        let path = self.file.slice(literal).strip_circumfix('"', '"')?;
        let mut start = literal.start + 1;
        let segment = |name: &str| {
            let span = Span { start, end: start + name.len() as u32 };
            start = span.end + 2;
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            is_name.then_some(span)
        };
        // A lone name could be a variable's as well, and is left alone like one.
        path.split("::").map(segment).collect::<Option<Vec<_>>>().filter(|path| path.len() > 1)
    }
}
