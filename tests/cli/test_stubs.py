import ast
import hashlib
import os
import re
import subprocess
import sys

import pytest
from support.layout import PRODUCT
from support.projects import PACKAGE_TABLE, build, crosswarp

# Each signature, what its entry is passed, and other keys. The code multiplies 32-bit floats.
KERNELS = [
    ("scale(x: f32[n], y: out f32[n], factor: f32 = 3)", "x, y, factor, n", ""),
    ("scale(x: u8[n, 4], y: out u8[n, 4], factor: f32 = 3)", "x, y, factor, n", ""),
    (
        "new(lambda: f32, int: f32[n], int_: inout f32[n], options: i64 = -1, N: bool)",
        "int, int_, lambda, n",
        'requires = ["options != 99 or N"]',
    ),
    (
        "new_(__LINE_: f32[n], class: out f32[n], _Bool: u64 = 7)",
        "__LINE_, class, 5.0, n",
        'requires = ["_Bool != 99"]',
    ),
    ("kernels(x: f32[n], y: out f32[n], bias: f32[n]?, z: out i32[]? = None)", "x, y, 7.0, n", ""),
    ("pass(k: T = 1)", "null, null, 1.0, 0", 'types = { T = ["f32", "i32"] }\nlet = { n = "floor(k) * 0" }'),
    ("tuple()", "null, null, 1.0, 0", 'let = { n = "0" }'),
    ("_typing(\n  errno: f64 = -1e300,\n)", "null, null, 1.0, 0", 'let = { n = "errno > 0" }'),
]
C_PROGRAM = """
#define N 0
#include <stdio.h>
#include "demo.h"
int main(int argc, char** argv) {
  float in = 2, out = 0;
  int64_t one = 1;
  const DLTensor x = {&in, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &one, NULL, 0};
  DLTensor y = x;
  y.data = &out;
  cw_package* package;
  demo_kernels demo;
  if (cw_package_open(argv[argc - 1], &package) || demo_kernels_find(package, &demo)) return 1;
#define SHOW(...) fputs(cw_error_message(__VA_ARGS__), stdout), printf("%g ", out)
  %s
  demo_kernels_release(&demo);
}
"""
CPP_PROGRAM = """
#include <cstdio>
#include "demo.h"
#include "demo.hpp"
int main(int argc, char** argv) {
  const float in = 2;
  float out = 0;
  const cw::TypedView x(&in, {1}, cw::cpu());
  const cw::TypedView y(&out, {1}, cw::cpu());
  const DemoKernels demo(cw::Package::open(argv[argc - 1]));
#define SHOW(...) (__VA_ARGS__), std::printf("%g ", out)
  %s
}
"""
PYTHON_PROGRAM = """\
import demo
import crosswarp
from typing_extensions import assert_type
def use(x: crosswarp.Tensor) -> None:
    assert_type(demo.scale(x), crosswarp.Tensor)
    demo.scale(x=x, y=x, factor=2, stream=0)
    assert_type(demo.new(2.0, x, x, N=True), None)
    demo.new_(x, 7, **{"class": x})
    y, z = demo.kernels(x, None)
    demo.tuple()
    demo._typing(errno=1.0)
    demo.scale(2.0)  # wrong
    demo.scale(None)  # wrong
    demo.scale(x, 2.0, x)  # wrong
    demo.scale(x, gain=2.0)  # wrong
    demo.new(2.0, x, x, 0.5, True)  # wrong
    demo.kernels(x)  # wrong
    demo.missing()  # wrong
"""


