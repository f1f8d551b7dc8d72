import itertools
import subprocess
import sys
import threading

import crosswarp as cw
import numpy as np
import pytest
import torch
from support.layout import PACKAGES

REPEATS = 12  # Enough to be given a kept graph.


@pytest.fixture(scope="module")
def steps():
    return cw.load(PACKAGES / "steps.cwk")


def integers(*shape):
    return torch.zeros(shape, dtype=torch.int64)


def test_private_kernels_cannot_be_seen_or_called(steps):
    assert not [name for name in steps if name in ("weigh", "address_of") or name.startswith("__")]
    with pytest.raises(AttributeError, match="has no kernel 'weigh'"):
        _ = steps.weigh


def test_refusal_by_a_later_step_changes_nothing(steps, device):
    y, counts = torch.ones(4), torch.full([3], 7, dtype=torch.int32)
    with pytest.raises(cw.ContractError, match=r"steps\.set_up: step 3, `tickets\(2 \* blocks, .*must fit i32"):
        steps.set_up(torch.zeros(4), 2**30, y, counts=counts)
    assert (y.tolist(), counts.tolist()) == ([1] * 4, [7] * 3)


def test_refusal_names_the_operators_own_argument_and_its_address(steps, device):
    x = torch.ones(9)[1:]
    with pytest.raises(
        cw.ContractError, match=rf"step 1, `square\(x, y=t\)`: x is at address {x.data_ptr():#x}"
    ) as error:
        steps.fourth(x)
    assert (error.value.kernel, error.value.argument) == ("steps.fourth", "x")


def test_zeroed_outputs_scratch_and_globals_work_in_steps(steps, device):
    for turn in range(REPEATS):
        y = torch.ones(4)
        assert steps.set_up(torch.arange(4.0) + turn, 3, y).tolist() == [96, 0, 192]
        assert y.tolist() == [turn + i for i in range(4)]
    kept = [steps.count_up(2, counts=torch.full([2], 999, dtype=torch.int32)) for _ in range(REPEATS)]
    assert [counts.tolist() for counts in kept] == [[64, 128]] * REPEATS
    assert steps.count_up(0, counts=kept[0]).tolist() == [0, 0]


def test_temporaries_share_memory_only_where_their_lives_do_not_meet(steps, device):
    a, b, c = steps.places(1000, result=integers(3)).tolist()
    assert (b - a, c, c % 1024) == (4096, a, 0)


def test_overloads_are_tried_in_order_and_a_plan_follows_its_alignment(steps, device):
    x = torch.arange(20.0)
    for view in 2 * [x[:8], x[1:9], x[4:12], x[:16:2]]:
        assert steps.squared(view).tolist() == view.square().tolist()


def test_input_that_a_step_has_overwritten_in_place_is_not_read(steps, device):
    x = torch.full([4], 2.0)
    assert steps.cube(x).tolist() == [8] * 4
    with pytest.raises(cw.ContractError, match="it reads x, but an earlier step has overwritten that as y"):
        steps.cube(x, y=x)
    assert x.tolist() == [2] * 4


def test_loop_and_an_output_that_it_leaves_unwritten(steps, device):
    assert steps.ramp(5, y=integers(5)).tolist() == [0, 1, -2, 9, -4]
    for count, problem in [(4, "no step would write its element at offset 4"), (0, "no step would write any of it")]:
        with pytest.raises(cw.ContractError, match=problem):
            steps.ramp(count, y=integers(5))


@pytest.mark.parametrize(("count", "limit"), [(8193, "at most 8192 launches"), (2**62, "at most 65536 steps")])
def test_limits_of_one_call(steps, count, limit):
    with pytest.raises(cw.ContractError, match=limit):
        steps.ramp(count, y=np.zeros(9000, np.int64))


def test_slices_are_pythons(steps):
    x = np.arange(14)[::2]
    for start, stop, step in itertools.product(
        [-99, -7, -1, 0, 2, 7, 99], [-99, -8, -2, 0, 5, 7], [-(2**63), -3, -1, 1, 2, 9]
    ):
        wanted = x[start:stop:step]
        assert steps.cut(x, start, stop, step, y=np.empty_like(wanted)).tolist() == wanted.tolist()
    with pytest.raises(cw.ContractError, match=r"there is no view x\[start:stop:step\]: the slice's step is 0"):
        steps.cut(x, 0, 1, 0, y=x[:0].copy())


def test_reshape_is_a_view_exactly_where_numpys_is(steps):
    whole = np.arange(48).reshape(4, 1, 3, 4)
    for x in [whole, whole[::2], whole[..., ::2], whole[::-1, :, ::-1, ::-1], whole.T, whole[..., :1], whole[:0]]:
        if x.size == 0 or np.shares_memory(x.reshape(-1), x):
            assert steps.flatten(x).tolist() == x.reshape(-1).tolist()
        else:
            with pytest.raises(cw.ContractError, match="without a copy"):
                steps.flatten(x)


def test_views_of_a_batch_of_any_rank(steps, device):
    for shape in [(3,), (2, 3), (2, 1, 3, 2, 2), (2,) * 11]:
        x = torch.arange(np.prod(shape)).view(shape)
        assert steps.last_column(x).tolist() == x[..., -1].tolist()


def test_device_properties_and_occupancy(steps, device):
    found = steps.properties(result=integers(3)).tolist()
    small, large = (steps.resident(*launch, result=integers()).item() for launch in [(32, 0), (32, found[2])])
    if device == "cpu":
        assert (found[1:], small, large) == ([80, 227 << 10], 2, 2)
        return
    gpu = torch.cuda.get_device_properties()
    assert found == [gpu.multi_processor_count, 10 * gpu.major + gpu.minor, gpu.shared_memory_per_block_optin]
    assert small >= 16
    assert large == 1


def test_owned_tensors_and_their_graphs(steps, device):
    x = cw.Tensor.from_host(np.float32([1, 2, 3]), device)
    with cw.Graph() as graph:
        y = steps.fourth(steps.squared(x))
    found = np.empty(3, np.float32)
    for _ in range(REPEATS):
        steps.fourth(x).copy_to_host(found)
        assert found.tolist() == [1, 16, 81]
    x.copy_from_host(np.float32([2, 1, 0]))
    graph()
    y.copy_to_host(found)
    assert found.tolist() == [256, 1, 0]


def test_threads_and_streams_share_an_operator(steps, device):
    results = {}

    def work(number):
        with torch.device(device), torch.cuda.stream(torch.cuda.Stream() if device == "cuda" else None):
            found = [steps.fourth(torch.full([1 + turn % 3], float(number + turn % 5))) for turn in range(60)]
            results[number] = [y.tolist() for y in found]

    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert results == {n: [[(n + turn % 5) ** 4] * (1 + turn % 3) for turn in range(60)] for n in range(4)}


@pytest.mark.gpu
def test_operator_that_repeats_is_one_graph_launch():
    code = f"""
import crosswarp as cw, torch
steps, x = cw.load({str(PACKAGES / "steps.cwk")!r}), torch.ones(8, device="cuda")
for _ in range({REPEATS}): steps.fourth(x)
with torch.profiler.profile() as profile:
    steps.fourth(x)
    torch.cuda.synchronize()
kernels = [event for event in profile.profiler.kineto_results.events() if "square" in event.name()]
print(len(kernels), len({{event.correlation_id() for event in kernels}}))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "2 1\n"
