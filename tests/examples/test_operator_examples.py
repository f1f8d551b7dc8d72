import os
import subprocess
import sys
import uuid

import crosswarp as cw
import crosswarp.torch
import pytest
import torch
import torch.nn.functional as F
from support.layout import PACKAGES, PROGRAMS, ROOT
from torch.testing import assert_close


@pytest.fixture(scope="module")
def package():
    return cw.load(PACKAGES / "operators.cwk")


@pytest.fixture(scope="module")
def ops(package):
    return crosswarp.torch.register(package, namespace=f"examples_{uuid.uuid4().hex}")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def with_gradients(function, *arguments):
    arguments = [it.clone().requires_grad_(it.is_floating_point()) for it in arguments]
    result = function(*arguments)
    weights = torch.linspace(0.5, 1.5, result.numel()).view(result.shape).to(result.dtype)
    return result, *torch.autograd.grad(result, [it for it in arguments if it.requires_grad], weights)


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (5, 320), (3, 101, 1024), (0, 8)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 2e-2)])
def test_rmsnorm_and_its_gradients(ops, device, shape, dtype, tolerance):
    x, weight = torch.randn(shape, dtype=dtype), torch.randn(shape[-1], dtype=dtype)
    wanted = with_gradients(lambda x, w: F.rms_norm(x.float(), w.shape, w.float(), 1e-6).to(dtype), x, weight)
    assert_close(with_gradients(ops.rmsnorm, x, weight), wanted, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize(("rows", "classes"), [(1, 1), (300, 10), (7, 2500)])
@pytest.mark.parametrize("ignored", [-100, 0])
def test_cross_entropy_and_its_gradient(ops, device, rows, classes, ignored):
    logits, labels = 5 * torch.randn(rows, classes), torch.randint(classes, [rows])
    labels[1::3] = ignored
    found = with_gradients(lambda x, y: ops.cross_entropy(x, y, ignored), logits, labels)
    assert_close(
        found, with_gradients(lambda x, y: F.cross_entropy(x, y, ignore_index=ignored), logits, labels), equal_nan=True
    )


@pytest.mark.gpu
def test_cross_entropy_reads_nothing_back(package):
    """A capture would fail if it did."""
    logits, labels = torch.randn(64, 10, device="cuda"), torch.randint(10, [64], device="cuda")
    cw.preload(package, "cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        loss, _ = package.cross_entropy(logits, labels)
    labels[:20] = -100
    graph.replay()
    assert_close(loss, F.cross_entropy(logits, labels))


@pytest.mark.parametrize(("m", "k", "n"), [(3, 5, 4), (5, 1000, 17), (40, 130, 33), (2, 0, 2), (0, 200, 3)])
def test_matmul_and_its_gradients(ops, device, m, k, n):
    a, b = torch.randn(m, k, dtype=torch.float64), torch.randn(n, k, dtype=torch.float64).T
    assert_close(with_gradients(ops.matmul, a, b), with_gradients(torch.matmul, a, b))


@pytest.mark.parametrize("n", [0, 1, 256, 257, 1025, 70_001])
def test_cumsum(package, device, n):
    x = torch.randint(-9, 10, [n], dtype=torch.int32)
    wanted = x.cumsum(0, dtype=torch.int32)
    assert_close(package.cumsum(x), wanted)
    assert_close(package.cumsum(x, y=x), wanted)


@pytest.mark.parametrize(
    "caller",
    [[PROGRAMS / "operators_c"], [PROGRAMS / "operators_cpp"], [sys.executable, ROOT / "examples/operators/call.py"]],
)
def test_one_file_serves_each_language(caller, device):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    output = subprocess.check_output([*caller, PACKAGES / "operators.cwk"], env=os.environ | hidden, text=True)
    assert output == f"on {device}: 1 to 50000\n"


def losses_of(rmsnorm, matmul, cross_entropy, prepare=lambda loss: loss):
    torch.manual_seed(1)
    x, labels = torch.randn(24, 130), torch.randint(5, [24])
    labels[::5] = -100
    weights = [it.requires_grad_() for it in (torch.randn(130, 20) / 11, torch.ones(20), torch.randn(20, 5) / 4)]
    loss_of = prepare(lambda up, gain, down: cross_entropy(matmul(rmsnorm(matmul(x, up), gain).relu(), down), labels))
    optimiser, losses = torch.optim.SGD(weights, lr=0.1), []
    for _ in range(12):
        optimiser.zero_grad()
        (loss := loss_of(*weights)).backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("prepare", [lambda it: it, torch.compile(fullgraph=True)], ids=["eager", "compiled"])
def test_model_trains_to_pytorchs_losses(ops, device, prepare):
    wanted = losses_of(lambda x, w: F.rms_norm(x, w.shape, w, 1e-6), torch.matmul, F.cross_entropy)
    assert wanted[-1] < wanted[0] / 3
    assert losses_of(ops.rmsnorm, ops.matmul, ops.cross_entropy, prepare) == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("name", ["rmsnorm", "matmul", "cross_entropy"])
def test_gradcheck_and_opcheck(ops, device, name):
    def real(*shape):
        return torch.randn(shape, dtype=torch.float64, requires_grad=True)

    second = {"rmsnorm": real(4), "matmul": real(4, 2), "cross_entropy": torch.tensor([1, -100, 3])}[name]
    arguments = real(3, 4), second
    assert torch.autograd.gradcheck(getattr(ops, name), arguments)
    assert set(torch.library.opcheck(getattr(ops, name).default, arguments).values()) == {"SUCCESS"}
