"""`check`, which runs the command-line program and answers its questions. Its imports wait until it is called."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

from crosswarp._errors import Error, KernelError
from crosswarp._native import Kernel
from crosswarp._package import Package

Judge = Callable[[list[bytes]], tuple[str, str]]


class _Report(NamedTuple):
    status: str
    kernel: str
    variant: str
    title: str
    cases: str
    text: str
    argument: str
    seed: str
    gpu: str
    values: dict[str, str]


def check(
    target: Package | Kernel,
    /,
    reference: Callable[..., Any] | None = None,
    *,
    values: Mapping[str, object] | None = None,
    variant: int | None = None,
    gpu: str | None = None,
    excuse: str | Iterable[str] = (),
    cases: int = 50,
    seed: int = 0,
    timeout: int = 60,
    rtol: float | None = None,
    atol: float | None = None,
) -> dict[str, int]:
    """Runs every variant on the CPU device, checked, on calls that are made up from its contract.

    Raises a `KernelError` for a memory bug, a race, or a result unlike that of `reference`, which is called as the
    kernel is, on NumPy arrays. Raises an `Error` for code that cannot run, unless `excuse` names its kernel or its
    target, or is "all". Returns how many calls each variant passed. `gpu`, such as "sm_90", takes only that GPU's code.
    `values` confines symbols, scalars and tensors: `{"n": 100, "ids": "0..n", "bias": None}`.
    """
    import tempfile

    if not isinstance(target, (Package, Kernel)):
        raise TypeError(f"check takes a package or a kernel, but got {target!r}")
    if reference is not None and not (callable(reference) and isinstance(target, Kernel)):
        raise TypeError("a reference is a function, and stands for one kernel")
    native = target._package if isinstance(target, Kernel) else target.__native__
    options = {"variant": variant, "target": gpu, "cases": cases, "seed": seed, "timeout": timeout}
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    flags += [f"--excuse={name}" for name in ([excuse] if isinstance(excuse, str) else excuse)]
    words = [target.__name__] if isinstance(target, Kernel) else []
    words += [f"{name}={_text(name, value)}" for name, value in (values or {}).items()]
    judge = None
    if reference is not None:
        from crosswarp._reference import Comparison

        judge = Comparison(reference, rtol, atol)
        flags.append("--_compare")
    with tempfile.TemporaryDirectory(prefix="crosswarp-") as folder:
        file = Path(folder, f"{native.name}.cwk")
        file.write_bytes(native.data())
        reports, complaint = _run([*flags, "--", str(file), *words], judge)

    unrun = [f"{report.title}: not run: {report.text}" for report in reports if report.status == "not run"]
    if failed := [report for report in reports if report.status == "failed"]:
        error = KernelError("\n".join([*(_failure(report, judge is not None) for report in failed), *unrun]))
        error.kernel, error.argument = f"{native.name}.{failed[0].kernel}", failed[0].argument or None
        raise error
    if unrun:
        raise Error(
            "\n".join(
                [*unrun, "What was not run has not passed. To allow that, give excuse= its kernel or its target."]
            )
        )
    if complaint:
        raise Error(complaint)
    return {report.title: int(report.cases) for report in reports if report.status == "passed"}


def _text(name: str, value: object) -> str:
    if isinstance(value, range):
        if value.step != 1:
            raise ValueError(f"values: {name} is {value!r}, but a range must have a step of 1")
        return f"{value.start}..{value.stop}"
    if isinstance(value, (tuple, list)):
        if name != "..." and not name.endswith(".stride"):
            raise TypeError(f'values: {name} is {value!r}, but a range is written as range(0, 9) or "0..n"')
        return ",".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value)


def _failure(report: _Report, has_reference: bool) -> str:
    words = [report.kernel, *["reference"] * has_reference, f"values={report.values!r}", f"variant={report.variant}"]
    words += [f"gpu={report.gpu!r}"] if report.gpu else []
    call = ", ".join([*words, "cases=1", *[f"seed={report.seed}"] * (report.seed != "0")])
    return f"{report.title}: {report.text}\nrepeat: cw.check({call})".replace("\n", "\n  ")


def _run(words: list[str], judge: Judge | None) -> tuple[list[_Report], str]:
    """Gives what it found, and why it stopped or failed, if it did."""
    import subprocess
    import tempfile

    command = [str(Path(__file__).with_name("bin") / "crosswarp"), "check", "--_messages", *words]
    reports = []
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        assert process.stdin is not None and process.stdout is not None
        try:
            for message in _messages(process.stdout):
                if message[0] == b"call" and judge is not None:
                    _send(process.stdin, judge(message[1:]))
                else:
                    reports.append(_report([field.decode(errors="replace") for field in message]))
            process.wait()
        finally:
            process.kill()
        errors.seek(0)
        printed = errors.read().decode(errors="replace").strip().removeprefix("error: ")
    if process.returncode == 0:
        return reports, ""
    return reports, printed.partition("\nRun with --help")[0] or f"the check ended with status {process.returncode}"


def _report(fields: list[str]) -> _Report:
    status, kernel, variant, title, cases, text, argument, seed, gpu, *settings = fields
    values = dict(zip(settings[::2], settings[1::2]))
    return _Report(status, kernel, variant, title, cases, text, argument, seed, gpu, values)


# runtime/check/channel.h has the form of a message.
def _messages(stream: IO[bytes]) -> Iterator[list[bytes]]:
    while sizes := stream.readline().split():
        yield [stream.read(int(size)) for size in sizes]


def _send(stream: IO[bytes], texts: tuple[str, ...]) -> None:
    fields = [text.encode() for text in texts]
    stream.write(b" ".join(b"%d" % len(field) for field in fields) + b"\n" + b"".join(fields))
    stream.flush()
