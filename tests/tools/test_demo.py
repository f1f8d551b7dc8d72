import os
import subprocess

from support.layout import ROOT


def test_demo_calls_every_kernel_from_every_language():
    printed = subprocess.check_output([ROOT / "dev", "demo"], env=os.environ | {"PYTHONPATH": ""}, text=True)
    _, *callers = printed.split("\n== From ")
    assert [(text.split()[0], text.count(": right\n")) for text in callers] == [
        ("C", 4),
        ("C++", 4),
        ("Python", 4),
        ("Rust", 5),
    ]
