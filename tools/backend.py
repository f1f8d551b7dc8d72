"""The build backend that pip calls: it fetches the pinned toolchain, and hands over to scikit-build-core."""

from __future__ import annotations

import os

from packaging.tags import sys_tags
from scikit_build_core import build as scikit_build
from scikit_build_core.build import build_sdist, get_requires_for_build_sdist

from tools.toolchain import RATTLER, activation, conda_manager, ensure_build_toolchain

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

Settings = dict[str, list[str] | str]

# That of the toolchain's sysroot. The product needs nothing but its C library.
PLATFORM = "manylinux_2_28_x86_64"


def tagged(settings: Settings | None) -> Settings:
    tag = next((tag for tag in sys_tags() if tag.platform == PLATFORM), None)
    if tag is None:
        raise SystemExit("Crosswarp needs Linux on x86-64, with glibc 2.28 or later.")
    return {"wheel.tags": str(tag), **(settings or {})}


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Settings | None = None) -> str:
    """Needs no toolchain, so that pip can resolve what it is asked for first."""
    without_cmake = tagged(config_settings) | {"wheel.cmake": "false", "wheel.platlib": "true"}
    return scikit_build.prepare_metadata_for_build_wheel(metadata_directory, without_cmake)


def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    """CMake and Ninja come with the toolchain. An isolated build has no pip with which to fetch its installer."""
    return [] if conda_manager() else [RATTLER]


def build_wheel(
    wheel_directory: str, config_settings: Settings | None = None, metadata_directory: str | None = None
) -> str:
    prefix = ensure_build_toolchain()
    os.environ.update(activation(prefix), CMAKE_EXECUTABLE=str(prefix / "bin/cmake"))
    return scikit_build.build_wheel(wheel_directory, tagged(config_settings), metadata_directory)
