"""Reads from Triton's IR what a kernel does through each pointer, and which arguments say where.

It follows every value to whatever is computed from it, so it may find an access that never happens, but misses none.
"""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from triton._C.libtriton import ir, passes

DATA = "data"  # Among the sources of a value: something that was loaded.
Source = Any  # The place of one of the kernel's arguments, DATA, or ("grid", axis).

_ATOMIC = ("atomic", "descriptor_reduce", "tma_reduce")
_STORES = ("store", "scatter", "local_to_global")
_LOADS = ("load", "descriptor_gather", "tma_gather", "global_to_local")
_OPAQUE = ("tt.elementwise_inline_asm", "tt.extern_elementwise", "ttg.warp_specialize")


@dataclass
class Access:
    reads: bool = False
    writes: bool = False
    is_atomic: bool = False
    sources: set[Source] = field(default_factory=set)  # Of its addresses and masks.
    bounds: set[Source] = field(default_factory=set)  # Of its masks alone.


@dataclass
class _Operation:
    name: str
    operands: list[int]
    results: list[int]
    regions: list[int]
    region: int | None  # The one that it is in.
    detail: Any  # A function's or a callee's name, or a grid's axis.


def find_accesses(module: Any, *, is_gluon: bool) -> dict[int, Access]:
    """By the place of the argument."""
    manager = ir.pass_manager(module.context)
    (passes.gluon if is_gluon else passes.common).add_inliner(manager)
    manager.run(module, "inline")
    flow = _Flow(module)
    found: dict[int, Access] = defaultdict(Access)
    for op in flow.operations:
        kind = _kind_of(op.name)
        for address in op.operands if kind == "opaque" else op.operands[:1] if kind else []:
            mask = (
                op.operands[1:2]
                if op.name == "tt.load"
                else op.operands[2:3]
                if op.name in ("tt.store", "tt.atomic_rmw")
                else []
            )
            bounds = {source for value in mask for source in flow.sources[value]}
            for place in flow.pointers[address]:
                found[place].reads |= kind in ("load", "opaque")
                found[place].writes |= kind in ("store", "opaque")
                found[place].is_atomic |= kind == "atomic"
                found[place].sources |= flow.sources[address] | bounds
                found[place].bounds |= bounds
    return found


def _kind_of(name: str) -> str | None:
    if name in _OPAQUE:
        return "opaque"
    kinds = (("atomic", _ATOMIC), ("store", _STORES), ("load", _LOADS))
    return next((kind for kind, words in kinds if any(word in name for word in words)), None)


class _Flow:
    def __init__(self, module: Any) -> None:
        self.operations: list[_Operation] = []
        self._blocks: dict[int, dict[int, list[int]]] = defaultdict(dict)  # Each region's blocks' arguments, in order.
        self._edges: list[tuple[int, int, bool]] = []  # From, to, and whether an address can go that way.
        self.sources: dict[int, set[Source]] = defaultdict(set)
        self.pointers: dict[int, set[int]] = defaultdict(set)
        # An operation does not tell its integer attributes, but the walk meets them in the text's order.
        self._axes = iter(re.findall(r"^ *\S+ = tt.get_(?:program_id|num_programs) (.)", str(module), re.MULTILINE))
        module.walk(self._read)
        self._functions = {op.detail: op.regions[0] for op in self.operations if op.name == "tt.func"}
        for place, argument in enumerate(self._arguments(self._functions[module.get_entry_func_name()])):
            self.sources[argument], self.pointers[argument] = {place}, {place}
        for op in self.operations:
            self._connect(op)
        self._spread()

    def _read(self, op: Any) -> None:
        name, block, detail = op.get_name(), op.get_block(), None
        if block is not None:
            self._blocks[block.get_parent().id()][block.id()] = [
                block.get_argument(i).id() for i in range(block.get_num_arguments())
            ]
        if name in ("tt.func", "tt.call"):
            detail = op.get_str_attr("sym_name") if name == "tt.func" else op.get_flat_symbol_ref_attr("callee")
        elif name in ("tt.get_program_id", "tt.get_num_programs"):
            detail = "xyz".index(next(self._axes))
        self.operations.append(
            _Operation(
                name,
                [op.get_operand(i).id() for i in range(op.get_num_operands())],
                [op.get_result(i).id() for i in range(op.get_num_results())],
                [op.get_region(i).id() for i in range(op.get_num_regions())],
                None if block is None else block.get_parent().id(),
                detail,
            )
        )

    def _arguments(self, region: int) -> list[int]:
        return next(iter(self._blocks[region].values()), [])

    def _exits(self, region: int) -> list[list[int]]:
        return [
            op.operands
            for op in self.operations
            if op.region == region and re.search("yield|condition|return", op.name)
        ]

    def _pair(self, origins: list[list[int]], *targets: list[int]) -> None:
        self._edges += [(*pair, True) for origin in origins for target in targets for pair in zip(origin, target)]

    def _mix(self, origins: list[int], targets: list[int], *, keeps_addresses: bool = True) -> None:
        self._edges += [(origin, target, keeps_addresses) for origin in origins for target in targets]

    def _connect(self, op: _Operation) -> None:
        if op.name == "scf.for":
            counter, *carried = self._arguments(op.regions[0])
            self._mix(op.operands[:3], [counter, *carried], keeps_addresses=False)
            self._pair([op.operands[3:], *self._exits(op.regions[0])], carried, op.results)
        elif op.name == "scf.while":
            before, after = op.regions
            self._pair([op.operands, *self._exits(after)], self._arguments(before))
            self._pair([it[1:] for it in self._exits(before)], self._arguments(after), op.results)
        elif op.name == "scf.if":
            self._pair([it for region in op.regions for it in self._exits(region)], op.results)
        elif op.name == "tt.call":
            self._pair([op.operands], self._arguments(self._functions[op.detail]))
            self._pair(self._exits(self._functions[op.detail]), op.results)
        elif op.name.startswith("cf.") and op.region is not None:
            self._mix(op.operands, [it for block in list(self._blocks[op.region].values())[1:] for it in block])
        elif op.name in ("tt.get_program_id", "tt.get_num_programs"):
            self.sources[op.results[0]].add(("grid", op.detail))
        elif _kind_of(op.name) in ("load", "atomic"):
            for result in op.results:
                self.sources[result].add(DATA)
        else:
            self._mix(op.operands, op.results, keeps_addresses=op.name != "arith.cmpi")

    def _spread(self) -> None:
        before = -1
        while before != (count := sum(map(len, [*self.sources.values(), *self.pointers.values()]))):
            before = count
            for origin, target, keeps_addresses in self._edges:
                self.sources[target] |= self.sources[origin]
                if keeps_addresses:
                    self.pointers[target] |= self.pointers[origin]
