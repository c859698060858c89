use modulith_runtime::__private::{ModuleDef, inventory};
use modulith_runtime::Module;

/// The paths of the modules that `module` may use.
pub(super) fn of(module: &Module) -> Result<Vec<String>, String> {
    let (path, all) = (module.path(), Vec::from_iter(inventory::iter::<ModuleDef>));
    let own = all.iter().find(|it| it.module == *module).and_then(|it| it.allowed_dependencies);
    let allowed = own.ok_or_else(|| {
        format!(
            "`{path}` lists no dependencies; give its `module!` some `allowed_dependencies`, \
             or select the modules with `.and(…)`"
        )
    })?;
    let declared = Vec::from_iter(all.iter().map(|it| it.module.path()));
    let shared = all.iter().filter(|it| it.shared).map(|it| it.module.path().to_owned());
    Ok(allowed.iter().map(|entry| resolve(entry, path, &declared)).chain(shared).collect())
}

/// An entry names a module from any scope around `from`, and then perhaps an interface of it.
fn resolve(entry: &str, from: &str, declared: &[&str]) -> String {
    let names = Vec::from_iter(entry.split("::").map(str::trim));
    let scopes = Vec::from_iter(from.split("::"));
    let candidates = (0..=scopes.len()).rev().flat_map(|depth| {
        let (names, scopes) = (&names, &scopes);
        (1..=names.len())
            .rev()
            .map(move |length| [&scopes[..depth], &names[..length]].concat().join("::"))
    });
    let undeclared = || format!("{}::{}", scopes[0], names[0]);
    candidates.into_iter().find(|it| declared.contains(&&**it)).unwrap_or_else(undeclared)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_entry_names_a_sibling_a_top_level_module_or_a_crate() {
        let declared = ["app::store", "app::store::pricing", "app::store::cart", "billing"];
        for (entry, expected) in [
            ("pricing", "app::store::pricing"),
            ("store::pricing::*", "app::store::pricing"),
            ("store::dto", "app::store"),
            ("billing::dto", "billing"),
            ("legacy", "app::legacy"),
        ] {
            assert_eq!(super::resolve(entry, "app::store::cart", &declared), expected);
        }
    }
}
