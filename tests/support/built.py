"""Writes contracts, and looks inside the packages that they build."""

import json
import shlex

from support.projects import PACKAGE_TABLE, crosswarp


def kernel(source, signature, entry=None, more="", launch="block = 32\ngrid = 1"):
    """One [[kernel]] table."""
    call = f"entry = {json.dumps(entry)}\n" if entry else ""
    name = json.dumps(source, ensure_ascii=False)
    return f"[[kernel]]\nsource = {name}\nsignature = {json.dumps(signature)}\n{call}{launch}\n{more}\n"


def project(*kernels, targets=("sm_80",)):
    return {"crosswarp.toml": PACKAGE_TABLE.replace('["sm_80"]', json.dumps(targets)) + "".join(kernels)}


def counting(folder, program):
    """A script that runs `program`, and the file to which it adds a line each time."""
    script, log = folder / "counting", folder / "runs"
    script.write_text(f'#!/bin/sh\necho run >> {shlex.quote(str(log))}\nexec {shlex.quote(program)} "$@"\n')
    script.chmod(0o755)
    return str(script), log


class Built:
    def __init__(self, package):
        self.folder = package.with_suffix("")
        result = crosswarp("unpack", package, "-o", self.folder)
        assert result.returncode == 0, result.stderr
        self.manifest = json.loads((self.folder / "manifest.json").read_text())

    def contents(self):
        """The manifest and every image, unpacked."""
        return b"".join(path.read_bytes() for path in self.folder.iterdir())

    def variants(self, name):
        return next(kernel for kernel in self.manifest["kernels"] if kernel["name"] == name)["variants"]

    def variant(self, name):
        (only,) = self.variants(name)
        return only

    def fields(self, name):
        """(offset, dtype, text) of each value that the entry is passed."""
        return [(field["offset"], field["dtype"].lower(), field["text"]) for field in self.variant(name)["fields"]]

    def images(self, name):
        images = [self.manifest["images"][index] for variant in self.variants(name) for index in variant["images"]]
        return sorted((image["kind"].lower(), image["target"]) for image in images)

    def ptx(self, name, variant=0):
        indexes = self.variants(name)[variant]["images"]
        return next(path for index in indexes for path in self.folder.glob(f"{index}.*.ptx")).read_text()
