"""What the tests that need other programs share."""
import json
import pathlib
import shutil
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "target" / "release" / "streamgrid"


def streamgrid(*words: object, timeout: float = 300) -> str:
    done = subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, timeout=timeout)
    if done.returncode:
        raise AssertionError(f"streamgrid {words} ended with {done.returncode}: {done.stderr}")
    return done.stdout


def rows(path: pathlib.Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def need(names: list[str], packages: str) -> str:
    """The first of `names` that is installed."""
    found = (shutil.which(name) or shutil.which(name, path="/usr/sbin") for name in names)
    return next(filter(None, found), None) or sys.exit(f"{names[0]} is missing. On Debian: apt-get install {packages}")
