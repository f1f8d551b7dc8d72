//! JSON for the front end, kept in a static. `frontends/rust/records.cpp` reads it.

use proc_macro::{Literal, Span, TokenStream, TokenTree};

use crate::kernel::is_for_device;
use crate::tokens::fill;

#[derive(Default)]
pub struct Record {
    parts: TokenStream,
}

impl Record {
    pub fn text(&mut self, json: &str) {
        self.constant(TokenTree::from(Literal::string(json)).into());
    }

    /// An expression of type `&str`.
    pub fn constant(&mut self, expression: TokenStream) {
        self.parts.extend(fill("$,", [expression]));
    }

    /// `name` is ASCII, and unique in the crate.
    pub fn into_static(self, name: &str) -> TokenStream {
        let template = format!(
            r#"const _: () = {{
                const __PARTS: &[&::core::primitive::str] = &[$];
                {}
                static __RECORD: [::core::primitive::u8; ::crosswarp::__private::joined_len(__PARTS)] =
                    ::crosswarp::__private::join(__PARTS);
            }};"#,
            exported(&format!("crosswarp.record.{name}"))
        );
        fill(&template, [self.parts])
    }
}

/// The attribute that gives an item its symbol. A host only checks the item, and must not link it.
pub fn exported(symbol: &str) -> String {
    if is_for_device() { format!(r#"#[unsafe(export_name = "{symbol}")]"#) } else { "#[allow(dead_code)]".to_owned() }
}

pub fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\0'..' ' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// `[file, line, column]`, for the place `offset` characters into `span`.
pub fn location(span: Span, offset: usize) -> String {
    format!("[{},{},{}]", quoted(&span.file()), span.line(), span.column() + offset)
}
