//! The derive macro for overhand's keys. Use it through the `overhand` crate.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Member, Type, parse_quote};

/// Makes a struct or an enum a key.
///
/// Keys sort by their fields, first to last, and the variants of an enum sort in the order in which
/// they are written. Every field must be a key.
#[proc_macro_derive(Key)]
pub fn derive_key(item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let item = syn::parse_macro_input!(item as DeriveInput);
    expand(item).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(mut item: DeriveInput) -> syn::Result<TokenStream> {
    let Methods { encode, print, decode, skip, shape, fields } = match &item.data {
        Data::Struct(data) => for_struct(&FieldList::new(quote!(Self), &data.fields)),
        Data::Enum(data) => for_enum(&item.ident, data)?,
        Data::Union(_) => return Err(Error::new_spanned(&item.ident, "a union cannot be a key")),
    };
    for parameter in item.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::overhand::Key));
    }
    let name = &item.ident;
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #parameters ::overhand::AsKey<Self> for #name #arguments #bounds {
            #[inline]
            fn encode(&self, last: bool, out: &mut ::std::vec::Vec<u8>) { #encode }

            fn print(&self, out: &mut ::std::vec::Vec<u8>) { #print }
        }

        #[automatically_derived]
        #[allow(unused_variables)]
        impl #parameters ::overhand::Key for #name #arguments #bounds {
            const FIELDS: usize = #fields;

            fn key_shape() -> ::overhand::__private::Shape { #shape }

            #[inline]
            fn decode(
                input: &mut ::overhand::__private::Decoder<'_>,
                last: bool,
                old: ::std::option::Option<Self>,
            ) -> ::std::option::Option<Self> { #decode }

            fn skip(
                input: &mut ::overhand::__private::Decoder<'_>,
                fields: usize,
            ) -> ::std::option::Option<()> { #skip ::std::option::Option::Some(()) }
        }
    })
}

/// The bodies of the two traits' items.
struct Methods {
    encode: TokenStream,
    print: TokenStream,
    decode: TokenStream,
    skip: TokenStream,
    shape: TokenStream,
    fields: usize,
}

fn for_struct(list: &FieldList) -> Methods {
    let (pattern, encode, decode) = (list.pattern(), list.encode(), list.decode());
    let (names, types, numbers) = (&list.names, &list.types, 0..list.types.len());
    let print = names.iter().enumerate().map(|(number, name)| {
        let tab = (number > 0).then(|| quote!(out.push(b'\t');));
        quote!(#tab ::overhand::AsKey::print(#name, out);)
    });
    Methods {
        encode: quote!(let #pattern = self; #encode),
        print: quote!(let #pattern = self; #(#print)*),
        decode,
        skip: quote!(#(
            if fields > #numbers { <#types as ::overhand::Key>::skip(input, usize::MAX)?; }
        )*),
        shape: list.shape(),
        fields: types.len(),
    }
}

/// An enum is the number of its variant, in one byte, then that variant's fields.
fn for_enum(name: &Ident, data: &DataEnum) -> syn::Result<Methods> {
    if !(1..=256).contains(&data.variants.len()) {
        return Err(Error::new_spanned(name, "a key needs from 1 to 256 variants"));
    }
    let (mut encode, mut print, mut decode, mut skip) = (vec![], vec![], vec![], vec![]);
    let mut shapes = Vec::new();
    for (tag, variant) in (0..=u8::MAX).zip(&data.variants) {
        if let Some((_, discriminant)) = &variant.discriminant {
            // `derive(Ord)` would go by the discriminants, and so might disagree with us.
            let message = "a key's variants sort as they are written, so they take no discriminant";
            return Err(Error::new_spanned(discriminant, message));
        }
        let (ident, label) = (&variant.ident, variant.ident.to_string());
        let list = FieldList::new(quote!(Self::#ident), &variant.fields);
        let (pattern, write, read) = (list.pattern(), list.encode(), list.decode());
        let (names, types) = (&list.names, &list.types);
        encode.push(quote!(#pattern => { out.push(#tag); #write }));
        print.push(quote!(#pattern => {
            out.extend_from_slice(#label.as_bytes());
            #(out.push(b'\t'); ::overhand::AsKey::print(#names, out);)*
        }));
        shapes.push(list.shape());
        decode.push(quote!([#tag] => { #read }));
        skip.push(quote!([#tag] => { #(<#types as ::overhand::Key>::skip(input, usize::MAX)?;)* }));
    }
    let unknown = quote!(#[allow(unreachable_patterns)] _ => return ::std::option::Option::None);
    Ok(Methods {
        encode: quote!(match self { #(#encode)* }),
        print: quote!(match self { #(#print)* }),
        decode: quote!(match input.array()? { #(#decode)* #unknown }),
        skip: quote!(match input.array()? { #(#skip)* #unknown }),
        shape: quote!(::overhand::__private::Shape::Enum(::std::vec![#(#shapes),*])),
        fields: 1,
    })
}

/// A struct, or one variant of an enum.
struct FieldList {
    path: TokenStream,
    members: Vec<Member>,
    types: Vec<Type>,
    /// What [`Self::pattern`] binds the fields to.
    names: Vec<Ident>,
}

impl FieldList {
    fn new(path: TokenStream, fields: &Fields) -> Self {
        Self {
            path,
            members: fields.members().collect(),
            types: fields.iter().map(|field| field.ty.clone()).collect(),
            names: (0..fields.len()).map(|number| format_ident!("field_{number}")).collect(),
        }
    }

    fn pattern(&self) -> TokenStream {
        let Self { path, members, names, .. } = self;
        quote!(#path { #(#members: #names),* })
    }

    /// For each field, whether it ends the whole key.
    fn lasts(&self) -> impl Iterator<Item = TokenStream> {
        (0..self.names.len()).rev().map(|left| if left == 0 { quote!(last) } else { quote!(false) })
    }

    fn shape(&self) -> TokenStream {
        let types = &self.types;
        quote!(::overhand::__private::Shape::fields([#(<#types as ::overhand::Key>::key_shape()),*]))
    }

    fn encode(&self) -> TokenStream {
        let (names, lasts) = (&self.names, self.lasts());
        quote!(#(::overhand::AsKey::encode(#names, #lasts, out);)*)
    }

    fn decode(&self) -> TokenStream {
        let Self { path, members, names, .. } = self;
        let (pattern, lasts) = (self.pattern(), self.lasts());
        quote! {
            let (#(#names,)*) = match old {
                ::std::option::Option::Some(#pattern) => (#(::std::option::Option::Some(#names),)*),
                _ => (#({ let #names = ::std::option::Option::None; #names },)*),
            };
            ::std::option::Option::Some(#path {
                #(#members: ::overhand::Key::decode(input, #lasts, #names)?),*
            })
        }
    }
}
