"""[common.NAME] and `use`, and floats that choose a variant."""

import crosswarp as cw
import numpy as np
import pytest
from support.projects import PACKAGE_TABLE, build, build_error

SOURCE = "template <int N> __global__ void put(float* y) { y[threadIdx.x] = N + A + B; }"
COMMON = """
[[kernel]]
use = ["put", "small"]
signature = "first(y: out f32[n])"

[common.put]
source = "k.cu"
entry = "put<N>(y)"
constants = { N = 1 }
options = { define = { A = 10, B = 100 } }
block = "n"
threads = "n"

[common.small]
requires = "n <= 8"
"""


def files(tables):
    return {"k.cu": SOURCE, "crosswarp.toml": PACKAGE_TABLE + COMMON + tables}


def test_own_keys_win_but_conditions_add_up(tmp_path):
    tables = """
[[kernel]]
use = ["put", "small"]
signature = "second(y: out f32[n])"
constants = { N = 2 }
options = { define = { B = 200 } }
requires = ["n >= 2"]
grid = 1

[[operator]]
use = "small"
signature = "third(y: out f32[n])"
steps = ["fill(3, y=y)"]
"""
    package = cw.load(build(tmp_path, files(tables)))
    assert [package[name](y=np.empty(2, np.float32))[1] for name in ("first", "second", "third")] == [111, 212, 3]
    for name, size in (("first", 9), ("second", 9), ("second", 1), ("third", 9)):
        with pytest.raises(cw.ContractError, match="requires n"):
            package[name](y=np.empty(size, np.float32))


def test_a_float_chooses_a_variant_though_its_dtype_rounds_it(tmp_path):
    tables = """
[[kernel]]
use = "put"
signature = "choose(p: f32 = -inf, y: out f32[n])"
constants = [{ N = 1, P = 0.1 }, { N = 2, P = 0.3 }, { N = 3, P = -inf }]
requires = ["p == P", "p <= 0.3", "p < inf"]
"""
    choose, y = cw.load(build(tmp_path, files(tables))).choose, np.empty(1, np.float32)
    assert [choose(*given, y=y)[0] for given in ([0.1], [0.3], [])] == [111, 112, 113]
    with pytest.raises(cw.ContractError, match="requires p == P"):
        choose(0.2, y=y)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ('[[kernel]]\nuse = "smal"', "there is no [common.smal]; did you mean `small`?"),
        ('[common.more]\nuse = "put"', "[common.more] may not `use` another"),
        ('[[operator]]\nuse = "put"\nsignature = "f()"', "unknown key `source`"),
    ],
)
def test_refuses_a_wrong_use(tmp_path, tables, message):
    assert message in build_error(tmp_path, files(tables))
