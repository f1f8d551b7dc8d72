"""References, lock files and registered packages, from each language."""

import json
import os
import subprocess
import sys
from pathlib import Path

import crosswarp as cw
import numpy as np
import pytest
from support.layout import PRODUCT
from support.projects import c_program, crosswarp
from support.stores import digest_of, refusal

LOCK = "crosswarp.lock"


def version_of(reference, **options):
    return cw.info(cw.load(reference, **options)).version


def test_reference_finds_the_highest_version_that_it_allows(store):
    first = store.publish("1.2.0")
    store.publish("1.10.0", "1.9.0", "2.0.0", "3.0.0-rc.1")
    references = ["demo", "demo@^1.2", "demo@=1.9.0", f"demo@{digest_of(first)}", "demo@^3.0.0-rc"]
    assert [version_of(it) for it in references] == ["2.0.0", "1.10.0", "1.9.0", "1.2.0", "3.0.0-rc.1"]
    with pytest.raises(cw.PackageError, match=r"matches demo@\^3; demo has 3.0.0-rc.1, 2.0.0.*must be asked for"):
        cw.load("demo@^3")


def test_digest_is_that_of_the_whole_file_everywhere(store):
    package = store.package("1.0.0")
    assert cw.info(cw.load(package)).digest == digest_of(package)
    assert digest_of(package) in crosswarp("verify", package).stdout
    assert digest_of(package) == json.loads(crosswarp("inspect", package, "--json").stdout)["digest"]


@pytest.mark.parametrize("text", ["demo", "./demo", "demo.bin", "demo@1.cwk", "demo.v2@^1"])
def test_spelling_alone_tells_a_path_from_a_reference(store, text):
    store.publish("1.0.0")
    store.package("9.0.0").rename(text)
    expected = "1.0.0" if text == "demo" else "9.0.0"
    assert version_of(text) == expected
    assert f"demo {expected} is intact" in crosswarp("verify", text).stdout
    assert version_of(Path(text)) == "9.0.0"


def test_file_named_like_a_reference_gets_a_hint(store):
    store.package("1.0.0").rename("demo")
    assert "for the file, write ./demo" in refusal("inspect", "demo")
    Path("folder").mkdir()
    assert "for the file" not in refusal("inspect", "folder")


def test_two_versions_run_side_by_side_even_once_removed(store, narrower):
    store.publish("1.0.0")
    store.publish("2.0.0", template=narrower)
    old, new = cw.load("demo@^1.0"), cw.load("demo@^2.0")
    crosswarp("remove", "demo@=1.0.0")
    x = np.ones(2000, "f")
    assert old.scale(x, 2.0).sum() == 4000
    assert new.scale(x[:10], 3.0).sum() == 30
    with pytest.raises(cw.ContractError, match="n <= BLOCK"):
        new.scale(x, 2.0)


def test_commands_take_a_reference(store):
    store.publish("1.0.0")
    crosswarp("lock", "demo")
    store.publish("1.1.0")
    np.save("x.npy", np.ones(2, "f"))
    assert crosswarp("run", "demo@^1", "scale", "x=x.npy", "factor=3").stdout == "y: f32[2] = [3, 3]\n"
    assert crosswarp("inspect", "demo@^1", "--lock", LOCK).stdout.startswith("package demo 1.0.0")
    assert crosswarp("inspect", "demo").stdout.startswith("package demo 1.0.0")
    assert crosswarp("unpack", "demo@^1").stdout.startswith("demo-1.1.0/manifest.json")
    assert crosswarp("stubs", "demo", "-o", "demo.pyi").returncode == 0
    assert "is a path" in refusal("verify", store.package("1.0.0"), "--lock", LOCK)


def test_search_path_adds_versions_and_spare_copies(store, monkeypatch):
    shared = store.folder / "shared"
    package = store.publish("1.0.0")
    store.publish("1.0.0", "1.1.0", home=shared)
    monkeypatch.setenv("CROSSWARP_PATH", f"{store.folder / 'absent'}::{shared}")
    store.stored_file(package).write_bytes(b"")
    assert [version_of("demo"), version_of("demo@=1.0.0")] == ["1.1.0", "1.0.0"]


