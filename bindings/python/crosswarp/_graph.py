from __future__ import annotations

from types import TracebackType
from typing import Any

from crosswarp import _native, _producers
from crosswarp._errors import ContractError, Error


class Graph:
    """Kernel calls, checked once and replayed for the price of one launch.

        with crosswarp.Graph() as graph:
            y = demo.rmsnorm(x, weight)
        graph()

    Inside the block, this thread's calls are recorded and not run. The graph keeps their arrays alive, and a
    replay works on whatever those then hold.
    """

    __module__ = "crosswarp"

    def __init__(self) -> None:
        self._calls: list[_native.Call] | None = None
        self._native: _native.Graph | None = None
        self._kept: list[object] = []
        self._storages: dict[Any, int] = {}  # Each with its address as it was recorded.
        self._samples: dict[_producers.Producer, Any] = {}  # An array of each library, to ask for its stream.
        self._written: dict[_producers.Producer, dict[int, Any]] = {}

    def __enter__(self) -> Graph:
        if self._calls is not None:
            raise Error("a graph is recorded only once")
        if (outer := _native.swap_recorder(self._record)) is not None:
            _native.swap_recorder(outer)
            raise Error("this thread is already recording a graph")
        self._calls = []
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        _native.swap_recorder(None)
        if kind is None:
            self._native = _native.Graph(self._calls or [])

    def _record(
        self, call: _native.Call, arrays: list[tuple[Any, _producers.Producer, bool]], kept: list[object]
    ) -> None:
        assert self._calls is not None
        self._calls.append(call)
        self._kept += kept
        for array, producer, written in arrays:
            self._kept.append(array)
            if (storage := producer.movable_storage(array)) is not None:
                self._storages[storage] = storage.data_ptr()
            self._samples.setdefault(producer, array)
            if written:
                self._written.setdefault(producer, {})[id(array)] = array

    def __call__(self, *, stream: Any = None) -> None:
        """Runs the calls in order, on the stream that one call on all their arrays would use."""
        if self._native is None:
            raise Error("this graph has not been recorded")
        if (recording := _native.swap_recorder(None)) is not None:
            _native.swap_recorder(recording)
            raise Error("a graph cannot be replayed while another is being recorded")
        if any(storage.data_ptr() != address for storage, address in self._storages.items()):
            raise ContractError("a tensor has been resized or moved since this graph was recorded; record it again")
        streams = [producer.stream(array) for producer, array in self._samples.items()]
        if stream is not None:
            if (chosen := _producers.stream_handle(stream)) is None:
                raise ContractError(f"stream is {stream!r}, but must be a CUDA stream or its address")
            streams.insert(0, chosen)
        self._native.launch([known for known in streams if isinstance(known, int)], ... in streams)
        for producer, arrays in self._written.items():
            producer.mark_written(list(arrays.values()))
