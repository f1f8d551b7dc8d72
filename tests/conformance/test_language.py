import pytest
import torch


def updated(kernel, values):
    tensor = torch.tensor(values, dtype=torch.int32)
    kernel(tensor)
    return tensor.tolist()


def test_recursion(cases, device):
    assert updated(cases.recurse, [0, 1, 7, 12]) == [0, 1, 13, 144]


def test_function_pointers_mean_the_same_to_every_kernel(cases, device):
    for expected in ([10, 25, -5], [-5, 25, 10]):
        assert updated(cases.apply_operations, [5, 5, 5]) == expected
        cases.swap_operations(torch.empty(0, dtype=torch.int32))


def test_virtual_calls(cases, device):
    assert updated(cases.areas, [4, 4, 6, 6]) == [16, 8, 36, 18]


def test_structs_are_passed_and_returned_by_value(cases, device):
    assert updated(cases.pass_structs, [1, 2, 3]) == [703, 1705, 2707]


def test_generic_addresses_reach_every_space(cases, device):
    found = cases.spaces(1, values=torch.empty(7, dtype=torch.int32)).tolist()
    assert found == [201, 512, 423, 34, 0, 27, ord("w") * 1000 + ord("b")]


def test_threads_are_numbered_in_three_dimensions(cases, device):
    found = cases.coordinates(values=torch.empty(24, 105, dtype=torch.int32))
    assert torch.equal(found.long(), torch.arange(24)[:, None] * 10000 + torch.arange(105) % 32 * 101)


def test_atomics_lose_nothing_between_blocks(cases, device):
    counts, total = torch.zeros(4, dtype=torch.int32), torch.zeros(())
    cases.histogram(torch.arange(400_000).to(torch.uint8), counts, total)
    assert (counts.tolist(), total.item()) == ([100_000] * 4, 400_000)


def test_a_warp_moves_in_step_through_volatile_shared_memory(cases, device):
    assert updated(cases.volatile_sum, list(range(64)))[0] == sum(range(64))


@pytest.mark.parametrize("choice", [0, 1])
def test_ptx_written_by_hand(cases, device, choice):
    found = cases.by_hand(choice, values=torch.empty(6, dtype=torch.int32)).tolist()
    assert found == [27, 75, 0x00050007, 23, -2, 100 + choice]
