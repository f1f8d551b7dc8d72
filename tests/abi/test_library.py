"""What libcrosswarp.so and its header promise to any C program."""

import os
import re
import subprocess

import pytest
from support.layout import PRODUCT

LIBRARY = PRODUCT / "lib/libcrosswarp.so"
HEADER = PRODUCT / "include/crosswarp/crosswarp.h"


def exported(library):
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def test_exports_exactly_the_headers_functions():
    declared = set(re.findall(r"^(?!static|typedef)\w[\w *]* (cw_\w+)\(", HEADER.read_text(), re.MULTILINE))
    assert "cw_launch" in declared
    assert exported(LIBRARY) == declared


def test_python_module_exports_only_its_entry():
    assert exported(next(PRODUCT.glob("_native.*.so"))) == {"PyInit__native"}


def test_needs_only_the_c_library():
    dynamic = subprocess.check_output(["readelf", "--dynamic", LIBRARY], text=True)
    needed = set(re.findall(r"\(NEEDED\).*\[([a-z]+)", dynamic))
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libdl", "libpthread", "ld"}
    assert "soname: [libcrosswarp.so.1]" in dynamic


@pytest.mark.parametrize("compiler", [os.environ.get("CC", "cc"), "clang"])
def test_header_is_strict_c11(compiler):
    flags = ["-std=c11", "-pedantic-errors", "-Wall", "-Wextra", "-Wconversion", "-Wstrict-prototypes", "-Werror"]
    program = '#include <crosswarp/crosswarp.h>\n_Static_assert(sizeof(cw_arg) == 16, "");\n'
    command = [compiler, *flags, "-fsyntax-only", "-I", PRODUCT / "include", "-x", "c", "-"]
    subprocess.run(command, input=program, text=True, check=True)
