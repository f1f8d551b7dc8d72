//! The values of literals, which stable `proc_macro` gives only as they are written.

use std::str::Chars;

use proc_macro::Literal;

use crate::tokens::{Result, fail};

/// How many characters come before a string's first, and its value. Nothing for any other literal.
pub fn string(literal: &Literal) -> Option<(usize, String)> {
    let written = literal.to_string();
    let (prefix, rest) = written.split_once('"')?;
    let (body, _) = rest.rsplit_once('"')?;
    match prefix.trim_end_matches('#') {
        "" => Some((1, unescape(body)?)),
        "r" => Some((prefix.len() + 1, body.to_owned())),
        _ => None,
    }
}

fn unescape(body: &str) -> Option<String> {
    let mut text = String::new();
    let mut rest = body.chars();
    while let Some(c) = rest.next() {
        if c != '\\' {
            text.push(c);
        } else if rest.as_str().starts_with('\n') {
            rest = rest.as_str().trim_ascii_start().chars();
        } else {
            text.push(escaped(&mut rest)?);
        }
    }
    Some(text)
}

fn escaped(rest: &mut Chars) -> Option<char> {
    let code = |digits: String| char::from_u32(u32::from_str_radix(&digits.replace('_', ""), 16).ok()?);
    match rest.next()? {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        '0' => Some('\0'),
        'x' => code(rest.take(2).collect()),
        'u' => code(rest.skip(1).take_while(|&c| c != '}').collect()),
        c => Some(c),
    }
}

/// As JSON, in which a float keeps its point or its exponent.
pub fn number(sign: &str, literal: &Literal) -> Result<String> {
    let written = literal.to_string().replace('_', "");
    let (radix, digits) = match written.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, written.as_str()),
    };
    let signed = format!("{sign}{digits}");
    match (i64::from_str_radix(&signed, radix), signed.parse::<f64>()) {
        (Ok(integer), _) => Ok(integer.to_string()),
        (_, Ok(float)) if radix == 10 && float.is_finite() && digits.contains(['.', 'e', 'E']) => {
            Ok(format!("{float:?}"))
        }
        _ => fail(literal.span(), "expected a string, or an `i64` or `f64` without a suffix"),
    }
}
