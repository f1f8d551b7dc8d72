//! `#[cluster_launch]` and `#[cooperative_launch]`: a record of each.

use proc_macro::{Span, TokenStream};

use crate::function::{Function, split};
use crate::record::{Record, quoted};
use crate::tokens::{Result, fail, fill, flatten};

/// The sizes may be any constant expressions.
pub fn cluster(arguments: TokenStream, function: &Function) -> Result<TokenStream> {
    let mut sizes: Vec<TokenStream> = split(&flatten(arguments)).map(|size| size.iter().cloned().collect()).collect();
    if !matches!(sizes.len(), 1..=3) {
        return fail(Span::call_site(), "expected #[cluster_launch(x)], (x, y) or (x, y, z)");
    }
    sizes.resize(3, fill("1", []));
    let mut record = Record::default();
    record.text(&format!(r#"{{"function":{},"cluster":"#, quoted(&function.name())));
    for (before, size) in ["[", ",", ","].into_iter().zip(sizes) {
        record.text(before);
        let checked = r#"{ let size = ($) as usize; ::core::assert!(size > 0, "a cluster cannot be empty"); size }"#;
        record.constant(fill(&format!("::crosswarp::__private::Decimal::<{checked}>::TEXT"), [size]));
    }
    record.text("]}");
    Ok(record.into_static(&format!("cluster.{}", function.name())))
}

pub fn cooperative(arguments: TokenStream, function: &Function) -> Result<TokenStream> {
    if !arguments.is_empty() {
        return fail(Span::call_site(), "#[cooperative_launch] takes no arguments");
    }
    let mut record = Record::default();
    record.text(&format!(r#"{{"function":{},"cooperative":true}}"#, quoted(&function.name())));
    Ok(record.into_static(&format!("cooperative.{}", function.name())))
}
