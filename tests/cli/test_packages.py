"""inspect, verify and unpack."""

import hashlib
import json
from unittest.mock import ANY

import pytest
from support.projects import crosswarp

SIGNATURE = "scale(x: f32[n], y: out f32[n], factor: f32 = 1e-20)"


def flipped(contents, offset):
    return contents[:offset] + bytes([contents[offset] ^ 1]) + contents[offset + 1 :]


def test_inspect_shows_signatures_variants_and_images(package):
    lines = [line.strip() for line in crosswarp("inspect", package).stdout.splitlines()]
    for line in ["package demo 1.0.0", "language: PTX", "variant 1: BLOCK=1024", "requires n <= 65536 * BLOCK"]:
        assert line in lines
    assert lines.count(SIGNATURE) == 1
    assert lines[-1].startswith("5: cubin for sm_120, ")


def test_inspect_prints_json(package):
    summary = json.loads(crosswarp("inspect", package, "--json").stdout)
    (kernel,) = summary["kernels"]
    assert kernel["parameters"][1:] == [
        {"name": "y", "mode": "out", "optional": False},
        {"name": "factor", "mode": "scalar", "optional": False, "default": 1e-20},
    ]
    assert kernel["variants"][0] == {
        "signature": SIGNATURE,
        "label": "BLOCK=128",
        "conditions": ["n <= 65536 * BLOCK"],
        "extras": [],
        "hints": [
            {"key": "inputs", "value": "proved read-only"},
            {"key": "graphs", "value": "may run beside other calls"},
            *({"key": f"sm_{it}", "value": ANY} for it in (75, 80, 90, 100, 120)),
        ],
        "entry": "scale_kernel",
        "images": list(range(6)),
    }
    assert [image["version"] for image in summary["images"]] == [70, *[130] * 5]
    assert summary["digest"] in crosswarp("verify", package).stdout


def test_verify_refuses_a_truncated_or_altered_package(package, tmp_path):
    whole = package.read_bytes()
    offsets = [*range(0, 64, 4), *range(64, len(whole), 211), len(whole) - 1]
    damaged = tmp_path / "damaged.cwk"
    for contents in [whole + b"\0", *(whole[:end] for end in offsets), *(flipped(whole, at) for at in offsets)]:
        damaged.write_bytes(contents)
        result = crosswarp("verify", damaged)
        assert (result.returncode, result.stdout) == (1, "")
        assert "damaged.cwk" in result.stderr


@pytest.mark.parametrize("command", ["inspect", "verify", "unpack"])
def test_missing_file_is_refused(command, tmp_path):
    result = crosswarp(command, "absent.cwk", cwd=tmp_path)
    assert result.returncode == 1
    assert "cannot read absent.cwk" in result.stderr
    assert not list(tmp_path.iterdir())


def test_unpack_writes_the_manifest_and_each_image(package, tmp_path):
    assert crosswarp("unpack", package, cwd=tmp_path).returncode == 0
    folder = tmp_path / package.stem
    manifest = json.loads((folder / "manifest.json").read_text())
    names = ["0.sm_70.ptx", "1.sm_75.cubin", "2.sm_80.cubin", "3.sm_90.cubin", "4.sm_100.cubin", "5.sm_120.cubin"]
    assert sorted(path.name for path in folder.iterdir()) == [*names, "manifest.json"]
    digests = [hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names]
    assert digests == [image["digest"]["sha256"] for image in manifest["images"]]
    (kernel,) = manifest["kernels"]
    assert kernel["parameters"][2]["default_float"] == 1e-20
    fields = [(field["offset"], field["dtype"], field["source"]) for field in kernel["variants"][0]["fields"]]
    assert fields == [(0, "U64", "Address"), (8, "U64", "Address"), (16, "F32", "Scalar"), (20, "I32", "Value")]


def test_unpack_overwrites_nothing(package, tmp_path):
    (tmp_path / "manifest.json").write_text("mine")
    result = crosswarp("unpack", package, "-o", tmp_path)
    assert result.returncode == 1
    assert "is not empty" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_unpack_writes_nothing_from_a_damaged_package(package, tmp_path):
    whole = package.read_bytes()
    (tmp_path / "damaged.cwk").write_bytes(flipped(whole, len(whole) - 1))
    assert crosswarp("unpack", "damaged.cwk", cwd=tmp_path).returncode == 1
    assert not (tmp_path / "damaged").exists()
