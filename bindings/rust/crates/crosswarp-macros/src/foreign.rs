//! Functions that other sources call or define. Each gets a record of its prototype, which the build checks.

use std::sync::atomic::{AtomicUsize, Ordering};

use proc_macro::{Span, TokenStream, TokenTree};

use crate::function::{Function, without_lifetimes};
use crate::record::{Record, exported, location, quoted};
use crate::tokens::{Result, fail, fill, flatten, is_punct, is_word};

/// Keeps records' names unique, since several modules may declare the same function.
static SERIAL: AtomicUsize = AtomicUsize::new(0);

/// `item` is an `extern "C" fn`. Its symbol is not its bare name, which LLVM might take for the C library's.
pub fn export(item: TokenStream) -> Result<TokenStream> {
    let function = Function::parse(item.clone())?;
    let name = function.name();
    if !function.generics.is_empty() || !name.is_ascii() {
        return fail(function.ident.span(), "a function that other sources call has an ASCII name, and no generics");
    }
    let symbol = format!("crosswarp_export_{name}");
    let tokens = flatten(item.clone());
    let record = record(&function, &tokens[..tokens.len() - 1], &quoted(&name), &symbol);
    Ok(fill(&format!("{} $ $", exported(&symbol)), [item, record]))
}

/// `tokens` are an `unsafe extern "C"` block.
pub fn import(tokens: &[TokenTree]) -> Result<TokenStream> {
    let Some(TokenTree::Group(body)) = tokens.last() else {
        return fail(Span::call_site(), "expected a block of declarations");
    };
    let mut expanded: TokenStream = tokens.iter().cloned().collect();
    for item in flatten(body.stream()).split(|token| is_punct(token, ';')) {
        if !item.iter().take_while(|token| !is_word(token, "static")).any(|token| is_word(token, "fn")) {
            continue;
        }
        let function = Function::parse(item.iter().cloned().collect())?;
        let name = item.iter().find_map(link_name).unwrap_or_else(|| quoted(&function.name()));
        expanded.extend(record(&function, item, &name, ""));
    }
    Ok(expanded)
}

/// With its quotes, if `token` is that attribute's brackets.
fn link_name(token: &TokenTree) -> Option<String> {
    let TokenTree::Group(group) = token else { return None };
    match &flatten(group.stream())[..] {
        [key, _, TokenTree::Literal(name)] if is_word(key, "link_name") => {
            Some(quoted(name.to_string().trim_matches(['r', '#']).trim_matches('"')))
        }
        _ => None,
    }
}

fn result_of(header: &[TokenTree]) -> TokenStream {
    let arrow = header.windows(2).position(|pair| is_punct(&pair[0], '-') && is_punct(&pair[1], '>'));
    match arrow.map(|arrow| &header[arrow + 2..]) {
        Some(ty) if !matches!(ty, [never] if is_punct(never, '!')) => {
            without_lifetimes(ty.iter().take_while(|token| !is_word(token, "where")).cloned().collect())
        }
        _ => fill("()", []),
    }
}

/// The result is the first of its types.
fn record(function: &Function, header: &[TokenTree], quoted_name: &str, symbol: &str) -> TokenStream {
    let at = location(function.ident.span(), 0);
    let mut record = Record::default();
    record.text(&format!(r#"{{"foreign":{quoted_name},"symbol":"{symbol}","at":{at},"types":["#));
    let parameters = function.parameters.iter().map(|parameter| parameter.ty.clone());
    for (i, ty) in [result_of(header)].into_iter().chain(parameters).enumerate() {
        record.text(if i == 0 { r#"[""# } else { r#",[""# });
        record.constant(fill("<$ as ::crosswarp::__private::Foreign>::FORM", [ty.clone()]));
        record.text(r#"",""#);
        let dtype = "{ #[allow(unused_imports)] use ::crosswarp::__private::{Foreign, Named, Unnamed}; \
                     Named::<<$ as Foreign>::Of>::DTYPE }";
        record.constant(fill(dtype, [ty]));
        record.text(r#""]"#);
    }
    record.text("]}");
    let line = function.ident.span().line();
    let ascii: String = function.name().chars().filter(char::is_ascii).collect();
    record.into_static(&format!("foreign.{ascii}.{line}.{}", SERIAL.fetch_add(1, Ordering::Relaxed)))
}
