//! For build scripts: typed launchers for a package in any language.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::library::PRODUCT;

/// Builds the Crosswarp project in the folder `source`, or takes the `.cwk` file at that path, and writes its launchers.
/// [`include_kernels!`](crate::include_kernels) then declares them as the module `name`, with the package embedded.
/// Cargo runs the script again when a file or a variable that the package is built from changes.
///
/// ```no_run
/// crosswarp::build::kernels("trio", "kernels");
/// ```
///
/// If the package does not build, this prints the reason and ends the script with a failure.
pub fn kernels(name: &str, source: impl AsRef<Path>) {
    if let Err(reason) = generate(name, source.as_ref()) {
        eprintln!("{reason}");
        std::process::exit(1);
    }
}

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn generate(name: &str, source: &Path) -> Outcome {
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return Err(format!("the name is {name:?}, but must be that of a module").into());
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("this is for a build script, which has OUT_DIR")?);
    let [package, launchers] = ["cwk", "rs"].map(|suffix| folder.join(format!("{name}.{suffix}")));
    let source = std::path::absolute(source)?;
    if source.is_dir() {
        run(command().arg("build").arg(&source).arg("-o").arg(&package).arg("--_cargo"))?;
    } else {
        let bytes = std::fs::read(&source).map_err(|error| format!("cannot read {}: {error}", source.display()))?;
        std::fs::write(&package, bytes)?;
        println!("cargo::rerun-if-changed={}", source.display());
    }
    run(command().arg("stubs").arg(&package).arg("-o").arg(launchers))
}

fn command() -> Command {
    Command::new(PRODUCT.map_or("crosswarp".into(), |product| Path::new(product).join("bin/crosswarp")))
}

fn run(command: &mut Command) -> Outcome {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    let printed = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(printed.into());
    }
    print!("{}", String::from_utf8_lossy(&output.stdout));
    for note in printed.lines().filter_map(|line| line.strip_prefix("note: ")) {
        println!("cargo::warning={note}");
    }
    Ok(())
}

/// Declares the module of launchers that [`build::kernels`](crate::build::kernels) wrote under this name. Its `load()`
/// opens the embedded package.
#[macro_export]
macro_rules! include_kernels {
    ($visibility:vis $name:ident) => {
        #[allow(dead_code)]
        $visibility mod $name {
            //! The launchers of an embedded package.

            ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/", ::core::stringify!($name), ".rs"));

            /// The bytes of the package's file.
            pub static PACKAGE: &[u8] =
                ::core::include_bytes!(::core::concat!(::core::env!("OUT_DIR"), "/", ::core::stringify!($name), ".cwk"));

            /// Opens the package.
            pub fn load() -> $crate::Result<LoadedModule> {
                ::core::convert::TryFrom::try_from(&$crate::Package::from_bytes(PACKAGE)?)
            }
        }
    };
}
