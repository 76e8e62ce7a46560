"""Python values as the JSON and the words that the native half reads."""

import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .errors import InputError

StrPath = str | os.PathLike[str]


def plain(value: Any, place: str = "") -> Any:
    """Returns `value` without NumPy's types and paths. Refuses what JSON has no way to say."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item, f"{place}.{key}".lstrip(".")) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, f"{place}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, float) and value - value != 0:
        cause = f"must be a finite number, but is {value}; leave out a limit that is infinite"
    elif value is None or isinstance(value, str | int | float):
        return value
    else:
        cause = f"must be a number, a text, a list or a dictionary, but is a {type(value).__name__}"
    raise InputError(f"{place}: {cause}", None, place, cause)


def dumps(value: Any) -> str:
    return json.dumps(plain(value))


def word(value: Any) -> str:
    """Returns `value` as the command line would get it."""
    value = plain(value)
    return value if isinstance(value, str) else json.dumps(value)


def write_whole(path: StrPath, content: bytes) -> None:
    """Leaves either the old file or all of the new one."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
