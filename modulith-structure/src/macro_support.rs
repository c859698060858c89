//! What the macros call. Not part of the public API.

use std::path::Path;

use crate::crates::PRIMARY;
use crate::load::Target;
use crate::manifest::{Dependency, Manifest};
pub use crate::options::{OptionError, check_module, check_verify};
use crate::{Application, Error, Violation, ViolationKind, rules};

/// The violations that the crate being compiled answers for, and rustc would not report itself.
///
/// `None` if the file at `root` shows no call of `verify!` whose options could be read.
pub fn verify(root: &Path, package: Option<&Path>) -> Result<Option<Vec<Violation>>, Error> {
    let manifest = package.and_then(|directory| Manifest::read(directory).ok());
    let Application { tree, modules } =
        Application::scan(Target { root: root.to_owned(), manifest })?;
    let root = tree.crates[PRIMARY].root;
    if tree.problems.is_empty() && !tree.verifications.iter().any(|call| call.scope == root) {
        return Ok(None);
    }
    let mut violations = rules::check(&tree, &modules, 1);
    violations.retain(|found| found.kind() != ViolationKind::Unreadable && found.is_decidable());
    Ok(Some(violations))
}

/// What the package in `directory` calls modulith, if it depends on that.
pub fn name_of_modulith(directory: &Path) -> Option<String> {
    let dependencies = Manifest::read(directory).ok()?.dependencies;
    dependencies.into_iter().rfind(Dependency::is_modulith).map(|it| it.name)
}

/// The names of the libraries in the package's own workspace that every build of it has, and that
/// may hold listeners.
pub fn crates_on_modulith(directory: &Path) -> Vec<String> {
    let name = |Dependency { name, renamed, directory, always, .. }| {
        let library = Manifest::read(&directory.filter(|_| always)?).ok()?;
        let uses_modulith = library.dependencies.iter().any(Dependency::is_modulith);
        (uses_modulith && library.library.exists()).then_some(if renamed {
            name
        } else {
            library.library_name
        })
    };
    let dependencies = Manifest::read(directory).map(|it| it.dependencies).unwrap_or_default();
    dependencies.into_iter().filter_map(name).collect()
}
