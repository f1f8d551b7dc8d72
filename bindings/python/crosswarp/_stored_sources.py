"""Keeps source text as files in the cache. The same text is always the same file, so the build cache knows it again."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from crosswarp._errors import BuildError


@contextlib.contextmanager
def stored(text: str, extension: str) -> Iterator[Path]:
    """The file is not evicted meanwhile."""
    import hashlib
    import tempfile

    contents = text.encode(errors="replace")
    home = Path(os.environ.get("CROSSWARP_HOME") or Path.home() / ".crosswarp").absolute()
    path = home / "cache/sources" / hashlib.sha256(contents).hexdigest() / f"source{extension}"
    with contextlib.ExitStack() as stack:
        try:
            while not _hold(path.parent, stack):
                pass
            if not path.is_file() or path.read_bytes() != contents:
                with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
                    partial.write(contents)
                Path(partial.name).replace(path)
        except OSError as error:
            raise BuildError(
                f"cannot keep the source: {error}. Set CROSSWARP_HOME to a folder that can be written."
            ) from None
        yield path


def _hold(folder: Path, stack: contextlib.ExitStack) -> bool:
    """Takes the lock of registry/eviction.h. False if the folder was evicted first."""
    import fcntl

    folder.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        with contextlib.suppress(OSError):  # The cache may be read-only, or have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            os.utime(descriptor)
        return os.path.samestat(os.fstat(descriptor), folder.stat())
    except FileNotFoundError:
        return False