@pytest.fixture(scope="module")
def folder(scale, tmp_path_factory):
    contracts = "".join(
        f'[[kernel]]\nsource = "scale.ptx"\nsignature = """{signature}"""\nentry = "scale_kernel({passed})"\n'
        f'block = 32\nthreads = "n"\n{keys}\n'
        for signature, passed, keys in KERNELS
    )
    folder = tmp_path_factory.mktemp("stubs")
    package = build(folder, {**scale, "crosswarp.toml": PACKAGE_TABLE + contracts})
    result = crosswarp("stubs", "-o", "demo.h", "-o", "demo.hpp", "-o", "demo.pyi", package, cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder


def compile_main(folder, language, body, *flags):
    compiler, standard, program = {"c": ("CC", "c11", C_PROGRAM), "c++": ("CXX", "c++17", CPP_PROGRAM)}[language]
    command = [os.environ[compiler], f"-std={standard}", f"-I{PRODUCT}/include", "-I.", "-x", language, "-", *flags]
    source = program.replace("\n  %s\n", f"\n{body}\n")
    return subprocess.run(command, input=source, cwd=folder, capture_output=True, text=True)


def run_main(folder, language, body):
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
    linked = [f"-L{PRODUCT}/lib", f"-Wl,-rpath,{PRODUCT}/lib", "-lcrosswarp"]
    compiled = compile_main(folder, language, body, *strict, *linked)
    assert compiled.returncode == 0, compiled.stderr
    return subprocess.check_output(["./a.out", "built.cwk"], cwd=folder, text=True)


def test_c_wrappers_launch_their_kernels(folder):
    body = """
      SHOW(demo_scale(&demo, CW_READ(&x), CW_WRITE(&y), demo_scale_default_factor, NULL));
      SHOW(demo_new(&demo, 4, CW_READ(&x), CW_WRITE(&y), demo_new_default_options, true, NULL));
      SHOW(demo_new_(&demo, CW_READ(&x), CW_WRITE(&y), demo_new__default__Bool, NULL));
      SHOW(demo_kernels_(&demo, CW_READ(&x), CW_WRITE(&y), CW_READ(cw_arg_none()), CW_WRITE(cw_arg_none()), NULL));
      SHOW(demo_pass(&demo, demo_pass_default_k, &(cw_launch_options){sizeof(cw_launch_options), .device = x.device}));
      printf("%g", demo__typing_default_errno);
    """
    assert run_main(folder, "c", body) == "6 8 10 14 14 -1e+300"


def test_cpp_wrappers_launch_their_kernels(folder):
    body = """
      SHOW(demo.scale(x, y));
      SHOW(demo.new__(4, x, y, cw::omitted, true));
      SHOW(demo.new_.launch(cw::LaunchOptions(), cw::View(&in, {1}, cw::cpu()), y));
      SHOW(demo.kernels.prepare(cw::LaunchOptions(), x, y, cw::none)());
      const cw::Tensor owned = cw::Tensor::allocate<float>({1}, cw::cpu());
      SHOW(demo.scale(y, owned, 0.5f), demo.scale(owned, y, 1));
    """
    assert run_main(folder, "c++", body) == "6 8 10 14 7 "


def test_const_view_for_an_output_does_not_compile_as_c(folder):
    result = compile_main(folder, "c", "demo_scale(&demo, CW_READ(&y), CW_WRITE(&x), 1, NULL);", "-fsyntax-only")
    assert re.search("error: .*const DLTensor .* not compatible", result.stderr)
    result = compile_main(folder, "c", "demo_scale(&demo, CW_READ(&y), CW_READ(&x), 1, NULL);", "-fsyntax-only")
    assert "error: incompatible type for argument 3" in result.stderr


def test_wrong_calls_do_not_compile_as_cpp(folder):
    wrong = {
        "demo.scale(y, x)": "it cannot be a view of const elements",
        "demo.scale(x, cw::View(&in, {1}, cw::cpu()))": "it takes a cw::TypedView or a cw::Tensor",
        "demo.scale(cw::TypedView(&argc, {1}, cw::cpu()), y)": "does not take this element type",
        "demo.scale(1.0, y)": "takes a tensor",
        "demo.scale(x, y, x)": "takes a number",
        "demo.new_(x, y, 0.5)": "takes an integer",
        "demo.scale(x)": "takes more arguments",
        "demo.tuple(1)": "takes fewer arguments",
    }
    result = compile_main(folder, "c++", "".join(f"{call};\n" for call in wrong), "-fsyntax-only")
    for call, message in wrong.items():
        assert re.search(f"static assertion failed: .*{message}", result.stderr), call


def test_mypy_accepts_right_calls_and_refuses_wrong_ones(folder):
    (folder / "user.py").write_text(PYTHON_PROGRAM)
    mypy = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "user.py"]
    printed = subprocess.run(mypy, cwd=folder, capture_output=True, text=True).stdout
    wrong = {f"user.py:{i}" for i, line in enumerate(PYTHON_PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(re.findall(r"^(\S+): error", printed, re.MULTILINE)) == wrong, printed


@pytest.mark.parametrize("text", [b'*/\n#error\r"""\xff\\', b"\\N{ \xe2\x80\xae ??/"])
def test_text_of_a_package_stays_in_its_comment(folder, tmp_path, text):
    signature = b"scale(x: u8[n, 4], y: out u8[n, 4], factor: f32 = 3)"
    data = bytearray((folder / "built.cwk").read_bytes().replace(signature, (b"odd" + text).rjust(len(signature))))
    data[32:64] = hashlib.sha256(data[:32] + data[64 : 64 + int.from_bytes(data[24:32], "little")]).digest()
    (tmp_path / "odd.cwk").write_bytes(data)
    assert crosswarp("stubs", "odd.cwk", "-o", "demo.h", "-o", "demo.pyi", cwd=tmp_path).returncode == 0
    compiled = compile_main(tmp_path, "c", "(void)demo_scale;", "-fsyntax-only", "-Wtrigraphs", "-Werror")
    assert compiled.returncode == 0, compiled.stderr
    functions = [node for node in ast.parse((tmp_path / "demo.pyi").read_text()).body if type(node) is ast.FunctionDef]
    assert any("odd" in ast.get_docstring(function) for function in functions)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["-o", "new.h", "-o", "new.go"], "cannot tell the language of new.go"),
        (["-o", "new.h", "--name", "a b"], "C names cannot begin with `a b`"),
        (["-o", "new.h", "--name", "cw"], "C names cannot begin with `cw`"),
    ],
)
def test_refusal_writes_nothing(folder, arguments, message):
    result = crosswarp("stubs", "built.cwk", *arguments, cwd=folder)
    assert result.returncode == 1
    assert message in result.stderr
    assert not (folder / "new.h").exists()
