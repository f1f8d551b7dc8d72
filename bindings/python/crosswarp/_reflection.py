"""What `inspect.signature` and `help` show of a kernel. The native type asks for these as they are needed."""

from __future__ import annotations

from collections.abc import Sequence
from inspect import Parameter, Signature

# A name, whether it is an output, and its default or an ellipsis.
Parameters = Sequence[tuple[str, bool, object]]


class _Allocated:
    def __repr__(self) -> str:
        return "<allocated>"


_ALLOCATED = _Allocated()


def signature(overloads: str, parameters: Parameters) -> Signature:
    inputs, outputs = [], []
    for name, is_output, default in parameters:
        if is_output:
            outputs.append(Parameter(name, Parameter.KEYWORD_ONLY, default=_ALLOCATED if default is ... else default))
        else:
            shown = Parameter.empty if default is ... else default
            inputs.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=shown))
    stream = Parameter("stream", Parameter.KEYWORD_ONLY, default=None)
    # Unlike Python, a contract may have a required parameter after one with a default.
    return Signature([*inputs, *outputs, stream], __validate_parameters__=False)


def documentation(overloads: str, parameters: Parameters) -> str:
    outputs = [name for name, is_output, _ in parameters if is_output]
    returned = f"({', '.join(outputs)})" if len(outputs) > 1 else outputs[0] if outputs else "None"
    lines = [overloads, "", f"Launches the kernel on its tensors' device, and returns {returned}."]
    if outputs:
        lines.append("An output is passed by keyword. One that is left out is allocated, unless it defaults to None.")
    return "\n".join([*lines, "`stream` is the CUDA stream to launch on; by default, the framework's current one."])
