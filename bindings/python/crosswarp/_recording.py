"""What happens in a `with cw.Graph()` block: the calls, and the work of array libraries that a replay would leave out.

A library's operator runs once, at once, and a recorded call runs at each replay. That gives what the block says only
while the two share no memory, or while the operator makes a constant that the calls just read.
"""

from __future__ import annotations

import contextlib
import enum
import importlib
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, NamedTuple, Protocol

from crosswarp import _extents, _native, _producers
from crosswarp._errors import refusal
from crosswarp._extents import Extent, overlap

_WAY_OUT = "move it out of the block, or capture both with the library's own CUDA graph"
_WATCHERS = {
    "torch": ("_watch_torch", "TorchWatcher"),
    "numpy": ("_watch_arrays", "NumPyWatcher"),
    "cupy": ("_watch_arrays", "CuPyWatcher"),
}
_LIBRARIES: dict[type, str] = {_producers.Torch: "torch", _producers.NumPy: "numpy", _producers.CuPy: "cupy"}

Memory = tuple[Extent, Callable[[], object]]  # As in a _Note.
Sources = frozenset["_Note"]


class Effect(enum.Enum):
    """What an operator did to some memory."""

    READ = enum.auto()
    WROTE = enum.auto()  # With values that could differ if it ran again.
    FILLED = enum.auto()  # It is new memory, and has values that are the same every time.


class Use(NamedTuple):
    """One argument of a recorded call."""

    kernel: str
    argument: str


class _Note(NamedTuple):
    extent: Extent
    effect: Effect
    operator: str
    is_alive: Callable[[], object]  # False once the memory has been freed, and its address may be another's.
    sources: Sources  # The reads that its values come from, through any number of operators.


class Watcher(Protocol):
    """Tells a Recording what one library's operators do. It is a context manager, and watches while it is entered."""

    def meet(self, array: Any, use: Use) -> None:
        """A call on this array, which may be any library's, is about to be added."""


