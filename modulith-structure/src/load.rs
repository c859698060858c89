//! Finds an application's crates and scans them: the one asked for, and the path dependencies
//! that declare themselves modules.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::crates::{CrateId, PRIMARY};
use crate::manifest::{self, Manifest};
use crate::options::ModuleOptions;
use crate::scan::{CrateScan, read_source};
use crate::source::{Kind, SourceFile};
use crate::tree::Tree;

/// A crate to scan.
pub(crate) struct Target {
    pub root: PathBuf,
    /// Absent for a crate that Cargo does not build.
    pub manifest: Option<Manifest>,
}

impl Target {
    /// The crate that `path` stands for: a package's directory, its manifest, or a root file.
    pub fn find(path: &Path) -> Result<Self, Error> {
        let directory = if path.ends_with(manifest::FILE_NAME) {
            path.parent().unwrap_or(path)
        } else if path.metadata().map_err(Error::io(path))?.is_dir() {
            path
        } else {
            let package =
                path.ancestors().skip(1).find(|at| at.join(manifest::FILE_NAME).is_file());
            let manifest = package.and_then(|directory| Manifest::read(directory).ok());
            return Ok(Self { root: path.to_owned(), manifest });
        };
        let manifest = Manifest::read(directory)?;
        let roots = || [&manifest.library].into_iter().chain(&manifest.binaries);
        let root =
            roots().find(|root| calls(root, "verify")).or(roots().find(|root| root.exists()));
        let Some(root) = root.cloned() else {
            let reason = "it has neither src/lib.rs nor src/main.rs; name the crate's root file";
            let path = directory.join(manifest::FILE_NAME);
            return Err(Error::Manifest { path, reason: reason.to_owned() });
        };
        Ok(Self { root, manifest: Some(manifest) })
    }

    fn name(&self) -> String {
        match &self.manifest {
            Some(manifest) if self.root.ends_with("main.rs") => manifest.package.replace('-', "_"),
            Some(manifest) if same_file(&self.root, &manifest.library) => {
                manifest.library_name.clone()
            }
            _ => self.root.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        }
    }

    pub fn scan(self) -> Result<Tree, Error> {
        let mut tree = Tree::default();
        // Each dependency that was looked at, with its id and name if it is a module.
        let mut known: HashMap<PathBuf, Option<(CrateId, String)>> = HashMap::new();
        let mut queue = VecDeque::from([self]);
        let mut last_id = PRIMARY;
        while let Some(target) = queue.pop_front() {
            let mut externs = HashMap::new();
            for dependency in target.manifest.iter().flat_map(|manifest| &manifest.dependencies) {
                let directory = dependency.directory.as_ref().and_then(|at| at.canonicalize().ok());
                let module = directory.and_then(|directory| {
                    let entry = known.entry(directory).or_insert_with_key(|directory| {
                        let module = module_crate(directory)?;
                        last_id += 1;
                        let name = module.name();
                        queue.push_back(module);
                        Some((last_id, name))
                    });
                    entry.clone()
                });
                match module {
                    Some((id, name)) if !dependency.renamed => externs.insert(name, Some(id)),
                    _ => externs.insert(dependency.name.clone(), module.map(|(id, _)| id)),
                };
            }
            let text = read_source(&target.root).map_err(Error::io(&target.root))?;
            CrateScan::run(&mut tree, target.name(), externs, &target.root, text);
        }
        for bindings in tree.bindings.values_mut().filter(|bindings| bindings.len() > 1) {
            bindings.sort_by_key(|binding| binding.scope);
        }
        Ok(tree)
    }
}

/// The library in `directory`, if its root calls `module!`. Cargo reports a broken dependency.
fn module_crate(directory: &Path) -> Option<Target> {
    let manifest = Manifest::read(directory).ok()?;
    let root = manifest.library.clone();
    calls(&root, "module").then_some(Target { root, manifest: Some(manifest) })
}

/// Whether the file calls our macro of this name outside any brackets.
fn calls(path: &Path, name: &str) -> bool {
    read_source(path).is_ok_and(|text| {
        let (file, _) = SourceFile::new(PathBuf::new(), text);
        let mut tokens = file.top_level(0..file.tokens.len());
        tokens.any(|at| {
            file.kind(at + 1) == Kind::Punct(b'!')
                && file.word(at) == name
                && (name == "verify" || ModuleOptions::parse(&file, file.inside(at + 2)).is_ok())
        })
    })
}

fn same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}
