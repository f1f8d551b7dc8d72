//! `#[launch_contract]`: a record of its keys and values, and of where each is. Only the build knows their meaning.

use std::sync::atomic::{AtomicUsize, Ordering};

use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

use crate::function::{Function, plain};
use crate::literal;
use crate::record::{Record, location, quoted};
use crate::tokens::{Result, fail, fill, flatten, is_punct, is_word, starting_with};

const MAX_DEPTH: usize = 16;
const WANTED: &str = "expected a string, a number, `true`, `false`, a `[list]` or a `{ key = value }` table";

pub fn expand(arguments: TokenStream, function: &Function) -> Result<TokenStream> {
    let contract = located(Span::call_site(), 0, "table", &table(arguments, 0)?);
    // Contracts that one `macro_rules!` generates all have the same location, so a serial number
    // keeps overloads in order.
    static EXPANDED: AtomicUsize = AtomicUsize::new(0);
    let serial = EXPANDED.fetch_add(1, Ordering::Relaxed);
    let mut record = Record::default();
    record.text(&format!(r#"{{"function":{},"serial":{serial},"contract":{contract}}}"#, quoted(&function.name())));
    Ok(record.into_static(&format!("contract.{serial}")))
}

/// Has the function's body ask for the `dynamic_shared_alignment` that the contract gives, if any.
pub fn with_alignment(arguments: &TokenStream, item: TokenStream) -> TokenStream {
    let tokens = flatten(arguments.clone());
    match tokens.windows(3).find(|member| is_word(&member[0], "dynamic_shared_alignment")) {
        Some([_, _, bytes @ TokenTree::Literal(_)]) => {
            starting_with(fill("::crosswarp::DynamicSharedArray::<u8, $>::get_raw();", [bytes.clone().into()]), item)
        }
        _ => item,
    }
}

fn located(span: Span, offset: usize, kind: &str, json: &str) -> String {
    format!(r#"{{"at":{},"{kind}":{json}}}"#, location(span, offset))
}

/// A JSON array of what `read` makes of each item between commas. No item is empty.
fn items(stream: TokenStream, mut read: impl FnMut(&[TokenTree]) -> Result<String>) -> Result<String> {
    let tokens = flatten(stream);
    let items = tokens.split_inclusive(|token| is_punct(token, ',')).map(|item| match item {
        [comma] if is_punct(comma, ',') => fail(comma.span(), "expected something before this comma"),
        [item @ .., comma] if is_punct(comma, ',') => read(item),
        item => read(item),
    });
    Ok(format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(",")))
}

fn table(stream: TokenStream, depth: usize) -> Result<String> {
    let mut keys = Vec::new();
    items(stream, |member| match member {
        [TokenTree::Ident(ident), equals, rest @ ..] if is_punct(equals, '=') && !rest.is_empty() => {
            let key = plain(ident);
            if keys.contains(&key) {
                return fail(ident.span(), format!("`{key}` is given twice"));
            }
            let json = match (key.as_str(), rest) {
                ("requires", [TokenTree::Group(list)]) if depth == 0 => {
                    located(list.span(), 0, "list", &items(list.stream(), condition)?)
                }
                ("coordinates", [TokenTree::Ident(width)]) => {
                    located(width.span(), 0, "scalar", &quoted(&plain(width)))
                }
                _ => value(rest, depth)?,
            };
            let member = format!("[{},{},{json}]", quoted(&key), location(ident.span(), 0));
            keys.push(key);
            Ok(member)
        }
        _ => fail(member[0].span(), "expected `key = value`"),
    })
}

/// One item of `requires`: a string, or a Rust expression as cuda-oxide writes it.
fn condition(tokens: &[TokenTree]) -> Result<String> {
    match tokens {
        [TokenTree::Literal(_)] => value(tokens, 1),
        _ => Ok(located(tokens[0].span(), 0, "scalar", &quoted(&expression(tokens, 1)?))),
    }
}

/// Translates a Rust expression into a contract's, where `a.len()` is `a.size`.
fn expression(mut tokens: &[TokenTree], depth: usize) -> Result<String> {
    let mut text = String::new();
    while let [token, rest @ ..] = tokens {
        tokens = rest;
        text += &match (token, rest) {
            (_, [word, TokenTree::Group(_), rest @ ..]) if is_punct(token, '.') && is_word(word, "len") => {
                tokens = rest;
                ".size".to_owned()
            }
            (TokenTree::Punct(first), [TokenTree::Punct(second), rest @ ..]) if second.as_char() == '=' => {
                tokens = rest;
                format!(" {first}= ")
            }
            (TokenTree::Punct(mark), _) if matches!(mark.as_char(), '.' | ',') => mark.to_string(),
            (TokenTree::Punct(mark), _) => format!(" {mark} "),
            (TokenTree::Literal(number), _) => literal::number("", number)?,
            (TokenTree::Ident(name), [TokenTree::Ident(_) | TokenTree::Literal(_), ..]) => plain(name) + " ",
            (TokenTree::Ident(name), _) => plain(name),
            (TokenTree::Group(group), _) if group.delimiter() == Delimiter::Parenthesis && depth < MAX_DEPTH => {
                format!("({})", expression(&flatten(group.stream()), depth + 1)?)
            }
            (TokenTree::Group(group), _) => return fail(group.span(), "put this condition in quotes"),
        };
    }
    Ok(text)
}

fn value(tokens: &[TokenTree], depth: usize) -> Result<String> {
    let span = tokens[0].span();
    let (offset, kind, json) = match tokens {
        [TokenTree::Group(_)] if depth == MAX_DEPTH => {
            return fail(span, format!("values are nested more than {MAX_DEPTH} deep"));
        }
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::Brace => {
            (0, "table", table(group.stream(), depth + 1)?)
        }
        [TokenTree::Group(group)] => (0, "list", items(group.stream(), |item| value(item, depth + 1))?),
        [word] if is_word(word, "true") || is_word(word, "false") => (0, "scalar", word.to_string()),
        [minus, TokenTree::Literal(number)] if is_punct(minus, '-') => (0, "scalar", literal::number("-", number)?),
        [TokenTree::Literal(literal)] => match literal::string(literal) {
            Some((offset, text)) => (offset, "scalar", quoted(&text)),
            None => (0, "scalar", literal::number("", literal)?),
        },
        _ => return fail(span, format!("{WANTED}; expressions go in quotes")),
    };
    Ok(located(span, offset, kind, &json))
}
