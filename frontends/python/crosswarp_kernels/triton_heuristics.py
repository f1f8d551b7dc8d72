"""Symbolic execution of a @triton.heuristics function, to find the calls for which the contract's value is right."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .algebra import Expr, Value, apply
from .symbolic import Number
from .triton_symbolic import SymbolicRun

_MAX_PATHS = 64
_SMALLEST_TILE = 8  # A smaller number is more likely to pick a mode, or to ask whether a length is odd.


@dataclass
class _Fork:
    test: Expr
    yes: object  # Each is a fork or a result.
    no: object


class Outcomes:
    """The decision tree of a heuristic, found by running it once for each path. It is incomplete after a `failure`."""

    def __init__(self, new_run: Callable[[list[bool]], SymbolicRun], heuristic: Callable[[Any], object]) -> None:
        self.results: list[Any] = []  # The first is where every test holds.
        self.failure: Exception | None = None
        self.reads_arguments = False
        self._tests: set[Expr] = set()
        self._new_run = new_run
        self._heuristic = heuristic
        self._tree = self._explore([])

    @property
    def is_certain(self) -> bool:
        """Whether it gives the same for every call."""
        return self.failure is None and not self._tests and type(self.results[0]) is not Number

    @property
    def is_size(self) -> bool:
        """Whether it picks a tile size that must cover something, so that a larger value would be right too."""
        if any(type(each) is Number and "next_pow2(" in repr(each) for each in self.results):
            return True
        return all(type(each) is int and each >= _SMALLEST_TILE and each.bit_count() == 1 for each in self.results)

    def condition_for(self, given: object) -> Value:
        """The calls that `given` serves: True for all, and False for none."""
        return self._is_masked_case(given) or self.condition_for_exactly(given)

    def condition_for_exactly(self, given: object) -> Value:
        return self._condition(self._tree, given)

    def _explore(self, answers: list[bool]) -> object:
        if len(self.results) == _MAX_PATHS:
            self.failure = RuntimeError(f"it has more than {_MAX_PATHS} paths")
        if self.failure:
            return None
        run = self._new_run(answers)
        result = run.result_of(self._heuristic)
        self.failure = run.failure
        self.reads_arguments |= run.is_read
        if len(run.conditions) <= len(answers):
            self.results.append(result)
            return result
        test = run.conditions[len(answers)]
        self._tests.add(test)
        return _Fork(test, self._explore([*answers, True]), self._explore([*answers, False]))

    def _is_masked_case(self, given: object) -> bool:
        """Whether `given` selects the masked code, as `EVEN_K = false` does, which is right for whole tiles too."""
        return (
            all(map(_asks_for_whole_tiles, self._tests))
            and all(type(each) in (bool, int) and each in (0, 1) for each in self.results)
            and given in self.results[1:]
            and given != self.results[0]
        )

    def _condition(self, node: object, given: object) -> Value:
        if not isinstance(node, _Fork):
            return self._agreement(node, given)
        yes, no = self._condition(node.yes, given), self._condition(node.no, given)
        if yes == no:
            return yes
        test, opposite = node.test, apply("not", node.test)
        if yes is True or no is True:
            return apply("or", test, no) if yes is True else apply("or", opposite, yes)
        return apply("or", apply("and", test, yes), apply("and", opposite, no))

    def _agreement(self, result: Any, given: object) -> Value:
        is_bound = type(given) is int and isinstance(result, int) and self.is_size
        if type(result) is not Number:
            return bool(result <= given if is_bound else (bool(result) if type(given) is bool else result) == given)
        if type(given) is bool:
            return apply("!=" if given else "==", result.expr, 0)
        return isinstance(given, (int, float)) and apply("<=" if is_bound else "==", result.expr, given)


def _asks_for_whole_tiles(test: Expr) -> bool:
    if test.op != "==" or test.operands[1] != 0 or not isinstance(remainder := test.operands[0], Expr):
        return False
    tile = remainder.operands[1] if remainder.op == "%" else None
    return isinstance(tile, int) and tile % _SMALLEST_TILE == 0
