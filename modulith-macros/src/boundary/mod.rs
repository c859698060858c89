//! `module!` and `verify!`. The check itself is in `modulith-structure`.

mod host;
mod options;

use modulith_structure::macro_support;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

use crate::facade::package;

pub(crate) fn module(input: TokenStream) -> TokenStream {
    let modulith = crate::facade();
    let options = options::check(input, macro_support::check_module);
    let (error, (allowed, shared)) = (options.clone().err(), options.unwrap_or_default());
    let allowed = crate::optional(allowed.map(|names| quote!(&[#(#names),*])));
    let verified = marker();
    // The inner glob shadows the outer one only if `verify!` has defined the marker.
    let demand_verify = (!host::is_doctest()).then(|| {
        quote! {
            const _: () = {
                mod unverified {
                    pub(super) const #verified: bool = false;
                }
                use unverified::*;
                {
                    use crate::*;
                    ::core::assert!(
                        #verified,
                        "nothing checks this `module!`: add `modulith::verify!();` to the crate root"
                    );
                }
            };
        }
    });
    quote! {
        /// Selects this module in tests.
        pub const MODULE: #modulith::Module = #modulith::Module::at(::core::module_path!());
        #modulith::__private::inventory::submit!(#modulith::__private::ModuleDef {
            module: MODULE,
            allowed_dependencies: #allowed,
            shared: #shared,
        });
        #demand_verify
        #error
    }
}

pub(crate) fn verify(input: TokenStream) -> TokenStream {
    let verified = marker();
    let errors = match options::check(input, macro_support::check_verify) {
        Err(error) => error,
        Ok(()) if host::is_doctest() || host::is_rust_analyzer() => TokenStream::new(),
        Ok(()) => violations().unwrap_or_else(|error| quote!(::core::compile_error!(#error);)),
    };
    // Rust drops a crate that nothing names, and its listeners with it.
    let package = package().filter(|_| !host::is_doctest());
    let crates = package.iter().flat_map(|package| macro_support::crates_on_modulith(package));
    let crates = crates.map(|name| Ident::new_raw(&name, Span::call_site()));
    quote! {
        const #verified: bool = true;
        #(#[allow(unused_imports)] use ::#crates as _;)*
        #errors
    }
}

/// The constant by which `module!` knows that the crate root calls `verify!`.
fn marker() -> Ident {
    Ident::new("__MODULITH_VERIFIED", Span::call_site())
}

/// Each violation as an error under its `cfg`, which leaves it to rustc to evaluate those.
fn violations() -> Result<TokenStream, String> {
    let root = proc_macro::Span::call_site()
        .local_file()
        .ok_or("`verify!()` reads the crate's source, which must be in files")?;
    let violations = macro_support::verify(&root, package().as_deref())
        .map_err(|error| format!("cannot check module boundaries: {error}"))?
        .ok_or("write `modulith::verify!();` in the crate root itself, outside any module, function or macro")?;

    // rustc quotes the span under each error, and the call may hold a long list.
    let at = Span::from(proc_macro::Span::call_site().start());
    let errors = violations.iter().filter_map(|violation| {
        let message = violation.to_string();
        let condition = match violation.condition() {
            // Only a macro's call can fill in a predicate such as `feature = $name`.
            Some(predicate) if predicate.contains('$') => return None,
            Some(predicate) => predicate.parse().ok()?,
            None => quote!(all()),
        };
        Some(quote_spanned!(at=> #[cfg(#condition)] ::core::compile_error!(#message);))
    });
    Ok(errors.collect())
}
