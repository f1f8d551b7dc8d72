import crosswarp as cw
import pytest
import torch
from support.built import Built, kernel, project
from support.projects import build, build_error, crosswarp, write_project

SOURCE = """\
from numba import cuda, float32


@cuda.jit("float32(float32[:], int64)", device=True)
def element(x, i):
    return x[i]


@cuda.jit(device=True)
def halved(value):
    assert value != 0
    return value / 2


@cuda.jit
def gather(x, y):
    tile = cuda.shared.array(32, float32)
    i = cuda.threadIdx.x
    tile[i] = halved(x[i, 0])
    cuda.syncthreads()
    y[i] = tile[31 - i]


@cuda.jit
def scalars(y, flag, half, count, scale):
    if flag:
        y[()] = float32(half) * count * scale


@cuda.jit(["void(float64[:], float64[::1], int32)", "void(float32[:], float32[::1], int32)"])
def declared(x, y, count):
    y[0] = x[count]


@cuda.jit
def first(x, y):
    y[0] = element(x, 0)


@cuda.jit
def count(x):
    cuda.atomic.add(x, 0, 1)


@cuda.jit
def broken(x):
    x[0] = x.no_such_attribute


@cuda.jit
def deep(x, y):
    a, b, c, d = cuda.threadIdx.x, cuda.threadIdx.y, cuda.blockIdx.x, cuda.blockIdx.y
    if x.size == 0:
        raise ValueError("empty")
    y[a, b, c, d] = x[a, b, c, d] + x.shape[2]
"""
PROJECT = {"k.py": SOURCE} | project(
    kernel("k.py", "gather(x: f32[m, n] strided, y: out f32[m])", more='targets = ["sm_80", "sm_90"]'),
    kernel("k.py", "scalars(y: out f32[], flag: bool, half: f16)", "scalars(y, flag, half, y.size + 1, 0.5)"),
    kernel("k.py", "declared(x: f32[n], y: out f32[1])", "declared(x, y, n - 1)"),
    kernel("k.py", "first(x: f32[n], y: out f32[1])"),
    kernel(
        "k.py",
        "deep(x: i16[a, b, c, d] strided, y: out i16[a, b, c, d] rows)",
        launch='block = ["a", "b"]\ngrid = ["c", "d"]',
    ),
)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("numba"), PROJECT)
    finished = crosswarp("build", folder, "-o", folder / "built.cwk")
    assert finished.returncode == 0, finished.stderr
    return folder / "built.cwk", finished.stderr


@pytest.fixture(scope="module")
def built(result):
    return Built(result[0])


def test_array_is_five_words_then_shapes_then_byte_strides(built):
    x = ["x.size", "sizeof(f32)", "x", "x.shape[0]", "x.shape[1]", "x.stride[0] * 4", "x.stride[1] * 4"]
    y = ["y.size", "sizeof(f32)", "y", "y.shape[0]", "y.stride[0] * 4"]
    expected = [(16 + 8 * i, text) for i, text in enumerate(x)] + [(88 + 8 * i, text) for i, text in enumerate(y)]
    assert [(offset, text) for offset, _, text in built.fields("gather")] == expected


def test_only_a_strided_array_reads_its_strides(built):
    assert "[gather_param_7]" in built.ptx("gather")
    assert "[gather_param_15]" not in built.ptx("gather")


def test_targets_share_one_variant(built):
    assert built.variant("gather")["entry"] == "gather"
    assert built.images("gather") == [("cubin", "sm_80"), ("cubin", "sm_90"), ("ptx", "sm_80"), ("ptx", "sm_90")]


def test_scalars_take_their_types_from_the_call(built):
    assert [field[:2] for field in built.fields("scalars")[3:]] == [(40, "bool"), (42, "f16"), (48, "i64"), (56, "f64")]


def test_declared_signature_is_chosen_and_gives_the_widths(built):
    assert built.fields("declared")[-1] == (112, "i32", "n - 1")


def test_input_may_go_to_a_device_function_declared_for_writable_arrays(built):
    assert built.variant("first")["entry"] == "first"


def test_device_function_and_shared_array_give_right_values(result, device):
    x = torch.arange(1.0, 97).reshape(32, 3)[:, 1:]
    assert torch.equal(cw.load(result[0]).gather(x), x[:, 0].flip(0) / 2)


def test_rank_zero_array_is_written(result, device):
    assert cw.load(result[0]).scalars(True, 1.5, y=torch.zeros(())) == 1.5


@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: x.permute(3, 2, 1, 0), lambda x: x[:, ::2, 1:], lambda x: x[:1].expand(2, -1, -1, -1)],
    ids=["row-major", "column-major", "sliced", "broadcast"],
)
def test_rank_four_array_may_have_any_layout(result, device, view):
    x = view(torch.arange(120, dtype=torch.int16).reshape(2, 3, 4, 5))
    y = torch.zeros(*x.shape[:3], 8, dtype=torch.int16)[..., : x.shape[3]]
    assert torch.equal(cw.load(result[0]).deep(x, y=y), x + x.shape[2])


def test_failed_assert_in_a_device_function_fails_the_launch(result):
    with pytest.raises(cw.KernelError, match=r"k\.py:11: AssertionError"):
        cw.load(result[0]).gather(torch.zeros(32, 1))


def test_bytes_do_not_depend_on_the_folder_the_line_ends_or_row_stack(result, tmp_path):
    files = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in PROJECT.items()}
    # NumPy 2.5 has no row_stack.
    files["site/sitecustomize.py"] = "import numpy\nvars(numpy).pop('row_stack', None)\n"
    folder = tmp_path / "zoé's $HOME"
    assert build(folder, files, {"PYTHONPATH": str(folder / "site")}).read_bytes() == result[0].read_bytes()


@pytest.mark.parametrize(
    ("signature", "entry", "words"),
    [
        ("first(x: f32[n])", None, ["nothing is passed for parameter y"]),
        ("first(x: f32[n], y: out f32[1])", "first(x, z=y)", ["no parameter named z"]),
        ("first(x: f32[n], y: f32[1])", None, ["y is `in`", "k.py:37"]),
        ("count(x: i32[1])", None, ["x is `in`"]),
        ("first(x: f32[..., n], y: out f32[1])", None, ["x has `...`"]),
        ("declared(x: f32[n], y: out f32[1], m: i64)", None, ["m is i64", "count (int32)"]),
        ("declared(x: i32[n], y: out f32[1], m: i32)", None, ["x has i32 elements", "f32"]),
        ("declared(x: f32[n, n], y: out f32[1], m: i32)", None, ["rank 2", "parameter x"]),
        ("halved(x: f32)", None, ["device function"]),
        ("broken(x: out f32[n])", None, ["k.py:47: broken:", "no_such_attribute"]),
    ],
)
def test_disagreement_names_the_parameter(tmp_path, signature, entry, words):
    error = build_error(tmp_path, {**project(kernel("k.py", signature, entry)), "k.py": SOURCE})
    assert all(word in error for word in words), error
    assert "Traceback" not in error
