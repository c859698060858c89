//! What a `Cargo.toml` says of a package's crates and dependencies.

use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use crate::Error;
use crate::scan::read_source;

pub(crate) const FILE_NAME: &str = "Cargo.toml";

pub(crate) struct Manifest {
    pub package: String,
    /// The name by which other crates know its library.
    pub library_name: String,
    /// Where its library would be; it need not have one.
    pub library: PathBuf,
    pub binaries: Vec<PathBuf>,
    pub dependencies: Vec<Dependency>,
}

pub(crate) struct Dependency {
    /// The key in the manifest, with `_` for `-`.
    pub name: String,
    /// Whether the key stands in for the library's own name.
    pub renamed: bool,
    /// Its directory, if it is a path dependency and not only for tests.
    pub directory: Option<PathBuf>,
    /// Whether it is there whatever the features and the platform.
    pub always: bool,
    pub package: String,
}

impl Dependency {
    pub fn is_modulith(&self) -> bool {
        self.package == "modulith"
    }
}

impl Manifest {
    pub fn read(directory: &Path) -> Result<Self, Error> {
        let path = directory.join(FILE_NAME);
        let text = read_source(&path).map_err(Error::io(&path))?;
        let manifest = parse(&path, &text)?;
        let Some(package) = string(&manifest, &["package", "name"]) else {
            let reason = "it has no `[package]`; name the directory of the application's package";
            return Err(Error::Manifest { path, reason: reason.to_owned() });
        };
        let declared = get(&manifest, &["bin"]).and_then(DeValue::as_array).into_iter().flatten();
        let binaries = declared.filter_map(|binary| string(binary.get_ref(), &["path"]));
        Ok(Self {
            package: package.to_owned(),
            library_name: string(&manifest, &["lib", "name"]).unwrap_or(package).replace('-', "_"),
            library: directory.join(string(&manifest, &["lib", "path"]).unwrap_or("src/lib.rs")),
            binaries: ["src/main.rs"]
                .into_iter()
                .chain(binaries)
                .map(|at| directory.join(at))
                .collect(),
            dependencies: dependencies(directory, &manifest),
        })
    }
}

fn dependencies(directory: &Path, manifest: &DeValue) -> Vec<Dependency> {
    let root = workspace_root(directory, manifest);
    let workspace = root.as_ref().and_then(|(root, text)| Some((root, parse(root, text).ok()?)));
    let platforms = entries(get(manifest, &["target"])).map(|(_, platform)| platform);

    let mut found = Vec::new();
    for owner in platforms.chain([manifest]) {
        for (section, is_linked) in [("dev-dependencies", false), ("dependencies", true)] {
            for (key, entry) in entries(get(owner, &[section])) {
                let is_optional =
                    entry.get("optional").is_some_and(|it| it.get_ref().as_bool() == Some(true));
                let inherited = workspace.as_ref().filter(|_| entry.get("workspace").is_some());
                let (base, entry) = inherited
                    .and_then(|(root, manifest)| {
                        Some((root.as_path(), get(manifest, &["workspace", "dependencies", key])?))
                    })
                    .unwrap_or((directory, entry));
                found.push(Dependency {
                    name: key.replace('-', "_"),
                    always: std::ptr::eq(owner, manifest) && !is_optional,
                    package: string(entry, &["package"]).unwrap_or(key).to_owned(),
                    renamed: entry.get("package").is_some(),
                    directory: string(entry, &["path"])
                        .filter(|_| is_linked)
                        .map(|at| base.join(at)),
                });
            }
        }
    }
    found
}

/// The directory and the manifest's text of the workspace that the package belongs to.
fn workspace_root(directory: &Path, manifest: &DeValue) -> Option<(PathBuf, String)> {
    let start = directory.join(string(manifest, &["package", "workspace"]).unwrap_or("."));
    start.canonicalize().ok()?.ancestors().find_map(|root| {
        let text = read_source(&root.join(FILE_NAME)).ok()?;
        parse(root, &text).ok()?.get("workspace")?;
        Some((root.to_owned(), text))
    })
}

fn parse<'a>(path: &Path, text: &'a str) -> Result<DeValue<'a>, Error> {
    DeTable::parse(text).map(|table| DeValue::Table(table.into_inner())).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let reason = format!("line {}: {}", before.split('\n').count(), error.message());
        Error::Manifest { path: path.to_owned(), reason }
    })
}

fn get<'a, 't>(value: &'a DeValue<'t>, keys: &[&str]) -> Option<&'a DeValue<'t>> {
    keys.iter().try_fold(value, |value, key| Some(value.get(*key)?.get_ref()))
}

fn string<'a>(value: &'a DeValue, keys: &[&str]) -> Option<&'a str> {
    get(value, keys)?.as_str()
}

fn entries<'a, 't>(
    table: Option<&'a DeValue<'t>>,
) -> impl Iterator<Item = (&'a str, &'a DeValue<'t>)> {
    let entries = table.and_then(DeValue::as_table).into_iter().flatten();
    entries.map(|(key, value)| (&**key.get_ref(), value.get_ref()))
}
