"""A family's results on a GPU, in one xz file: a line of JSON that lists the cases, and then their outputs."""

import functools
import hashlib
import json
import lzma
from pathlib import Path

import numpy as np
from differential.kernels import inputs_of
from differential.values import width

FOLDER = Path(__file__).parent / "recordings"


def fingerprint(case):
    """Changes with whatever the results depend on."""
    text = repr((case.body, case.declarations, list(case.outputs), case.threads, case.block))
    return hashlib.sha256(text.encode() + inputs_of(case).tobytes()).hexdigest()[:8]


def dtype_of(type_name):
    return np.dtype(f"<u{max(width(type_name) // 8, 1)}")


def save(family, gpu, results):
    """`results` holds (case, outputs)."""
    index, blobs = {}, []
    for case, outputs in results:
        blobs.append(b"".join(row.astype(dtype_of(name)).tobytes() for name, row in zip(case.outputs, outputs)))
        index[case.name] = [fingerprint(case), len(blobs[-1])]
    contents = json.dumps({"gpu": gpu, "cases": index}).encode() + b"\n" + b"".join(blobs)
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{family}.xz").write_bytes(lzma.compress(contents, preset=6 | lzma.PRESET_EXTREME))


@functools.cache
def load(family):
    """(fingerprint, bytes) by name."""
    path = FOLDER / f"{family}.xz"
    if not path.exists():
        return {}
    header, _, data = lzma.decompress(path.read_bytes()).partition(b"\n")
    entries, start = {}, 0
    for name, (mark, size) in json.loads(header)["cases"].items():
        entries[name] = mark, data[start : start + size]
        start += size
    return entries


def recorded(family, case):
    """Its outputs, or None if it is new or has changed."""
    mark, data = load(family).get(case.name, (None, b""))
    if mark != fingerprint(case):
        return None
    rows, start = [], 0
    for name in case.outputs:
        rows.append(np.frombuffer(data, dtype_of(name), case.threads, start))
        start += rows[-1].nbytes
    return np.array(rows, np.uint64)
