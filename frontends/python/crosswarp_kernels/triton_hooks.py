"""What Triton's hooks do to a kernel's arguments on the host. The contract must do the same, or they are refused."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .protocol import Passed, Request
from .source import Source
from .triton_symbolic import SymbolicRun


def check_hooks(
    source: Source,
    request: Request,
    new_run: Callable[[], SymbolicRun],
    kernel: Any,
    tuners: list[Any],
    configs: list[Any],
) -> None:
    def check(title: str, hook: Callable[[Any], object]) -> None:
        run = new_run()
        run.result_of(lambda arguments: hook(arguments) is None)
        _check_effects(source, request, title, run)

    bound = new_run().bound
    for tuner in tuners:
        for name in filter(bound.__contains__, tuner.reset_to_zero):
            _require_zeroed(request, "`reset_to_zero`", bound[name])
        for name in filter(bound.__contains__, tuner.restore_value):
            _require_kept(request, bound[name])
        if tuner.user_defined_pre_hook or tuner.user_defined_post_hook:
            check("a hook of @triton.autotune", lambda arguments, tuner=tuner: _tune(tuner, arguments))  # type: ignore[misc]
    for config in configs:
        if config.pre_hook is not None:
            check("a config's `pre_hook`", config.pre_hook)
    for hook in kernel.pre_run_hooks:
        check("a hook of `add_pre_run_hook`", lambda arguments, hook=hook: _call_as_launched(hook, arguments))  # type: ignore[misc]


def _tune(tuner: Any, arguments: SymbolicRun) -> None:
    """Triton calls both hooks around each timing, and then the first once more, before the launch that counts."""
    if tuner.user_defined_pre_hook:
        tuner.pre_hook(arguments)
    if tuner.user_defined_post_hook:
        tuner.post_hook(arguments, exception=None)
    if tuner.user_defined_pre_hook:
        tuner.pre_hook(arguments, reset_only=True)


def _call_as_launched(hook: Callable[..., object], arguments: SymbolicRun) -> None:
    positional = [name for name, passed in arguments.bound.items() if not passed.keyword]
    hook(*map(arguments.get, positional), **{name: arguments[name] for name in arguments if name not in positional})


def _check_effects(source: Source, request: Request, title: str, run: SymbolicRun) -> None:
    tests = [condition for condition in run.conditions if not str(condition).startswith("present(")]
    if run.failure is not None or tests:
        problem = source.explain(run.failure) if run.failure else f"it asks whether {tests[0]}"
        request.refuse(
            f"{request.function} has {title}, but a package holds no host code, and a contract can only clear a tensor "
            f"or set a descriptor's box: remove the hook, and do its work in the kernel or in the caller\n{problem}"
        )
    for name, passed in run.bound.items():
        if name in run.cleared:
            _require_zeroed(request, title, passed)
        if passed.kind == "tensor_map" and (box := list(run[name].block_shape)) != passed.box:
            request.refuse(
                f"in {request.function}, {title} sets the box of {name} to {box}, but it is {passed.box} in `entry`: "
                f"write `box={box}`",
                passed.where,
            )


def _require_zeroed(request: Request, title: str, passed: Passed) -> None:
    if passed.kind != "null" and not passed.zeroed:
        way = "write `scratch(bytes, zeroed)`" if passed.kind == "scratch" else "make it `out` and `zeroed`"
        request.refuse(
            f"in {request.function}, {title} clears {passed.tensor or passed.text}, but the contract does not: {way}",
            passed.where,
        )


def _require_kept(request: Request, passed: Passed) -> None:
    """A tuner restores what the kernel both reads and writes."""
    if passed.overwritten and not (passed.zeroed or passed.aliased):
        request.refuse(
            f"`restore_value` of {request.function} says that it reads what {passed.tensor} held, but that is `out`, "
            "which may hold anything: make it `inout`, or `zeroed`",
            passed.where,
        )
