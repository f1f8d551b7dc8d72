//! Generates a kernel's entry, which takes plain machine words and calls the user's function, and a
//! record of its parameters.

use proc_macro::{TokenStream, TokenTree};

use crate::bounds;
use crate::function::{Function, Generic, Parameter};
use crate::record::{Record, exported, location, quoted};
use crate::tokens::fill;

const PARAMETER: &str = "::crosswarp::__private::Parameter";

/// A generic parameter that a host's closure fills, and a path. As a type, the path is the tuple of what the closure
/// captures, and as a function it makes the closure from that.
pub type Closure = (String, TokenStream);

/// The result must be placed where the function's generic parameters are bound.
pub fn expand(function: &Function, name: &str, closures: &[Closure]) -> TokenStream {
    let types = types(function.parameters.iter().map(|parameter| parameter.ty.clone()), name);
    [entry(function, name, closures), record(function, name), types].into_iter().collect()
}

fn argument_for(generic: &Generic) -> TokenStream {
    fill(if generic.ty.is_some() { "{ $ }," } else { "$," }, [TokenTree::from(generic.ident.clone()).into()])
}

// The path of an item of the parameter's `Parameter` impl. A `Probe` picks the impl, since stable Rust has no
// specialisation.
fn item_of(parameter: &Parameter, item: &str) -> TokenStream {
    let probe = "::crosswarp::__private::Probe::<$>";
    let has_form = format!(
        "use ::crosswarp::__private::Otherwise as _; {probe}::IS_PARAMETER || {probe}::IS_REFERENCE || !{probe}::IS_COPY"
    );
    fill(&format!("<$ as {PARAMETER}<{{ {has_form} }}>>::{item}"), vec![parameter.ty.clone(); 4])
}

/// A function that nothing calls, whose debugging information has the layout of each parameter.
pub fn types(types: impl IntoIterator<Item = TokenStream>, name: &str) -> TokenStream {
    let parameters = types.into_iter().map(|ty| fill("_: $,", [ty])).collect();
    let template = format!("const _: () = {{ {} fn __types($) {{}} }};", exported(&format!("crosswarp.types.{name}")));
    fill(&template, [parameters])
}

fn entry(function: &Function, name: &str, closures: &[Closure]) -> TokenStream {
    let maker_of = |generic: String| closures.iter().find(|it| it.0 == generic).map(|it| it.1.clone());
    let mut words = TokenStream::new();
    let mut arguments = TokenStream::new();
    for (i, parameter) in function.parameters.iter().enumerate() {
        let types = ["First", "Second"].map(|word| item_of(parameter, word));
        words.extend(fill(&format!("__first{i}: $, __second{i}: $,"), types));
        let value = fill(&format!("$(__first{i}, __second{i})"), [item_of(parameter, "from_words")]);
        arguments.extend(match maker_of(parameter.ty.to_string()) {
            Some(maker) => fill("$($),", [maker, value]),
            None => fill("$,", [value]),
        });
    }
    // Inside the anonymous constant, no Rust code can name the entry.
    let template = format!(
        r#"const _: () = {{
            {}
            #[allow(improper_ctypes_definitions, unused_braces)]
            unsafe extern "C" fn __entry($) {{
                ::crosswarp::__private::returned(unsafe {{ $::<$>($) }});
            }}
        }};"#,
        exported(name)
    );
    let argument = |it: &Generic| maker_of(it.ident.to_string()).map_or_else(|| argument_for(it), |_| fill("_,", []));
    let generics = function.generics.iter().map(argument).collect();
    fill(&template, [words, TokenTree::from(function.ident.clone()).into(), generics, arguments])
}

/// Ends a record's "dtype" with that of the elements that `ty` holds, if they are numbers, and adds their "layout".
pub fn record_elements(ty: &TokenStream, record: &mut Record) {
    for (item, after) in [("DTYPE", r#"","layout":["#), ("LAYOUT", "]")] {
        let probe =
            format!("{{ use ::crosswarp::__private::Otherwise as _; ::crosswarp::__private::Probe::<$>::{item} }}");
        record.constant(fill(&probe, [ty.clone()]));
        record.text(after);
    }
}

fn record(function: &Function, name: &str) -> TokenStream {
    let mut record = Record::default();
    record.text(&format!(r#"{{"entry":"{name}","bounds":"#));
    bounds::record(function, &mut record);
    record.text(r#","parameters":["#);
    for (i, parameter) in function.parameters.iter().enumerate() {
        let comma = if i == 0 { "" } else { "," };
        let at = location(parameter.at, 0);
        let (name, spelling) = (quoted(&parameter.name), quoted(&parameter.spelling));
        record.text(&format!(r#"{comma}{{"name":{name},"spelling":{spelling},"at":{at},"form":""#));
        record.constant(item_of(parameter, "FORM"));
        record.text(r#"","dtype":""#);
        record.constant(item_of(parameter, "DTYPE"));
        record_elements(&parameter.ty, &mut record);
        record.text(r#","part":["#);
        record.constant(item_of(parameter, "PART"));
        record.text(r#"],"width":"#);
        record.constant(fill("::crosswarp::__private::Decimal::<{ $ }>::TEXT", [item_of(parameter, "WIDTH")]));
        record.text(r#","tile":["#);
        record.constant(item_of(parameter, "TILE"));
        record.text("]}");
    }
    record.text("]}");
    record.into_static(&format!("entry.{name}"))
}
