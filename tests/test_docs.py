"""Code in the docs is code that the tests build and run. A fenced block that is not `text` follows one of these lines:

<!-- file: PATH -->     It is part of that file.
<!-- write: NAME -->    It is written to that file, in a folder that the page's blocks share.
<!-- append: NAME -->   It is added to the end of that file.
<!-- run: FOLDER -->    It is run there, after FOLDER, if one is named, has been copied in. The output that a console
                        or pycon block shows must match, where `...` is any text. A page's python and pycon blocks run
                        in one interpreter, after its other blocks, so that one build serves them all.
<!-- tested: PATH -->   It builds Crosswarp itself, or needs a GPU. That file does the same.
"""

import os
import re
import runpy
import shutil
import subprocess
import textwrap

import pytest
from support.layout import ROOT
from support.signing import minisign_program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:^<!-- (\w+):? ?(\S*) -->\n)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def stripped(text):
    return "\n".join(line.strip() for line in textwrap.dedent(text).strip().splitlines())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    numbered = {f"{name}-{names[:i].count(name)}".removesuffix("-0") for i, name in enumerate(names)}
    return numbered | set(re.findall(r'<a id="([\w-]+)">', page.read_text()))


def run(commands, folder):
    env = os.environ | {"CROSSWARP_HOME": str(folder.parent / "home")}
    if "minisign" in commands:
        env["PATH"] += f":{minisign_program().parent}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["sh", "-ec", commands], cwd=folder, env=env, text=True, **pipes)


def run_console(session, folder):
    for command, wanted in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE):
        result = run(command, folder)
        printed = re.sub(r"^(compiling|note:) .*\n", "", result.stdout, flags=re.MULTILINE)
        pattern = ".*".join(map(re.escape, wanted.split("...")))
        assert re.fullmatch(pattern, printed, re.DOTALL), f"$ {command}\n{printed}"
        assert (result.returncode != 0) == bool(re.search("error|Error|FAILED", wanted)), command


def run_python(blocks, folder):
    (folder.parent / "examples.txt").write_text("\n".join(blocks))
    result = run("python3 -m doctest -o ELLIPSIS ../examples.txt", folder)
    assert result.returncode == 0, result.stdout


@each_page
def test_examples_are_real(page, tmp_path):
    folder = tmp_path / "page"
    folder.mkdir()
    (tmp_path / "home").mkdir()
    (tmp_path / "home/cache").symlink_to(os.environ["CROSSWARP_HOME"] + "/cache")
    python = []
    for mark, path, language, code in BLOCK.findall(page.read_text()):
        if mark == "file":
            assert stripped(code) in stripped((ROOT / path).read_text()), f"{path} does not hold:\n{code}"
        elif mark == "write":
            (folder / path).write_text(code)
        elif mark == "append":
            (folder / path).write_text((folder / path).read_text() + "\n" + code)
        elif mark == "run":
            if path:
                shutil.copytree(ROOT / path, folder, dirs_exist_ok=True)
            if language == "console":
                run_console(code, folder)
            elif language == "pycon":
                python.append(code)
            elif language == "python":
                python.append(f">>> exec({code!r})\n")
            else:
                result = run(code, folder)
                assert result.returncode == 0, result.stdout
        elif mark == "tested":
            assert (ROOT / path).is_file()
        else:
            assert language == "text", f"nothing runs:\n{code}"
    if python:
        run_python(python, folder)


@each_page
def test_links_lead_somewhere(page):
    assert page.read_text().startswith("# ")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_chart_shows_the_figures_in_the_tables():
    draw = runpy.run_path(str(ROOT / "benchmarks/chart.py"))["draw"]
    chart = (ROOT / "docs/launch.svg").read_text()
    assert "cuLaunchKernel" in chart
    assert chart == draw((ROOT / "docs/performance.md").read_text()), "run benchmarks/chart.py"
