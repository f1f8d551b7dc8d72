"""Kept graphs, early launches and a graph's parallel lanes give what plain launches in order would."""

import concurrent.futures
import random
import shutil
import subprocess
import sys
import time

import crosswarp as cw
import pytest
import torch
from support.layout import PACKAGES

MODULUS = 1000003
A_WHILE = 20_000_000  # Cycles.


@pytest.fixture(scope="module")
def kernels():
    return cw.load(PACKAGES / "ordering.cwk")


@pytest.fixture
def loaded(kernels):
    """Loading code waits for the GPU, which would hide a missing order."""
    cw.preload(kernels, "cuda")
    return kernels


def advanced(x, key):
    return (3 * x.flip(0) + key) % MODULUS


def zeros(count=1, device=None):
    return torch.zeros(count, dtype=torch.int64, device=device)


def run_script(text, *before):
    program = f"import crosswarp as cw\nPACKAGES = {str(PACKAGES)!r}\n{text}"
    result = subprocess.run([*before, sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def mix(kernels, seed, steps, waits=True):
    """One thread's chain of steps, which wanders between streams. Gives whether it ends as it does on the host."""
    choices = random.Random(seed)
    size = choices.choice([5, 700, 5000, 300_000])
    streams = [torch.cuda.Stream() for _ in range(3)]
    stream = streams[0]
    with torch.cuda.stream(stream):
        x, y = torch.arange(size, device="cuda"), zeros(size, "cuda")
    keys = []
    ways = [kernels.advance] * 12 + [kernels.advance_zeroed, kernels.advance_cached, kernels.advance_late] * 2
    for _ in range(steps):
        action, key = choices.random(), choices.randrange(1000)
        if action < 0.02 or (not waits and action < 0.1):
            if not waits:
                kernels.advance_late(x, 0, y=y, cycles=A_WHILE // 20, stream=stream)
            earlier, stream = stream, choices.choice(streams)
            if waits:
                stream.wait_event(earlier.record_event())
            continue
        with torch.cuda.stream(stream):
            if action < 0.05:
                y.copy_(x)
            elif action < 0.08:
                torch.remainder(3 * x.flip(0) + key, MODULUS, out=y)
                keys.append(key)
            elif action < 0.082:
                graph = torch.cuda.CUDAGraph()
                graph.capture_begin(capture_error_mode="thread_local")
                kernels.advance(x, key, y=y)
                graph.capture_end()
                graph.replay()
                stream.synchronize()
                keys.append(key)
            else:
                for _ in range(choices.choice([0, 0, 2, 10])):
                    choices.choice(ways)(x, key, y=y)
                    x, y = y, x
                    keys.append(key)
                choices.choice(ways)(x, key, y=y)
                keys.append(key)
        x, y = y, x
    for each in streams:
        each.synchronize()
    factor, offset = 1, 0
    for key in keys:
        factor, offset = 3 * factor % MODULUS, (3 * offset + key) % MODULUS
    start = torch.arange(size).flip(0) if len(keys) % 2 else torch.arange(size)
    with torch.cuda.stream(stream):
        return torch.equal(x.cpu(), (factor * start + offset) % MODULUS)


@pytest.mark.gpu
def test_random_mix_on_several_threads_and_streams(loaded):
    assert all(mix(loaded, seed, 2000) for seed in range(6))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda seed: mix(loaded, seed, 1500), range(6, 18))) == [True] * 12


@pytest.mark.gpu
def test_the_mix_fails_without_its_events(loaded):
    assert not mix(loaded, 0, 300, waits=False)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["advance", "advance_cached", "advance_zeroed"])
@pytest.mark.parametrize("size", [1, 300_000])
def test_launch_waits_for_a_kernel_that_lets_it_start_early(loaded, name, size):
    x, between, y = (zeros(size, "cuda") for _ in range(3))
    for key in range(1, 60):
        loaded.advance_late(x, key, y=between, cycles=200_000)
        loaded[name](between, 1, y=y)
        assert y.unique().tolist() == [3 * key + 1]


@pytest.mark.gpu
def test_threads_on_one_stream_never_launch_each_others_parameters(loaded):
    x, results = zeros(1, "cuda"), zeros(4 * 3000, "cuda")
    cells = results.split(1)

    def fill(first):
        for key in range(first, len(cells), 4):
            loaded.advance(x, key, y=cells[key])

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(4)))
    assert results.tolist() == list(range(len(cells)))


