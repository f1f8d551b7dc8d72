"""Code by tile cannot race or leave its tensors: one test for each claim."""

import pytest
from support.projects import build_error
from support.rust import kernel_k

PARAMETERS = "x: tile::View<f32>, mut y: tile::Piece<f32, 4, 8>"
SIGNATURE = "x: f32[m, n], y: out f32[m, n]"
PARTITION = "partition = { y = [4, 8] }\n"
COPY = "y.store(x.load(y.index(), 0.0));"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        pytest.param("x.store(y.load(0.0));", "E0599", id="store into a view"),
        pytest.param("y.store([0, 0], y.load(0.0));", "E0061", id="store at an index"),
        pytest.param("y.load([0, 0], 0.0);", "E0061", id="load from another's piece"),
        pytest.param("y.store(tile::Tile::<f32, 8, 8>::splat(0.0));", "E0308", id="store of a larger tile"),
        pytest.param("let _: tile::Piece<f32, 8, 4> = y;", "E0308", id="piece of another shape"),
        pytest.param("let _ = [y, y];", "E0382", id="copied piece"),
        pytest.param("fn send(_: impl Send) {} send(y);", "E0277", id="sent piece"),
        pytest.param("tile::Piece { ..y };", "E0451", id="forged piece"),
        pytest.param("y.axes = x.axes;", "E0616", id="changed axes"),
        pytest.param("y.load(0.0).slots;", "E0616", id="one thread's part of a tile"),
        pytest.param("y.load(0.0) + tile::Tile::<f32, 8, 4>::splat(0.0);", "E0277", id="tiles of two shapes"),
        pytest.param("tile::Tile::<_, 4>::splat(&0).per_row::<8>();", "E0599", id="reference between threads"),
    ],
)
def test_race_does_not_compile(tmp_path, body, code):
    error = build_error(tmp_path, kernel_k(PARAMETERS, body, SIGNATURE, PARTITION))
    assert f"error[{code}]" in error
    assert "--> k.rs:5:" in error


@pytest.mark.parametrize(
    ("signature", "keys", "message"),
    [
        (SIGNATURE, "grid = 1", "so the contract needs `partition`"),
        (SIGNATURE, "partition = { y = [2, 8] }", "the tile of y is [2, 8], but"),
        (SIGNATURE, 'partition = { y = [4, "n"] }', "the tile of y is [4, n], but"),
        (SIGNATURE, PARTITION + "block = 128", "was compiled for exactly [256"),
        (SIGNATURE, PARTITION + 'entry = "k(y, y)"', "y is"),
        (SIGNATURE, PARTITION + 'inplace = [["x", "y"]]', "`inplace`"),
        ("x: f32[m, n], y: out f32[m, n, 2]", "partition = { y = [4, 8, 1] }", "y has 3 axes"),
        ("x: atomic f32[m, n], y: out f32[m, n]", PARTITION, "x is `atomic`"),
        ("x: f32[m, n], y: atomic f32[m, n]", "grid = 1", "y is `atomic`"),
    ],
)
def test_contract_cannot_give_a_piece_to_two_blocks_or_write_a_view(tmp_path, signature, keys, message):
    assert message in build_error(tmp_path, kernel_k(PARAMETERS, COPY, signature, keys))


def test_piece_is_never_shared_by_the_blocks_along_another_outputs_axis(tmp_path):
    parameters = "y: tile::Piece<f32, 4, 8>, mut z: tile::Piece<f32, 4>"
    keys = "partition = { y = [4, 8], z = [4] }"
    files = kernel_k(parameters, "z.store(y.load(0.0).row_sum());", "y: inout f32[4, 16], z: out f32[4]", keys)
    assert "grid" in build_error(tmp_path, files)


@pytest.mark.parametrize(
    ("shape", "message"),
    [("3", "powers of two"), ("256, 256", "at most 16384 values"), ("2048, 2", "at most 1024 rows")],
)
def test_tile_that_threads_cannot_hold_is_refused(tmp_path, shape, message):
    body = f"y.store(tile::Tile::<f32, {shape}>::splat(1.0).sum().into());"
    error = build_error(tmp_path, kernel_k(PARAMETERS, body, SIGNATURE, PARTITION))
    assert message in error
    assert "--> k.rs:5:" in error
    assert len(error.splitlines()) < 30


def test_launch_bound_is_the_block_of_tiles(tmp_path):
    files = kernel_k(PARAMETERS, COPY, SIGNATURE, PARTITION)
    files["k.rs"] = files["k.rs"].replace("#[kernel]", "#[kernel] #[launch_bounds(128)]")
    assert "has a launch bound of 128 threads, but its tiles take 256" in build_error(tmp_path, files)
