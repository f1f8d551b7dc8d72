import struct

import crosswarp as cw
import numpy as np
import pytest
import torch


def echo(cases, *args, **kwargs):
    return cases.echo(*args, **kwargs, bits=torch.empty(7, dtype=torch.uint64)).cpu().numpy().tolist()


def divide(cases, a, b):
    return cases.divide(a, b, result=torch.empty((), dtype=torch.int64)).item()


def test_defaults_are_converted_by_the_contract(cases, device):
    assert echo(cases, True) == [1, 0xFE, 3, 4, 0x3E00, 0x3F000000, 0x3FD0000000000000]


def test_extremes_arrive_whole(cases, device):
    found = echo(cases, False, -128, -(2**31), 2**64 - 1, float("-inf"), 3, wide=0.1)
    assert found == [0, 0x80, 0x80000000, 2**64 - 1, 0xFC00, 0x40400000, *struct.unpack("Q", struct.pack("d", 0.1))]


def test_numpy_scalars_are_numbers(cases, device):
    assert echo(cases, np.True_, np.int64(5), half=np.float32(2))[:5] == [1, 5, 3, 4, 0x4000]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("word", 2**31, "is 2147483648, but must fit i32, which holds -2147483648 to 2147483647"),
        ("large", -1, "is -1, but must fit u64"),
        ("large", 2**64, "65 bits"),
        ("word", 1.5, "is the float 1.5, but must be an integer"),
        ("half", 1e5, "must fit f16"),
        ("single", "1", "is a str, but must be a number"),
        ("single", None, "is None"),
    ],
)
def test_value_that_does_not_fit_is_refused(cases, device, name, value, message):
    with pytest.raises(
        cw.ContractError, match=f"cases.echo: {name} .*{message}|cases.echo: {name} {message}"
    ) as refusal:
        echo(cases, True, **{name: value})
    assert (refusal.value.kernel, refusal.value.argument) == ("cases.echo", name)


def test_expressions_round_down_and_never_wrap(cases, device):
    assert divide(cases, 3, -2) == -5
    with pytest.raises(cw.ContractError, match=r"a \* a / b overflows 64 bits, where a = 4294967296, b = 1"):
        divide(cases, 2**32, 1)
    with pytest.raises(cw.ContractError, match="divides by zero"):
        divide(cases, 1, 0)
