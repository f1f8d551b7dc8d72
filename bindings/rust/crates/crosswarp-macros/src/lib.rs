//! The macros of the `crosswarp` crate. They generate kernels' entries, and leave JSON records in statics for the build
//! to read. They depend on no other crate, so that rustc can build them offline.

mod assembly;
mod bounds;
mod constant;
mod contract;
mod device;
mod device_copy;
mod entry;
mod foreign;
mod function;
mod kernel;
mod launch;
mod literal;
mod module;
mod print;
mod product;
mod record;
mod tokens;
mod unroll;

use std::path::Path;

use proc_macro::{Literal, TokenStream, TokenTree};

use function::Function;
use tokens::Result;

/// Makes a function a kernel, of the same name. It may list types for the first generic parameter, and bind a
/// `launch_context = name`.
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    // A generic kernel has no caller until a build asks for an instance.
    let item = tokens::fill("#[allow(dead_code)] $", [unroll::expand(item)]);
    let (listed, item) = kernel::with_options(arguments, item);
    beside(item, |function| kernel::expand(listed, function))
}

/// Gives a kernel its contract: `key = value` pairs, with the keys of `[[kernel]]` in `crosswarp.toml`.
#[proc_macro_attribute]
pub fn launch_contract(arguments: TokenStream, item: TokenStream) -> TokenStream {
    beside(contract::with_alignment(&arguments, item), |function| contract::expand(arguments, function))
}

/// Marks a function, or an `extern "C"` block, as device code. Kernels can call other functions too.
/// Through `link`, other sources call such a function if it is `extern "C"`, and define those of such a block.
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    device::expand(arguments, unroll::expand(item)).unwrap_or_else(tokens::Error::into_tokens)
}

/// Puts a `static` of type `ConstantMemory` in constant memory, where a contract's `globals` fills it by its name.
#[proc_macro_attribute]
pub fn constant(arguments: TokenStream, item: TokenStream) -> TokenStream {
    constant::expand(arguments, item).unwrap_or_else(tokens::Error::into_tokens)
}

/// Lets a host's tensor hold a `#[repr(C)]` struct of numbers, arrays and other such structs, with no padding.
#[proc_macro_derive(DeviceCopy)]
pub fn device_copy(item: TokenStream) -> TokenStream {
    device_copy::expand(item).unwrap_or_else(tokens::Error::into_tokens)
}

/// Prints from a kernel, with a format of Rust's kind: `gpu_printf!("{} is {:.2}\n", i, x)`.
#[proc_macro]
pub fn gpu_printf(input: TokenStream) -> TokenStream {
    print::expand(input).unwrap_or_else(tokens::Error::into_tokens)
}

/// Inline PTX, which needs `unsafe`: `ptx_asm!("add.u32 %0, %1, 1;", out("=r") y, in("r") x)`.
///
/// The operands are `in("r") value`, `out("=r") place` and `inout("+r") place`, with CUDA's constraints `h`, `r`, `l`,
/// `f`, `d`, `n` and `C`. The code may access any memory, unless it has `options(register_only)`. With
/// `options(register_only, may_diverge)` it may also be moved, merged or removed, as arithmetic is.
#[proc_macro]
pub fn ptx_asm(input: TokenStream) -> TokenStream {
    assembly::expand(input).unwrap_or_else(tokens::Error::into_tokens)
}

/// `(threads)` or `(threads, blocks)`: the most threads in a kernel's block, and how many blocks an SM should hold.
#[proc_macro_attribute]
pub fn launch_bounds(arguments: TokenStream, item: TokenStream) -> TokenStream {
    bounds::expand(arguments, item).unwrap_or_else(tokens::Error::into_tokens)
}

/// `(x)`, `(x, y)` or `(x, y, z)`: the blocks in each of a kernel's clusters. It is built for `sm_90` and later.
#[proc_macro_attribute]
pub fn cluster_launch(arguments: TokenStream, item: TokenStream) -> TokenStream {
    beside(item, |function| launch::cluster(arguments, function))
}

/// Adds `cooperative = true`, which `grid::sync` needs, to the contracts that a kernel has in its source.
#[proc_macro_attribute]
pub fn cooperative_launch(arguments: TokenStream, item: TokenStream) -> TokenStream {
    beside(item, |function| launch::cooperative(arguments, function))
}

/// Compiles a module's kernels as Cargo builds the crate, embeds their package, and gives it typed launchers:
/// `load()` returns a `LoadedModule`, with a method for each kernel. It takes `targets = [..]` and `ptx = false`.
#[proc_macro_attribute]
pub fn cuda_module(settings: TokenStream, item: TokenStream) -> TokenStream {
    if kernel::is_for_device() || !cfg!(feature = "host") {
        return item;
    }
    module::expand(settings, item).unwrap_or_else(tokens::Error::into_tokens)
}

#[doc(hidden)]
#[proc_macro]
pub fn product_folder(_: TokenStream) -> TokenStream {
    match product::folder().as_deref().and_then(Path::to_str) {
        Some(folder) => tokens::fill("Some($)", [TokenTree::from(Literal::string(folder)).into()]),
        None => tokens::fill("None", []),
    }
}

fn beside(mut item: TokenStream, expand: impl FnOnce(&Function) -> Result<TokenStream>) -> TokenStream {
    let added = Function::parse(item.clone()).and_then(|function| expand(&function));
    item.extend(added.unwrap_or_else(tokens::Error::into_tokens));
    item
}
