/// An application module, as `module!` defines it in the constant `MODULE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Module {
    path: &'static str,
}

impl Module {
    #[doc(hidden)]
    pub const fn at(path: &'static str) -> Self {
        Self { path }
    }

    /// The module's Rust path, such as `shop::order`.
    pub const fn path(&self) -> &'static str {
        self.path
    }
}

/// What `module!` registers.
#[derive(Debug)]
#[doc(hidden)]
pub struct ModuleDef {
    pub module: Module,
    pub allowed_dependencies: Option<&'static [&'static str]>,
    pub shared: bool,
}

inventory::collect!(ModuleDef);

/// Whether the Rust module at `path` is `module` or lies inside it.
pub(crate) fn contains(module: &str, path: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

/// The application module that the Rust module at `path` belongs to: the innermost one that is
/// declared, or else the top-level one.
pub(crate) fn owner(path: &str) -> &str {
    let declared = inventory::iter::<ModuleDef>().map(|it| it.module.path);
    let innermost = declared.filter(|module| contains(module, path)).map(str::len).max();
    let top_level = || path.match_indices("::").nth(1).map_or(path.len(), |(end, _)| end);
    &path[..innermost.unwrap_or_else(top_level)]
}
