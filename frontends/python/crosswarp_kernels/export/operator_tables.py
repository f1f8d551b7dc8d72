"""Writes the operator and its backward: an overload of each for every trace, which must agree on their parameters."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..algebra import Value, apply, names_among, text_of
from ..protocol import Refusal
from .kernel_tables import KernelCall, KernelWriter, Table, declaration, essential, stride_conditions
from .kernels import Facts
from .memory import Homes, Layout, buffers_in, text_of_view, written_in
from .record import Buffer, BuiltIn, Launch, Trace, View, contiguous_strides
from .wrapper import Example, Parameter, Wrapper

_NOTHING = Buffer(0, "f32", (0,), (1,)).whole  # For a tensor that only other overloads have.
_DTYPES = {bool: "bool", int: "i64", float: "f64"}


@dataclass
class Overload:
    trace: Trace
    facts: dict[int, Facts]  # For a launch's `id`.
    capabilities: list[int]  # Empty if it is for all.
    trains: bool | None = None  # Unless its forward is the same whether or not a gradient is wanted.
    saved: dict[str, Buffer] = field(default_factory=dict)


class OperatorWriter:
    """`name_of` gives the name of a kernel with that contract, for those capabilities."""

    def __init__(
        self, wrapper: Wrapper, overloads: list[Overload], name_of: Callable[[KernelCall, list[int]], str]
    ) -> None:
        self._wrapper, self._overloads, self._name_of = wrapper, overloads, name_of
        self._results = list(overloads[0].trace.forward.results)
        if any(list(it.trace.forward.results) != self._results for it in overloads):
            raise Refusal("it returns different numbers of tensors for its examples, but an operator has one signature")
        self._names = copy.deepcopy(wrapper.names)
        for name in {*self._results, *(str(name) for it in overloads for name in it.trace.values)}:
            self._names.take(name)
        if not any(it.trace.has_function for it in overloads):
            for overload in overloads:
                overload.trace.backward = None
        self._trained = {name for it in overloads if it.trace.backward for name in it.trace.backward.results}
        self._layouts = [self._lay_out_forward(it) for it in overloads]
        self._written = {name for layout in self._layouts for name in layout.written}
        if not self._results and not self._written:
            raise Refusal("it returns no tensor and writes none of its arguments")
        counts = [sum(it in layout.own for it in layout.saved) for layout in self._layouts]
        self._saved = [self._names.new(f"saved{number}") for number in range(max(counts))]
        for overload, layout in zip(overloads, self._layouts):
            overload.saved = dict(zip(self._saved, (it for it in layout.own if it in layout.saved)))
        # Unless the results' dtypes and ranks tell the backward which overload ran, the shape of an empty tensor does.
        kinds = {
            tuple((it.buffer.dtype, len(it.shape)) for it in each.trace.forward.results.values()) for each in overloads
        }
        self._tag = self._names.new("overload") if self._trained and len(kinds) < len(overloads) else None

    def write(self) -> list[Table]:
        tables, parts = [], []
        for number, (overload, layout) in enumerate(zip(self._overloads, self._layouts)):
            table, conditions = self._forward(overload, layout, number)
            tables.append(table)
            later = ["false"] if overload.trace.backward is None else []
            if overload.trace.backward:
                parts.append(self._backward_steps(overload, layout, conditions, number))
                later = [text_of(it) for it in essential(parts[-1].conditions) if it not in conditions]
            if self._tag:  # A call that will need the backward goes to an overload whose backward accepts it.
                table["requires"] += [f"not present({self._tag})" + f" or {it}" * (it != "false") for it in later]
                table["requires"] += [f"present({self._tag})"] * bool(overload.trains)
        self._use_scalars(tables, self._wrapper.parameters)
        return tables + (self._backwards(parts) if parts else [])

    def _lay_out_forward(self, overload: Overload) -> Layout:
        """A Function may write a result or something to save over an input, to spare memory. The operator does not."""
        trace, facts = overload.trace, overload.facts
        backward = buffers_in(trace.backward, facts) if trace.backward else set()
        kept = backward | {it.buffer for it in trace.forward.results.values()}
        kept -= trace.dirty | written_in(trace.plain_steps, facts)
        protected = [name for name, it in trace.forward.given.items() if name in self._trained and it.buffer in kept]
        first_own = min((it.buffer.number for it in trace.backward.given.values()), default=0) if trace.backward else 0
        return Layout(
            trace.forward, facts, trace.forward.given, protected, [it for it in backward if it.number < first_own]
        )

    def _aliasing(self, overload: Overload, layout: Layout) -> list[Value]:
        """Where the wrapper would have made no copy, a write through one of the two would have shown in the other."""
        steps, conditions = layout.steps, []
        spare = {layout.given[name].buffer for name in layout.protected}
        for condition, source, made in overload.trace.needless_copies:
            at = next((i for i, it in enumerate(steps) if isinstance(it, BuiltIn) and it.target.buffer == made), None)
            if at is not None and source not in spare and {source, made} & written_in(steps[at + 1 :], overload.facts):
                conditions.append(apply("not", condition))
        return conditions

    def _input(self, parameter: Parameter, overload: Overload, mode: str) -> tuple[str, list[str]]:
        """Its declaration, and its conditions."""
        name, default = parameter.name, parameter.python.default
        if parameter.kind is not Example:
            has_default = type(default) is parameter.kind or (parameter.kind, type(default)) == (float, int)
            return f"{name}: {_DTYPES[parameter.kind]}" + (
                f" = {text_of(default)}" if has_default and default == default else ""
            ), []
        view = overload.trace.forward.given.get(name)
        alignment = overload.trace.alignments.get(view.buffer, 1) if view else 1
        attributes = [f"align {alignment}"] * (alignment > 1)
        text = declaration(name, view or _NOTHING, mode, attributes, "?" * parameter.is_optional)
        conditions = [f"{'' if view else 'not '}present({name})"] * parameter.is_optional
        if view and not view.is_contiguous:
            conditions += stride_conditions(
                name, view, [axis for axis, it in enumerate(view.strides) if it not in overload.trace.lets]
            )
        return text + " = None" * (parameter.is_optional and default is None), conditions

    def _steps(
        self, overload: Overload, layout: Layout, homes: Homes, used: list[Value], conditions: list[Value]
    ) -> list[str]:
        texts = []
        for step in layout.steps:
            views: list[View] = []
            if isinstance(step, Launch):
                call = KernelWriter(overload.trace, step, overload.facts[id(step)], layout).write()
                views = [view for view, _ in call.tensors.values()]
                given = [text_of_view(view, homes) for view, mode in call.tensors.values() if mode != "out"]
                given += map(text_of, call.scalars.values())
                given += [
                    f"{name}={text_of_view(view, homes)}"
                    for name, (view, mode) in call.tensors.items()
                    if mode == "out"
                ]
                texts.append(f"{self._name_of(call, overload.capabilities)}({', '.join(given)})")
                used += call.scalars.values()
                conditions += call.conditions
            else:
                views = [it for it in (*step.arguments, step.target) if isinstance(it, View)]
                given = [text_of_view(it, homes) if isinstance(it, View) else text_of(it) for it in step.arguments]
                texts.append(f"::{step.name}({', '.join(given)}, y={text_of_view(step.target, homes)})")
                used += [it for it in step.arguments if not isinstance(it, View)]
            used += [it for view in views for it in (*view.shape, *view.buffer.shape, view.offset)]
        return texts

    def _temporaries(self, layout: Layout, names: list[str]) -> tuple[Homes, list[str]]:
        homes = {buffer: (name, buffer.whole) for buffer, name in zip(layout.own, names)}
        return homes, [
            declaration(name, view, attributes=["zeroed"] * (it in layout.zeroed)) for it, (name, view) in homes.items()
        ]

    def _new_names(self, count: int) -> list[str]:
        names = copy.deepcopy(self._names)
        return [names.new(f"t{number}") for number in range(count)]

    def _table(
        self, overload: Overload, signature: str, texts: list[str], conditions: list[Value], **keys: object
    ) -> Table:
        capabilities = " or ".join(f"device.capability == {it}" for it in overload.capabilities)
        requires = [*texts, *map(text_of, essential(conditions)), *filter(None, [capabilities])]
        lets = {
            str(name): f"{tensor}.stride[{axis}]"
            for name, (tensor, axis) in overload.trace.lets.items()
            if f" {tensor}: " in signature.replace("(", " ")
        }
        return {"signature": signature, "let": lets, "requires": requires, **keys}

    def _forward(self, overload: Overload, layout: Layout, number: int) -> tuple[Table, list[Value]]:
        inputs = [
            self._input(it, overload, "inout" if it.name in self._written else "in") for it in self._wrapper.parameters
        ]
        held = dict(layout.homes.values())
        outputs = [_output(name, held[name], layout) for name in self._results]
        saved = {name: overload.saved[name].whole if name in overload.saved else _NOTHING for name in self._saved}
        outputs += [f"{_output(name, view, layout, '?')} = None" for name, view in saved.items()]
        outputs += [f"{self._tag}: out u8[{number}, 0]? zeroed = None"] * bool(self._tag)
        homes, temporaries = self._temporaries(layout, self._new_names(len(layout.own)))
        conditions = [*overload.trace.forward.conditions, *self._aliasing(overload, layout)]
        steps: list[object] = [*self._steps(overload, layout, layout.homes | homes, [], conditions)]
        texts = [it for _, own in inputs for it in own]
        if overload.saved and steps:
            first, *others = overload.saved
            kept = {buffer: (name, buffer.whole) for name, buffer in overload.saved.items()}
            saving = self._steps(overload, layout, layout.homes | homes | kept, [], [])
            steps = [{"if": f"present({first})", "steps": saving}, {"if": f"not present({first})", "steps": steps}]
            texts += [f"present({name}) == present({first})" for name in others]
        signature = f"{self._wrapper.name}({', '.join([*(text for text, _ in inputs), *outputs])})"
        steps = steps or _idle_steps(self._results)
        backward = f"{self._wrapper.name}_backward" * bool(self._trained)
        return self._table(
            overload, signature, texts, conditions, temporaries=temporaries, steps=steps, backward=backward
        ), conditions

    def _backwards(self, parts: list[_Backward]) -> list[Table]:
        phases = [it.overload.trace.backward for it in parts if it.overload.trace.backward]
        incoming = [name for name in self._results if any(name in phase.given for phase in phases)]
        outgoing = [it.name for it in self._wrapper.parameters if it.name in self._trained]
        taken = {name for part in parts for name in part.taken}
        written = {name for part in parts for name in part.layout.written}
        tables = []
        for part in parts:
            overload, forward = part.overload, part.forward
            parameters = [it for it in self._wrapper.parameters if it.name in taken]
            inputs = [self._input(it, overload, "inout" if it.name in written else "in") for it in parameters]
            held = dict(forward.homes.values()) | {name: it.whole for name, it in overload.saved.items()}
            gradients = dict(part.layout.homes.values())
            declared = [declaration(f"grad_{name}", held[name]) for name in incoming] + [text for text, _ in inputs]
            declared += [
                declaration(name, held.get(name, _NOTHING))
                for name in (*self._results, *self._saved)
                if name in taken or name in self._saved
            ]
            declared += [f"{self._tag}: u8[{part.number}, 0]"] * bool(self._tag)
            for name in outgoing:
                if f"grad_{name}" in gradients:
                    declared.append(_output(f"grad_{name}", gradients[f"grad_{name}"], part.layout))
                else:
                    like = overload.trace.forward.given.get(name, _NOTHING)
                    declared.append(
                        declaration(
                            f"grad_{name}", replace(like, strides=contiguous_strides(like.shape)), "out", ["zeroed"]
                        )
                    )
            signature = f"{self._wrapper.name}_backward({', '.join(declared)})"
            texts = [it for _, own in inputs for it in own]
            steps = part.steps or _idle_steps([f"grad_{name}" for name in outgoing])
            tables.append(
                self._table(overload, signature, texts, part.conditions, temporaries=part.temporaries, steps=steps)
            )
        self._use_scalars(tables, [it for it in self._wrapper.parameters if it.name in taken])
        return tables

    def _backward_steps(self, overload: Overload, forward: Layout, conditions: list[Value], number: int) -> _Backward:
        trace, phase = overload.trace, overload.trace.backward
        assert phase is not None
        held = dict(forward.homes.values()) | {name: it.whole for name, it in overload.saved.items()}
        given = {name: view for name, view in held.items() if view.buffer in forward.saved}
        given |= {f"grad_{name}": view for name, view in phase.given.items()}
        renamed = copy.copy(phase)
        renamed.results = {f"grad_{name}": view for name, view in phase.results.items()}
        layout = Layout(renamed, overload.facts, given, given)
        results = {view.buffer for view in phase.results.values()}
        for argument, view in trace.forward.given.items():
            if argument not in phase.results and view.buffer in written_in(phase.steps, overload.facts) - results:
                raise Refusal(
                    f"its backward writes the argument {argument}, but an operator's backward can only give gradients"
                )
        homes, temporaries = self._temporaries(layout, self._new_names(len(layout.own)))
        conditions = [*conditions, *phase.conditions, *self._aliasing(overload, layout)]
        used: list[Value] = [it for view in (*given.values(), *trace.forward.given.values()) for it in view.shape]
        steps = self._steps(overload, layout, layout.homes | homes, used, conditions)
        # It takes an input that it does not read only for a size or a stride that nothing else gives.
        taken = set(given)
        for name in sorted(names_among([*used, *conditions]), key=str):
            shapes = [view.shape for it, view in (trace.forward.given | given).items() if it in taken]
            if name in trace.lets or name in trace.scalars.values():
                taken.add(trace.lets[name][0] if name in trace.lets else str(name))
            elif not any(name in shape for shape in shapes) and not str(name).startswith("device."):
                taken.add(next(it for it, view in trace.forward.given.items() if name in view.shape))
        return _Backward(overload, number, forward, layout, taken, temporaries, steps, conditions)

    def _use_scalars(self, tables: list[Table], parameters: list[Parameter]) -> None:
        """The build refuses a scalar that nothing uses, but callers of the wrapper pass it."""
        words = {word for it in tables for word in _words([it["requires"], it["steps"], it["temporaries"]])}
        tables[0]["requires"] += [
            f"{it.name} == {it.name}" for it in parameters if it.kind is not Example and it.name not in words
        ]


@dataclass
class _Backward:
    overload: Overload
    number: int
    forward: Layout
    layout: Layout
    taken: set[str]  # Of the forward's parameters.
    temporaries: list[str]
    steps: list[str]
    conditions: list[Value]


def _words(value: object) -> list[str]:
    return re.findall(r"\w+(?![\w=]|: )", repr(value))


def _output(name: str, view: View, layout: Layout, mark: str = "") -> str:
    return declaration(name, view, "out", ["zeroed"] * (view.buffer in layout.zeroed), mark)


def _idle_steps(outputs: list[str]) -> list[object]:
    """An operator needs a step."""
    return [f"::fill(0, y={name})" for name in outputs]
