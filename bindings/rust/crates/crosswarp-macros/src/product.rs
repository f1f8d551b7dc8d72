//! Finds the installed product: the folder that holds `bin/crosswarp` and `lib/libcrosswarp.so`.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The one that this crate is part of, or else the one whose command is on `PATH`.
pub fn folder() -> Option<PathBuf> {
    // As share/crosswarp/crates/crosswarp-macros.
    let own = option_env!("CARGO_MANIFEST_DIR").and_then(|folder| Path::new(folder).ancestors().nth(4));
    if let Some(own) = own.filter(|product| product.join("lib/libcrosswarp.so.1").exists()) {
        return Some(own.to_owned());
    }
    // It prints lib/cmake/crosswarp.
    let printed = String::from_utf8(Command::new("crosswarp").arg("--cmake-dir").output().ok()?.stdout).ok()?;
    Some(Path::new(printed.trim_end()).ancestors().nth(3)?.to_owned())
}
