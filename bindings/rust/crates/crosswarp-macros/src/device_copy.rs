//! `#[derive(DeviceCopy)]`, for a struct whose layout is defined and whose fields are all `DeviceCopy`.

use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

use crate::function::split;
use crate::tokens::{Result, attribute_arguments, fail, fill, flatten, has_word, is_punct, is_word};

pub fn expand(item: TokenStream) -> Result<TokenStream> {
    let tokens = flatten(item);
    let start = tokens.iter().position(|token| is_word(token, "struct")).unwrap_or(tokens.len());
    let [_, name, TokenTree::Group(fields), ..] = &tokens[start..] else {
        return fail(Span::call_site(), "DeviceCopy can be derived only for a struct with fields and no generics");
    };
    let is_defined = |repr: TokenStream| has_word(repr.clone(), "C") || has_word(repr, "transparent");
    if !tokens[..start].iter().filter_map(|token| attribute_arguments(token, "repr")).any(is_defined) {
        return fail(
            name.span(),
            format!("{name} needs #[repr(C)], so that the host and the GPU order its fields alike"),
        );
    }
    let describe = |field| {
        let ty = type_of(field, fields.delimiter() == Delimiter::Brace);
        fill("(<$ as ::crosswarp::DeviceCopy>::NUMBERS, ::core::mem::size_of::<$>()),", [ty.clone(), ty])
    };
    let template = "
        unsafe impl ::crosswarp::DeviceCopy for $ {
            const NUMBERS: &'static ::core::primitive::str =
                ::crosswarp::__private::common_dtype(::core::mem::size_of::<Self>(), &[$]);
        }
        const _: &::core::primitive::str = <$ as ::crosswarp::DeviceCopy>::NUMBERS;";
    Ok(fill(
        template,
        [name.clone().into(), split(&flatten(fields.stream())).map(describe).collect(), name.clone().into()],
    ))
}

fn type_of(field: &[TokenTree], is_named: bool) -> TokenStream {
    // A group after `pub` may instead be a tuple, which is no DeviceCopy. Skipping it leaves no type, and fails too.
    match field {
        [hash, _, rest @ ..] if is_punct(hash, '#') => type_of(rest, is_named),
        [word, TokenTree::Group(group), rest @ ..]
            if is_word(word, "pub") && group.delimiter() == Delimiter::Parenthesis =>
        {
            type_of(rest, is_named)
        }
        [word, rest @ ..] if is_word(word, "pub") => type_of(rest, is_named),
        _ => field.iter().skip(if is_named { 2 } else { 0 }).cloned().collect(),
    }
}
