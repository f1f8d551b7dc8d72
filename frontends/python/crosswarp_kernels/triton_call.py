"""Gives each argument of a Triton kernel the type and the hints that Triton's launcher would."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import attrgetter
from types import ModuleType
from typing import Any

from triton.tools.tensor_descriptor import TensorDescriptor

from .protocol import DType, Parameter, Passed, Request, Word, written_constant
from .triton_choices import Choices
from .triton_late import LateValues
from .triton_layout import descriptor_type
from .triton_types import DTYPES, as_constexpr, number_type, type_of

_Path = tuple[int, ...]  # A parameter's position, and then a position in each tuple around the value.


@dataclass
class Call:
    """The arguments, as Triton takes them and as the build is told of them."""

    request: Request
    module: ModuleType
    is_gluon: bool
    types: dict[str, Any] = field(default_factory=dict)
    constexprs: dict[_Path, object] = field(default_factory=dict)
    hints: dict[_Path, list[list[object]]] = field(default_factory=dict)
    parameters: list[Parameter] = field(default_factory=list)
    late: LateValues = field(default_factory=LateValues)
    late_names: dict[str, Passed] = field(default_factory=dict)  # The constexprs that only a launch knows.


def describe_call(request: Request, module: ModuleType, choices: Choices) -> Call:
    call = Call(request, module, choices.kernel.is_gluon())
    for declared in choices.kernel.params:
        name, path = declared.name, (declared.num,)
        if name in choices.bound:
            call.types[name], parameter = _passed(call, declared, name, path, choices.bound[name])
            call.parameters.append(parameter)
        else:
            call.types[name] = _add_default(call, declared, path, choices.values[name])
    return call


def _add_constexpr(call: Call, declared: Any, path: _Path, value: object) -> str:
    call.constexprs[path] = as_constexpr(call.request, value)
    call.parameters.append(Parameter("compile_time", declared.name, "tl.constexpr", has_default=True))
    return "constexpr"


def _add_default(call: Call, declared: Any, path: _Path, value: Any) -> Any:
    """Gives the type that Triton's launcher would. A number is a run-time value, which each launch passes."""
    request = call.request
    if declared.is_constexpr:
        return _add_constexpr(call, declared, path, value)
    if isinstance(value, tuple):
        kinds = [_add_default(call, declared, (*path, i), item) for i, item in enumerate(value)]
        return type(value)(*kinds) if hasattr(value, "_fields") else tuple(kinds)
    if hasattr(value, "data_ptr") or isinstance(value, TensorDescriptor):
        request.refuse(
            f"the default of parameter {declared.name} of {request.function} is a tensor, whose address means nothing "
            "in another process: pass it in `entry`"
        )
    if not isinstance(value, (int, float)) or (_is_specialised(declared, value) and not declared.annotation_type):
        return _add_constexpr(call, declared, path, value)
    kind = str(declared.annotation_type) or number_type(value)
    dtype = DTYPES.get(kind)
    if dtype is None:
        request.refuse(f"parameter {declared.name} of {request.function} is {kind}, but it would get {value}: pass it")
    if dtype == "u64" and value >= 2**63:  # The build's integers are signed, and these are the same bits.
        dtype, value = "i64", value - 2**64
    default = written_constant(value if isinstance(value, float) else int(value))
    words = [Word("value", dtype)]
    call.parameters.append(Parameter("scalar", declared.name, kind, dtype, words, has_default=True, default=default))
    if type(value) is int and value % 16 == 0 and _takes_hints(declared, kind):
        call.hints[path] = [["tt.divisibility", 16]]
    return kind


