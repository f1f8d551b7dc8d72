"""Each planted fault is found, as its source marks it, and its corrected twin passes."""

import re
from collections import Counter
from pathlib import Path

import pytest
from support.layout import PACKAGES
from support.projects import crosswarp

SOURCES = sorted(path for path in (Path(__file__).parent / "faults").iterdir() if path.suffix in (".cu", ".rs", ".py"))
MARK = re.compile(r"(?://|#) (\w+): ([a-z-]+)(?: (\w+))?$")
FAULTS = {
    found[1]: (found[2], found[3], path.name, number)
    for path in SOURCES
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if (found := MARK.search(line))
}
# `{0}` is the argument.
REPORTS = {
    "bounds": r"(reads|writes) .*\b{0}\[.*, but {0} has shape",
    "gap": r"reads .*\b{0}\[.*, but {0} has shape .* and strides",
    "shared-bounds": r"(reads|writes) .*shared .*, but that has \d+ bytes",
    "local-bounds": r"local memory .*, but that has \d+ bytes",
    "misaligned": r"\b{0}\[.*misaligned",
    "read-only": r"writes {0}\[.*, but {0} is an `in` tensor",
    "partition": r"writes {0}\[.*, but the block's partition is {0}\[",
    "unwritten": r"{0}\[.*\] is never written",
    "uninitialised": r"\b{0}\[.*has not been written",
    "shared-race": r"data race on .*shared",
    "global-race": r"data race on {0}\[",
    "barrier": r"never reaches the barrier",
    "warp": r"warp operation",
    "unawaited": r"data race on .*shared.*, and that has not been waited for",
    "parity": r"waits for ever .*wrong parity",
    "count": r"has a wrong transaction count: it is told to expect \d+ bytes",
    "proxy": r"but no fence.proxy.async follows the store",
    "exited": r"but that block may have exited",
    "unready": r"used an mbarrier that is not initialised",
    "unstarted": r"but that block may not have started",
    "wrap": r"reads {0}\[.*, but its offset has wrapped: in 64 bits it would be {0}\[",
    "stale": r"but that has not been written, and its value reaches",
}


@pytest.fixture(scope="module")
def reports():
    """What is said of each kernel's two variants."""
    result = crosswarp("check", PACKAGES / "faults.cwk")
    assert result.returncode == 1, result.stderr
    entries = re.findall(r"^faults\.(\w+), variant (\d) [^:]*: (.*(?:\n  .*)*)", result.stdout, re.MULTILINE)
    return {(name, int(variant)): text for name, variant, text in entries}


def test_faults_cover_every_language_and_every_kind(reports):
    assert {name for name, _ in reports} == set(FAULTS) and len(FAULTS) >= 30
    assert {kind for kind, *_ in FAULTS.values()} == set(REPORTS)
    counts = Counter(file for _, _, file, _ in FAULTS.values())
    assert len(counts) == 6 and min(counts.values()) >= 8 and counts["hopper.cu"] >= 10


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_found_and_its_twin_passes(reports, name):
    kind, argument, file, line = FAULTS[name]
    assert reports[name, 1].startswith("ok, ")
    verdict, message, *_ = reports[name, 0].splitlines()
    assert verdict == "FAILED"
    assert re.search(REPORTS[kind].format(argument), message)
    # No line leaves an element unwritten.
    if kind != "unwritten":
        assert re.search(rf"\b{re.escape(file)}:{line}\b", message)
        assert re.search(r"block \(", message)


def test_of_the_faults_that_are_hard_to_see_only_lockstep_is_missed():
    verdicts = dict(
        re.findall(r"^missed\.(\w+): (\w+)", crosswarp("check", PACKAGES / "missed.cwk").stdout, re.MULTILINE)
    )
    found = dict.fromkeys(["rare_value", "narrow_index", "stale_shared", "cluster_overrun"], "FAILED")
    assert verdicts == {**found, "volatile_lockstep": "ok"}