@pytest.mark.gpu
def test_nothing_waits_behind_another_streams_kernel():
    """Not a first launch after `preload`, nor one that could take over a graph that the other stream has launched."""
    run_script("""
import time, torch
kernels = cw.load(PACKAGES + "/ordering.cwk")
cw.preload(kernels, "cuda")
x, y, z = (torch.zeros(256 * 400, dtype=torch.int64, device="cuda") for _ in range(3))
held, free = torch.cuda.Stream(), torch.cuda.Stream()
torch.cuda.synchronize()
with torch.cuda.stream(held):
    for _ in range(100):
        kernels.advance(x[:256], 1, y=z[:256])
    kernels.advance_late(x[:1], 0, y=z[:1], cycles=10_000_000_000)
    kernels.advance(x[:256], 1, y=z[:256])
with torch.cuda.stream(free):
    for blocks in range(1, 400):
        a, b = x[: 256 * blocks], y[: 256 * blocks]
        for _ in range(40):
            kernels.advance(a, blocks, y=b)
        time.sleep(0.002)  # So that the other stream's graph is idle for long enough.
    kernels.advance_cached(x, 7, y=y)
free.synchronize()
assert not held.query()
assert y.unique().tolist() == [7]
""")


@pytest.mark.gpu
def test_graphs_are_taken_and_evicted_while_another_thread_captures(loaded):
    x, y, counter = zeros(256 * 200, "cuda"), zeros(256 * 200, "cuda"), zeros(1, "cuda")
    stream = torch.cuda.Stream()

    def churn():
        with torch.cuda.stream(stream):
            for blocks in range(1, 201):
                a, b = x[: 256 * blocks], y[: 256 * blocks]
                for _ in range(40):
                    loaded.advance(a, blocks, y=b)

    graph = torch.cuda.CUDAGraph()
    with concurrent.futures.ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph):
        counter += 1
        pool.submit(churn).result()
    graph.replay()
    torch.cuda.synchronize()
    assert (counter.item(), y.unique().tolist()) == (1, [200])


