"""The backend of `pip install .`: maturin, with what compiling HiGHS needs."""

import os
import sys
from typing import Any

import maturin
from maturin import build_sdist, get_requires_for_build_sdist, prepare_metadata_for_build_wheel

import toolchain

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    toolchain.require_compilers()
    return [toolchain.WHEELS[wheel] for wheel in toolchain.missing_wheels() if not (toolchain.TOOLS / wheel).exists()]


get_requires_for_build_editable = get_requires_for_build_wheel


def prepare() -> None:
    # After `make`, cargo has its settings, and other values here would compile HiGHS a second time.
    if not toolchain.CONFIG.exists() or not toolchain.SETTINGS.exists():
        os.environ.update(toolchain.environment() | dict(os.environ))
    if toolchain.is_first_build():
        print(toolchain.FIRST_BUILD, file=sys.stderr)


def build_wheel(*arguments: Any, **keywords: Any) -> str:
    prepare()
    return maturin.build_wheel(*arguments, **keywords)


def build_editable(*arguments: Any, **keywords: Any) -> str:
    prepare()
    return maturin.build_editable(*arguments, **keywords)
