//! Checks a macro's options with the parser that the scanner uses, and puts its error on a token.

use modulith_structure::macro_support::OptionError;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

pub(super) fn check<T>(
    input: TokenStream,
    parser: fn(&str) -> Result<T, OptionError>,
) -> Result<T, TokenStream> {
    let mut written = Written::default();
    written.add(input);
    parser(&written.text).map_err(|OptionError { offset, message }| {
        let token = written.tokens.iter().rfind(|(start, _)| *start <= offset);
        let span = token.map_or_else(Span::call_site, |(_, span)| *span);
        syn::Error::new(span, message).into_compile_error()
    })
}

/// Tokens as text, and where in it each one starts.
#[derive(Default)]
struct Written {
    text: String,
    tokens: Vec<(usize, Span)>,
}

impl Written {
    fn add(&mut self, tokens: TokenStream) {
        for token in tokens {
            self.tokens.push((self.text.len(), token.span()));
            match token {
                TokenTree::Group(group) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Parenthesis => ("(", ")"),
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::None => ("", ""),
                    };
                    self.text += open;
                    self.add(group.stream());
                    self.text += close;
                }
                token => self.text += &format!("{token} "),
            }
        }
    }
}
