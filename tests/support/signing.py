"""Debian's minisign, and keys that it makes."""

import subprocess

import pytest

from tools.debian import ensure_program


def minisign_program():
    program = ensure_program("minisign", "^libsodium[0-9]+$")
    if program is None:
        pytest.skip("needs minisign, or apt to fetch it")
    return program


def minisign(*arguments, typed=""):
    return subprocess.run([minisign_program(), *arguments], input=typed, capture_output=True, text=True)


class Key:
    def __init__(self, folder, name, password=None):
        self.secret, self.public = folder / f"{name}.key", folder / f"{name}.pub"
        options, typed = (["-W"], "") if password is None else ([], f"{password}\n{password}\n")
        made = minisign("-G", *options, "-s", self.secret, "-p", self.public, typed=typed)
        assert made.returncode == 0, made.stderr
        comment, self.text = self.public.read_text().splitlines()
        self.id = comment.split()[-1].zfill(16)


def signature_of(package):
    return package.with_name(package.name + ".minisig")
