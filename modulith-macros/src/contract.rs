//! `#[contract]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataStruct, DeriveInput, Error, Expr, Fields, Ident, Result};

use crate::arguments::{Arguments, string};
use crate::{json_schema, optional, private};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let input: DeriveInput = syn::parse2(item)
        .map_err(|_| Error::new(Span::call_site(), "a contract must be a struct or an enum"))?;
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &input.generics,
            "a contract cannot be generic; give its fields owned, concrete types",
        ));
    }
    let arguments = Arguments::parse(
        arguments,
        &["from", "version", "name", "with", "topic", "avro", "encoding"],
    )?
    .without_leading("name the event with `from = OrderCompleted`")?;
    let path =
        |value: &Expr| if let Expr::Path(path) = value { Some(path.path.clone()) } else { None };
    let event = arguments.value("from", "OrderCompleted", path)?.ok_or_else(|| {
        Error::new(
            Span::call_site(),
            "a contract must name its event: `#[contract(from = OrderCompleted)]`",
        )
    })?;

    let ident = &input.ident;
    let type_name = ident.unraw().to_string();
    let name = arguments.name("name", "OrderCompletedV1")?.unwrap_or_else(|| type_name.clone());
    let version = optional(arguments.name("version", "1")?);
    let map = match arguments.value("with", "path::to::function", path)? {
        Some(function) => quote_spanned!(function.span()=> #function),
        None => map_by_name(&input)?,
    };

    let (topic, avro) = (optional(arguments.topic("topic")?), optional(avro(&arguments, ident)?));
    let (hidden, schema) = (private(ident.span()), json_schema(ident));
    let write = quote_spanned!(ident.span()=> <#ident as #hidden::Writable>::to_json);
    let at_event = private(event.span());
    let is_safe = quote_spanned! {event.span()=>
        const _: () = ::core::assert!(
            <#event as #at_event::Externalized>::DEFINITION.may_have_contract_in(::core::module_path!()),
            "a binary that does not link this crate would send the event itself; put `requires_contract` on the event"
        );
    };
    Ok(quote! {
        #is_safe
        #hidden::inventory::submit!(#hidden::ContractDef {
            name: #name,
            path: ::core::concat!(::core::module_path!(), "::", #type_name),
            version: #version,
            topic: #topic,
            avro: #avro,
            json_schema: #schema,
            event: <#event as #at_event::Externalized>::DEFINITION,
            write: |__event| #write(&#hidden::map_contract::<#event, #ident>(__event, #map)?),
        });
    })
}

/// A function that gives the schema: derived for `avro`, and read from the file for `avro = "…"`.
fn avro(arguments: &Arguments, ident: &Ident) -> Result<Option<TokenStream>> {
    let encoding =
        arguments.value(
            "encoding",
            r#""json"` or `encoding = "binary""#,
            |value| match &*string(value)?.trim().to_lowercase() {
                "binary" => Some(quote!(Binary)),
                "json" => Some(quote!(Json)),
                _ => None,
            },
        )?;
    let Some(span) = arguments.span("avro") else {
        return arguments.span("encoding").map_or(Ok(None), |span| {
            Err(Error::new(
                span,
                "`encoding` is for Avro; add `avro`, or remove it to send plain JSON",
            ))
        });
    };
    if !cfg!(feature = "avro") {
        return Err(Error::new(span, "turn on the feature `avro` of modulith"));
    }
    let (hidden, encoding) = (private(ident.span()), encoding.unwrap_or(quote!(Binary)));
    let definition = match arguments.flag("avro") {
        Ok(_) => quote_spanned!(ident.span()=> &<#ident as #hidden::DerivedAvro>::definition()),
        Err(_) => {
            let file =
                arguments.value("avro", "\"order.avsc\"", |it| string(it).map(|_| it.clone()))?;
            quote_spanned!(file.span()=> ::core::include_str!(#file))
        }
    };
    Ok(Some(quote!(|| #hidden::AvroSchema::new(#definition, #hidden::AvroEncoding::#encoding))))
}

fn map_by_name(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(DataStruct { fields: fields @ (Fields::Named(_) | Fields::Unit), .. }) =
        &input.data
    else {
        let fix = "only named fields can be mapped by name; add `with = function`, where the function \
                   takes a reference to the event and returns the contract";
        return Err(Error::new(input.ident.span(), fix));
    };
    let fields = fields.iter().map(|field| {
        let (name, ty, hidden) = (&field.ident, &field.ty, private(field.ty.span()));
        let conditions = field.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        quote!(#(#conditions)* #name: <#ty as #hidden::FromField<_>>::from_field(&_event.#name))
    });
    let ident = &input.ident;
    Ok(quote!(|_event| #ident { #(#fields),* }))
}
