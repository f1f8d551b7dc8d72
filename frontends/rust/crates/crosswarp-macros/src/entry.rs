//! `#[kernel]`: an entry that takes plain words and calls the function, and a record of its parameters.

use proc_macro::{Span, TokenStream, TokenTree};

use crate::function::{Function, Parameter};
use crate::record::{Record, location, quoted};
use crate::tokens::{Result, fail, fill};

const PARAMETER: &str = "::crosswarp::__private::Parameter";

pub fn expand(arguments: TokenStream, function: &Function) -> Result<TokenStream> {
    if let Some(token) = arguments.into_iter().next() {
        return fail(token.span(), "#[kernel] takes no arguments; a contract goes in #[launch_contract(...)]");
    }
    if !function.name().is_ascii() {
        return fail(function.ident.span(), "a kernel's name must be ASCII, as PTX's names are");
    }
    Ok([entry(function), record(function)].into_iter().collect())
}

fn item_of(parameter: &Parameter, item: &str) -> TokenStream {
    fill(&format!("<$ as {PARAMETER}>::{item}"), [parameter.ty.clone()])
}

fn entry(function: &Function) -> TokenStream {
    let mut words = TokenStream::new();
    let mut arguments = String::new();
    for (i, parameter) in function.parameters.iter().enumerate() {
        let types = ["First", "Second"].map(|word| item_of(parameter, word));
        words.extend(fill(&format!("__first{i}: $, __second{i}: $,"), types));
        arguments += &format!("{PARAMETER}::from_words(__first{i}, __second{i}),");
    }
    // Inside the anonymous constant, no Rust code can name the entry.
    let template = format!(
        r#"const _: () = {{
            #[unsafe(export_name = "{}")]
            #[allow(improper_ctypes_definitions)]
            unsafe extern "C" fn __entry($) {{
                let () = unsafe {{ $({arguments}) }};
            }}
        }};"#,
        function.name()
    );
    fill(&template, [words, TokenTree::from(function.ident.clone()).into()])
}

fn record(function: &Function) -> TokenStream {
    let name = function.name();
    let at = location(Span::call_site(), 0);
    let mut record = Record::default();
    record.text(&format!(r#"{{"kernel":"{name}","at":{at},"parameters":["#));
    for (i, parameter) in function.parameters.iter().enumerate() {
        let comma = if i == 0 { "" } else { "," };
        let (name, spelling) = (quoted(&parameter.name), quoted(&parameter.spelling));
        record.text(&format!(r#"{comma}{{"name":{name},"spelling":{spelling},"form":""#));
        record.constant(item_of(parameter, "FORM"));
        record.text(r#"","dtype":""#);
        record.constant(item_of(parameter, "DTYPE"));
        record.text(r#""}"#);
    }
    record.text("]}");
    record.into_static(&name)
}
