"""Where libtorch's own functions cannot be found, the same questions are asked through Python."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.layout import PACKAGES

SCRIPT = f"""
import crosswarp as cw, pytest, torch
torch._C.__file__ = "no such library"
asked = []
new_empty = torch.Tensor.new_empty
torch.Tensor.new_empty = lambda *args, **more: asked.append(args[1]) or new_empty(*args, **more)
add = cw.load({str(PACKAGES / "cases.cwk")!r}).add

assert add(torch.ones(2)).tolist() == [2, 2]
assert asked == [(2,)]
y = torch.empty(2)
add(torch.ones(2), y=y)
assert y._version == 1
with torch.inference_mode():
    assert add(torch.ones(2), y=torch.empty(2)).tolist() == [2, 2]
with pytest.raises(cw.ContractError, match="x requires grad"):
    add(torch.ones(2, requires_grad=True))
with pytest.raises(cw.ContractError, match="x is a negated view"):
    add(torch.tensor([1 + 2j]).conj().imag)
"""

WITHOUT_TABLE = f"""
import crosswarp as cw, pytest, torch
torch.Tensor.__dlpack_c_exchange_api__ = None
add = cw.load({str(PACKAGES / "cases.cwk")!r}).add
"""

OBJECTIONS = f"""
import sys
sys.path.append({str(Path(__file__).parents[1])!r})
from support.unfit import UNFIT
from torch.autograd import forward_ad

for make, message, mend in UNFIT.values():
    with pytest.raises(cw.ContractError, match="x " + message):
        add(make())
    assert add(mend(make())).shape == (4,)
with forward_ad.dual_level(), pytest.raises(cw.ContractError, match="x has a forward-mode tangent"):
    add(forward_ad.make_dual(torch.ones(2), torch.ones(2)))
with pytest.raises(cw.ContractError, match="x is being traced"):
    torch.jit.trace(lambda x: add(x), torch.ones(2))

x = torch.ones(2)
with cw.Graph() as graph:
    y = add(add(x))
graph()
assert (y.tolist(), y._version) == ([3, 3], 1)
x.data = torch.zeros(2)
with pytest.raises(cw.ContractError, match="x has been resized or moved"):
    graph()
"""


@pytest.mark.parametrize("script", [SCRIPT, WITHOUT_TABLE], ids=["libtorch", "the exchange table"])
def test_every_rule_holds_without(script):
    result = subprocess.run([sys.executable, "-c", script + OBJECTIONS], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
