"""Prints the public names of the Python module, the Rust crate and the command, a line for each fact.

A release's surface.txt keeps the lines that its docs show, and no others.
"""

import dataclasses
import inspect
import re
import subprocess
import tempfile
from pathlib import Path

import crosswarp as cw
import crosswarp.torch


def of_callable(name, function):
    yield name
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return
    for position, it in enumerate(parameters):
        if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD):
            yield f"{name} takes {it.name} at {position}"
        if it.kind in (it.KEYWORD_ONLY, it.POSITIONAL_OR_KEYWORD):
            yield f"{name} takes {it.name} by name"
        if it.default is not it.empty:
            yield f"{name} takes {it.name} = {it.default!r}"
    yield f"{name} needs {sum(it.default is it.empty and it.kind != it.VAR_KEYWORD for it in parameters)}"


def of_class(name, kind):
    yield from (f"{name} is a {base.__name__}" for base in kind.__mro__ if issubclass(base, BaseException))
    yield from (
        f"{name}.{field.name}" for field in (dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else [])
    )
    for member in vars(kind):
        if not member.startswith("_") or member in ("__call__", "__enter__", "__iter__", "__dlpack__"):
            yield from of_callable(f"{name}.{member}", getattr(kind, member))


def of_module(module):
    for member in module.__all__:
        name, value = f"{module.__name__}.{member}", getattr(module, member)
        yield from [name, *of_class(name, value)] if inspect.isclass(value) else of_callable(name, value)


def of_command(*words):
    text = subprocess.check_output([*words, "--help"], text=True)
    options, _, commands = text.partition("OPTIONS:")[2].partition("SUBCOMMANDS:")
    yield "$ " + " ".join(words)
    for flags in re.findall(r"^ {2,10}((?:-\w, +)?--?[-\w]+)", options, re.MULTILINE):
        yield from (f"$ {' '.join(words)} {flag}" for flag in re.findall(r"-[-\w]+", flags))
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        yield from of_command(*words, command)


def of_crate():
    manifest = Path(__file__).parents[2] / "bindings/rust/crates/crosswarp/Cargo.toml"
    with tempfile.TemporaryDirectory() as target:
        documenting = ["cargo", "doc", "--quiet", "--offline", "--no-deps", f"--target-dir={target}"]
        subprocess.run([*documenting, f"--manifest-path={manifest}"], check=True)
        for page in sorted(Path(target, "doc/crosswarp").rglob("*.*.html")):
            text = page.read_text()
            if 'http-equiv="refresh"' in text:  # At the private path of an item that is public elsewhere.
                continue
            name = "::".join([*page.parent.relative_to(Path(target, "doc")).parts, page.name.split(".")[1]])
            own = re.split('id="(?:trait-|synthetic-|blanket-)implementations"', text)[0]
            members = re.findall(r'id="(?:method|tymethod|associatedconstant|variant|structfield)\.(\w+)', own)
            yield from [name, *(f"{name}::{member}" for member in sorted(set(members)))]


if __name__ == "__main__":
    print(*of_module(cw), *of_module(crosswarp.torch), *of_command("crosswarp"), *of_crate(), sep="\n")
