//! The attributes of the `crosswarp` crate. Each leaves its function as it is, and adds items beside it.

mod contract;
mod entry;
mod function;
mod literal;
mod record;
mod tokens;

use proc_macro::TokenStream;

use function::Function;
use tokens::Result;

/// Makes a function a kernel, of the same name.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    beside(item, |function| entry::expand(arguments, function))
}

/// Gives a kernel its contract: `key = value` pairs, with the keys of `[[kernel]]` in `crosswarp.toml`.
#[proc_macro_attribute]
pub fn launch_contract(arguments: TokenStream, item: TokenStream) -> TokenStream {
    beside(item, |function| contract::expand(arguments, function))
}

fn beside(mut item: TokenStream, expand: impl FnOnce(&Function) -> Result<TokenStream>) -> TokenStream {
    let added = Function::parse(item.clone()).and_then(|function| expand(&function));
    item.extend(added.unwrap_or_else(tokens::Error::into_tokens));
    item
}
