"""Each dtype by our name, by DLPack's code, bits and lanes, and by the name that the array libraries agree on."""

from __future__ import annotations

DLDataType = tuple[int, int, int]

_TABLE: list[tuple[str, DLDataType, str]] = [
    ("bool", (6, 8, 1), "bool"),
    *((f"i{bits}", (0, bits, 1), f"int{bits}") for bits in (8, 16, 32, 64)),
    *((f"u{bits}", (1, bits, 1), f"uint{bits}") for bits in (8, 16, 32, 64)),
    *((f"f{bits}", (2, bits, 1), f"float{bits}") for bits in (16, 32, 64)),
    *((f"c{bits}", (5, bits, 1), f"complex{bits}") for bits in (64, 128)),
    ("bf16", (4, 16, 1), "bfloat16"),
    ("f8e4m3", (10, 8, 1), "float8_e4m3fn"),
    ("f8e5m2", (12, 8, 1), "float8_e5m2"),
    ("f8e8m0", (14, 8, 1), "float8_e8m0fnu"),
    ("f4e2m1x2", (17, 4, 2), "float4_e2m1fn_x2"),
]

BY_NAME = {name: dlpack for name, dlpack, _ in _TABLE}
NAMES = {dlpack: name for name, dlpack, _ in _TABLE}
BY_LIBRARY_NAME = {library_name: dlpack for _, dlpack, library_name in _TABLE}
LIBRARY_NAMES = {dlpack: library_name for _, dlpack, library_name in _TABLE}
