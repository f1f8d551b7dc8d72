//! `#[device]`: leaves an ordinary function as it is, and sends `extern "C"` items to `foreign`.

use proc_macro::{Span, TokenStream, TokenTree};

use crate::foreign;
use crate::tokens::{Result, fail, flatten, has_word, is_word};

pub fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if let Some(token) = arguments.into_iter().next() {
        return fail(token.span(), "#[device] takes no arguments");
    }
    let mut tokens = flatten(item.clone());
    let position = |word| tokens.iter().position(|token| is_word(token, word));
    match (position("fn"), position("unsafe"), position("extern")) {
        (Some(function), _, Some(abi)) if abi < function => foreign::export(item),
        (Some(_), ..) => Ok(item),
        (None, Some(_), Some(_)) => foreign::import(&tokens),
        // cuda-oxide takes a block without the `unsafe` that edition 2024 asks for.
        (None, None, Some(at)) => {
            if has_word(item, "safe") {
                return fail(tokens[at].span(), "only an `unsafe extern` block can declare something `safe`");
            }
            tokens.insert(at, TokenTree::from(proc_macro::Ident::new("unsafe", tokens[at].span())));
            foreign::import(&tokens)
        }
        _ => fail(Span::call_site(), "#[device] belongs on a function or an `extern \"C\"` block"),
    }
}
