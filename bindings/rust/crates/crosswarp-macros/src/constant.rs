//! `#[constant]`: gives a static the symbol by which the build moves it to constant memory, and a record of its type.

use proc_macro::{Span, TokenStream, TokenTree};

use crate::entry;
use crate::function::plain;
use crate::record::{Record, exported, location};
use crate::tokens::{Result, fail, fill, flatten, is_punct, is_word};

const WANTED: &str = "expected `static NAME: ConstantMemory<T> = ConstantMemory::UNINIT;`";

pub fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let tokens = flatten(item);
    let start = tokens.iter().position(|token| is_word(token, "static")).unwrap_or(tokens.len());
    let equals = tokens.iter().rposition(|token| is_punct(token, '=')).unwrap_or(0).max(start);
    let ([_, TokenTree::Ident(ident), colon, ty @ ..], [.., value, _]) = (&tokens[start..equals], &tokens[equals..])
    else {
        return fail(Span::call_site(), WANTED);
    };
    let name = plain(ident);
    if !arguments.is_empty() || !is_punct(colon, ':') || !is_word(value, "UNINIT") || !name.is_ascii() {
        return fail(ident.span(), format!("{WANTED}, with a name in ASCII"));
    }
    let ty: TokenStream = ty.iter().cloned().collect();
    let symbol = format!("crosswarp_constant_{name}");
    let mut record = Record::default();
    record.text(&format!(r#"{{"constant":"{name}","at":{},"dtype":""#, location(ident.span(), 0)));
    entry::record_elements(&ty, &mut record);
    record.text("}");
    let template = format!("{} $ = unsafe {{ ::crosswarp::ConstantMemory::unfilled() }}; $ $", exported(&symbol));
    let pointer = fill("*const <$ as ::crosswarp::__private::Holds>::Item", [ty]);
    let types = entry::types([pointer], &symbol);
    Ok(fill(&template, [tokens[..equals].iter().cloned().collect(), types, record.into_static(&symbol)]))
}
