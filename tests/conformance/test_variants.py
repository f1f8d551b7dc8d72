import crosswarp as cw
import pytest
import torch


@pytest.mark.parametrize(("start", "n", "added"), [(0, 32, 16), (0, 20, 4), (0, 17, 1), (1, 32, 1)])
def test_first_variant_that_accepts_runs(cases, device, start, n, added):
    assert cases.choose(torch.zeros(40)[start : start + n]).tolist() == [added] * n


def test_refusal_gives_each_variants_reason(cases, device):
    with pytest.raises(cw.ContractError) as refusal:
        cases.choose(torch.zeros(101))
    assert str(refusal.value).splitlines() == [
        "cases.choose: no variant accepts this call",
        "  choose(x: f32[n] align 16, y: out f32[n])",
        "    STEP=16: requires n % STEP == 0, but n = 101 (from x), STEP = 16",
        "    STEP=4: requires n % STEP == 0, but n = 101 (from x), STEP = 4",
        "  choose(x: f32[n], y: out f32[n])",
        "    requires n < 100, but n = 101 (from x)",
    ]


def test_grid_past_the_limit_is_refused(cases, device):
    result = torch.empty((), dtype=torch.int64)
    assert cases.shaped(3, 65535, 2, 1, result=result).item() == 6
    with pytest.raises(cw.ContractError, match=r"grid\.y is 65536, but .* allows 1 to 65535"):
        cases.shaped(1, 65536, 1, 1, result=result)


def test_shared_memory_past_48_kib_runs_up_to_the_limit(cases, device):
    values = torch.arange(49152 // 4, dtype=torch.int32)
    expected = values.flip(0)
    cases.reverse(values)
    assert torch.equal(values, expected)
    with pytest.raises(cw.ContractError, match=r"16 static and 400000 dynamic bytes, but .* allows \d+"):
        cases.reverse(torch.zeros(100_000, dtype=torch.int32))
