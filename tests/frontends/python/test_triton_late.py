"""A tl.constexpr that is known only at launch gives what the constant would."""

import crosswarp as cw
import numpy as np
import pytest
from support.projects import PACKAGE_TABLE, build, build_error

HEAD = """
import triton
import triton.language as tl

@triton.jit
def helper(v, m: tl.constexpr):
    half: tl.constexpr = m // 2
    return tl.sum(v * half) + inner(m - 1)

@triton.jit
def inner(m):
    return m * m
"""
KERNEL = """
@triton.jit
def {name}(x, y, n: tl.constexpr, p: tl.constexpr, flag: tl.constexpr):
    i = tl.arange(0, 4)
    v = tl.load(x + i)
    {body}
    tl.store(y + i, r)
"""
BODIES = [
    "r = v + -(-n // 4)",
    "r = v + (-n) % 5",
    "r = v.to(tl.float64) * (1.0 / n)",
    "r = v.to(tl.float16) * p + n",
    "r = (v.to(tl.uint8) + n * 30).to(tl.int32)",
    "r = v * n ** -0.5 + min(n, 5) + max(p, 0.25) + float(n)",
    "r = helper(v, n + 1)",
    "r = tl.where(n == 7, v, -v) + tl.full([4], n, tl.float32) + (n >> 1) + (n & 6)",
    "r = v\n    for k in range(n):\n        r += k",
    "r = v\n    if n > 5 and not flag:\n        r = v * 2",
    "r = v if flag else v * p",
    "k = n\n    r = v + -k // 4",
    "r = tl.load(x + i, i < n - 4, other=p)",
    "r = v + (n - 10) % (n if n > 5 else 4)",
    "r = v.to(tl.uint8) + (254 if n > 5 else 253)",
    "c: tl.constexpr = 0.1 if flag else 0.3\n    r = v.to(tl.float64) * c",
    "r = v.to(tl.float16) * (p if n > 5 else 0.3)",
    "r = v\n    if flag is True:\n        r = v * 2",
    "r = v * 3 if flag is not False else v",
    "r = v\n    if n > 3:\n        r = v + 10 // (n - 3)\n    if flag:\n        tl.static_assert(n < 5)",
    "r = v\n    for k in range(0, 20, n):\n        r += k",
    "r = v + 2**n + min(n, 5, 6) + int(p * -15)",
    "r = i.to(tl.int64) * n + (i.to(tl.uint64) * n).to(tl.int64)",
]
CALLS = [(7, 0.1, False), (3, 0.7, True)]
X = np.float32([1, 2, 3, 4])


def table(name, function, values="n, p, flag"):
    return f"""[[kernel]]
source = "k.py"
signature = "{name}(x: f32[4], n: i32, p: f64, flag: bool, y: out f64[4])"
entry = "{function}(x, y, {values})"
requires = ["n == n or p == p or flag"]
grid = 1
"""


def files(bodies, tables):
    source = HEAD + "".join(KERNEL.format(name=f"k{i}", body=body) for i, body in enumerate(bodies))
    return {"k.py": source, "crosswarp.toml": PACKAGE_TABLE + tables}


@pytest.fixture(scope="module")
def package(tmp_path_factory, compiler):
    tables = ""
    for i in range(len(BODIES)):
        tables += table(f"late{i}", f"k{i}")
        tables += "".join(table(f"fixed{i}_{j}", f"k{i}", str(call)[1:-1]) for j, call in enumerate(CALLS))
    return cw.load(build(tmp_path_factory.mktemp("late"), files(BODIES, tables), env=compiler))


@pytest.mark.parametrize("index", range(len(BODIES)), ids=BODIES)
def test_gives_the_very_bits_of_the_constant(package, index):
    for j, call in enumerate(CALLS):
        assert package[f"late{index}"](X, *call).tolist() == package[f"fixed{index}_{j}"](X, *call).tolist()


def test_refuses_a_value_that_the_constant_would_not_have_compiled_with(package):
    with pytest.raises(cw.ContractError, match=r"30 \* n = 270.* takes it as u8"):
        package.late4(X, 9, 0.0, False)


def test_a_static_assertion_becomes_a_condition(tmp_path):
    late = cw.load(build(tmp_path, files(["tl.static_assert(n % 2 == 0)\n    r = v + n"], table("f", "k0")))).f
    assert late(X, 2, 0, False).tolist() == [3, 4, 5, 6]
    with pytest.raises(cw.ContractError, match=r"requires n % 2 == 0 \(`tl.static_assert`"):
        late(X, 3, 0, False)


@pytest.mark.parametrize(
    "body",
    [
        "r = tl.sum(tl.arange(0, n))",
        "r = v\n    for k in tl.static_range(n):\n        r += k",
        "r = v + (n > 4 and tl.load(x + n) > 0)",
        "r = tl.sum(tl.zeros([n], tl.float32))",
    ],
)
def test_refuses_a_use_as_more_than_a_number(tmp_path, body):
    error = build_error(tmp_path, files([body], table("f", "k0", "n, 0.5, true")))
    assert "`n` is known only at launch, but k0 uses its tl.constexpr n as more than a number" in error
    assert "k.py:" in error
