"""Runs a command of the command line in a process of its own, so that its signals and its workers are not ours."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from ._launch import COMMAND
from .errors import FaultError, InputError

# The exit statuses up to this one are answers.
NO_PLAN = 1
BAD_INPUT = 2


def run(words: Sequence[str], *, command: Sequence[str] = COMMAND, quiet: bool = True) -> str:
    """Returns the standard output. Unless `quiet`, the remarks go to `sys.stderr` as they come."""
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output,
        subprocess.Popen(
            [*command, *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        remarks: list[str] = []
        failure: list[str] = []
        try:
            for line in process.stderr or ():
                if failure or line.startswith("error: "):
                    failure.append(line.removeprefix("error: "))
                else:
                    remarks = [*remarks[-19:], line]
                    if not quiet:
                        sys.stderr.write(line)
        except BaseException:
            # In a notebook, Ctrl-C may reach only this process.
            process.send_signal(signal.SIGINT)
            try:
                process.wait(timeout=5)
            finally:
                process.kill()
            raise
        status = process.wait()
        output.seek(0)
        answer = output.read()
    # Python itself ends with the status of "no plan" when it cannot start the solvers.
    if status == 0 or (status == NO_PLAN and answer):
        return answer
    message = "".join(failure or remarks).strip() or f"the command ended with status {status}"
    raise InputError(message) if status == BAD_INPUT else FaultError(message)