def test_first_store_decides_where_two_disagree(store, narrower, monkeypatch):
    first, second = store.folder / "first", store.folder / "second"
    wanted = store.publish("1.0.0", home=first)
    store.publish("1.0.0", template=narrower, home=second)
    monkeypatch.setenv("CROSSWARP_PATH", f"{first}:{second}")
    assert cw.info(cw.load("demo")).digest == digest_of(wanted)


def test_lock_file_holds_a_reference_until_it_is_updated(store):
    first, other = store.publish("1.0.0"), store.publish("0.1.0", name="other")
    assert crosswarp("lock", "other", "demo@^1.0").returncode == 0
    text = f"crosswarp-lock 1\ndemo@^1.0 1.0.0 {digest_of(first)}\nother 0.1.0 {digest_of(other)}\n"
    assert Path(LOCK).read_text() == text
    store.publish("1.1.0", "2.0.0")
    store.publish("0.2.0", name="other")
    assert [version_of("demo@^1.0"), version_of("demo@^1.0", lock=LOCK)] == ["1.0.0", "1.0.0"]
    assert "(was 1.0.0)" in crosswarp("lock", "demo@^1.0").stdout
    assert [version_of("demo@^1.0", lock=LOCK), version_of("other", lock=LOCK)] == ["1.1.0", "0.1.0"]
    crosswarp("lock")
    assert version_of("other", lock=LOCK) == "0.2.0"


def test_comments_in_a_lock_file_stay_with_their_pins(store):
    first, other = store.publish("1.0.0"), store.publish("0.1.0", name="other")
    pin = f"other 0.1.0 {digest_of(other)}"
    Path(LOCK).write_bytes(f"crosswarp-lock 1\r\n  # Déjà vu\r\n#\r\n{pin}# 0.2 is slow\r\n\r\n# The end".encode())
    store.publish("0.2.0", name="other")
    assert version_of("other") == "0.1.0"
    assert crosswarp("lock", "demo").returncode == 0
    added = f"demo 1.0.0 {digest_of(first)}"
    assert Path(LOCK).read_text() == f"crosswarp-lock 1\n{added}\n# Déjà vu\n#\n{pin} # 0.2 is slow\n# The end\n"


def test_working_folders_lock_file_pins_only_the_references_that_it_lists(store, monkeypatch):
    store.publish("1.0.0")
    crosswarp("lock", "demo@^1")
    store.publish("1.1.0")
    assert [version_of(it) for it in ["demo@^1", "demo@^1.0", "demo"]] == ["1.0.0", "1.1.0", "1.1.0"]
    crosswarp("lock", "demo@^1", "--lock", "other.lock")
    assert version_of("demo@^1", lock="other.lock") == "1.1.0"
    for value, version in [("1", "1.1.0"), ("0", "1.0.0"), ("", "1.0.0")]:
        monkeypatch.setenv("CROSSWARP_NO_LOCK", value)
        assert [version_of("demo@^1"), version_of("demo@^1", lock=LOCK)] == [version, "1.0.0"]
    crosswarp("remove", "demo@=1.0.0")
    with pytest.raises(cw.PackageError, match=f"as pinned by {LOCK}"):
        cw.load("demo@^1")
    monkeypatch.chdir(store.home)
    assert version_of("demo@^1") == "1.1.0"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to give a file to another user")
@pytest.mark.parametrize("given_away", [LOCK, "shared.lock"])
def test_another_users_lock_file_is_heeded_only_where_it_is_passed(store, given_away):
    store.publish("1.0.0")
    Path(LOCK).symlink_to("shared.lock")
    crosswarp("lock", "demo")
    store.publish("1.1.0")
    assert version_of("demo") == "1.0.0"
    os.lchown(given_away, 12345, -1)
    assert [version_of("demo"), version_of("demo", lock=LOCK)] == ["1.1.0", "1.0.0"]


