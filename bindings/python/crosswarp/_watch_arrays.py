"""Shows a graph's Recording what NumPy and CuPy do inside its block.

Neither has a hook on all operators, but both consult a subclass. So until the block ends, each array that its frames
can reach, that an operator makes or that a call is given has a guard for its class, whose methods report to the
Recording. An argument that the library allocated inside the block came from an operator, and the allocator's hook tells
which.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import zlib
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from crosswarp import _extents, _frames, _native, _producers, _stand_ins
from crosswarp._recording import Effect, Memory, Recording, Use

# Special methods, without their underscores. A binary operator also has a reflected and an in-place form.
_ARITHMETIC = ["add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"]
_BINARY = [*_ARITHMETIC, "lshift", "rshift", "and", "or", "xor"]
_COMPARISONS = ["lt", "le", "eq", "ne", "gt", "ge"]
_UNARY = ["neg", "pos", "abs", "invert", "bool", "int", "float", "complex", "index"]
_PROTOCOLS = ["getitem", "contains", "copy", "deepcopy", "reduce", "reduce_ex", "repr", "str", "format"]

_WRITERS = {"__setitem__", "fill", "partition", "put", "set", "setfield", "sort", *(f"__i{it}__" for it in _BINARY)}
_WRITERS |= {"at", "copyto", "fill_diagonal", "place", "put_along_axis", "putmask", "scatter_add"}
_READERS = {f"__{side}{it}__" for it in (*_BINARY, "divmod") for side in ("", "r")}
_READERS |= {f"__{it}__" for it in (*_COMPARISONS, *_UNARY, *_PROTOCOLS)}
# Methods and functions that touch no element.
_BY_SHAPE = {"view", "setflags", "resize", "shape", "ndim", "size", "result_type", "shares_memory", "may_share_memory"}
_BY_SHAPE |= {"empty_like", "zeros_like", "ones_like", "full_like", "iscomplexobj", "isrealobj"}
_TEXT = {"__repr__", "__str__", "__format__", "array2string", "array_repr", "array_str"}
# Of a larger array only a spread of elements is summed, so that recording a call does not read all its memory.
_MOST_SUMMED = 1 << 24
_SAMPLES = 1 << 12


class _Watcher(contextlib.ExitStack):
    title: str
    extent_of: Callable[[Any], _extents.Extent]

    def __init__(self, recording: Recording, block: FrameType, library: str, *contexts: Any) -> None:
        super().__init__()
        for context in contexts:
            self.enter_context(context)
        self._recording = recording
        self._library = library
        self._array_class = sys.modules[library].ndarray
        self._guarded: dict[int, Any] = {}
        self._allocated: dict[int, tuple[str, Effect]] = {}  # By address.
        self.callback(self._release_guards)
        self.enter_context(_frames.visiting(block, self._visit))

    def _visit(self, frame: FrameType, objects: list[object]) -> None:
        for value in objects:
            if type(value) is self._array_class:
                self.guard(value)

    def meet(self, array: Any, use: Use) -> None:
        if not isinstance(array, self._array_class):
            return
        self.note_origin(*self._allocation_of(array))
        while isinstance(array, self._array_class):
            self.guard(array)
            array = array.base

    def note_origin(self, address: int, extent: _extents.Extent) -> None:
        """Tells the Recording which operator made an allocation that is still in use, if one in the block did."""
        allocated = self._allocated  # A note that held this watcher would make a cycle.
        if (origin := allocated.get(address)) is not None:
            self._recording.note(*origin, (extent, lambda: allocated.get(address) is origin))

    def is_constant(self, array: Any) -> bool:
        """Whether the block has made it from literals."""
        address = self._allocation_of(array)[0] if isinstance(array, self._array_class) else 0
        is_filled = address in self._allocated and self._allocated[address][1] is Effect.FILLED
        return is_filled and not self._recording.has_varying_values(self.extent_of(array))

    def guard(self, array: Any) -> None:
        if id(array) not in self._guarded:
            self._guarded[id(array)] = array
            if not hasattr(type(array), "_crosswarp_plain"):
                _set_class(array, _guard_class(array.__class__, self._library))

    def run(self, name: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any], written: Any) -> Any:
        """Calls a function of the library on arrays without their guards, if the Recording allows that."""
        if name in _BY_SHAPE:
            return self._guard_all(function(*_plain(args), **_plain(kwargs)))
        operator = f"{self.title}'s {name}"
        writes = list(self._arrays((written, kwargs.get("out"))))
        reads = [array for array in self._arrays((args, kwargs)) if not any(array is it for it in writes)]
        self._recording.check_operator(operator, [], map(self.extent_of, writes))
        if writes:
            self._recording.check_operator(operator, map(self.extent_of, reads))
        result = function(*_plain(args), **_plain(kwargs))
        # Only the result tells whether indexing or reshaping has made a view or a copy.
        results = list(self._arrays(result))
        if not writes and results and all(self._is_view(it, reads) for it in results):
            return self._guard_all(result)
        self._recording.check_operator(operator, map(self.extent_of, reads))
        operands = (*args, *kwargs.values())
        is_constant = all(self.is_constant(it) or _frames.is_literal(it) for it in operands)
        for array in filter(self.is_constant, reads):
            self.note_origin(*self._allocation_of(array))
        sources = self._recording.note_reads(operator, map(self._memory_of, reads))
        # With no array to read, the result may be a view of another library's memory.
        made = [it for it in results if reads and not self._is_view(it, reads + writes)]
        for array in (*writes, *made):
            is_filled = self.is_constant(array) and (is_constant or not writes)
            effect = Effect.FILLED if is_filled else Effect.WROTE
            self._recording.note(operator, effect, self._memory_of(array), sources)
        if not writes and not results and result is not None and name not in _TEXT:
            self._recording.note_python_value(sources)
        is_in_place = len(writes) == 1 and isinstance(result, self._array_class) and self._is_view(result, writes)
        return writes[0] if is_in_place else self._guard_all(result)

    def _guard_all(self, result: Any) -> Any:
        for array in self._arrays(result):
            self.guard(array)
        return result

    def _memory_of(self, array: Any) -> Memory:
        return self.extent_of(array), [array].__len__  # This holds the array, so that its address stays its own.

    def _allocation_of(self, array: Any) -> tuple[int, _extents.Extent]:
        """The address that the allocator gave for it, or 0, and what it reaches of that memory."""
        raise NotImplementedError

    def _allocation_hook(self, depth: int) -> Callable[[int], None]:
        """A library may keep it after the block, so then it lets go of the Recording."""
        listeners = [self._note_allocation]
        self.callback(listeners.clear)

        def report(address: int) -> None:
            for listener in listeners:
                listener(address, sys._getframe(depth))

        return report

    def _note_allocation(self, address: int, frame: FrameType) -> None:
        frame = _frames.users_frame(frame)
        while frame.f_back is not None and frame.f_globals.get("__name__") in (__name__, _stand_ins.__name__):
            frame = _frames.users_frame(frame.f_back)
        if frame.f_globals.get("__name__") == _producers.__name__:  # A kernel's output.
            self._allocated.pop(address, None)
            return
        effect = Effect.FILLED if _frames.is_constant(frame) else Effect.WROTE
        self._allocated[address] = f"{self.title}'s operator at {frame.f_code.co_filename}:{frame.f_lineno}", effect

    def _arrays(self, tree: Any) -> Iterator[Any]:
        if isinstance(tree, self._array_class):
            yield tree
        elif isinstance(tree, (tuple, list, dict)):
            for part in tree.values() if isinstance(tree, dict) else tree:
                yield from self._arrays(part)

    def _is_view(self, array: Any, others: list[Any]) -> bool:
        extent = self.extent_of(array)
        return any(_extents.contains(self.extent_of(other), extent) for other in others)

    def _release_guards(self) -> None:
        for array in self._guarded.values():
            _set_class(array, getattr(type(array), "_crosswarp_plain", type(array)))


class NumPyWatcher(_Watcher):
    title = "NumPy"
    extent_of = staticmethod(_extents.of_numpy)

    def __init__(self, recording: Recording, block: FrameType) -> None:
        super().__init__(recording, block, "numpy", _stand_ins.in_numpy())
        self._core = sys.modules.get("numpy._core._multiarray_umath") or sys.modules["numpy.core._multiarray_umath"]
        self._sums: dict[int, tuple[Any, int]] = {}

    def __enter__(self) -> NumPyWatcher:
        before = _native.report_numpy_allocations(self._core._ARRAY_API, self._allocation_hook(depth=1))
        self.callback(_native.set_numpy_handler, self._core._ARRAY_API, before)
        return self

    def __exit__(self, *exception: Any) -> Any:
        super().__exit__(*exception)
        # Another view of it may have had no guard, but what is written through that shows.
        for array, checksum in self._sums.values() if exception[0] is None else ():
            if _checksum(array) != checksum:
                self._recording.check_operator("an operator on another view of it", [], [self.extent_of(array)])

    def meet(self, array: Any, use: Use) -> None:
        super().meet(array, use)
        if isinstance(array, self._array_class) and id(array) not in self._sums:
            self._sums[id(array)] = array, _checksum(array)

    def _visit(self, frame: FrameType, objects: list[object]) -> None:
        super()._visit(frame, objects)
        _stand_ins.replace(frame.f_globals, frame.f_code.co_names)  # As after `from numpy import array`.

    def _allocation_of(self, array: Any) -> tuple[int, _extents.Extent]:
        owner = _producers.numpy_owner(array)
        if not isinstance(owner, self._array_class) or self._core.get_handler_name(owner) != "crosswarp":
            return 0, _extents.NOWHERE
        return owner.__array_interface__["data"][0], self.extent_of(owner)


class CuPyWatcher(_Watcher):
    title = "CuPy"
    extent_of = staticmethod(_extents.of_cupy)

    def __init__(self, recording: Recording, block: FrameType) -> None:
        super().__init__(recording, block, "cupy")

    def __enter__(self) -> CuPyWatcher:
        report = self._allocation_hook(depth=2)

        class Hook(sys.modules["cupy"].cuda.MemoryHook):  # type: ignore[misc]
            name = "crosswarp.Graph"

            def malloc_postprocess(self, *, mem_ptr: int, **_: int) -> None:
                report(mem_ptr)

        self.enter_context(Hook())
        return self

    def _allocation_of(self, array: Any) -> tuple[int, _extents.Extent]:
        memory = array.data.mem
        return memory.ptr, (memory.ptr, memory.ptr + memory.size)


def _checksum(array: Any) -> int:
    plain = _plain(array)
    if plain.size > _MOST_SUMMED:
        plain = plain.flat[:: plain.size // _SAMPLES | 1]
    return zlib.crc32(plain if plain.flags.c_contiguous else plain.tobytes())


def _plain(tree: Any) -> Any:
    if hasattr(type(tree), "_crosswarp_plain"):
        return tree.view(type=tree._crosswarp_plain)
    if type(tree) in (tuple, list):
        return type(tree)(map(_plain, tree))
    return {key: _plain(value) for key, value in tree.items()} if type(tree) is dict else tree


def _set_class(array: Any, wanted: type) -> None:
    if type(array) is wanted:
        return
    if sys.modules["numpy"].ndarray in (type(array), wanted):
        _native.set_class(array, wanted)
    else:
        array.__class__ = wanted


@functools.cache
def _guard_class(plain: type, library: str) -> type:
    def run(name: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any], written: Any) -> Any:
        if (watcher := _watcher(library)) is None:  # On another thread.
            return function(*_plain(args), **_plain(kwargs))
        return watcher.run(name, function, args, kwargs, written)

    def method(name: str) -> Callable[..., Any]:
        inner = getattr(plain, name)
        return lambda *args, **kwargs: run(name, inner, args, kwargs, args[:1] if name in _WRITERS else ())

    def finalize(self: Any, origin: Any) -> None:
        getattr(plain, "__array_finalize__", lambda *_: None)(self, origin)
        if (watcher := _watcher(library)) is not None:
            watcher.guard(self)

    def ufunc(self: Any, function: Any, how: str, *args: Any, **kwargs: Any) -> Any:
        return run(function.__name__, getattr(function, how), args, kwargs, args[:1] if how == "at" else ())

    def array_function(self: Any, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = function.__name__
        return run(name, function, args, kwargs, args[:1] if name in _WRITERS - {"sort", "partition"} else ())

    def elementwise(self: Any, kernel: Any, *args: Any, **kwargs: Any) -> Any:
        return run(kernel.name, kernel, args, kwargs, args[kernel.nin :])

    def reduction(self: Any, kernel: Any, axis: Any, dtype: Any, out: Any, keepdims: bool) -> Any:
        return run(kernel.name, kernel, (self, axis, dtype, out, keepdims), {}, out)

    is_static = plain is sys.modules["numpy"].ndarray
    guard = _native.twin_class(plain) if is_static else type(plain.__name__, (plain,), {"__slots__": ()})
    names = [name for name in dir(plain) if name in _READERS | _WRITERS or not name.startswith("_")]
    members = {name: method(name) for name in names if name not in _BY_SHAPE and callable(getattr(plain, name))}
    members |= {"__array_finalize__": finalize, "__array_ufunc__": ufunc, "__array_function__": array_function}
    members["__iter__"] = lambda self: (self[index] for index in range(len(self)))
    if library == "cupy":
        members["__cupy_override_elementwise_kernel__"] = elementwise
        members["__cupy_override_reduction_kernel__"] = reduction
    for name, member in {**members, "_crosswarp_plain": plain}.items():
        setattr(guard, name, member)
    return guard


def _watcher(library: str) -> Any:
    recording = _native.recorder()
    return None if recording is None else recording.watchers.get(library)
