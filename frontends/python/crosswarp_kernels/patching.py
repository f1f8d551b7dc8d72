"""Wraps a compiler's own functions for a while."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch


def around(owner: object, name: str, wrapper: Callable[..., Any]) -> AbstractContextManager[object]:
    """Until it is left, a call of `owner.name` goes to `wrapper`, with the original as its first argument."""
    original = getattr(owner, name)
    return patch.object(owner, name, lambda *arguments, **keywords: wrapper(original, *arguments, **keywords))