@pytest.mark.parametrize(
    "damage",
    [Path.touch, Path.mkdir, lambda it: it.symlink_to("gone"), lambda it: it.write_text("crosswarp-lock 1\n=======")],
)
def test_damaged_lock_file_in_the_working_folder_is_never_skipped(store, damage):
    package = store.publish("1.0.0")
    damage(Path(LOCK))
    with pytest.raises(cw.PackageError, match=f"(?s){LOCK}.*Mend it, or set CROSSWARP_NO_LOCK=1"):
        cw.load("demo")
    assert "working folder's lock file" in refusal("inspect", "demo")
    assert version_of(package) == "1.0.0"
    assert crosswarp("inspect", "demo", env={"CROSSWARP_NO_LOCK": "1"}).returncode == 0


def test_lock_file_must_pin_the_reference_beyond_doubt(store):
    store.publish("1.0.0", "2.0.0")
    crosswarp("lock", "demo@^1.0")
    assert version_of("demo", lock=LOCK) == "1.0.0"
    with pytest.raises(cw.PackageError, match=r"does not pin demo@\^2"):
        cw.load("demo@^2", lock=LOCK)
    crosswarp("lock", "demo@^2")
    with pytest.raises(cw.PackageError, match=r"does not pin demo, which allows 1.0.0 and 2.0.0"):
        cw.load("demo", lock=LOCK)
    with pytest.raises(cw.PackageError, match="a path or bytes"):
        cw.load(store.package("1.0.0"), lock=LOCK)


def test_pin_refuses_other_bytes_of_its_version(store, narrower):
    store.publish("1.0.0")
    crosswarp("lock", "demo")
    store.publish("1.0.0", template=narrower, home=store.folder / "elsewhere")
    elsewhere, before = {"CROSSWARP_HOME": str(store.folder / "elsewhere")}, Path(LOCK).read_text()
    assert f"(1.0.0, as pinned by {LOCK})" in refusal("verify", "demo", "--lock", LOCK, env=elsewhere)
    for references in [[], ["demo@^1"]]:
        assert "never changes" in refusal("lock", *references, env=elsewhere)
    assert Path(LOCK).read_text() == before


def test_pin_that_is_not_stored_says_how_to_get_it(store):
    store.publish("1.0.0")
    crosswarp("lock", "demo")
    message = refusal("verify", "demo", "--lock", LOCK, env={"CROSSWARP_HOME": "empty"})
    assert f"(1.0.0, as pinned by {LOCK}) is not in" in message
    assert "`crosswarp pull REGISTRY --lock FILE`" in message


def test_empty_path_is_not_taken_for_no_lock_file(store):
    store.publish("1.0.0")
    for command in ["verify", "lock"]:
        result = crosswarp(command, "demo", "--lock", "")
        assert (result.returncode, "--lock: the path is empty" in result.stderr) == (2, True)
    with pytest.raises(cw.Error, match="path is empty"):
        cw.load("demo", lock="")


def test_link_to_a_lock_file_stays_a_link(store):
    store.publish("1.0.0")
    crosswarp("lock", "demo", "--lock", "shared.lock")
    Path(LOCK).symlink_to("shared.lock")
    store.publish("1.1.0")
    crosswarp("lock")
    assert Path(LOCK).is_symlink()
    assert version_of("demo", lock="shared.lock") == "1.1.0"


@pytest.mark.parametrize("heading", ["crosswarp-lock 3", "crosswarp-lock 3 with more words"])
def test_lock_file_of_a_later_format_is_refused_and_left_alone(store, heading):
    store.publish("1.0.0")
    Path(LOCK).write_text(text := f"{heading}\n[demo]\n")
    assert "reads format 2; upgrade Crosswarp" in refusal("lock", "demo")
    with pytest.raises(cw.PackageError, match="has format 3"):
        cw.load("demo", lock=LOCK)
    assert Path(LOCK).read_text() == text