def _passed(call: Call, declared: Any, name: str, path: _Path, passed: Passed) -> tuple[Any, Parameter]:
    """The type as Triton spells it, and the parameter. `declared` is that of the outermost tuple, if it is in one."""
    request = call.request
    if passed.kind == "struct":
        if declared.annotation_type:
            request.refuse(f"`{passed.text}` is a tuple, but {name} is {declared.annotation_type}", passed.where)
        items = [_passed(call, declared, part, (*path, i), it) for i, (part, it) in enumerate(passed.parts(name))]
        return tuple(kind for kind, _ in items), Parameter("tuple", name, "tuple", members=[it for _, it in items])
    if len(path) > 1 and (passed.optional or passed.kind in ("tensor_map", "scratch")):
        request.refuse(f"`{passed.text}` cannot be in a tuple: give it a parameter of its own", passed.where)
    if declared.is_constexpr or (passed.fixed == 1 and passed.kind == "integer"):
        passed = passed.as_constant()
    if declared.is_constexpr and passed.kind in ("scalar", "integer", "real"):
        kind = bool if passed.dtype == "bool" else int if passed.dtype[0] in "iu" else float
        call.constexprs[path] = call.late.number(passed.text, kind, passed.divisor)
        call.late_names[name] = passed
        return "constexpr", Parameter("scalar", name, "tl.constexpr")
    if _is_compile_time(request, declared, passed):
        call.constexprs[path] = _value_of(call, passed)
        return "constexpr", Parameter("compile_time", name, "tl.constexpr")
    if passed.kind == "tensor_map":
        spelled = descriptor_type(request, passed, type_of(request, passed.dtype, passed.where), is_gluon=call.is_gluon)
        return spelled, Parameter("tensor_map", name, spelled, passed.dtype, box=passed.box)
    spelled = _run_time_type(request, declared, passed)
    dtype = DTYPES.get(spelled.lstrip("*k"))
    if dtype is None:
        request.refuse(
            f"parameter {name} of {request.function} is {spelled}, which a contract cannot pass", passed.where
        )
    if (divisor := _divisor_of(passed)) > 1 and _takes_hints(declared, spelled):
        call.hints[path] = [["tt.divisibility", divisor]]
    if spelled.startswith("*"):
        return spelled, Parameter("tensor", name, spelled, dtype, [Word("address")], writable=not declared.is_const)
    return spelled, Parameter("scalar", name, spelled, dtype, [Word("value", dtype)])


def _value_of(call: Call, passed: Passed) -> object:
    if passed.kind != "global":
        return None if passed.kind == "null" else as_constexpr(call.request, passed.constant)
    try:
        return attrgetter(".".join(passed.text.replace(" ", "").split("::")[1:]))(call.module)
    except AttributeError as error:
        call.request.refuse(f"`{passed.text}` is not in the source: {error}", passed.where)


def _takes_hints(declared: Any, kind: str) -> bool:
    return not (declared.do_not_specialize or declared.do_not_specialize_on_alignment or kind.startswith(("fp", "bf")))


def _is_specialised(declared: Any, value: object) -> bool:
    """Whether Triton's launcher would make it a constant, as it does a 1. A known stride of 1 lets it vectorise."""
    return type(value) is int and value == 1 and not declared.do_not_specialize


def _is_compile_time(request: Request, declared: Any, passed: Passed) -> bool:
    if declared.is_constexpr and passed.kind not in ("constant", "null", "global"):
        request.refuse(
            f"`{passed.text}` is no number, but parameter {declared.name} of {request.function} is a tl.constexpr",
            passed.where,
        )
    if declared.is_constexpr or passed.kind in ("null", "global"):
        return True
    if passed.kind != "constant" or declared.annotation_type:
        return False
    return _is_specialised(declared, passed.constant) or isinstance(passed.constant, (str, DType))


def _run_time_type(request: Request, declared: Any, passed: Passed) -> str:
    if annotated := str(declared.annotation_type):
        is_address = passed.kind in ("tensor", "scratch")
        if annotated.startswith("*") != is_address:
            found = "tensor" if is_address else "scalar"
            request.refuse(
                f"`{passed.text}` is a {found}, but parameter {declared.name} of {request.function} is {annotated}",
                passed.where,
            )
        return annotated
    if passed.kind == "tensor":
        return ("*k" if declared.is_const else "*") + type_of(request, passed.dtype, passed.where)
    if passed.kind == "scratch":
        return "*u8"
    if passed.kind == "scalar":
        return type_of(request, passed.dtype, passed.where)
    if passed.kind == "integer":
        return "i32"
    return "fp32" if passed.kind == "real" else number_type(passed.constant)


def _divisor_of(passed: Passed) -> int:
    if passed.kind == "constant" and type(passed.constant) is int and passed.constant % 16 == 0:
        return 16
    return passed.divisor
