//! `#[kernel]`: a record of the function, and its entry. A generic one has an entry for each instance.

use proc_macro::{Span, TokenStream, TokenTree};

use crate::entry;
use crate::function::{Function, Generic, plain, split};
use crate::record::{Record, location, quoted};
use crate::tokens::{Result, fail, fill, flatten, has_word, is_punct, is_word, map_leaves, starting_with};

pub fn expand(arguments: TokenStream, function: &Function) -> Result<TokenStream> {
    let name = function.name();
    if !name.is_ascii() {
        return fail(function.ident.span(), "a kernel's name must be ASCII, as PTX's names are");
    }
    if let Some(parameter) = function.parameters.iter().find(|parameter| has_word(parameter.ty.clone(), "impl")) {
        let advice = "name a generic parameter, as in `<F: Fn(f32) -> f32>`";
        return fail(parameter.at, format!("a kernel cannot take `{}`: {advice}", parameter.spelling));
    }
    let mut items = record(function, &listed_types(arguments, function)?);
    if function.generics.is_empty() {
        items.extend(entry::expand(function, &name, &[]));
        return Ok(items);
    }
    for line in wanted_instances()?.lines() {
        match line.split(' ').collect::<Vec<_>>().as_slice() {
            [kernel, entry, arguments @ ..] if *kernel == name => items.extend(instance(function, entry, arguments)),
            _ => {}
        }
    }
    Ok(items)
}

/// Applies cuda-oxide's options to the function, and leaves the list of types. Indices stay checked, whatever it asks.
pub fn with_options(arguments: TokenStream, mut item: TokenStream) -> (TokenStream, TokenStream) {
    let mut listed = TokenStream::new();
    for argument in split(&flatten(arguments)) {
        match argument {
            [key] if is_word(key, "unchecked_indexing") => {}
            [key, equals, name] if is_word(key, "launch_context") && is_punct(equals, '=') => {
                let binding = "let $: ::crosswarp::LaunchContextRef = ::core::default::Default::default(); let _ = $;";
                item = starting_with(fill(binding, [name.clone().into(), name.clone().into()]), item);
            }
            _ => listed.extend(fill("$,", [argument.iter().cloned().collect()])),
        }
    }
    (listed, item)
}

/// Whether Crosswarp's build is running the compiler, and not the user's Cargo.
pub fn is_for_device() -> bool {
    std::env::var_os("CROSSWARP_INSTANCES").is_some()
}

/// Each line holds a kernel's name, an entry's, and the generic arguments. `frontends/rust/instances.cpp` writes them.
fn wanted_instances() -> Result<String> {
    let Some(path) = std::env::var_os("CROSSWARP_INSTANCES").filter(|path| !path.is_empty()) else {
        return Ok(String::new());
    };
    std::fs::read_to_string(&path).or_else(|error| fail(Span::call_site(), format!("cannot read {path:?}: {error}")))
}

/// The entry of one instance. Its generic parameters are bound as a `type` or `const` of the same name, so the
/// parameters' types need no rewriting.
fn instance(function: &Function, name: &str, arguments: &[&str]) -> TokenStream {
    let bindings = function.generics.iter().zip(arguments).map(|(generic, argument)| binding(generic, argument));
    let closures: Vec<_> =
        function.generics.iter().zip(arguments).filter(|(_, path)| path.contains("::__closure")).collect();
    let closures: Vec<_> = closures.iter().map(|(generic, path)| (generic.ident.to_string(), fill(path, []))).collect();
    fill(
        "#[allow(non_camel_case_types, non_upper_case_globals)] #[deny(overflowing_literals)] const _: () = { $ $ };",
        [bindings.collect(), entry::expand(function, name, &closures)],
    )
}

fn binding(generic: &Generic, argument: &str) -> TokenStream {
    let name = TokenTree::from(generic.ident.clone()).into();
    // So that an error in the argument points at its parameter.
    let value = map_leaves(fill(argument, []), &mut |mut token| {
        token.set_span(generic.ident.span());
        token.into()
    });
    match &generic.ty {
        Some(ty) => fill("const $: $ = $;", [name, ty.clone(), value]),
        None => fill("type $ = $;", [name, value]),
    }
}

/// As JSON strings.
fn listed_types(arguments: TokenStream, function: &Function) -> Result<Vec<String>> {
    let is_generic = function.generics.first().is_some_and(|generic| generic.ty.is_none());
    let read = |path: &[TokenTree]| {
        if !is_generic || !path.iter().all(|token| matches!(token, TokenTree::Ident(_)) || is_punct(token, ':')) {
            let wanted = "#[kernel] takes only types for its function's first generic parameter";
            return fail(path[0].span(), format!("{wanted}; a contract goes in #[launch_contract(...)]"));
        }
        Ok(quoted(&path.iter().map(ToString::to_string).collect::<String>()))
    };
    split(&flatten(arguments)).map(read).collect()
}

fn record(function: &Function, listed: &[String]) -> TokenStream {
    let name = function.name();
    let at = location(Span::call_site(), 0);
    let list = |items: &mut dyn Iterator<Item = String>| items.map(|item| quoted(&item)).collect::<Vec<_>>().join(",");
    let generics = list(&mut function.generics.iter().map(|generic| plain(&generic.ident)));
    let declarations = list(&mut function.generics.iter().map(|generic| generic.declaration.clone()));
    let predicates = list(&mut function.predicates.iter().cloned());
    let names = list(&mut function.parameters.iter().map(|parameter| parameter.name.clone()));
    let types = list(&mut function.parameters.iter().map(|parameter| parameter.ty.to_string()));
    let (listed, is_unsafe) = (listed.join(","), function.is_unsafe);
    let mut record = Record::default();
    record.text(&format!(
        r#"{{"kernel":"{name}","at":{at},"generics":[{generics}],"listed":[{listed}],"declarations":[{declarations}],
            "predicates":[{predicates}],"names":[{names}],"types":[{types}],"unsafe":{is_unsafe},"module":""#
    ));
    record.constant(fill("::core::module_path!()", []));
    record.text(r#""}"#);
    record.into_static(&format!("kernel.{name}"))
}
