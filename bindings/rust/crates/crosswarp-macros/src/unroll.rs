//! `#[unroll]` and `#[unroll(count)]` on the loops of a `#[kernel]` or a `#[device]` function.

use proc_macro::{Delimiter, TokenStream, TokenTree};

use crate::kernel::is_for_device;
use crate::tokens::{attribute_arguments, fill, has_word, is_punct, is_word, regrouped};

/// Takes each such attribute away, at any depth, and puts in its loop the call that `frontends/llvm/unrolling.h`
/// describes. A group that holds none is left as it is, with the places of both its ends.
pub fn expand(stream: TokenStream) -> TokenStream {
    let mut kept: Vec<TokenTree> = Vec::new();
    let mut requests = Vec::new();
    for token in stream {
        match (attribute_arguments(&token, "unroll"), &token) {
            (Some(count), _) if kept.pop_if(|last| is_punct(last, '#')).is_some() => requests.push((kept.len(), count)),
            (_, TokenTree::Group(group)) if has_word(group.stream(), "unroll") => {
                kept.push(regrouped(group, expand(group.stream())));
            }
            _ => kept.push(token),
        }
    }
    for (start, count) in requests.into_iter().filter(|_| is_for_device()) {
        let Some(at) = body_of(&kept[start..]).map(|at| start + at) else { continue };
        let TokenTree::Group(body) = &kept[at] else { continue };
        let count = if count.is_empty() { fill("0", []) } else { count };
        kept[at] =
            regrouped(body, fill("::crosswarp::__private::unroll(const { ($) as u32 }); $", [count, body.stream()]));
    }
    kept.into_iter().collect()
}

/// Where the body is, of the loop that `tokens` begin with. Nothing if braces in its header could be mistaken for it.
fn body_of(tokens: &[TokenTree]) -> Option<usize> {
    let is_any = |token: &TokenTree, words: &[&str]| words.iter().any(|word| is_word(token, word));
    let is_braces = |token: &TokenTree| matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
    let body = tokens.iter().position(is_braces)?;
    let header = &tokens[..body];
    let keyword = header.iter().position(|token| is_any(token, &["for", "while", "loop"]))?;
    let is_in_pattern = is_word(&header[keyword], "for") && !header.iter().any(|token| is_word(token, "in"));
    let is_unclear = header[keyword..].iter().any(|token| is_any(token, &["let", "if", "match", "unsafe", "const"]));
    (!is_in_pattern && !is_unclear && !is_punct(&header[body - 1], '!')).then_some(body)
}
