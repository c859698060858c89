//! Doc comments, read from the gaps between tokens.

use super::lexer::block_comment_end;
use super::{Delimiter, Kind, SourceFile};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doc {
    /// `///`, `/**` and `#[doc]`, before an item.
    Outer,
    /// `//!`, `/*!` and `#![doc]`, at the start of a module.
    Inner,
}

impl SourceFile {
    /// The doc comments before token `at` and among the attributes that start there.
    pub fn doc(&self, mut at: usize, style: Doc) -> String {
        let mut lines = Vec::new();
        loop {
            self.comments_before(at, style, &mut lines);
            let open = at + 1 + usize::from(style == Doc::Inner);
            if self.kind(at) != Kind::Punct(b'#')
                || self.kind(open) != Kind::Open(Delimiter::Bracket)
            {
                break;
            }
            if let ("doc", Some(text)) = (self.word(open + 1), self.string(open + 3)) {
                lines.extend(text.lines().map(str::to_owned));
            }
            at = self.after(open);
        }
        let lines: Vec<_> = lines.iter().map(|line| line.trim_prefix(' ').trim_end()).collect();
        lines.join("\n").trim().to_owned()
    }

    fn comments_before(&self, at: usize, style: Doc, lines: &mut Vec<String>) {
        let start =
            at.checked_sub(1).map_or_default(|before| self.tokens[before].span.end as usize);
        let end = self.tokens.get(at).map_or(self.text.len(), |token| token.span.start as usize);
        let mut gap = &self.text[start..end];
        while let Some(slash) = gap.find('/') {
            let length = match gap[slash..].starts_with("/*") {
                true => block_comment_end(gap.as_bytes(), slash),
                false => gap[slash..].find('\n').map(|length| slash + length),
            };
            let (comment, rest) = gap.split_at(length.unwrap_or(gap.len()));
            gap = rest;
            match (&comment.as_bytes()[slash..], style) {
                ([b'/', b'/', b'/', b'/', ..] | [b'/', b'*', b'*', b'*' | b'/', ..], _) => {}
                ([b'/', b'/', b'/', ..], Doc::Outer) | ([b'/', b'/', b'!', ..], Doc::Inner) => {
                    lines.push(comment[slash + 3..].to_owned());
                }
                ([b'/', b'*', b'*', ..], Doc::Outer) | ([b'/', b'*', b'!', ..], Doc::Inner) => {
                    let text =
                        comment[slash + 3..].trim_end_matches("*/").lines().map(str::trim_start);
                    lines.extend(text.map(|line| line.trim_prefix('*').to_owned()));
                }
                _ => {}
            }
        }
    }
}
