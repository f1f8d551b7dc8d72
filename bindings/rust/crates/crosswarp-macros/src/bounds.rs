//! `#[launch_bounds]`. It is `#[kernel]` that records it, where the generic parameters have their values.

use proc_macro::{Span, TokenStream};

use crate::function::{Function, split};
use crate::record::Record;
use crate::tokens::{Result, attribute_arguments, fail, fill, flatten};

/// An attribute sees only those below it, so one that is above `#[kernel]` moves itself below that.
pub fn expand(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    Function::parse(item.clone())?;
    if !matches!(split(&flatten(arguments.clone())).count(), 1 | 2) {
        return fail(Span::call_site(), "expected #[launch_bounds(threads)] or #[launch_bounds(threads, blocks)]");
    }
    let mut tokens = flatten(item);
    if let Some(at) = tokens.iter().position(|token| attribute_arguments(token, "kernel").is_some()) {
        tokens.splice(at + 1..at + 1, fill("#[::crosswarp::launch_bounds($)]", [arguments]));
    }
    Ok(tokens.into_iter().collect())
}

/// A JSON array of the numbers, which may be any constant expressions.
pub fn record(function: &Function, record: &mut Record) {
    record.text("[");
    for (i, bound) in split(&flatten(function.bounds.clone().unwrap_or_default())).enumerate() {
        record.text(if i == 0 { "" } else { "," });
        record.constant(fill(
            "::crosswarp::__private::Decimal::<{ ($) as usize }>::TEXT",
            [bound.iter().cloned().collect()],
        ));
    }
    record.text("]");
}