class Recording:
    def __init__(self) -> None:
        self.calls: list[_native.Call] = []
        self.anchors = _native.Anchors()
        self.kept: list[object] = []
        self.samples: dict[_producers.Producer, Any] = {}  # An array of each library, to ask for its stream.
        self.watchers: dict[str, Watcher] = {}
        self._anchored: set[tuple[int, Extent, bool]] = set()
        self._read: dict[Extent, Use] = {}
        self._written: dict[Extent, Use] = {}
        self._notes: list[_Note] = []
        self._in_python: dict[_Note, None] = {}  # The reads that a Python value has come from.
        self._constants: dict[Extent, str] = {}  # Whose values a call reads, with the operator that filled each.

    def watch(self, block: FrameType, until: contextlib.ExitStack) -> None:
        for library, (module, name) in _WATCHERS.items():
            if library in sys.modules:
                watcher = getattr(importlib.import_module(f"crosswarp.{module}"), name)(self, block)
                until.enter_context(watcher)
                self.watchers[library] = watcher

    def add_call(
        self, kernel: str, call: _native.Call, arrays: list[tuple[str, Any, Extent, bool, bool]], kept: list[object]
    ) -> None:
        """From the native module. Each array has its parameter's name, and whether the call reads and writes it."""
        for name, array, _, _, _ in arrays:
            source = _producers.source_of(array)
            self._check_watched(source, Use(kernel, name))
            for watcher in self.watchers.values():
                watcher.meet(source, Use(kernel, name))
        for name, _, extent, reads, _ in arrays:
            if reads:
                self._check_call_reads(extent, Use(kernel, name))
        for name, _, extent, _, writes in arrays:
            if writes:
                self._check_call_writes(extent, Use(kernel, name))
        self._check_python_values({extent: Use(kernel, name) for name, _, extent, reads, _ in arrays if reads})
        self.calls.append(call)
        self.kept += kept
        for name, array, extent, reads, writes in arrays:
            use = Use(kernel, name)
            if reads:
                self._read.setdefault(extent, use)
            if writes:
                self._written.setdefault(extent, use)
            self._hold(array, extent, writes, use)

    def check_operator(self, operator: str, reads: Iterable[Extent], writes: Iterable[Extent] = ()) -> None:
        """Refuses an operator that depends on a recorded call, or disturbs one."""
        for extent in reads:
            if use := _find(self._written, extent):
                raise _refused(use, f"is read by {operator}, which runs at once, before this call has written it")
        for extent in writes:
            if use := _find(self._written, extent) or _find(self._read, extent):
                raise _refused(use, f"is written by {operator}, which runs at once, and would not run in a replay")

    def note(self, operator: str, effect: Effect, memory: Memory, sources: Sources = frozenset()) -> None:
        """Keeps what an operator did, for the calls that follow it."""
        extent, is_alive = memory
        self._notes.append(_Note(extent, effect, operator, is_alive, sources))

    def note_reads(self, operator: str, reads: Iterable[Memory]) -> Sources:
        """Gives the sources of the operator's results. A constant is none."""
        sources: set[_Note] = set()
        for extent, is_alive in reads:
            earlier = self._notes_on(extent)
            self.note(operator, Effect.READ, (extent, is_alive))
            sources.update(*(note.sources for note in earlier))
            if {note.effect for note in earlier} - {Effect.READ} != {Effect.FILLED}:
                sources.add(self._notes[-1])
        return frozenset(sources)

    def note_python_value(self, sources: Sources) -> None:
        """A result has left the library, as a number does. Any later call may depend on it."""
        self._in_python.update(dict.fromkeys(sources))

    def has_varying_values(self, extent: Extent) -> bool:
        return any(note.effect is Effect.WROTE for note in self._notes_on(extent))

    def add_read(self, method: str, tensor: _native.Tensor, into: object) -> None:
        """A crosswarp.Tensor's own export, or its copy to the host."""
        self.check_operator(method, [tensor._extent()], _host_extents(into))
        # Each note holds its array, so that the address stays that array's.
        sources = self.note_reads(method, [(tensor._extent(), lambda: tensor)])
        if into is not None:
            self.note_python_value(sources)
        for extent in _host_extents(into):
            self.note(method, Effect.WROTE, (extent, lambda: into is not None))

    def add_write(self, method: str, tensor: _native.Tensor, host: object, is_new: bool) -> None:
        """A crosswarp.Tensor's own copy from the host."""
        self.check_operator(method, _host_extents(host), [tensor._extent()])
        numpy: Any = self.watchers.get("numpy")
        is_constant = is_new and numpy is not None and numpy.is_constant(host)
        self.note(method, Effect.FILLED if is_constant else Effect.WROTE, (tensor._extent(), lambda: tensor))

    def _check_watched(self, array: Any, use: Use) -> None:
        library = _LIBRARIES.get(type(_producers.producer_for(array.__class__)))
        if library is not None and library not in self.watchers:
            raise refusal(
                use.kernel,
                f"in this graph, {use.argument} is an array of {library}, which was first imported inside the block, "
                f"so its operators are not seen; import {library} before the block",
                use.argument,
            )

    def _check_python_values(self, reads: dict[Extent, Use]) -> None:
        for note in self._in_python:
            if note.is_alive() and (use := _find(reads, note.extent) or _find(self._read, note.extent)):
                raise _refused(
                    use, f"has been read by {note.operator} into a Python value, which a replay would not compute again"
                )

    def _check_call_reads(self, extent: Extent, use: Use) -> None:
        for note in self._notes_on(extent):
            shared = max(extent[0], note.extent[0]), min(extent[1], note.extent[1])
            # What an earlier call overwrites no longer has the operator's values.
            if note.effect is Effect.READ or not (pieces := _extents.without(shared, self._written)):
                continue
            if note.effect is Effect.WROTE:
                raise _refused(use, f"has its values from {note.operator}, which would not run in a replay")
            self._constants.update(dict.fromkeys(pieces, note.operator))

    def _check_call_writes(self, extent: Extent, use: Use) -> None:
        for note in self._notes_on(extent):
            if note.effect is Effect.READ:
                raise _refused(use, f"has been read by {note.operator}, which would not run in a replay")
        for constant, operator in self._constants.items():
            if overlap(constant, extent):
                raise _refused(use, f"is overwritten, but has its first values from {operator}, which runs only once")

    def _notes_on(self, extent: Extent) -> list[_Note]:
        return [note for note in self._notes if overlap(note.extent, extent) and note.is_alive()]

    def _hold(self, array: Any, extent: Extent, written: bool, use: Use) -> None:
        if self._anchored & {(id(array), extent, written), (id(array), extent, True)}:
            return
        self._anchored.add((id(array), extent, written))
        self.kept.append(array)
        producer = _producers.producer_for(array.__class__)
        self.samples.setdefault(producer, array)
        if (source := _producers.source_of(array)) is not None:
            self.anchors.add(source, f"{use.kernel}: {use.argument}", written)

    def anchor_origin(self, origin: Any, use: Use) -> None:
        """An argument is a view of `origin`, so the block would use other memory if that had moved."""
        self.anchors.add(origin, f"{use.kernel}: {use.argument} is a view of an array that", False)


def _host_extents(host: Any) -> list[Extent]:
    return [_extents.of_numpy(host)] if isinstance(_producers.producer_for(host.__class__), _producers.NumPy) else []


def _find(uses: dict[Extent, Use], extent: Extent) -> Use | None:
    return next((use for other, use in uses.items() if overlap(extent, other)), None)


def _refused(use: Use, problem: str) -> Exception:
    return refusal(use.kernel, f"in this graph, {use.argument} {problem}; {_WAY_OUT}", use.argument)
