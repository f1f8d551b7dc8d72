//! Reading and writing tokens.

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

pub struct Error(Span, String);

pub type Result<T> = std::result::Result<T, Error>;

pub fn fail<T>(at: Span, message: impl Into<String>) -> Result<T> {
    Err(Error(at, message.into()))
}

impl Error {
    pub fn into_tokens(self) -> TokenStream {
        let message = TokenTree::from(Literal::string(&self.1)).into();
        let placed = |mut token: TokenTree| {
            token.set_span(self.0);
            token
        };
        fill("::core::compile_error! { $ }", [message]).into_iter().map(placed).collect()
    }
}

pub fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

/// If `token` is the brackets of an attribute whose path ends in `name`, what is in its parentheses.
pub fn attribute_arguments(token: &TokenTree, name: &str) -> Option<TokenStream> {
    let TokenTree::Group(brackets) = token else { return None };
    match flatten(brackets.stream()).as_slice() {
        _ if brackets.delimiter() != Delimiter::Bracket => None,
        [.., word, TokenTree::Group(arguments)] if is_word(word, name) => Some(arguments.stream()),
        [.., word] if is_word(word, name) => Some(TokenStream::new()),
        _ => None,
    }
}

/// The tokens, without the invisible groups that `macro_rules!` puts around its fragments.
pub fn flatten(stream: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        token => vec![token],
    };
    stream.into_iter().flat_map(open).collect()
}

/// At any depth.
pub fn has_word(stream: TokenStream, word: &str) -> bool {
    stream.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_word(group.stream(), word),
        leaf => is_word(&leaf, word),
    })
}

/// A function, with `statements` at the start of its body.
pub fn starting_with(statements: TokenStream, function: TokenStream) -> TokenStream {
    let mut tokens = flatten(function);
    if let Some(TokenTree::Group(body)) = tokens.last() {
        let body = regrouped(body, fill("$ $", [statements, body.stream()]));
        tokens.splice(tokens.len() - 1.., [body]);
    }
    tokens.into_iter().collect()
}

pub fn regrouped(group: &Group, stream: TokenStream) -> TokenTree {
    let mut changed = Group::new(group.delimiter(), stream);
    changed.set_span(group.span());
    changed.into()
}

pub fn map_leaves(stream: TokenStream, change: &mut dyn FnMut(TokenTree) -> TokenStream) -> TokenStream {
    let map = |token| match token {
        TokenTree::Group(group) => regrouped(&group, map_leaves(group.stream(), change)).into(),
        leaf => change(leaf),
    };
    stream.into_iter().map(map).collect()
}

/// `template`, with the next of `values` for each `$`. Users' tokens go in this way, and keep their places.
pub fn fill(template: &str, values: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let mut values = values.into_iter();
    let template = template.parse().expect("a template is valid Rust");
    map_leaves(template, &mut |token| {
        if is_punct(&token, '$') { values.next().expect("each $ has a value") } else { token.into() }
    })
}
