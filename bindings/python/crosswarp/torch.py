"""Between PyTorch and packages: a Triton library's wrappers as a package, and a package's kernels as operators.

package = crosswarp.torch.export(function, examples, folder)
ops = crosswarp.torch.register(package)
"""

from __future__ import annotations

import functools
import hashlib
import importlib
import os
import re
from collections.abc import Mapping
from typing import Any

import torch

from crosswarp import _native
from crosswarp import _torch_private as private
from crosswarp._errors import Error
from crosswarp._export import export
from crosswarp._package import Package, info
from crosswarp._torch_autocast import KEYS, Autocast
from crosswarp._torch_autograd import Autograd, NoSecondDerivative
from crosswarp._torch_backward import Backward, statistics_of
from crosswarp._torch_operator import Operator
from crosswarp._torch_scalars import guard_scalars

__all__ = ["export", "register"]

# A library's operators last as long as it does.
_libraries: list[torch.library.Library] = []


def register(package: Package, *, namespace: str | None = None, backward: Mapping[str, str] | None = None) -> Any:
    """Defines `torch.ops.NAMESPACE.KERNEL` for each kernel, and returns `torch.ops.NAMESPACE`.

    `namespace` defaults to the package's name. `backward` maps a kernel's name to that of its backward, in place of
    what the package says.
    """
    if not isinstance(package, Package):
        raise TypeError(f"register takes a package, from crosswarp.load, but got {package!r}")
    if torch.__version__ < "2.7":
        raise Error(
            f"register needs PyTorch 2.7 or later, whose caches of compiled code can tell a package's versions apart, "
            f"but this is {torch.__version__}; upgrade it, or call the kernels directly"
        )
    described = info(package)
    namespace = re.sub(r"\W", "_", described.name) if namespace is None else namespace
    defined = _namespace(namespace)
    operators = {name: Operator(described.name, package[name]) for name in described.kernels}
    backward = {name: its for name in operators if (its := _native.backward(package[name]))} | dict(backward or {})
    statistics: dict[str, list[str]] = {}
    for forward_name, backward_name in backward.items():
        for name in (forward_name, backward_name):
            if name not in operators:
                raise Error(f"backward: {described.name} has no kernel {name!r}; it has {', '.join(operators)}")
        statistics[forward_name] = statistics_of(operators[forward_name], operators[backward_name])
    operators |= {name: Operator(described.name, package[name], its) for name, its in statistics.items() if its}
    saving = {name: Operator(described.name, package[name], its, saves=True) for name, its in statistics.items() if its}
    names = [operator.name for operator in (*operators.values(), *saving.values())]
    for name in names:
        if hasattr(defined, name) or names.count(name) > 1:
            raise Error(f"torch.ops.{namespace}.{name} exists already; pass another namespace")
    formulas: dict[str, Backward | NoSecondDerivative] = {}
    for name, its in backward.items():
        formulas[name] = Backward(saving.get(name, operators[name]), statistics[name], operators[its], defined)
        formulas.setdefault(its, NoSecondDerivative(operators[its], defined))

    # On the CPU device, a shape may depend on the number of cores.
    cores = len(os.sched_getaffinity(0))
    registration = [cores, _native.VERSION, described.digest, namespace, sorted(backward.items())]
    stamp = f"+crosswarp:{hashlib.sha256(repr(registration).encode()).hexdigest()[:32]}"
    _stamp_caches(stamp)
    library = torch.library.Library(namespace, "FRAGMENT")  # type: ignore[no-untyped-call]
    for name, operator in operators.items():
        _define(library, operator, formulas.get(name), stamp)
    for name, operator in saving.items():
        _define(library, operator, formulas[name], stamp)
    _libraries.append(library)
    return defined


def _namespace(name: str) -> Any:
    if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        found = getattr(torch.ops, name)
        if isinstance(found, type(torch.ops.aten)):
            return found
    raise Error(f"namespace: it is {name!r}, but must be an identifier that torch.ops does not use itself")


def _stamp_caches(stamp: str) -> None:
    """Inductor's and AOTAutograd's caches know an operator by its name alone, but keep its shapes and its backward."""
    config: Any = importlib.import_module("torch.compiler.config")
    if stamp not in config.cache_key_tag:
        config.cache_key_tag += stamp


def _define(
    library: torch.library.Library, operator: Operator, formula: Backward | NoSecondDerivative | None, stamp: str
) -> None:
    def fake(*arguments: Any) -> Any:
        # The program may have set a tag of its own since. Tracing comes before the caches are searched.
        _stamp_caches(stamp)
        return operator.fake(*arguments)

    name = f"{library.ns}::{operator.name}"
    torch.library.define(name, operator.schema(), lib=library, tags=(torch.Tag.pt2_compliant_tag,))
    packet = getattr(getattr(torch.ops, library.ns), operator.name)
    schema = private.schema_of(packet.default)
    private.wrap_calls(
        packet, lambda call: operator.shortcut(guard_scalars(operator, schema, call), is_dispatched=False)
    )
    torch.library.register_fake(name, fake, lib=library)
    implement: Any = library.impl
    launch = operator.shortcut(private.without_dynamo(functools.partial(operator.launch)), is_dispatched=True)
    implement(operator.name, launch, "CompositeExplicitAutograd")
    autograd = operator.shortcut(Autograd(operator, packet.default, formula), is_dispatched=True, skipped=1)
    implement(operator.name, autograd, "Autograd", with_keyset=True)
    for device, key in KEYS.items():
        autocast = Autocast(operator, packet.default, device)
        implement(operator.name, operator.shortcut(autocast, is_dispatched=True, casts=True), key)
