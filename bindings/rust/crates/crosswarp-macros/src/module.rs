//! `#[cuda_module]` on the host. The `crosswarp` command compiles the module and writes its launchers, which are added
//! to it here. `cli/module/` is that command's side.

use std::io::Write;
use std::process::{Command, Stdio};

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

use crate::product;
use crate::record::quoted;
use crate::tokens::{Result, fail, fill, flatten, is_word};

pub fn expand(settings: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut tokens = flatten(item.clone());
    let [.., word, TokenTree::Ident(name), TokenTree::Group(body)] = tokens.as_mut_slice() else {
        return fail(Span::call_site(), "this attribute belongs on `mod name { .. }`");
    };
    if !is_word(word, "mod") || body.delimiter() != Delimiter::Brace {
        return fail(Span::call_site(), "this attribute belongs on `mod name { .. }`");
    }
    let added = match compile(&request(name.span(), &name.to_string(), &settings, &body.stream())) {
        Ok(Compiled { launchers, package }) => {
            fill(&launchers, [TokenTree::from(Literal::byte_string(&package)).into()])
        }
        Err(message) => fail(place_in(&message, body.stream()).unwrap_or(name.span()), message)
            .unwrap_or_else(|it| it.into_tokens()),
    };
    let mut whole = Group::new(Delimiter::Brace, [body.stream(), added].into_iter().collect());
    whole.set_span(body.span());
    *body = whole;
    Ok(tokens.into_iter().collect())
}

/// JSON: where the module is, what it holds, and the command of the compiler that is expanding it.
fn request(at: Span, name: &str, settings: &TokenStream, body: &TokenStream) -> String {
    let text = |path: std::path::PathBuf| quoted(&path.to_string_lossy());
    let file = at.local_file().map_or(quoted(""), text);
    let compiler = std::env::current_exe().map_or(quoted(""), text);
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|it| text(it.into())).collect();
    let [name, settings, body] = [name, &settings.to_string(), &body.to_string()].map(quoted);
    format!(
        r#"{{"version":"{}","file":{file},"line":{},"column":{},"name":{name},"settings":{settings},"body":{body},
            "compiler":{compiler},"arguments":[{}]}}"#,
        option_env!("CARGO_PKG_VERSION").unwrap_or_default(),
        at.line(),
        at.column(),
        arguments.join(","),
    )
}

struct Compiled {
    /// With a `$` for the package.
    launchers: String,
    package: Vec<u8>,
}

fn compile(request: &str) -> std::result::Result<Compiled, String> {
    let program = product::folder().ok_or("#[cuda_module] needs the `crosswarp` command, which is not on PATH")?;
    let program = program.join("bin/crosswarp");
    let failed = |error| format!("cannot run {}: {error}", program.display());
    let mut command = Command::new(&program);
    command.arg("_module").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // So that it ends with this compiler.
    let mut child = command.env("CROSSWARP_CALLER", std::process::id().to_string()).spawn().map_err(failed)?;
    // If it ends before it has read this, its status says why.
    let _ = child.stdin.take().map(|mut input| input.write_all(request.as_bytes()));
    let output = child.wait_with_output().map_err(failed)?;
    let printed = String::from_utf8_lossy(&output.stderr);
    let end = output.stdout.iter().position(|&byte| byte == 0).filter(|_| output.status.success());
    let Some(end) = end else {
        let message = printed.split_once("error: ").map(|(_, message)| message.trim_end().to_owned());
        return Err(message.unwrap_or_else(|| format!("{} ended with {}\n{printed}", program.display(), output.status)));
    };
    for note in printed.lines().filter(|line| line.starts_with("note: ")) {
        eprintln!("{note}");
    }
    let launchers = String::from_utf8_lossy(&output.stdout[..end]).into_owned();
    Ok(Compiled { launchers, package: output.stdout[end + 1..].to_vec() })
}

/// The token at the first place in the module that a message names, as `FILE:LINE:COLUMN` or `FILE:LINE`.
fn place_in(message: &str, body: TokenStream) -> Option<Span> {
    fn spans(tokens: TokenStream, all: &mut Vec<Span>) {
        for token in tokens {
            all.push(token.span());
            if let TokenTree::Group(group) = token {
                spans(group.stream(), all);
            }
        }
    }
    let mut all = Vec::new();
    spans(body, &mut all);
    message.split_whitespace().find_map(|word| {
        let mut parts = word.split(':');
        let (file, line) = (parts.next()?, parts.next()?.parse::<usize>().ok()?);
        let column = parts.next().and_then(|column| column.parse().ok()).unwrap_or(0);
        let on_line: Vec<_> = all.iter().filter(|it| it.line() == line && it.file().ends_with(file)).collect();
        on_line.iter().rfind(|it| it.column() <= column).or(on_line.first()).map(|it| **it)
    })
}
