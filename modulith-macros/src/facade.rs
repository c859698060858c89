//! How generated code names modulith, which a manifest may have renamed.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use modulith_structure::macro_support;
use proc_macro2::{Ident, Span, TokenStream};

/// The folder of the package that is being compiled.
pub(crate) fn package() -> Option<PathBuf> {
    std::env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from)
}

pub(crate) fn name() -> String {
    renamed().unwrap_or_else(|| "modulith".into())
}

pub(crate) fn facade() -> TokenStream {
    let name = Ident::new(&name(), Span::call_site());
    quote::quote!(::#name)
}

/// Each manifest is read once, though an editor keeps one process for all packages and their changes.
fn renamed() -> Option<String> {
    type Manifest = (PathBuf, SystemTime);
    static LAST: Mutex<Option<(Manifest, Option<String>)>> = Mutex::new(None);
    let package = package()?;
    let changed = package.join("Cargo.toml").metadata().and_then(|it| it.modified()).ok()?;
    let (manifest, mut last) =
        ((package, changed), LAST.lock().unwrap_or_else(PoisonError::into_inner));
    last.take_if(|(known, _)| *known != manifest);
    let read = || (manifest.clone(), macro_support::name_of_modulith(&manifest.0));
    last.get_or_insert_with(read).1.clone()
}
