"""An expression's text, read as Python, has the value of the arithmetic that made it."""

import importlib.util
import operator
import sys
from random import Random

from support.layout import PRODUCT

spec = importlib.util.spec_from_file_location(
    "algebra", PRODUCT / "share/crosswarp/python/crosswarp_kernels/algebra.py"
)
algebra = sys.modules["algebra"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(algebra)

PLAIN = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
}
PLAIN |= {"min": min, "max": max, "cdiv": lambda a, b: -(-a // b)}
M, D, K = algebra.name("m", is_size=True), algebra.name("d", place=1, is_size=True), algebra.name("k", place=2)


def test_simplifying_keeps_the_value():
    random, checked = Random(0), 0
    for _ in range(3000):
        values = {M: random.randrange(9), D: random.randrange(9), K: random.randrange(-9, 9)}
        pairs = [*values.items(), *((it, it) for it in (-1, 1, 2, 3, 7))]
        for op in random.choices(list(PLAIN), k=6):
            (a, x), (b, y) = pairs[-1] if random.random() < 0.5 else random.choice(pairs), random.choice(pairs)
            if y != 0 or op not in ("//", "%", "cdiv"):
                pairs.append((algebra.apply(op, a, b), PLAIN[op](x, y)))
        for made, wanted in pairs[8:]:
            assert algebra.substituted(made, values) == wanted, made
            assert eval(str(made), PLAIN | {str(name): it for name, it in values.items()}) == wanted, made
            checked += 1
    assert checked > 10000


def test_equal_sizes_compare_equal():
    assert algebra.apply("//", algebra.apply("*", M, D), D) == M
    assert algebra.apply("*", M, D) == algebra.apply("*", D, M)
    assert str(algebra.apply("//", algebra.apply("+", M, 15), 16)) == "cdiv(m, 16)"
