"""Decides where each buffer of a phase lives (a parameter or a temporary), and the mode of each use of one."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from ..protocol import Refusal
from .kernels import Facts, Use
from .record import Buffer, BuiltIn, Launch, Phase, View, contiguous_strides, inverse
from .tracer import at_place

Step = BuiltIn | Launch
Homes = dict[Buffer, tuple[str, View]]  # The tensor that holds each buffer, and which view of the buffer that is.


def tensors_of(launch: Launch, facts: Facts) -> dict[View, Use]:
    """A kernel gets only addresses, so views that are the same memory are one tensor."""
    merged: dict[View, Use] = {}
    for key, view in launch.views().items():
        use = facts.uses[key]
        known = merged.setdefault(same_memory(view, merged), replace(use))
        known.reads |= use.reads
        known.writes |= use.writes
        known.is_atomic |= use.is_atomic
        known.is_always_written |= use.is_always_written
    return merged


def same_memory(view: View, others: Collection[View]) -> View:
    def is_same(other: View) -> bool:
        is_dense = view.dense_order is not None and other.dense_order is not None
        return is_dense and (view.buffer, view.offset, view.size) == (other.buffer, other.offset, other.size)

    return next(filter(is_same, others), view)


def uses_in(step: Step, facts: dict[int, Facts]) -> Iterator[tuple[View, Use]]:
    if isinstance(step, Launch):
        yield from tensors_of(step, facts[id(step)]).items()
    else:
        yield from ((it, Use(reads=True)) for it in step.arguments if isinstance(it, View))
        yield step.target, Use(writes=True)


def buffers_in(phase: Phase, facts: dict[int, Facts]) -> set[Buffer]:
    views = [*phase.results.values(), *(view for step in phase.steps for view, _ in uses_in(step, facts))]
    return {view.buffer for view in views}


def written_in(steps: list[Step], facts: dict[int, Facts]) -> set[Buffer]:
    return {view.buffer for step in steps for view, use in uses_in(step, facts) if use.writes or use.is_atomic}


@dataclass
class Layout:
    """`given` are the parameters that bring buffers in. One that is `protected` is copied before a step writes it."""

    phase: Phase
    facts: dict[int, Facts]
    given: dict[str, View]
    protected: Collection[str]
    saved: Collection[Buffer] = ()  # For the backward.
    homes: Homes = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    written: set[str] = field(default_factory=set)  # Of those given.
    zeroed: set[Buffer] = field(default_factory=set)
    own: list[Buffer] = field(default_factory=list)  # Those that no parameter holds.
    modes: dict[tuple[int, View], str] = field(default_factory=dict)  # For a launch's `id`.

    def __post_init__(self) -> None:
        self.steps = list(self.phase.steps)
        self._cast_as_summed()
        written = written_in(self.steps, self.facts)
        for name, view in self.given.items():
            if view.buffer in written and name in self.protected and view.is_whole:
                original = replace(view.buffer, number=-view.buffer.number)
                self.steps.insert(0, BuiltIn("copy", (original.whole,), view.buffer.whole))
                view = replace(view, buffer=original)
            elif view.buffer in written:
                self.written.add(name)
            self.homes.setdefault(view.buffer, (name, view))
        filled = set(self.homes)
        for name, view in self.phase.results.items():
            if view.buffer in self.homes or not (view.is_whole and view.is_contiguous):
                copy = Buffer(
                    -len(self.steps) - (1 << 20), view.buffer.dtype, view.shape, contiguous_strides(view.shape)
                )
                self.steps.append(BuiltIn("copy", (view,), copy.whole))
                view = copy.whole
            self.homes[view.buffer] = name, view
        self._choose_modes(filled)

    def _cast_as_summed(self) -> None:
        """A sum in f32 that is only cast can be written in that dtype at once, with the same rounding."""
        kept = {*self.saved, *(it.buffer for it in self.phase.results.values())}
        for first, second in zip(self.steps, self.steps[1:]):
            if not (
                isinstance(first, BuiltIn)
                and isinstance(second, BuiltIn)
                and (first.name, second.name) == ("sum", "copy")
            ):
                continue
            sum_, [summed, _] = first.target, first.arguments
            uses = sum(view.buffer == sum_.buffer for step in self.steps for view, _ in uses_in(step, self.facts))
            dtypes = {sum_.buffer.dtype, second.target.buffer.dtype, getattr(summed, "buffer", sum_.buffer).dtype}
            if (
                second.arguments == (sum_,)
                and uses == 2
                and sum_.buffer not in kept
                and sum_.buffer.dtype == "f32"
                and dtypes <= {"f32", "f16", "bf16"}
            ):
                at = next(i for i, it in enumerate(self.steps) if it is first)
                self.steps[at : at + 2] = [replace(first, target=second.target)]

    def _choose_modes(self, filled: set[Buffer]) -> None:
        """A buffer is cleared unless the first step that has it writes all of it, and reads none."""
        seen = set(filled)
        zeros: set[View] = set()  # Those that the wrapper has just cleared itself.
        for step in self.steps:
            uses = list(uses_in(step, self.facts))
            for view, use in uses:
                buffer, cleared = view.buffer, isinstance(step, Launch) and view in step.cleared
                is_first = buffer not in seen
                is_only_use = sum(it.buffer == buffer for it, _ in uses) == 1
                is_overwritten = cleared or (
                    use.writes and use.is_always_written and not use.reads and not use.is_atomic
                )
                is_kept = buffer.is_zeroed and isinstance(step, Launch) and not cleared
                is_out = is_first and is_only_use and is_overwritten and view.is_whole and not is_kept
                if isinstance(step, Launch) and cleared and not ((is_first or view in zeros) and view.is_contiguous):
                    raise Refusal(
                        at_place(step.place, "the tuner's hooks clear a tensor that is no new, contiguous one")
                    )
                if is_first and not is_out:
                    self.zeroed.add(buffer)
                seen.add(buffer)
                mode = "inout" if use.writes or (use.is_atomic and use.reads) else "atomic" if use.is_atomic else "in"
                self.modes[id(step), view] = "out" if is_out or cleared else mode
            zeros = {it for it in zeros if all(view.buffer != it.buffer for view, _ in uses)}
            if isinstance(step, BuiltIn) and (step.name, step.arguments) == ("fill", (0,)):
                zeros.add(step.target)
        self.zeroed |= {*self.homes, *self.saved} - seen - filled
        self.own = sorted({*seen, *self.saved} - self.homes.keys(), key=lambda it: it.number)


def text_of_view(view: View, homes: Homes) -> str:
    name, held = homes[view.buffer]
    if view == held:
        return name
    # From the tensor to its memory, and from there to the view.
    made = replace(held, path=())
    if held != held.buffer.whole:
        made = made.permuted(held.dense_order or [])
    if (order := view.dense_order) is not None and view.is_whole:
        path = made.reshaped(view.permuted(order).shape).permuted(inverse(order)).path
    else:
        path = (*made.reshaped(view.buffer.shape).path, *view.path)
    for step in path:
        name = step.format(name)
    return name
