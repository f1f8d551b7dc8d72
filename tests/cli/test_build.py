import json
import os

import pytest
from support.projects import PACKAGE_TABLE, build, build_error, crosswarp, write_project


def edited(files, name, old, new):
    assert old in files[name]
    return {**files, name: files[name].replace(old, new)}


def with_targets(files, *targets):
    return edited(files, "crosswarp.toml", "[[kernel]]", f"targets = {list(targets)}\n[[kernel]]")


def images_of(package):
    images = json.loads(crosswarp("inspect", package, "--json").stdout)["images"]
    return [f"{image['kind']} {image['target']}" for image in images]


def test_same_bytes_in_a_folder_with_spaces_and_accents(scale, package, tmp_path):
    assert build(tmp_path / "mes noyaux é $(x)", scale).read_bytes() == package.read_bytes()


def test_same_bytes_with_a_byte_order_mark_and_crlf(scale, package, tmp_path):
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in scale.items()}
    assert build(tmp_path, saved).read_bytes() == package.read_bytes()


def test_builds_the_working_folder_and_leaves_only_the_package(scale, package, tmp_path):
    project, temporary = write_project(tmp_path / "project", scale), tmp_path / "tmp"
    temporary.mkdir()
    environment = {"TMPDIR": str(temporary), "CROSSWARP_HOME": str(tmp_path / "home")}
    result = crosswarp("build", "-o", "out.cwk", cwd=project, env=environment)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "compiling scale.ptx\n")
    assert (project / "out.cwk").read_bytes() == package.read_bytes()
    assert {path.name for path in project.iterdir()} == {*scale, "out.cwk"}
    assert not list(temporary.iterdir())


def test_source_name_may_look_like_an_option(scale, tmp_path):
    files = edited(scale, "crosswarp.toml", "scale.ptx", "-o é.ptx")
    package = build(tmp_path, {**files, "-o é.ptx": scale["scale.ptx"]})
    assert "source: -o é.ptx" in crosswarp("inspect", package).stdout


def test_default_targets_share_one_ptx(package):
    assert images_of(package) == ["ptx sm_70", *(f"cubin sm_{it}" for it in (75, 80, 90, 100, 120))]


def test_target_that_ptxas_has_dropped_ships_as_ptx(scale, tmp_path):
    write_project(tmp_path, with_targets(scale, "sm_70", "sm_75"))
    result = crosswarp("build", tmp_path, "-o", tmp_path / "out.cwk")
    assert "does not know sm_70, so that target ships as PTX alone" in result.stderr
    assert images_of(tmp_path / "out.cwk") == ["ptx sm_70", "cubin sm_75"]


@pytest.mark.parametrize(
    "own, targets, cubin",
    [
        ("sm_86", ["sm_80", "sm_90"], "sm_90"),
        ("sm_90", ["sm_80"], "sm_90"),
        ("sm_90a", ["sm_80", "sm_90"], "sm_90a"),
        ("sm_90a", ["sm_100"], "sm_90a"),
    ],
)
def test_ptx_is_assembled_only_for_targets_that_it_can_serve(scale, tmp_path, own, targets, cubin):
    files = edited(scale, "scale.ptx", "7.0\n.target sm_70", f"8.0\n.target {own}")
    assert images_of(build(tmp_path, with_targets(files, *targets))) == [f"ptx {own}", f"cubin {cubin}"]


def test_kernels_keep_their_written_order_across_sources(scale, tmp_path):
    kernel = (
        '[[kernel]]\nsource = "{}"\nsignature = "{}()"\nentry = "scale_kernel(null, null, 1, 0)"\nblock = 1\ngrid = 1\n'
    )
    listed = [("a.ptx", "first"), ("b.ptx", "second"), ("./a.ptx", "third")]
    toml = PACKAGE_TABLE + "".join(kernel.format(*names) for names in listed)
    package = build(tmp_path, {"crosswarp.toml": toml, "a.ptx": scale["scale.ptx"], "b.ptx": scale["scale.ptx"]})
    kernels = json.loads(crosswarp("inspect", package, "--json").stdout)["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["first", "second", "third"]
    assert images_of(package) == ["ptx sm_70", "cubin sm_80"] * 2  # Each names its own file.


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("factor, n)", "factor)", "nothing is passed for parameter n (.u32) of scale_kernel"),
        ("factor, n)", "factor, count=n)", "scale_kernel has no parameter named count"),
        ("factor, n)", "factor, m)", "crosswarp.toml:8:37: scale (BLOCK=128): unknown name `m`"),
        ("factor: f32", "factor: f64", "factor is f64, but parameter factor (.f32) of scale_kernel is f32"),
        ("threads", "thread", "crosswarp.toml:12:1: scale: unknown key `thread`; did you mean `threads`?"),
        ("scale.ptx", "absent.ptx", "crosswarp.toml:6:11: cannot read absent.ptx: No such file"),
        ("scale.ptx", "crosswarp.toml", "crosswarp.toml is in no known language"),
    ],
)
def test_contract_error_names_its_place(scale, tmp_path, old, new, message):
    assert message in build_error(tmp_path, edited(scale, "crosswarp.toml", old, new))


def test_source_without_contracts_needs_a_signature(scale, tmp_path):
    files = {**scale, "crosswarp.toml": PACKAGE_TABLE + '[[kernel]]\nsource = "scale.ptx"'}
    assert "scale.ptx holds no contract" in build_error(tmp_path, files)


def test_undefined_function_is_named(scale, tmp_path):
    files = edited(scale, "scale.ptx", ".visible", ".extern .func nowhere();\n.visible")
    assert "nowhere" in build_error(tmp_path, edited(files, "scale.ptx", "  ret;", "  call nowhere;\n  ret;"))


def test_missing_ptxas_gets_advice(scale, tmp_path):
    error = build_error(tmp_path, scale, env={"CROSSWARP_PTXAS": str(tmp_path / "absent")})
    assert "ptxas was not found" in error
    assert "Install" in error


def test_project_file_that_is_missing_huge_or_utf16_is_refused(scale, tmp_path):
    assert "crosswarp.toml: No such file" in build_error(tmp_path, {})
    assert "the limit is 1048576" in build_error(tmp_path, {"crosswarp.toml": "#" * 5_000_000})
    assert "utf-8" in build_error(tmp_path, {"crosswarp.toml": scale["crosswarp.toml"].encode("utf-16")})


def test_source_that_is_a_pipe_is_refused(scale, tmp_path):
    os.mkfifo(tmp_path / "scale.ptx")
    assert "neither a file nor a folder" in build_error(tmp_path, {"crosswarp.toml": scale["crosswarp.toml"]})


def test_failed_build_keeps_the_old_package(scale, tmp_path):
    write_project(tmp_path, {**scale, "scale.ptx": "broken", "out.cwk": "old"})
    assert crosswarp("build", tmp_path, "-o", tmp_path / "out.cwk").returncode == 1
    assert (tmp_path / "out.cwk").read_text() == "old"


@pytest.mark.parametrize("name", ["crosswarp.toml", "scale.ptx"])
def test_never_writes_over_its_input(scale, tmp_path, name):
    result = crosswarp("build", write_project(tmp_path, scale), "-o", tmp_path / name)
    assert result.returncode == 1
    assert (tmp_path / name).read_text() == scale[name]
