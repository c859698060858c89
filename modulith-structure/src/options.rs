//! The options of `module!` and `verify!`. The macros and the scanner both read them here.

use std::ops::Range;

use crate::source::{Delimiter, Kind, SourceFile, Span};
use crate::suggest;

/// A string in an option, with its place for error messages.
#[derive(Debug, Clone)]
pub(crate) struct Text {
    pub value: String,
    pub span: Span,
}

#[derive(Debug, Default, Clone)]
pub(crate) struct ModuleOptions {
    pub display_name: Option<String>,
    pub allowed_dependencies: Option<Vec<Text>>,
    pub named_interfaces: Vec<Text>,
    pub open: bool,
    pub shared: bool,
}

#[derive(Debug, Default, Clone)]
pub(crate) struct VerifyOptions {
    pub known_violations: Vec<Text>,
}

/// A mistake in the options of a macro.
#[derive(Debug)]
pub struct OptionError {
    /// The byte at which the token at fault starts.
    pub offset: usize,
    /// The cause and the fix.
    pub message: String,
}

/// Checks the text between the brackets of `module!`. Returns its `allowed_dependencies` and `shared`.
pub fn check_module(input: &str) -> Result<(Option<Vec<String>>, bool), OptionError> {
    let (file, _) = SourceFile::new("".into(), input.to_owned());
    let options = ModuleOptions::parse(&file, 0..file.tokens.len())?;
    let allowed = options.allowed_dependencies;
    Ok((allowed.map(|all| all.into_iter().map(|it| it.value).collect()), options.shared))
}

/// Checks the text between the brackets of `verify!`.
pub fn check_verify(input: &str) -> Result<(), OptionError> {
    let (file, _) = SourceFile::new("".into(), input.to_owned());
    VerifyOptions::parse(&file, 0..file.tokens.len()).map(drop)
}

impl ModuleOptions {
    pub fn parse(file: &SourceFile, input: Range<usize>) -> Result<Self, OptionError> {
        let names = ["allowed_dependencies", "named_interfaces", "open", "shared", "display_name"];
        let mut options = Self::default();
        for setting in settings(file, input, &names)? {
            match setting.name() {
                "allowed_dependencies" => {
                    options.allowed_dependencies = Some(setting.list(r#"["inventory::dto"]"#)?);
                }
                "named_interfaces" => options.named_interfaces = setting.list(r#"["dto"]"#)?,
                "open" => options.open = setting.flag()?,
                "shared" => options.shared = setting.flag()?,
                _ => options.display_name = Some(setting.string(r#""Order management""#)?),
            }
        }
        Ok(options)
    }
}

impl VerifyOptions {
    pub fn parse(file: &SourceFile, input: Range<usize>) -> Result<Self, OptionError> {
        let mut options = Self::default();
        for setting in settings(file, input, &["known_violations"])? {
            options.known_violations = setting.list(r#"["order -> inventory::stock::reserve"]"#)?;
        }
        Ok(options)
    }
}

/// `name` or `name = value`.
struct Setting<'a> {
    file: &'a SourceFile,
    tokens: Range<usize>,
}

fn settings<'a>(
    file: &'a SourceFile,
    input: Range<usize>,
    names: &[&str],
) -> Result<Vec<Setting<'a>>, OptionError> {
    let mut settings: Vec<Setting> = Vec::new();
    for tokens in file.split_commas(input) {
        let setting = Setting { file, tokens };
        let (name, at) = (setting.name(), setting.tokens.start);
        if !names.contains(&name) {
            let help = suggest::help(name, names.iter().copied(), "options");
            return Err(setting.error(at, format!("unknown option `{name}`; {help}")));
        }
        if settings.iter().any(|earlier| earlier.name() == name) {
            return Err(setting.error(at, format!("`{name}` is given twice; keep one")));
        }
        settings.push(setting);
    }
    Ok(settings)
}

impl<'a> Setting<'a> {
    fn name(&self) -> &'a str {
        self.file.word(self.tokens.start)
    }

    fn error(&self, at: usize, message: String) -> OptionError {
        let token = self.file.tokens[at.min(self.tokens.end - 1)];
        OptionError { offset: token.span.start as usize, message }
    }

    fn expected(&self, at: usize, what: &str, example: &str) -> OptionError {
        let name = self.name();
        self.error(at, format!("`{name}` takes {what}; write `{name} = {example}`"))
    }

    /// The one token or group after `=`.
    fn value(&self, what: &str, example: &str) -> Result<usize, OptionError> {
        let value = self.tokens.start + 2;
        let end = self.file.after(value);
        if self.file.kind(value - 1) != Kind::Punct(b'=') || end > self.tokens.end {
            Err(self.expected(self.tokens.start, what, example))
        } else if end < self.tokens.end && self.file.kind(value) != Kind::Ident {
            Err(self.error(end, format!("expected `,` after the value of `{}`", self.name())))
        } else {
            Ok(value)
        }
    }

    fn flag(&self) -> Result<bool, OptionError> {
        if self.tokens.len() == 1 {
            return Ok(true);
        }
        let message = format!("`{}` takes no value; write it alone or leave it out", self.name());
        Err(self.error(self.tokens.start + 1, message))
    }

    fn string(&self, example: &str) -> Result<String, OptionError> {
        let value = self.value("a string", example)?;
        self.file.string(value).ok_or_else(|| self.expected(value, "a string", example))
    }

    fn list(&self, example: &str) -> Result<Vec<Text>, OptionError> {
        let what = "a list of strings";
        let list = self.value(what, example)?;
        if self.file.kind(list) != Kind::Open(Delimiter::Bracket) {
            return Err(self.expected(list, what, example));
        }
        let entry = |tokens: Range<usize>| match self.file.string(tokens.start) {
            Some(value) if tokens.len() == 1 => {
                Ok(Text { value, span: self.file.tokens[tokens.start].span })
            }
            Some(_) => Err(self.error(tokens.start + 1, "expected `,` between strings".into())),
            None => Err(self.expected(tokens.start, what, example)),
        };
        self.file.split_commas(self.file.inside(list)).into_iter().map(entry).collect()
    }
}
