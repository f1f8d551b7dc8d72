"""Small Cargo programs that use the crate."""

import os
import subprocess
import zlib

from support.layout import BUILD, PRODUCT
from support.projects import write_project

CRATE = f'crosswarp = {{ path = "{PRODUCT}/share/crosswarp/crates/crosswarp" }}\n'
# Cargo takes two projects' `leaf` for one crate, and goes by the files' times. So tests that overlap cannot share this.
TARGET = BUILD / "cargo/programs" / os.environ.get("PYTEST_XDIST_WORKER", "")
LAUNCH = "module.k(&mut y).run().unwrap();"

MAIN = """use crosswarp::{{Device, Tensor, cuda_module}};
{outside}
#[cuda_module(targets = ["sm_80"])]
mod kernels {{
    #[allow(unused_imports)]
    use super::*;
    #[crosswarp::kernel]
    {contract}fn k{generics}({parameter}mut y: crosswarp::DisjointSlice<u32>) {{
        if let Some((y, _)) = y.get_mut_indexed() {{ let x = *y; *y = {body}; }}
    }}
}}
fn main() {{
    let (module, mut y) = (kernels::load().unwrap(), Tensor::from_slice(Device::Cpu, &[5]).unwrap());
    {host}
    println!("{{}}", y.to_vec().unwrap()[0]);
}}
"""


def main(body, outside="", host=LAUNCH, **more):
    return MAIN.format(
        **{"contract": "", "generics": "", "parameter": "", **more}, body=body, outside=outside, host=host
    )


def manifest(name, rest="", edition=2024):
    return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "{edition}"\n{rest}'


def program(folder, main, dependencies="", files=()):
    """Its name is its own, since all share one target folder, and so one build of the crate."""
    name = f"p{zlib.crc32(folder.name.encode()):x}"
    listed = manifest(name, f"[dependencies]\n{CRATE}{dependencies}")
    return write_project(folder, {"Cargo.toml": listed, "src/main.rs": main, **dict(files)})


def cargo(folder, *words, env=None):
    env = {**os.environ, "CARGO_TARGET_DIR": str(TARGET), "CARGO_NET_OFFLINE": "true", **(env or {})}
    return subprocess.run(["cargo", *words], cwd=folder, env=env, capture_output=True, text=True)


def printed(folder, *words, env=None):
    done = cargo(folder, *(words or ["run"]), env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "warning" not in done.stderr, done.stderr
    return done.stdout


def errors(folder, command="build"):
    done = cargo(folder, command)
    assert done.returncode != 0
    return done.stderr


def library(folder, body, item="", files=(), dependencies="", visibility=""):
    """A program whose kernel is in a library."""
    kernels = f"""#[crosswarp::cuda_module(targets = ["sm_80"])]
        pub mod kernels {{ {item}
            #[crosswarp::kernel]
            {visibility} fn k(mut y: crosswarp::DisjointSlice<u32>) {{
                if let Some((y, _)) = y.get_mut_indexed() {{ *y = {body} }}
            }}
        }}"""
    text = f"""fn main() {{
            let module = gpu::kernels::load().unwrap();
            let mut y = crosswarp::Tensor::zeros(crosswarp::Device::Cpu, &[1]).unwrap();
            {LAUNCH}
            println!("{{}}", y.to_vec().unwrap()[0]);
        }}"""
    own = {"gpu/Cargo.toml": manifest("gpu", f"[dependencies]\n{CRATE}{dependencies}"), "gpu/src/lib.rs": kernels}
    return program(folder, text, 'gpu = { path = "gpu" }', own | dict(files))
