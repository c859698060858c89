//! What a message takes from its event besides its body and key.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{DeriveInput, Error, Expr, Result};

use crate::arguments::{Arguments, string};
use crate::key::KeyPath;
use crate::private;

const EXAMPLE: &str = r#"[region, priority = level(), source = "shop"]"#;

/// `Event::address`, unless the default will do.
pub(super) fn method(
    arguments: &Arguments,
    placeholders: &[KeyPath],
    input: &DeriveInput,
) -> Result<Option<TokenStream>> {
    let condition = arguments.value("condition", "is_public", |value| Some(value.clone()))?;
    let list =
        |value: &Expr| if let Expr::Array(list) = value { Some(list.elems.clone()) } else { None };
    let attributes = arguments.value("attributes", EXAMPLE, list)?.unwrap_or_default();
    if condition.is_none() && attributes.is_empty() && placeholders.is_empty() {
        return Ok(None);
    }

    let attributes =
        attributes.iter().map(|it| attribute(it, input)).collect::<Result<Vec<_>>>()?;
    let placeholders = placeholders.iter().map(|path| {
        let (name, value) = (path.to_string(), path.read_from(input, "in its topic")?);
        Ok(quote!((#name, { #value })))
    });
    let placeholders = placeholders.collect::<Result<Vec<_>>>()?;
    let hidden = private(Span::call_site());
    let holds = condition.map_or(quote!(true), |it| quote!(#hidden::holds::<Self>(self, #it)));
    Ok(Some(quote! {
        fn address(&self) -> ::core::option::Option<#hidden::Address> {
            #holds.then(|| #hidden::Address {
                placeholders: ::std::vec![#(#placeholders),*],
                attributes: ::std::vec![#(#attributes),*],
            })
        }
    }))
}

/// Reads `field`, `name = field.path`, `"a-name" = method()` or `name = "text"`.
fn attribute(entry: &Expr, input: &DeriveInput) -> Result<TokenStream> {
    let malformed = || Error::new_spanned(entry, format!("expected attributes like `{EXAMPLE}`"));
    let (name, value) = match entry {
        Expr::Assign(assignment) => (&*assignment.left, &*assignment.right),
        Expr::Path(_) => (entry, entry),
        _ => return Err(malformed()),
    };
    let plain_name = || match name {
        Expr::Path(_) => KeyPath::from_expression(name).map(|path| path.to_string()),
        _ => None,
    };
    let text = string(name).or_else(plain_name).ok_or_else(malformed)?;
    if [
        "eventId",
        "eventType",
        "schemaVersion",
        "avroFingerprint",
        "metadataNames",
        "eventCausationId",
        "eventCorrelationId",
    ]
    .contains(&&*text)
        || text.starts_with("modulith.")
        || text.to_lowercase().starts_with("goog")
    {
        return Err(Error::new_spanned(
            name,
            format!("the attribute `{text}` is reserved; choose another name"),
        ));
    }
    let value = match string(value) {
        Some(constant) => {
            quote!(::core::option::Option::Some(::std::string::String::from(#constant)))
        }
        None => KeyPath::from_expression(value)
            .ok_or_else(malformed)?
            .read_from(input, "as an attribute")?,
    };
    Ok(quote!((#text, { #value })))
}
