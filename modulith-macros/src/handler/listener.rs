//! `#[module_listener]`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Expr, Result};

use super::options::COMMON;
use super::{Handler, Words, as_trait, call};
use crate::arguments::{Arguments, string};
use crate::{optional, private};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let handler = Handler::parse(item, Words { handler: "listener", input: "event" })?;
    let arguments = Arguments::parse(
        arguments,
        &[&["id", "group", "replaces", "condition", "start"], &COMMON[..]].concat(),
    )?
    .without_leading("to name the listener, write `id = \"…\"`")?;

    let (id, grouped) = listener_id(&arguments, &handler.name())?;
    let replaces = arguments.value("replaces", "\"billing.charge\"", |value| match value {
        Expr::Array(ids) => ids.elems.iter().map(string).collect(),
        id => string(id).map(|id| vec![id]),
    })?;
    let replaces = optional(replaces.map(|ids| quote!(&[#(#ids),*])));
    let starts_at_beginning = optional(arguments.value("start", "\"beginning\"", |value| {
        string(value).filter(|it| it == "beginning" || it == "now").map(|it| it == "beginning")
    })?);
    let (hidden, call) = (private(handler.signature.ident.span()), call());
    let input = as_trait(&handler.input, quote!(Input));
    let condition = optional(
        arguments
            .value("condition", "is_large", |value| Some(value.clone()))?
            .map(|condition| quote!(|#call| #hidden::holds::<#input::Event>(#call, #condition))),
    );
    let is_batch = quote!(#input::IS_BATCH);
    let checks = handler.checks(&arguments, &is_batch);
    let handler = handler.definition(&arguments, &is_batch, quote!(#input::take(&mut #call)?))?;
    Ok(quote! {
        #checks
        #hidden::inventory::submit!(#hidden::ListenerDef {
            id: #id,
            grouped: #grouped,
            replaces: #replaces,
            starts_at_beginning: #starts_at_beginning,
            condition: #condition,
            event: #input::EVENT,
            handler: #handler,
        });
    })
}

/// The listener's id, and whether it names a group.
fn listener_id(arguments: &Arguments, function: &str) -> Result<(TokenStream, bool)> {
    let (id, group) =
        (arguments.name("id", "billing.charge")?, arguments.name("group", "billing")?);
    let span = arguments.span("group").or(arguments.span("id")).unwrap_or_else(Span::call_site);
    let grouped = group.is_some();
    match (id, group) {
        (Some(_), Some(_)) => {
            Err(Error::new(span, "a group's name is its handlers' id; remove `id` or `group`"))
        }
        (Some(id), _) | (_, Some(id))
            if id.starts_with("topic:") || id.starts_with("subscription:") =>
        {
            Err(Error::new(
                span,
                "ids that start with `topic:` or `subscription:` are reserved; choose another",
            ))
        }
        (Some(id), _) | (_, Some(id)) => Ok((quote!(#id), grouped)),
        (None, None) => {
            Ok((quote!(::core::concat!(::core::module_path!(), "::", #function)), false))
        }
    }
}
