//! The macros of modulith. Depend on `modulith`, which re-exports and documents them.
//!
//! Each attribute parses its input into a model, checks that, and expands it. After a mistake it
//! still emits the item, and what else it can, so that one mistake gives one error.

mod arguments;
mod boundary;
mod contract;
mod event;
mod facade;
mod handler;
mod key;

use facade::facade;
use proc_macro::TokenStream;

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn event(arguments: TokenStream, item: TokenStream) -> TokenStream {
    event::expand(event::Kind::Internal, arguments.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn externalized(arguments: TokenStream, item: TokenStream) -> TokenStream {
    event::expand(event::Kind::Externalized, arguments.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn contract(arguments: TokenStream, item: TokenStream) -> TokenStream {
    beside(item, |item| contract::expand(arguments.into(), item))
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn module_listener(arguments: TokenStream, item: TokenStream) -> TokenStream {
    beside(item, |item| handler::listener::expand(arguments.into(), item))
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn subscriber(arguments: TokenStream, item: TokenStream) -> TokenStream {
    beside(item, |item| handler::subscriber::expand(arguments.into(), item))
}

/// Declares the enclosing module's boundary and defines its `MODULE` constant.
#[proc_macro]
pub fn module(input: TokenStream) -> TokenStream {
    boundary::module(input.into()).into()
}

/// Checks every module boundary of the crate; a violation fails the build.
#[proc_macro]
pub fn verify(input: TokenStream) -> TokenStream {
    boundary::verify(input.into()).into()
}

/// The item as it was written, followed by its expansion or its error.
fn beside(
    mut item: TokenStream,
    expand: impl FnOnce(proc_macro2::TokenStream) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let expansion = expand(item.clone().into()).unwrap_or_else(syn::Error::into_compile_error);
    item.extend(TokenStream::from(expansion));
    item
}

/// The path of what generated code calls, placed at `span` so that errors point there.
fn private(span: proc_macro2::Span) -> proc_macro2::TokenStream {
    let facade = facade();
    let place = |mut token: proc_macro2::TokenTree| {
        token.set_span(proc_macro2::Span::call_site().located_at(span));
        token
    };
    quote::quote!(#facade::__private).into_iter().map(place).collect()
}

/// A function that gives the JSON Schema of `ty`, if it has one.
fn json_schema(ty: impl quote::ToTokens) -> proc_macro2::TokenStream {
    let hidden = private(proc_macro2::Span::call_site());
    quote::quote!({
        #[allow(unused_imports)]
        use #hidden::Undescribed as _;
        #hidden::Described::<#ty>::json_schema
    })
}

/// `Some(value)` or `None`, in generated code.
fn optional(value: Option<impl quote::ToTokens>) -> proc_macro2::TokenStream {
    match value {
        Some(value) => quote::quote!(::core::option::Option::Some(#value)),
        None => quote::quote!(::core::option::Option::None),
    }
}
