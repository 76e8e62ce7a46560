"""The command line without the rest of the package. It is run as a script, whose folder holds the native module."""

import importlib
import signal
import sys

# Without `site`, a worker starts in a hundredth of a second.
COMMAND = [sys.executable, "-S", "-E", __file__]


def run(native_module: str) -> int:
    # Python's own handler would wait for the native code to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(importlib.import_module(native_module).main(COMMAND, sys.argv[1:], []))


def main() -> int:
    """The `streamgrid` command."""
    return run("streamgrid._native")


if __name__ == "__main__":
    sys.exit(run("_native"))
