"""What the code of a launched kernel shows: each tensor's accesses, and which constexprs it uses only as numbers."""

from __future__ import annotations

import gc
import importlib
import itertools
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import triton.language as tl
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import KernelInterface

from ..algebra import Expr, kind_of, names_in
from ..protocol import DType, Refusal
from ..triton_configs import defaults_among, layers_of
from ..triton_front_end import front_end, source_of
from ..triton_late import LateValues
from ..triton_layout import descriptor_spelling
from ..triton_types import TYPES, number_type
from .accesses import DATA, Access, find_accesses
from .launches import known_kernels
from .record import Descriptor, Global, Launch, Stride, Trace, View
from .tracer import at_place

Key = tuple[str, tuple[int, ...]]  # A parameter, and a place in its tuples.
_MAX_FLAGS = 3  # Each doubles the variants. Any more become conditions.


@dataclass
class Use:
    """Of one tensor by one launch, over all of its variants."""

    reads: bool = False
    writes: bool = False
    is_atomic: bool = False
    is_always_written: bool = True
    depends_on: set[Expr] = field(default_factory=set)  # The names that its addresses and masks are computed from.
    bounded_by: set[Expr] = field(default_factory=set)  # Those in its masks.
    is_gathered: bool = False  # Its addresses depend on data.


@dataclass
class Facts:
    kernel: Any  # With its decorators.
    uses: dict[Key, Use]
    symbolic: dict[Key, Expr]  # The constexprs that only a launch knows, apart from `flags`.
    late: set[Key]  # Those of them that the code uses only as numbers.
    flags: dict[str, Expr]  # What heuristics give as conditions, to be compiled for either value.


def find_kernels() -> None:
    known_kernels.clear()
    known_kernels.update((id(it), it) for it in gc.get_objects() if issubclass(type(it), KernelInterface))


def number_in(value: Any) -> Any:
    return value.value if isinstance(value, Stride) else value


class Examiner:
    """It runs Triton's front end once for each distinct compilation, however many traces have it."""

    def __init__(self) -> None:
        self._found: dict[str, dict[int, Access] | Exception] = {}

    def facts_of(self, trace: Trace, launch: Launch, capability: int) -> Facts:
        own = launch.kernel
        decorated = known_kernels[own] if isinstance(own, int) else getattr(importlib.import_module(own[0]), own[1])
        wrappers, kernel = layers_of(decorated)
        constexprs = {it.name for it in kernel.params if it.is_constexpr}
        symbolic = {
            (name, path): it
            for name, path, value in launch.leaves()
            if name in constexprs and isinstance(it := number_in(value), Expr) and names_in(it) - launch.config.keys()
        }
        flags = dict([(name, it) for (name, path), it in symbolic.items() if it.kind is bool and not path][:_MAX_FLAGS])
        facts = Facts(
            decorated,
            {key: Use() for key in launch.views()},
            {key: it for key, it in symbolic.items() if key[0] not in flags},
            set(),
            flags,
        )
        tuners = [it for it in wrappers if isinstance(it, Autotuner)]
        defaults = defaults_among(kernel, [config for tuner in tuners for config in tuner.configs])
        configs = [
            defaults | {name: value for config in chosen for name, value in config.all_kwargs().items()}
            for chosen in itertools.product(*(tuner.configs for tuner in tuners))
        ]
        rows = [
            config | dict(zip(flags, values))
            for config in configs
            for values in itertools.product((True, False), repeat=len(flags))
        ]
        if kernel.is_gluon():
            rows = [launch.options | row for row in rows]

        def examine(row: dict[str, Any], late: set[Key]) -> Any:
            return self._examine(_Compilation(trace, launch, kernel, row, late), min(capability, 90))

        compiling = [row for row in rows if not isinstance(examine(row, set()), Exception)]
        if not compiling:
            raise Refusal(
                at_place(launch.place, f"Triton cannot compile {kernel.__name__}: {_cause_of(examine(rows[0], set()))}")
            )
        for key in facts.symbolic:
            if not any(isinstance(examine(row, facts.late | {key}), Exception) for row in compiling):
                facts.late.add(key)
        for row, late in itertools.product(compiling, [set(), facts.late]):
            _add_uses(facts, launch, *examine(row, late))
        for tuner in tuners:  # It restores what the kernel reads before it writes.
            for name in tuner.restore_value:
                facts.uses.get((name, ()), Use()).reads = True
        return facts

    def _examine(self, compilation: _Compilation, capability: int) -> Any:
        if (key := f"{compilation!r} {capability}") not in self._found:
            try:
                self._found[key] = compilation.accesses(capability)
            except Exception as error:
                self._found[key] = error
        found = self._found[key]
        return found if isinstance(found, Exception) else (found, compilation.arguments)


