import os
import subprocess
import sys

import crosswarp as cw
import pytest
import torch
import torch.nn.functional as F
from support.layout import PACKAGES, PROGRAMS
from torch.testing import assert_close


@pytest.fixture(scope="module")
def layers():
    return cw.load(PACKAGES / "layers.cwk")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("shape", [(48,), (2, 3, 4096)])
def test_rmsnorm_agrees_with_pytorch(layers, device, dtype, shape):
    x, weight = torch.randn(shape, dtype=dtype), torch.randn(shape[-1], dtype=dtype)
    expected = F.rms_norm(x.float(), shape[-1:], weight.float(), 1e-6)
    assert_close(layers.rmsnorm(x, weight), expected.to(dtype))


@pytest.mark.parametrize("ignored", [-100, 7])
def test_cross_entropy_gives_ignored_rows_no_loss(layers, device, ignored):
    logits = (4 * torch.randn(5, 2600, dtype=torch.bfloat16))[:, :2503]
    logits[2, :1500] = -torch.inf
    labels = torch.tensor([0, ignored, 2502, ignored, 1024])
    expected = F.cross_entropy(logits.float(), labels, ignore_index=ignored, reduction="none")
    assert_close(layers.cross_entropy(logits, labels, ignored), expected)


@pytest.mark.parametrize(("heads", "half"), [(3, 20), (9, 64)])
def test_rope_rotates_in_place(layers, device, heads, half):
    x = torch.randn(2, 5, heads, 2 * half, dtype=torch.bfloat16)
    angles = torch.outer(torch.arange(5.0), 10000 ** (-torch.arange(half) / half))
    rotated = torch.complex(*x.float().chunk(2, -1)) * torch.exp(1j * angles)[:, None]
    layers.rope(x, angles.cos(), angles.sin())
    assert_close(x, torch.cat([rotated.real, rotated.imag], -1).bfloat16())


@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (300, 45, 70), (1030, 272, 192)])
def test_matmul_agrees_with_pytorch(layers, device, m, n, k):
    a, b = torch.randn(m, k + 8).half()[:, :k], torch.randn(k, n).half()
    assert_close(layers.matmul(a, b), (a.double() @ b.double()).half(), atol=1e-3, rtol=2e-3)


@pytest.mark.parametrize(("groups", "length", "width"), [(4, 1, 32), (2, 70, 32), (1, 150, 128)])
def test_attention_agrees_with_pytorch(layers, device, groups, length, width):
    fused = torch.randn(2, length, 4 + 2 * groups, width).half()
    q, k, v = fused.transpose(1, 2).split([4, groups, groups], 1)
    expected = F.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True, enable_gqa=True)
    assert_close(layers.attention(q, k, v), expected.half(), atol=2e-3, rtol=2e-3)


ON_BOTH_DEVICES = """
import sys, crosswarp, torch
layers = crosswarp.load(sys.argv[1])
torch.manual_seed(0)
for kernel, shapes in [(layers.matmul, [(1030, 192), (192, 272)]), (layers.attention, [(1, 2, 300, 128)] * 3)]:
    tensors = [torch.randn(shape).half() for shape in shapes]
    simulated, real = kernel(*tensors), kernel(*(tensor.cuda() for tensor in tensors)).cpu()
    torch.testing.assert_close(simulated, real, rtol=2**-10, atol=2**-12)
    print(f"{shapes}: {(simulated == real).double().mean():.2%} of the values are the same")
"""


@pytest.mark.gpu
def test_hoppers_code_gives_the_gpus_values_on_the_cpu_device():
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    command = [sys.executable, "-c", ON_BOTH_DEVICES, PACKAGES / "layers.cwk"]
    subprocess.run(command, env={**os.environ, "CROSSWARP_CPU_TARGET": "sm_90"}, check=True)


def test_attention_refuses_heads_that_do_not_divide_into_groups(layers, device):
    q, k = torch.zeros(1, 4, 8, 32).half(), torch.zeros(1, 3, 8, 32).half()
    with pytest.raises(cw.ContractError, match="heads % groups == 0"):
        layers.attention(q, k, k)


def test_c_program_gets_right_values_without_python(device):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    environment = {**os.environ, **hidden, "PATH": "", "LD_DEBUG": "files"}
    command = [PROGRAMS / "triton_c", PACKAGES / "layers.cwk"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == [f"on {device}", "rmsnorm: right", "matmul: right", "attention: right"]
    assert "libcrosswarp" in result.stderr
    assert "libpython" not in result.stderr
    assert "libtriton" not in result.stderr
