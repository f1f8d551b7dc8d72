//! Parses as much of a function's header as the attributes need: its name, generics and parameters.

use proc_macro::{Ident, Span, TokenStream, TokenTree};

use crate::tokens::{Result, attribute_arguments, fail, flatten, is_punct, is_word, map_leaves};

pub struct Function {
    pub ident: Ident,
    /// Without lifetimes.
    pub generics: Vec<Generic>,
    pub parameters: Vec<Parameter>,
    pub is_unsafe: bool,
    /// What its `where` clause has between commas.
    pub predicates: Vec<String>,
    /// The arguments of its `#[launch_bounds]`.
    pub bounds: Option<TokenStream>,
}

pub struct Generic {
    pub ident: Ident,
    /// Of a const parameter.
    pub ty: Option<TokenStream>,
    /// With its bounds.
    pub declaration: String,
}

pub struct Parameter {
    /// Empty if its pattern is more than a name.
    pub name: String,
    /// With every lifetime left to inference, so that it means the same outside the function.
    pub ty: TokenStream,
    pub spelling: String,
    pub at: Span,
}

impl Function {
    pub fn parse(item: TokenStream) -> Result<Self> {
        let tokens = flatten(item);
        let start = tokens.iter().position(|token| is_word(token, "fn")).unwrap_or(tokens.len());
        let [_, TokenTree::Ident(ident), header @ ..] = &tokens[start..] else {
            return fail(Span::call_site(), "this attribute belongs on a function");
        };
        let mut angles = Angles::default();
        let end = header.iter().position(|token| angles.are_closed_after(token) && !is_punct(token, '>'));
        let Some((brackets, [TokenTree::Group(list), rest @ ..])) = end.map(|end| header.split_at(end)) else {
            return fail(ident.span(), "expected a list of parameters");
        };
        let generics = match brackets {
            [_, inside @ .., _] => split(inside).filter_map(Generic::parse).collect(),
            _ => Vec::new(),
        };
        let parameters = split(&flatten(list.stream())).map(Parameter::parse).collect::<Result<_>>()?;
        let bounds = tokens[..start].iter().find_map(|token| attribute_arguments(token, "launch_bounds"));
        let is_unsafe = tokens[..start].iter().any(|token| is_word(token, "unsafe"));
        let predicates = match rest.iter().position(|token| is_word(token, "where")).map(|at| &rest[at..]) {
            Some([_, clause @ .., _]) => split(clause).map(text_of).collect(),
            _ => Vec::new(),
        };
        Ok(Self { ident: ident.clone(), generics, parameters, is_unsafe, predicates, bounds })
    }

    pub fn name(&self) -> String {
        plain(&self.ident)
    }
}

impl Generic {
    fn parse(tokens: &[TokenTree]) -> Option<Self> {
        let declaration = text_of(tokens);
        match tokens {
            [word, TokenTree::Ident(ident), _, ty @ ..] if is_word(word, "const") => {
                Some(Self { ident: ident.clone(), ty: Some(ty.iter().cloned().collect()), declaration })
            }
            [TokenTree::Ident(ident), ..] => Some(Self { ident: ident.clone(), ty: None, declaration }),
            _ => None,
        }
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
        Ok(Self { name, spelling: spelling_of(&ty), ty: without_lifetimes(ty), at: tokens[0].span() })
    }
}

fn text_of(tokens: &[TokenTree]) -> String {
    tokens.iter().cloned().collect::<TokenStream>().to_string()
}

pub fn plain(ident: &Ident) -> String {
    ident.to_string().trim_start_matches("r#").to_owned()
}

/// Tracks the depth of angle brackets, which unlike other brackets do not form token groups.
#[derive(Default)]
struct Angles {
    depth: usize,
    after_minus: bool,
}

impl Angles {
    fn are_closed_after(&mut self, token: &TokenTree) -> bool {
        let ends_arrow = std::mem::replace(&mut self.after_minus, is_punct(token, '-'));
        self.depth += usize::from(is_punct(token, '<'));
        self.depth = self.depth.saturating_sub(usize::from(is_punct(token, '>') && !ends_arrow));
        self.depth == 0
    }
}

/// Splits a list at the commas outside angle brackets.
pub fn split(list: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    let mut angles = Angles::default();
    let parts = list.split(move |token| angles.are_closed_after(token) && is_punct(token, ','));
    parts.filter(|part| !part.is_empty())
}

/// Printed tokens have spaces where nobody writes them.
fn spelling_of(ty: &TokenStream) -> String {
    let tidy = [("& ", "&"), ("* ", "*"), (" <", "<"), ("< ", "<"), (" >", ">"), (" ::", "::"), (":: ", "::")];
    tidy.iter().fold(ty.to_string(), |text, (from, to)| text.replace(from, to))
}

pub fn without_lifetimes(ty: TokenStream) -> TokenStream {
    let mut after_quote = false;
    map_leaves(ty, &mut |token| {
        if std::mem::replace(&mut after_quote, is_punct(&token, '\'')) {
            TokenTree::from(Ident::new("_", token.span())).into()
        } else {
            token.into()
        }
    })
}