def _cause_of(error: BaseException) -> BaseException:
    return _cause_of(error.__cause__) if hasattr(error.__cause__, "src") and error.__cause__ else error


def _add_uses(facts: Facts, launch: Launch, accesses: dict[int, Access], arguments: list[Any]) -> None:
    def names(sources: set[Any]) -> set[Expr]:
        grid = [launch.grid[it[1]] for it in sources if isinstance(it, tuple) and it[1] < len(launch.grid)]
        passed = [arguments[it] for it in sources if isinstance(it, int) and it < len(arguments)]
        return {name for value in grid + passed if isinstance(value, Expr) for name in names_in(value)}

    for key, use in facts.uses.items():
        access = accesses.get(arguments.index(key), Access())
        use.reads |= access.reads
        use.writes |= access.writes
        use.is_atomic |= access.is_atomic
        use.is_always_written &= access.writes
        use.depends_on |= names(access.sources)
        use.bounded_by |= names(access.bounds)
        use.is_gathered |= DATA in access.sources - access.bounds


class _Compilation:
    """One launch with one config, typed as the build will type it."""

    def __init__(self, trace: Trace, launch: Launch, kernel: Any, row: dict[str, Any], late: set[Key]) -> None:
        self.arguments: list[Any] = []  # For each of the IR's: the Key of a tensor, or a number.
        self._kernel, self._late, self._values = (
            kernel,
            LateValues(),
            trace.values | {it: row[str(it)] for it in launch.config},
        )
        self._trace, self._late_keys = trace, late
        self._constexprs: dict[tuple[int, ...], Any] = {}
        self._options = {name: row[name] for name in ["num_warps"] if name in row and kernel.is_gluon()}
        given = {it.name: it.default for it in kernel.params if it.has_default} | launch.arguments | row
        self._types = {it.name: self._type(it, (), given[it.name]) for it in kernel.params}

    def __repr__(self) -> str:
        return f"{id(self._kernel)} {self._types} {self._constexprs} {self._options}"

    def accesses(self, capability: int) -> dict[int, Access]:
        for is_final in (False, True) if self._late_keys else (True,):
            with self._late.compiling(is_final=is_final) if self._late_keys else nullcontext():
                module = front_end(
                    source_of(self._kernel, self._types, self._constexprs, {}), capability, self._options
                )
        return find_accesses(module, is_gluon=self._kernel.is_gluon())

    def _type(self, declared: Any, path: tuple[int, ...], value: Any) -> Any:
        value = number_in(value)
        if isinstance(value, tuple):
            return tuple(self._type(declared, (*path, i), item) for i, item in enumerate(value))
        if isinstance(value, View):
            self.arguments.append((declared.name, path))
            return declared.annotation_type or f"*{TYPES[value.buffer.dtype]}"
        if isinstance(value, Descriptor):
            self.arguments += [(declared.name, path), *value.view.shape, *value.view.strides]
            box = [self._trace.value_of(it, self._values) for it in value.box]
            return descriptor_spelling(
                TYPES[value.view.buffer.dtype], box, value.swizzle, is_gluon=self._kernel.is_gluon()
            )
        if (
            not declared.is_constexpr
            and isinstance(value, (Expr, int, float))
            and (value != 1 or type(value) is not int or declared.annotation_type or declared.do_not_specialize)
        ):
            self.arguments.append(value)
            return declared.annotation_type or number_type(self._trace.value_of(value, self._values))
        self._constexprs[(declared.num, *path)] = self._constant(declared.name, path, value)
        return "constexpr"

    def _constant(self, name: str, path: tuple[int, ...], value: Any) -> Any:
        if (name, path) in self._late_keys:
            return self._late.number("_".join(map(str, (name, *path))), kind_of(value))
        if isinstance(value, Global):
            return self._kernel.fn.__globals__[value.name]
        if isinstance(value, DType):
            return tl.str_to_ty(TYPES[value.name], None)
        return self._trace.value_of(value, self._values) if isinstance(value, Expr) else value
