//! `gpu_printf!`: a format of Rust's kind becomes one of C's, whose conversions the arguments' types finish.

use std::fmt::Write;

use proc_macro::{Ident, Literal, Span, TokenStream, TokenTree};

use crate::literal;
use crate::tokens::{Result, fail, fill, flatten};

const MODULE: &str = "::crosswarp::__private";
/// CUDA ignores any more.
const MAX_ARGUMENTS: usize = 32;
const LONGEST_CONVERSION: usize = "lld".len();

/// One pair of braces.
struct Hole {
    /// C's format, from the end of the last hole to this one's conversion.
    before: String,
    /// The variable that it names, if any.
    name: String,
    bound: &'static str,
    /// Unless the type chooses.
    conversion: Option<String>,
}

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let mut input = input.into_iter();
    let first = flatten(input.next().into_iter().collect());
    let [TokenTree::Literal(format)] = first.as_slice() else {
        return fail(Span::call_site(), "gpu_printf! takes a string literal first");
    };
    let at = format.span();
    let parsed = literal::string(format).ok_or("expected a string".into()).and_then(|(_, text)| parse(&text));
    let (holes, tail) = parsed.or_else(|message| fail(at, message))?;
    if holes.len() > MAX_ARGUMENTS {
        return fail(at, format!("gpu_printf! takes at most {MAX_ARGUMENTS} values"));
    }

    // rustc itself splits the arguments, and reports a wrong number of them.
    let (named, listed): (Vec<_>, Vec<_>) = holes.iter().enumerate().partition(|(_, hole)| !hole.name.is_empty());
    let captured = named.iter().map(|(_, hole)| fill("$,", [TokenTree::from(Ident::new(&hole.name, at)).into()]));
    let arguments = captured.chain([input.skip(1).collect()]).collect();
    let each = |part: &dyn Fn(usize, &Hole) -> String| -> String {
        named.iter().chain(&listed).map(|&(i, hole)| part(i, hole)).collect()
    };
    let generics = each(&|i, hole| format!("T{i}: {MODULE}::{},", hole.bound));
    let parameters = each(&|i, _| format!("__value{i}: T{i},"));
    let body = body(&holes, &tail);
    Ok(fill(
        &format!(
            "{{ #[allow(clippy::too_many_arguments)] fn __gpu_printf<{generics}>({parameters}) {{ {body} }} __gpu_printf($) }}"
        ),
        [arguments],
    ))
}

fn body(holes: &[Hole], tail: &str) -> String {
    let (mut parts, mut words) = (String::new(), String::new());
    for (i, hole) in holes.iter().enumerate() {
        let conversion = hole.conversion.as_ref().map_or(format!("T{i}::CONVERSION"), |fixed| format!("{fixed:?}"));
        write!(parts, "{}, {conversion},", Literal::string(&hole.before)).expect("a string grows");
        write!(words, "__value{i}.word(),").expect("a string grows");
    }
    // What the parts leave unfilled is zeros, which end the format.
    let room = holes.iter().map(|hole| hole.before.len() + LONGEST_CONVERSION).sum::<usize>() + tail.len() + 1;
    let format = format!("const {{ &::crosswarp::__private::join::<{room}>(&[{parts} {}]) }}", Literal::string(tail));
    format!("unsafe {{ {MODULE}::print({format}, &[{words}]) }}")
}

/// The holes, and C's format after the last.
fn parse(mut format: &str) -> std::result::Result<(Vec<Hole>, String), String> {
    let (mut holes, mut text) = (Vec::new(), String::new());
    while let Some(at) = format.find(['{', '}', '%', '\0']) {
        text += &format[..at];
        let (mark, rest) = format[at..].split_at(1);
        format = match (mark, rest.split_once('}')) {
            ("\0", _) => return Err("a format cannot hold a zero byte".into()),
            ("%", _) => {
                text += "%%";
                rest
            }
            _ if rest.starts_with(mark) => {
                text += mark;
                &rest[1..]
            }
            ("{", Some((inside, rest))) => {
                let refusal = || {
                    format!(
                        "`{{{inside}}}` is not of the form {{[name][:[<|-|>][+| ][#][0][width][.precision][x|X|o|f|e|E|g|G|?]]}}"
                    )
                };
                holes.push(hole(std::mem::take(&mut text), inside).ok_or_else(refusal)?);
                rest
            }
            _ => return Err(format!("unmatched `{mark}`: write `{mark}{mark}` to print one")),
        };
    }
    Ok((holes, text + format))
}

fn hole(mut before: String, inside: &str) -> Option<Hole> {
    let (name, mut spec) = inside.split_once(':').unwrap_or((inside, ""));
    let is_name = name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric()) && !name.starts_with(char::is_numeric);
    before.push('%');
    for (flag, in_c) in [('<', "-"), ('-', "-"), ('>', ""), ('+', "+"), (' ', " "), ('#', "#")] {
        if let Some(rest) = spec.strip_prefix(flag) {
            spec = rest;
            before += in_c;
        }
    }
    let (size, kind) = spec.split_at(spec.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(spec.len()));
    let precision = size.split_once('.').map(|(_, digits)| digits.parse::<u16>());
    let (bound, conversion) = match (kind, precision) {
        ("" | "?", None) => ("Plain", None),
        ("x", None) => ("Integer", Some("llx")),
        ("X", None) => ("Integer", Some("llX")),
        ("o", None) => ("Integer", Some("llo")),
        ("" | "?", Some(Ok(_))) => ("Real", Some("f")),
        ("f" | "e" | "E" | "g" | "G", None | Some(Ok(_))) => ("Real", Some(kind)),
        _ => return None,
    };
    is_name.then(|| Hole { before: before + size, name: name.into(), bound, conversion: conversion.map(Into::into) })
}
