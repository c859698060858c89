//! The argument list that all attributes share: `"text", name = value, flag`.

use modulith_util::suggest::nearest;
use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, Ident, Lit, LitStr, Result, Token};

pub(crate) struct Arguments {
    pub leading: Option<LitStr>,
    options: Vec<(Ident, Option<Expr>)>,
}

impl Arguments {
    /// Refuses an option that is not `known`, or is given twice.
    pub fn parse(tokens: TokenStream, known: &[&str]) -> Result<Self> {
        let parser = |input: ParseStream| {
            let leading = if input.peek(LitStr) { Some(input.parse()?) } else { None };
            let mut this = Self { leading, options: Vec::new() };
            while !input.is_empty() {
                if this.leading.is_some() || !this.options.is_empty() {
                    input.parse::<Token![,]>()?;
                }
                if !input.is_empty() {
                    this.parse_option(input, known)?;
                }
            }
            Ok(this)
        };
        parser.parse2(tokens)
    }

    fn parse_option(&mut self, input: ParseStream, known: &[&str]) -> Result<()> {
        let name = Ident::parse_any(input).map_err(|error| {
            Error::new(error.span(), format!("expected an option: {}", listed(known)))
        })?;
        if !known.iter().any(|known| name == known) {
            let advice = suggest(&name.to_string(), known, "the options are");
            return Err(Error::new(name.span(), format!("unknown option `{name}`; {advice}")));
        }
        if self.span(&name.to_string()).is_some() {
            return Err(Error::new(name.span(), format!("`{name}` is given twice; remove one")));
        }
        let value = input.parse::<Option<Token![=]>>()?.map(|_| input.parse()).transpose()?;
        self.options.push((name, value));
        Ok(())
    }

    fn find(&self, name: &str) -> Option<&(Ident, Option<Expr>)> {
        self.options.iter().find(|(option, _)| option == name)
    }

    /// Where the option is, if it is given.
    pub fn span(&self, name: &str) -> Option<Span> {
        self.find(name).map(|(option, _)| option.span())
    }

    /// Refuses a leading string, which only `#[externalized]` and `#[subscriber]` have.
    pub fn without_leading(self, fix: &str) -> Result<Self> {
        match &self.leading {
            Some(text) => Err(Error::new(text.span(), format!("unexpected string; {fix}"))),
            None => Ok(self),
        }
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        match self.find(name) {
            Some((_, Some(value))) => Err(Error::new_spanned(
                value,
                format!("`{name}` takes no value; write just `{name}`"),
            )),
            found => Ok(found.is_some()),
        }
    }

    /// The option's value as `convert` reads it. If that gives `None`, the error shows `example`.
    pub fn value<T>(
        &self,
        name: &str,
        example: &str,
        convert: impl FnOnce(&Expr) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some((option, value)) = self.find(name) else { return Ok(None) };
        let expected = format!("expected something like `{name} = {example}`");
        let mut value = value.as_ref().ok_or_else(|| Error::new(option.span(), &expected))?;
        // What a `macro_rules!` macro passes on arrives in an invisible group.
        while let Expr::Group(group) = value {
            value = &group.expr;
        }
        convert(value).map(Some).ok_or_else(|| Error::new_spanned(value, expected))
    }

    /// A string that is fit to be a name.
    pub fn name(&self, name: &str, example: &str) -> Result<Option<String>> {
        let is_name =
            |text: &String| (1..=255).contains(&text.len()) && !text.contains(char::is_control);
        self.value(name, &format!("{example:?}"), |value| string(value).filter(is_name))
    }

    /// A string that is fit to name one topic.
    pub fn topic(&self, name: &str) -> Result<Option<String>> {
        let topic =
            self.value(name, "\"order-events\"", |value| Some((string(value)?, value.span())))?;
        let Some((topic, span)) = topic else { return Ok(None) };
        check_broker_name(&topic, "topic").map_err(|fault| Error::new(span, fault))?;
        Ok(Some(topic))
    }

    /// A number from 1 to `most`.
    pub fn count(&self, name: &str, most: u32) -> Result<Option<u32>> {
        let count = self.value(name, "8", |value| match value {
            Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => {
                Some((number.base10_parse().ok(), number.span()))
            }
            _ => None,
        })?;
        let in_range = |(count, span): (Option<u32>, _)| {
            let count = count.filter(|count| (1..=most).contains(count));
            count.ok_or_else(|| Error::new(span, format!("`{name}` must be from 1 to {most}")))
        };
        count.map(in_range).transpose()
    }
}

pub(crate) fn string(value: &Expr) -> Option<String> {
    match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    }
}

/// Checks what all brokers agree on; each transport checks the rest at start.
pub(crate) fn check_broker_name(name: &str, kind: &str) -> std::result::Result<(), String> {
    match name.chars().find(|&it| !it.is_ascii_alphanumeric() && !"-_.~+%/".contains(it)) {
        Some(stray) => Err(format!("a {kind} cannot contain {stray:?}")),
        None if !(1..=255).contains(&name.len()) => {
            Err(format!("a {kind} has 1 to 255 characters"))
        }
        None => Ok(()),
    }
}

/// Names the candidate that `wrong` is probably a slip for, or else all of them.
pub(crate) fn suggest(wrong: &str, candidates: &[impl AsRef<str>], all_of_them: &str) -> String {
    let names = || candidates.iter().map(AsRef::as_ref);
    match nearest(wrong, names()).or_else(|| names().find(|name| name.starts_with(wrong))) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if candidates.is_empty() => "it has none".into(),
        None => format!("{all_of_them} {}", listed(candidates)),
    }
}

fn listed(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}
