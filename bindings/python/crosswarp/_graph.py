from __future__ import annotations

import contextlib
import sys
from types import TracebackType
from typing import Any

from crosswarp import _native, _producers
from crosswarp._errors import ContractError, Error, refusal
from crosswarp._recording import Recording


class Graph:
    """Kernel calls, checked once and replayed for the price of one launch.

        with crosswarp.Graph() as graph:
            y = demo.rmsnorm(x, weight)
        graph()

    Inside the block, this thread's calls are recorded and not run. The graph keeps their arrays alive, and a
    replay works on whatever those then hold. A library's own operators are not recorded, so one that shares memory
    with the calls is refused.
    """

    __module__ = "crosswarp"

    def __init__(self) -> None:
        self._is_started = False
        self._watchers = contextlib.ExitStack()
        self._native: _native.Graph | None = None
        self._kept: list[object] = []
        self._anchors = _native.Anchors()
        self._samples: dict[_producers.Producer, Any] = {}

    def __enter__(self) -> Graph:
        if self._is_started:
            raise Error("a graph is recorded only once")
        if _native.recorder() is not None:
            raise Error("this thread is already recording a graph")
        self._is_started = True
        recording = Recording()
        with contextlib.ExitStack() as watchers:
            recording.watch(sys._getframe(1), watchers)
            self._watchers = watchers.pop_all()
        _native.swap_recorder(recording)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        recording = _native.swap_recorder(None)
        assert recording is not None
        try:
            self._watchers.__exit__(kind, error, trace)
        finally:
            recording.watchers.clear()  # They refer to it, and only the collector would free its arrays.
        if kind is None:
            self._kept, self._anchors, self._samples = recording.kept, recording.anchors, recording.samples
            self._native = _native.Graph(recording.calls)

    def __call__(self, *, stream: Any = None) -> None:
        """Gives what the calls would in order, on the stream that one call on all their arrays would use."""
        if self._native is None:
            raise Error("this graph has not been recorded")
        if _native.recorder() is not None:
            raise Error("a graph cannot be replayed while another is being recorded")
        if objection := self._anchors.objection():
            kernel, _, problem = objection.partition(": ")
            raise refusal(kernel, f"{problem}; this graph cannot be replayed, so record it again", problem.split()[0])
        streams = [producer.stream(array) for producer, array in self._samples.items()]
        if stream is not None:
            if (chosen := _producers.stream_handle(stream)) is None:
                raise ContractError(f"stream is {stream!r}, but must be a CUDA stream or its address")
            streams.insert(0, chosen)
        self._native.launch([known for known in streams if isinstance(known, int)], ... in streams)
        self._anchors.mark_written()
