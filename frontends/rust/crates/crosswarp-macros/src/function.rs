//! As much of a function's header as the attributes need.

use proc_macro::{Delimiter, Ident, Span, TokenStream, TokenTree};

use crate::tokens::{Result, fail, flatten, is_punct, is_word, map_leaves};

pub struct Function {
    pub ident: Ident,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    /// Empty if its pattern is more than a name.
    pub name: String,
    /// With every lifetime left to inference, so that it means the same outside the function.
    pub ty: TokenStream,
    pub spelling: String,
}

impl Function {
    pub fn parse(item: TokenStream) -> Result<Self> {
        let tokens = flatten(item);
        let mut header = tokens.iter().skip_while(|token| !is_word(token, "fn")).skip(1);
        let Some(TokenTree::Ident(ident)) = header.next() else {
            return fail(Span::call_site(), "this attribute belongs on a function");
        };
        let mut in_lifetime = false;
        for token in header {
            match token {
                TokenTree::Group(list) if list.delimiter() == Delimiter::Parenthesis => {
                    let parameters = split(&flatten(list.stream())).map(Parameter::parse).collect::<Result<_>>()?;
                    let ident = ident.clone();
                    return Ok(Self { ident, parameters });
                }
                TokenTree::Ident(_) if !in_lifetime => {
                    return fail(token.span(), format!("kernel `{ident}` cannot be generic"));
                }
                _ => in_lifetime = is_punct(token, '\''),
            }
        }
        fail(ident.span(), "expected a list of parameters")
    }

    pub fn name(&self) -> String {
        plain(&self.ident)
    }
}

impl Parameter {
    fn parse(tokens: &[TokenTree]) -> Result<Self> {
        let colon = tokens.iter().position(|token| is_punct(token, ':'));
        let Some((pattern, [_, ty @ ..])) = colon.map(|colon| tokens.split_at(colon)) else {
            return fail(tokens[0].span(), "a kernel's parameter is `name: Type`");
        };
        let name = match pattern.last() {
            Some(TokenTree::Ident(ident)) if plain(ident) != "_" => plain(ident),
            _ => String::new(),
        };
        let ty: TokenStream = ty.iter().cloned().collect();
        Ok(Self { name, spelling: spelling_of(&ty), ty: without_lifetimes(ty) })
    }
}

pub fn plain(ident: &Ident) -> String {
    ident.to_string().trim_start_matches("r#").to_owned()
}

/// At the commas outside angle brackets, which unlike other brackets do not make groups.
fn split(list: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    let mut depth = 0_usize;
    let parts = list.split(move |token| {
        depth = (depth + usize::from(is_punct(token, '<'))).saturating_sub(usize::from(is_punct(token, '>')));
        depth == 0 && is_punct(token, ',')
    });
    parts.filter(|part| !part.is_empty())
}

/// Printed tokens have spaces where nobody writes them.
fn spelling_of(ty: &TokenStream) -> String {
    let tidy = [("& ", "&"), ("* ", "*"), (" <", "<"), ("< ", "<"), (" >", ">"), (" ::", "::"), (":: ", "::")];
    tidy.iter().fold(ty.to_string(), |text, (from, to)| text.replace(from, to))
}

fn without_lifetimes(ty: TokenStream) -> TokenStream {
    let mut after_quote = false;
    map_leaves(ty, &mut |token| {
        if std::mem::replace(&mut after_quote, is_punct(&token, '\'')) {
            TokenTree::from(Ident::new("_", token.span())).into()
        } else {
            token.into()
        }
    })
}
