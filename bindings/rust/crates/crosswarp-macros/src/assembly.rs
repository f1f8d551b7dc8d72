//! `ptx_asm!`: declares and calls the function that `frontends/llvm/assembly.h` describes.

use proc_macro::{Literal, Span, TokenStream, TokenTree};

use crate::literal;
use crate::tokens::{Result, fail, fill, flatten, is_punct, is_word};

const REGISTER: &str = "::crosswarp::__private::Register";
const WANTED: &str =
    r#"expected `in("r") value`, `out("=r") place`, `inout("+r") place`, `clobber("memory")` or `options(..)`"#;

#[derive(Default)]
struct Assembly {
    constraints: Vec<String>,
    parameters: TokenStream,
    before: TokenStream,
    arguments: TokenStream,
    after: TokenStream,
    options: Vec<String>,
}

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let (template, mut rest) = match tokens.as_slice() {
        [template] => (template, &[][..]),
        [template, comma, rest @ ..] if is_punct(comma, ',') => (template, rest),
        _ => return fail(Span::call_site(), "expected a string of PTX, and then its operands"),
    };
    let text = string_in(template.clone().into(), template.span())?;
    let mut assembly = Assembly::default();
    while !rest.is_empty() {
        // A comma in a value, as in `f::<A, B>()`, is not followed by an item.
        let ends = |at: &usize| is_punct(&rest[*at], ',') && rest.get(at + 1).is_none_or(starts_item);
        let end = (0..rest.len()).find(ends).unwrap_or(rest.len());
        assembly.add(&rest[..end], rest[0].span())?;
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    let has = |option: &str| assembly.options.iter().any(|it| it == option);
    let kind = match (has("register_only"), has("may_diverge")) {
        (true, _) if has("memory") => return fail(template.span(), "`register_only` code cannot clobber memory"),
        (false, true) => return fail(template.span(), "`may_diverge` needs `register_only`"),
        (true, true) => "pure",
        (true, false) => "volatile",
        (false, false) => "memory",
    };
    let name = Literal::string(&format!("crosswarp.asm.{}|{kind}|{text}", assembly.constraints.join(",")));
    let Assembly { parameters, before, arguments, after, .. } = assembly;
    Ok(fill(
        r#"{
            #[allow(clashing_extern_declarations)]
            unsafe extern "C" { #[link_name = $] fn __ptx_asm($); }
            $ __ptx_asm($); $
        }"#,
        [TokenTree::from(name).into(), parameters, before, arguments, after],
    ))
}

fn starts_item(token: &TokenTree) -> bool {
    ["in", "out", "inout", "clobber", "options"].iter().any(|word| is_word(token, word))
}

fn string_in(stream: TokenStream, at: Span) -> Result<String> {
    match flatten(stream).as_slice() {
        [TokenTree::Literal(text)] => literal::string(text).map(|(_, text)| text),
        _ => None,
    }
    .map_or_else(|| fail(at, "expected a string literal"), Ok)
}

impl Assembly {
    fn add(&mut self, item: &[TokenTree], at: Span) -> Result<()> {
        let [word, TokenTree::Group(list), value @ ..] = item else { return fail(at, WANTED) };
        match (word.to_string().as_str(), value) {
            ("options", []) => {
                for option in list.stream().into_iter().filter(|token| !is_punct(token, ',')) {
                    if !is_word(&option, "register_only") && !is_word(&option, "may_diverge") {
                        return fail(option.span(), "the options are `register_only` and `may_diverge`");
                    }
                    self.options.push(option.to_string());
                }
            }
            ("clobber", []) if string_in(list.stream(), at)? == "memory" => self.options.push("memory".to_owned()),
            (direction @ ("in" | "out" | "inout"), [_, ..]) => {
                let constraint = string_in(list.stream(), list.span())?;
                self.add_operand(direction, &constraint, value.iter().cloned().collect(), list.span())?;
                self.constraints.push(constraint);
            }
            _ => return fail(at, WANTED),
        }
        Ok(())
    }

    fn add_operand(&mut self, direction: &str, constraint: &str, value: TokenStream, at: Span) -> Result<()> {
        let (prefix, others) = match direction {
            "in" => ("", "n, C, "),
            "out" => ("=", ""),
            _ => ("+", ""),
        };
        let ty = match constraint.strip_prefix(prefix) {
            Some("h") => "u16",
            Some("r") => "u32",
            Some("l") => "u64",
            Some("f") => "f32",
            Some("d") => "f64",
            Some("n") if prefix.is_empty() => "i64",
            Some("C") if prefix.is_empty() => "*const u8",
            _ => {
                let letters = ["h", "r", "l", "f", "d"].map(|letter| format!("{prefix}{letter}")).join(", ");
                return fail(at, format!("the constraints of `{direction}` are {others}{letters}"));
            }
        };
        let register = format!("__register{}", self.constraints.len());
        let read = || fill(&format!("{REGISTER}::<{ty}>::to_register($)"), [value.clone()]);
        let argument = match (direction, constraint) {
            ("in", "n") => fill("const { ($) as i64 }", [value.clone()]),
            ("in", "C") => fill("const { <[u8]>::as_ptr($) }", [value.clone()]),
            ("in", _) => read(),
            _ => {
                let first = if direction == "out" { fill(&format!("0{ty}"), []) } else { read() };
                self.before.extend(fill(&format!("let mut {register} = $;"), [first]));
                self.after
                    .extend(fill(&format!("$ = {REGISTER}::<{ty}>::from_register({register});"), [value.clone()]));
                fill(&format!("&raw mut {register}"), [])
            }
        };
        self.parameters.extend(fill(&format!("_: {}{ty},", if direction == "in" { "" } else { "*mut " }), []));
        self.arguments.extend(fill("$,", [argument]));
        Ok(())
    }
}
