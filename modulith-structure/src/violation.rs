//! One finding of the check, and how it is shown.

use std::fmt;

use crate::crates::{PRIMARY, Predicates};
use crate::source::{Location, printable};

/// Which rule a [`Violation`] breaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ViolationKind {
    /// A module uses one that its `allowed_dependencies` do not list.
    NotAllowed,
    /// A module reaches into another's internals.
    Internal,
    /// Modules depend on each other.
    Cycle,
    /// A declaration names a module or an interface that does not exist.
    UnknownName,
    /// An entry of `known_violations` matches nothing.
    StaleEntry,
    /// A file is missing or malformed, so part of the crate went unchecked. rustc reports these
    /// too, and `verify!()` leaves them to it.
    Unreadable,
    /// The source is past a limit of size or nesting, so nothing was checked.
    TooLarge,
}

/// A broken rule. It displays as the compiler shows it: the cause, each place with its source
/// line, and the fix.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    kind: ViolationKind,
    message: String,
    places: Vec<(Location, String)>,
    remarks: Vec<(&'static str, String)>,
    pub(crate) predicates: Predicates,
    pub(crate) entry: Option<String>,
}

impl Violation {
    /// The rule that is broken.
    pub fn kind(&self) -> ViolationKind {
        self.kind
    }

    /// The cause, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where it is. A cycle has one place for each of its edges.
    pub fn locations(&self) -> impl Iterator<Item = &Location> {
        self.places.iter().map(|(location, _)| location)
    }

    /// The `cfg` predicate under which the offending code is compiled, if there is one.
    pub fn condition(&self) -> Option<String> {
        let all: Vec<_> = self.predicates.iter().map(|(_, predicate)| &**predicate).collect();
        match all[..] {
            [] => None,
            [only] => Some(only.to_owned()),
            _ => Some(format!("all({})", all.join(","))),
        }
    }

    /// The entry of `verify!(known_violations = […])` that would excuse it.
    pub fn known_violation_entry(&self) -> Option<&str> {
        self.entry.as_deref()
    }

    /// Whether the configuration of the crate being compiled settles [`Self::condition`].
    pub(crate) fn is_decidable(&self) -> bool {
        self.predicates.iter().all(|(krate, _)| *krate == PRIMARY)
    }

    pub(crate) fn new(kind: ViolationKind, message: String) -> Self {
        let message = printable(&message);
        let (places, remarks, predicates) = Default::default();
        Self { kind, message, places, remarks, predicates, entry: None }
    }

    pub(crate) fn at(mut self, location: Location, label: &str) -> Self {
        self.places.push((location, printable(label)));
        self
    }

    pub(crate) fn note(mut self, note: &str) -> Self {
        self.remarks.push(("note", printable(note)));
        self
    }

    pub(crate) fn help(mut self, help: &str) -> Self {
        self.remarks.push(("help", printable(help)));
        self
    }

    pub(crate) fn when(self, predicates: Predicates) -> Self {
        Self { predicates, ..self }
    }

    pub(crate) fn excused_by(self, entry: String) -> Self {
        let help = format!("to put it off, list \"{entry}\" in `verify!(known_violations = [..])`");
        Self { entry: Some(entry), ..self.help(&help) }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gutter = self.locations().map(|at| at.line().to_string().len()).max().unwrap_or(1);
        f.write_str(&self.message)?;
        for (location, label) in &self.places {
            location.write_snippet(f, gutter, label)?;
        }
        let condition =
            self.condition().map(|cfg| ("note", printable(&format!("under `cfg({cfg})`"))));
        for (level, remark) in condition.iter().chain(&self.remarks) {
            write!(f, "\n{:gutter$} = {level}: {remark}", "")?;
        }
        Ok(())
    }
}