@pytest.mark.gpu
def test_graphs_that_change_kernel_and_stream_run_each_launch_once(loaded, cases):
    """More kinds of launch than there are graphs, with other parameters, blocks and shared memory."""
    choices = random.Random(0)
    streams = [torch.cuda.Stream() for _ in range(8)]
    for turn in range(400):
        with torch.cuda.stream(streams[turn // 50]):
            size = choices.randrange(1, 1000)
            x, y = zeros(size, "cuda"), zeros(size, "cuda")
            values = torch.arange(size, dtype=torch.int32, device="cuda")
            for _ in range(41):
                loaded.advance(x, 1, y=y)
                cases.reverse(values)
                x, y = y, x
            assert x.unique().tolist() == [(3**41 - 1) // 2 % MODULUS]
            assert values.tolist() == list(reversed(range(size)))
        time.sleep(0.003)


@pytest.mark.gpu
def test_repeated_launch_on_the_legacy_stream_orders_blocking_streams(loaded):
    cupy = pytest.importorskip("cupy")
    x, between, y = (zeros(1, "cuda") for _ in range(3))
    blocking = cupy.cuda.Stream(non_blocking=False)
    for key in range(100):
        with torch.cuda.stream(torch.cuda.ExternalStream(blocking.ptr)):
            loaded.advance_late(x, key, y=between, cycles=100_000)
        assert loaded.advance(between, 0, y=y).item() == 3 * key


@pytest.mark.gpu
def test_a_million_launches_over_many_shapes_and_streams_leave_memory_flat():
    growth = run_script("""
import resource, cupy
kernels = cw.load(PACKAGES + "/ordering.cwk")
import torch
x, y = (torch.zeros(40_000, dtype=torch.int64, device="cuda") for _ in range(2))
pairs = [(x[:n], y[:n]) for n in range(4, 40_001, 4)]
owners = [cupy.cuda.Stream(non_blocking=True) for _ in range(100)]
streams = [torch.cuda.ExternalStream(it.ptr) for it in owners]
def launch(rounds):
    for turn in range(rounds):
        with torch.cuda.stream(streams[turn % 100]):
            for a, b in pairs[turn * 500 % 10_000 :][:500]:
                kernels.advance(a, 1, y=b)
    torch.cuda.synchronize()
    free, total = torch.cuda.mem_get_info()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, total - free
launch(400)
# Free memory is the whole GPU's, so other processes can spoil an attempt. A leak would show in each.
for attempt in range(8):
    before, after = launch(0), launch(2000)
    if after[1] <= before[1]:
        break
print(after[0] - before[0], after[1] - before[1])
""")
    host_kib, device_bytes = map(int, growth.split())
    assert host_kib < 2048
    assert device_bytes <= 0


@pytest.mark.gpu
def test_pytorchs_profiler_names_every_launch():
    counts = run_script("""
import torch
kernels = cw.load(PACKAGES + "/ordering.cwk")
x, y = (torch.zeros(8, dtype=torch.int64, device="cuda") for _ in range(2))
for _ in range(200):
    kernels.advance(x, 1, y=y)
torch.cuda.synchronize()
with torch.profiler.profile() as profile:
    for _ in range(100):
        kernels.advance(x, 1, y=y)
        kernels.advance_cached(x, 1, y=y)
    torch.cuda.synchronize()
names = [event.name for event in profile.events()]
print(*(sum(name.startswith(wanted + "(") for name in names) for wanted in ["advance", "advance_cached"]), set(names))
""")
    assert counts.split()[:2] == ["100", "100"], counts


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_compute_sanitizer_needs_no_flag():
    script = """
import threading
x, y = (cw.Tensor.allocate([64], "f32", "cuda") for _ in range(2))
x.copy_from_host(bytes(256))
trio, staging = cw.load(PACKAGES + "/trio.cwk"), cw.load(PACKAGES + "/staging.cwk")
cw.preload(trio, "cuda")
def launch():
    for _ in range(100):
        trio.vecadd(x, x, c=y)
    staging.tickets(1024, highest=cw.Tensor.allocate([], "i32", "cuda"))
thread = threading.Thread(target=launch)
thread.start()
thread.join()
with cw.Graph() as graph:
    trio.vecadd(x, x, c=y)
graph()
y.copy_to_host(bytearray(256))
"""
    output = run_script(script, "compute-sanitizer", "--error-exitcode", "1")
    assert "ERROR SUMMARY: 0 errors" in output


@pytest.mark.parametrize("seed", range(4))
def test_random_graph_gives_what_its_calls_give_in_order(kernels, device, seed):
    choices = random.Random(seed)
    memory = torch.arange(40 * 64)
    expected = memory.clone()
    with cw.Graph() as graph:
        calls = []
        for key in range(300):
            source, target = (slice(at, at + 48) for at in choices.sample(range(0, len(memory) - 48, 16), 2))
            if abs(source.start - target.start) >= 48:
                delay = {"cycles": choices.choice([0, 30_000])} if device == "cuda" else {"cycles": 0}
                kernels.advance_late(memory[source], key, y=memory[target], **delay)
                calls.append((source, key, target))
    for _ in range(3):
        graph()
        for source, key, target in calls:
            expected[target] = advanced(expected[source], key)
        assert torch.equal(memory, expected)


@pytest.mark.gpu
@pytest.mark.parametrize(("shown", "wanted"), [(2, 7), (1, 0)], ids=["in order", "with the order taken out"])
def test_graph_orders_calls_by_the_tensors_that_they_show(loaded, shown, wanted):
    x, pair, y = zeros(1, "cuda"), zeros(2, "cuda"), zeros(1, "cuda")
    with cw.Graph() as graph:
        loaded.advance_late(x, 7, y=pair[1:], cycles=A_WHILE)
        loaded.read_at(pair[:shown], 1, y=y)  # With one element shown, it reads past its tensor.
    graph()
    assert y.item() == wanted


@pytest.mark.gpu
def test_graph_keeps_the_place_of_a_kernel_that_touches_other_memory(loaded):
    x, cell, through, revealed = (zeros(1, "cuda") for _ in range(4))
    table = torch.tensor([cell.data_ptr()], dtype=torch.uint64, device="cuda")
    value = time.time_ns() % MODULUS
    with cw.Graph() as graph:
        loaded.advance_late(x, 7, y=cell, cycles=A_WHILE)
        loaded.read_through(table, y=through)
        loaded.hide(x, value, A_WHILE)
        loaded.reveal(y=revealed)
    graph()
    assert (through.item(), revealed.item()) == (7, value)


def test_preload_refuses_what_it_cannot_load(kernels):
    cw.preload(kernels.advance, "cpu")
    with pytest.raises(cw.ContractError, match="device is 'gpu'"):
        cw.preload(kernels, "gpu")
    with pytest.raises(TypeError, match="a package or a kernel, not str"):
        cw.preload("ordering", "cpu")
    with pytest.raises(cw.Error, match="only a cubin"):
        cw.preload(cw.load(PACKAGES / "cutile.cwk"), "cpu")
