//! `#[event]` and `#[externalized]`.

mod address;
mod target;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Result, parse_quote};
use target::Target;

use crate::arguments::Arguments;
use crate::key::KeyPath;
use crate::{facade, json_schema, optional, private};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Internal,
    Externalized,
}

#[derive(Default)]
struct Event {
    name: Option<String>,
    topic: Option<String>,
    /// As it was written, and the expression that reads it from `self`.
    key: Option<(String, TokenStream)>,
    requires_contract: bool,
    address: Option<TokenStream>,
}

pub(crate) fn expand(kind: Kind, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(input) = syn::parse2::<DeriveInput>(item.clone()) else {
        let error = Error::new(Span::call_site(), "an event must be a struct or an enum")
            .into_compile_error();
        return quote!(#item #error);
    };
    if let Some(second) = input.attrs.iter().find(|attribute| is_event_attribute(attribute.path()))
    {
        // The other attribute still expands, so the type is an event.
        let fix = "a type takes one event attribute; `#[externalized]` alone makes it an event for listeners too";
        let error = Error::new_spanned(second, fix).into_compile_error();
        return quote!(#item #error);
    }
    let (event, error) = match Event::parse(kind, arguments, &input) {
        Ok(event) => (event, None),
        Err(error) => (Event::default(), Some(error.into_compile_error())),
    };
    let implementation = event.implement(kind, &input);
    quote!(#item #error #implementation)
}

fn is_event_attribute(path: &syn::Path) -> bool {
    let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    // A bare `event` may be another derive's helper attribute.
    names == [&*crate::facade::name(), "event"]
        || names.last().is_some_and(|name| name == "externalized")
}

impl Event {
    fn parse(kind: Kind, arguments: TokenStream, input: &DeriveInput) -> Result<Self> {
        if !input.generics.params.is_empty() {
            let fix = format!(
                "an event cannot be generic, because each needs one name and one stored form; put the \
                 attribute on a newtype, such as `struct Order{0}({0}<Order>);`",
                input.ident
            );
            return Err(Error::new_spanned(&input.generics, fix));
        }
        if let Data::Union(union) = &input.data {
            return Err(Error::new(union.union_token.span, "an event must be a struct or an enum"));
        }
        let arguments = match kind {
            Kind::Internal => Arguments::parse(arguments, &["name", "key"])?.without_leading(
                "to send the event to a topic, use `#[externalized(\"topic\")]`",
            )?,
            Kind::Externalized => Arguments::parse(
                arguments,
                &["name", "key", "attributes", "condition", "requires_contract"],
            )?,
        };
        let target = arguments.leading.as_ref().map(Target::parse).transpose()?;
        let Target { topic, placeholders, key: key_in_target } = target.unwrap_or_default();
        if let (Some(_), Some(span)) = (&key_in_target, arguments.span("key")) {
            return Err(Error::new(span, "the target already names a key; remove one of the two"));
        }
        let key =
            key_in_target.or(arguments.value("key", "customer.id", KeyPath::from_expression)?);
        Ok(Self {
            name: arguments.name("name", "OrderCompleted")?,
            topic,
            key: key
                .map(|key| key.read_from(input, "as its key").map(|read| (key.to_string(), read)))
                .transpose()?,
            requires_contract: arguments.flag("requires_contract")?,
            address: address::method(&arguments, &placeholders, input)?,
        })
    }

    fn implement(self, kind: Kind, input: &DeriveInput) -> TokenStream {
        let ident = &input.ident;
        let (modulith, hidden) = (facade(), private(ident.span()));
        let type_name = ident.unraw().to_string();
        let name = self.name.unwrap_or_else(|| type_name.clone());
        let (topic, requires_contract) =
            (self.topic.unwrap_or_else(|| name.clone()), self.requires_contract);
        let (address, schema) = (self.address, json_schema(quote!(Self)));
        let outbound = optional((kind == Kind::Externalized).then(|| {
            quote!(#hidden::Outbound {
                topic: #topic,
                requires_contract: #requires_contract,
                address: #hidden::address_of::<Self>,
                json_schema: #schema,
            })
        }));
        let (key_text, read_key) = self.key.unzip();
        let (key_text, read_key) =
            (optional(key_text), read_key.unwrap_or(quote!(::core::option::Option::None)));
        let json = quote_spanned!(ident.span()=> <#ident as #hidden::Readable>::JSON);

        // A generic type has been refused; its implementation only keeps further errors away.
        let is_generic = !input.generics.params.is_empty();
        let mut generics = input.generics.clone();
        let json = if is_generic {
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(Self: #hidden::Readable + Send + 'static));
            quote!(<Self as #hidden::Readable>::JSON)
        } else {
            json
        };
        let (parameters, type_arguments, conditions) = generics.split_for_impl();
        let registration = (!is_generic).then(
            || quote!(#hidden::inventory::submit!(*<#ident as #modulith::Event>::DEFINITION);),
        );
        let externalized = (kind == Kind::Externalized).then(|| {
            quote! {
                #[automatically_derived]
                impl #parameters #hidden::Externalized for #ident #type_arguments #conditions {
                    const DEFINITION: &'static #hidden::EventDef = <Self as #modulith::Event>::DEFINITION;
                }
            }
        });
        quote! {
            #[automatically_derived]
            impl #parameters #modulith::Event for #ident #type_arguments #conditions {
                const DEFINITION: &'static #hidden::EventDef = &#hidden::EventDef {
                    name: #name,
                    module: ::core::module_path!(),
                    type_name: #type_name,
                    type_id: ::core::any::TypeId::of::<Self>(),
                    key: #key_text,
                    outbound: #outbound,
                    read: #hidden::read_erased::<Self>,
                };
                const JSON: #hidden::Json<Self> = #json;

                fn ordering_key(&self) -> ::core::option::Option<::std::string::String> {
                    #read_key
                }

                #address
            }
            #externalized
            #registration
        }
    }
}