def test_lock_is_written_whole_or_not_at_all_and_loses_no_update(store):
    store.publish("1.9.0")
    assert "no package absent" in refusal("lock", "demo", "absent")
    assert not Path(LOCK).exists()
    writers = [subprocess.Popen(["crosswarp", "lock", f"demo@^1.{minor}"]) for minor in range(8)]
    assert [it.wait() for it in writers] == [0] * 8
    assert len(Path(LOCK).read_text().splitlines()) == 9


def test_lock_file_as_an_editor_saves_it(store):
    pin = f"demo\t1.0.0  {digest_of(store.publish('1.0.0'))} "
    store.publish("1.1.0")
    Path("my löck").write_text(f"crosswarp-lock 1\n\n{pin}", encoding="utf-8-sig", newline="\r\n")
    assert version_of("demo", lock="my löck") == "1.0.0"
    Path(LOCK).write_text(f"crosswarp-lock 1\n{pin}", encoding="utf-16")
    assert "in UTF-8" in refusal("lock")


@pytest.mark.parametrize(
    "lines, message",
    [
        (["<<<<<<< HEAD"], "crosswarp.lock:2: a line must be 'REFERENCE VERSION sha256:DIGEST'"),
        (["demo 1.0.0 {}", "demo 1.0.0 {}"], "pins demo twice"),
        (["demo@^2 1.0.0 {}"], "which it does not allow"),
        (["../demo 1.0.0 {}"], "is no reference"),
        (["demo 1.5.0 {}"], "(1.5.0, as pinned by"),
    ],
)
def test_wrong_lock_file_is_refused(store, lines, message):
    digest = digest_of(store.publish("1.0.0"))
    Path(LOCK).write_text("\n".join(["crosswarp-lock 1", *lines]).replace("{}", digest))
    assert message in refusal("verify", "demo", "--lock", LOCK)


def test_registered_package_comes_before_stored_ones(store, narrower):
    store.publish("1.5.0", "2.0.0", name="embedded")
    data = store.package("1.0.0", name="embedded").read_bytes()
    cw.register(cw.load(data))
    cw.register(cw.load(data))
    assert [version_of("embedded"), version_of("embedded@^2")] == ["1.0.0", "2.0.0"]
    assert version_of(f"embedded@{cw.info(cw.load(data)).digest}") == "1.0.0"
    crosswarp("lock", "embedded@^1")
    assert [version_of("embedded@^1"), version_of("embedded@^1", lock=LOCK)] == ["1.0.0", "1.5.0"]
    with pytest.raises(cw.PackageError, match="already registered, with other bytes"):
        cw.register(cw.load(store.package("1.0.0", name="embedded", template=narrower)))


def test_pinned_package_runs_with_no_toolkit_no_home_and_no_socket(store):
    store.publish("1.0.0")
    crosswarp("lock", "demo@^1")
    before = store.files()
    script = f"""
import crosswarp as cw, numpy
assert cw.load("demo@^1", lock="{LOCK}").scale(numpy.ones(3, "f"), 2.0).sum() == 6
"""
    environment = {"CROSSWARP_PATH": str(store.home), "PYTHONPATH": str(PRODUCT.parent), "PATH": ""}
    subprocess.run([sys.executable, "-B", "-c", script], env=environment, check=True)
    assert store.files() == before
    imported = subprocess.check_output(
        ["nm", "-Du", "--format=just-symbols", PRODUCT / "lib/libcrosswarp.so"], text=True
    )
    assert not {"socket", "connect", "getaddrinfo"} & {name.partition("@")[0] for name in imported.split()}


def test_c_and_cpp_resolve_and_register(store):
    pinned = store.publish("1.0.0")
    crosswarp("lock", "demo@^1.0")
    store.publish("1.1.0")
    program = c_program(Path(__file__).with_name("resolving.cpp"), store.folder)
    printed = subprocess.check_output([program, store.package("1.0.5")], text=True)
    assert printed.splitlines() == [
        "1.1.0",
        "1.0.0",
        digest_of(pinned),
        "1.0.5 scale",
        "not found",
        "reference is null",
    ]
