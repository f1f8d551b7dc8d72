"""How soon input just past each stated limit is refused. The message must name the limit. It needs no GPU."""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from growth import LAUNCH, built, crosswarp, kernels, project, variants

PLAIN = "f(x: f32[n], y: out f32[1])"
FILL = '"fill(0, y=y)"'


def kernel(keys: str = "", signature: str = PLAIN, entry: str = "k0(x, y)") -> str:
    return f'[[kernel]]\nsignature = "{signature}"\nentry = "{entry}"\n{LAUNCH}{keys}\n'


def operator(steps: str, keys: str = "", name: str = "f") -> str:
    return f'[[operator]]\nsignature = "{name}(y: out f32[n])"\nsteps = [{steps}]\n{keys}\n'


def each(pattern: str, count: int, between: str = ", ") -> str:
    return between.join(pattern.replace("#", str(i)) for i in range(count))


def rows(name: str, count: int) -> str:
    return variants(count, PLAIN.replace("f(", f"{name}("), "n == N")


# The number that the message has, and the project's tables.
TABLES = {
    "crosswarp.toml, size": ("1048576", kernels(16385, 1)),
    "crosswarp.toml, nesting": ("32", kernel("requires = " + "[" * 33 + "]" * 33)),
    "crosswarp.toml, variants": ("16384", "".join(rows(f"f{i}", 4000) for i in range(5))),
    "crosswarp.toml, dots": ("262144", ("# " + "." * 1000 + "\n") * 263),
    "crosswarp.toml, dots in a line": ("1024", "a." * 1025 + "a = 1\n"),
    "expression, size": ("16", kernel(f'requires = ["{"n + " * 4100}n > 0"]')),
    "expression, nesting": ("128", kernel(f'requires = ["{"(" * 129}n{")" * 129} > 0"]')),
    "kernel, name": ("128", kernel(signature="f" * 128 + PLAIN)),
    "kernel, parameters": ("64", kernel(signature=f"{PLAIN[:-1]}, {each('s#: i32', 63)})")),
    "kernel, variants": ("4096", rows("f", 4097)),
    "tensor, dims": ("16", kernel(signature=f"f(x: f32{[1] * 17}, y: out f32[1])")),
    "tensor, alignment": ("4096", kernel(signature="f(x: f32[n] align 8192, y: out f32[1])")),
    "variant, constants": ("64", kernel(f"constants = {{ {each('C# = 1', 65)} }}")),
    "variant, strings": ("4", kernel(f'constants = {{ C = "{"a" * 4097}" }}')),
    "variant, operations": ("1024", kernel(f"""requires = [{each('"n != #"', 600)}]""")),
    "variant, scratch buffers": ("16", kernel(entry=f"wide({each('scratch(1#)', 17)})")),
    "variant, tensor maps": ("16", kernel(entry=f"maps({each('tensormap(x, box=[4 * (# + 1)])', 17)})")),
    "variant, globals": ("16", kernel(f"""globals = {{ {each('g# = "x"', 17)} }}""")),
    "variant, linked sources": ("64", kernel(f"""link = [{each('"s#.cu"', 65)}]""")),
    "entry, parameters": ("512", kernel(entry=f"many({each('n', 513)})")),
    "entry, bytes": ("32764", kernel(entry="large({n})")),
    "struct, nesting": ("16", kernel(entry=f"k0({'{' * 17}x{'}' * 17}, y)")),
    "operator, steps": ("1024", operator(each(FILL, 1025))),
    "operator, nesting": ("8", operator('{ if = "n > 1", steps = [' * 9 + FILL + "] }" * 9)),
    "operator, temporaries": ("64", operator(FILL, f"""temporaries = [{each('"t#: f32[1]"', 65)}]""")),
    "operator, counters": ("64", operator(each(f'{{ for = "i# in 0..n", steps = [{FILL}] }}', 65))),
    "operator, depth of calls": (
        "8",
        "".join(operator(f'"f{i + 1}(y=y)"' if i < 9 else FILL, name=f"f{i}") for i in range(10)),
    ),
}
# What k.ptx gains for them.
MORE_PTX = {
    "variant, scratch buffers": f".visible .entry wide({each('.param .u64 p#', 17)}) {{ ret; }}",
    "variant, tensor maps": f".visible .entry maps({each('.param .align 64 .b8 p#[128]', 17)}) {{ ret; }}",
    "entry, parameters": f".visible .entry many({each('.param .u32 p#', 513)}) {{ ret; }}",
    "entry, bytes": ".visible .entry large(.param .align 8 .b8 p[32768]) { ret; }",
}


def refuse(title: str, limit: str, *words: object, home: Path) -> None:
    start = time.perf_counter()
    message = crosswarp(*words, home=home, status=1)
    print(f"{title}: refused in {time.perf_counter() - start:.3f} s")
    if limit not in message.replace(",", ""):
        sys.exit(f"the message does not name {limit}:\n{message[:1000]}")


def sized(path: Path, size: int) -> Path:
    path.touch()
    os.truncate(path, size)
    return path


def main(home: Path) -> None:
    folder = home / "project"
    for title, (limit, tables) in TABLES.items():
        with (project(folder, tables) / "k.ptx").open("a") as source:
            source.write(MORE_PTX.get(title, ""))
        refuse(title, limit, "build", folder, "-o", home / "demo.cwk", home=home)
    sized(project(folder, kernel()) / "k.ptx", 2**28 + 1)
    refuse("source, size", "268435456", "build", folder, "-o", home / "demo.cwk", home=home)
    refuse("package, size", "2147483648", "inspect", sized(home / "large.cwk", 2**31 + 1), home=home)
    refuse("lock file, size", "67108864", "lock", "--lock", sized(home / "large.lock", 2**26 + 1), home=home)

    loops = operator(f'{{ for = "i in 0..n", steps = [{FILL}] }}')
    loops += operator(f'{{ for = "i in 0..n", steps = [{{ if = "i == 0", steps = [{FILL}] }}] }}', name="g")
    package = built(project(folder, loops))
    for title, limit, name, shape in [
        ("call, launches", "8192", "f", [8193]),
        ("call, steps taken", "65536", "g", [65537]),
        (".npy file, axes", "16", "f", [1] * 17),
    ]:
        np.save(home / "y.npy", np.zeros(shape, "f4"))
        refuse(title, limit, "run", package, name, f"y={home / 'y.npy'}", "--device", "cpu", home=home)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as made:
        main(Path(made))
