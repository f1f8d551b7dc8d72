import crosswarp as cw
import pytest
import torch
from support.layout import PACKAGES


@pytest.fixture(scope="module")
def gemm():
    return cw.load(PACKAGES / "cute.cwk").gemm


@pytest.mark.parametrize(("m", "n", "k"), [(128, 64, 96), (32, 96, 32)])
def test_multiplies_by_the_transpose(gemm, device, m, n, k):
    a, b = torch.randn(m, k).half(), torch.randn(n, k).half()
    torch.testing.assert_close(gemm(a, b), a.float() @ b.float().T, atol=1e-3, rtol=1e-3)


def test_refuses_a_partial_tile_by_the_sources_constant(gemm):
    with pytest.raises(cw.ContractError, match=r"k = 40 .*TRAITS::kK = 32|TRAITS::kK = 32.*k = 40"):
        gemm(torch.zeros(64, 40).half(), torch.zeros(64, 40).half())
