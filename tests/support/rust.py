"""Small Rust projects, and the PTX that they are built into."""

import re
import shlex
import shutil

from support.projects import PACKAGE_TABLE, crosswarp

HEADER = "#![no_std]\nuse crosswarp::*;\n"
ONE_THREAD = "block = 1\ngrid = 1\n"


def project(code, contract=""):
    """`code` begins on line 3 of k.rs. `contract` holds the keys of its [[kernel]], if any."""
    return {"crosswarp.toml": f'{PACKAGE_TABLE}[[kernel]]\nsource = "k.rs"\n{contract}', "k.rs": HEADER + code}


def kernel_k(parameters, body, signature, launch=ONE_THREAD):
    """A project of one kernel, whose body is line 5."""
    return project(f"#[kernel]\nfn k({parameters}) {{\n{body}\n}}\n", f'signature = "k({signature})"\n{launch}')


def unpacked(package):
    folder = package.with_suffix(".unpacked")
    result = crosswarp("unpack", package, "-o", folder)
    assert result.returncode == 0, result.stderr
    return folder


def ptx_of(package):
    return "".join(path.read_text() for path in sorted(unpacked(package).glob("*.ptx")))


def entries(ptx):
    return {match[1]: match[0] for match in re.finditer(r"(?ms)^\.visible \.entry (\w+).*?^}", ptx)}


def wrapped_rustc(folder, script):
    """The environment for a rustc that first runs `script`, in which $RUSTC is the real one."""
    path = folder / "rustc"
    path.write_text(f'#!/bin/sh\nRUSTC={shlex.quote(shutil.which("rustc"))}\n{script}\nexec "$RUSTC" "$@"\n')
    path.chmod(0o755)
    return {"CROSSWARP_RUSTC": str(path)}
