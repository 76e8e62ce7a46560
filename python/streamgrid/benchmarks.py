"""Suites, hunts and their results, with Python functions among the solvers."""

import contextlib
import glob
import hashlib
import json
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import cloudpickle
import tomli_w

from . import _command, _json, _launch, _native
from ._json import StrPath
from .errors import InputError
from .functions import Function, Registration, version
from .instance import Instance
from .sources import load

if TYPE_CHECKING:
    import pandas as pd

# Starts a process that knows the pickled functions, with the module path of the one that pickled them.
BOOT = """\
import sys; sys.path.pop(0) if sys.path[0] == "" else None
import pickle; stored = open(sys.argv[1], "rb"); sys.path[:] = pickle.load(stored)
from streamgrid.benchmarks import _serve; _serve(sys.orig_argv[:4], sys.argv[2:], pickle.load(stored))"""
# The keys of a suite's runs that hold patterns of files.
PATTERN_KEYS = ("files", "networks", "timelines")


def _registrations(functions: Sequence[Function]) -> list[Registration]:
    return [replace(Registration.of(function), version=version(function)) for function in functions]


def _serve(command: list[str], words: list[str], registrations: list[Registration]) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(command, words, registrations))


def main(solvers: Sequence[Function]) -> NoReturn:
    """Makes the running script the whole command line, with `solvers` beside the built-in ones, and exits.

    Each run of ``bench`` starts the script again, so call this under ``if __name__ == "__main__":``.
    """
    options = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    # A worker may start in another folder.
    script = [os.path.abspath(word) if word == sys.argv[0] and word != "-c" else word for word in options]
    _serve([sys.executable, *script], sys.argv[1:], _registrations(solvers))


@contextlib.contextmanager
def _program(functions: Sequence[Function]) -> Iterator[list[str]]:
    """Gives the command line that knows `functions`."""
    if not functions:
        yield _launch.COMMAND
        return
    with tempfile.NamedTemporaryFile(prefix="streamgrid-", suffix=".pickle") as stored:
        pickle.dump([os.path.abspath(folder) for folder in sys.path], stored)
        registrations = _registrations(functions)
        try:
            cloudpickle.dump(registrations, stored)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"a solver runs in a process of its own, and cannot be sent there: {error}") from error
        stored.flush()
        yield [sys.executable, "-c", BOOT, stored.name]


def _flags(**values: object) -> list[str]:
    words = []
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        if value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={_json.word(value)}")
    return words


@dataclass(frozen=True)
class Results:
    """A folder of results, with its report."""

    folder: Path

    @property
    def report(self) -> Path:
        """The page to open."""
        return self.folder / "index.html"

    def table(self) -> "pd.DataFrame":
        """Returns a row for each run, as load_results does."""
        return load_results(self.folder)


def _write_suite(suite: Mapping[str, Any], folder: Path) -> Path:
    """Paths in `suite` are relative to the working folder, and in the file to `folder`."""

    def moved(path: str) -> str:
        is_kept = os.path.isabs(path) or path.startswith("{data}")
        return path if is_kept else os.path.relpath(Path.cwd() / path, folder.resolve())

    def pattern(entry: Instance | StrPath) -> str:
        if not isinstance(entry, Instance):
            return moved(os.fspath(entry))
        name = "".join(letter if letter.isalnum() or letter in "-=." else "_" for letter in entry.name or "instance")
        file = f"instances/{name[:80]}-{hashlib.sha256(entry._source()).hexdigest()[:8]}.json"
        entry.save(folder / file)
        return glob.escape(file)

    runs = [dict(run) for run in suite.get("runs", ())]
    for run in runs:
        run.update(
            {key: list(map(pattern, run[key])) for key in PATTERN_KEYS if isinstance(run.get(key), list | tuple)}
        )
        if "optima" in run:
            run["optima"] = moved(os.fspath(run["optima"]))
        if isinstance(run.get("solvers"), list | tuple):
            run["solvers"] = [own if isinstance(own, str) else Registration.of(own).name for own in run["solvers"]]
    path = folder / "python-suite.toml"
    _json.write_whole(path, tomli_w.dumps(_json.plain({**suite, "runs": runs})).encode())
    return path


def bench(
    suite: StrPath | Mapping[str, Any],
    out: StrPath,
    solvers: Sequence[Function] = (),
    *,
    jobs: int = 1,
    fresh: bool = False,
    retry: bool = False,
    data: StrPath | None = None,
    quiet: bool = False,
) -> Results:
    """Runs a suite and writes its report, as ``streamgrid bench`` does. Runs that are in `out` are not made again.

    Each run has a process of its own, which is killed at the suite's limits on time and memory.

    Args:
        suite: A suite file, the name of a built-in suite, or a dictionary with the keys of a suite file. In a
            dictionary, ``files`` may hold Instance objects, and ``solvers`` may hold functions.
        out: The folder for the results and the report.
        solvers: Functions that the suite may name.
        jobs: Runs at a time.
        fresh: Discard the results that are in the folder.
        retry: Make again the runs that crashed or were rejected.
        data: The folder that ``{data}`` stands for in the suite.
        quiet: Print no progress.

    Raises:
        InputError: The suite is wrong.
        FaultError: Solvers contradict each other, or a built-in one failed. The report is written all the same.
    """
    functions = list(solvers)
    if isinstance(suite, Mapping):
        functions += [own for run in suite.get("runs", ()) for own in run.get("solvers", ()) if callable(own)]
        suite = _write_suite(suite, Path(out))
    flags = _flags(out=out, jobs=jobs, fresh=fresh, retry=retry, data=data)
    with _program(list(dict.fromkeys(functions))) as command:
        _command.run(["bench", *flags, "--", os.fspath(suite)], command=command, quiet=quiet)
    return Results(Path(out))


def report(folder: StrPath) -> Results:
    """Writes the report for saved results, as ``streamgrid report`` does."""
    _command.run(["report", "--", os.fspath(folder)])
    return Results(Path(folder))


def load_results(folder: StrPath) -> "pd.DataFrame":
    """Returns a row for each run in a folder that bench wrote. It needs pandas.

    The columns are those of ``tables/runs.csv``. Among them are ``instance``, ``problem``, ``solver``, ``status``,
    ``ended``, ``cost``, ``optimum``, ``excess`` (cost / optimum - 1) and ``seconds``.
    """
    import pandas as pd

    table, results = Path(folder, "tables", "runs.csv"), Path(folder, "results.jsonl")
    if not table.exists() or (results.exists() and results.stat().st_mtime_ns > table.stat().st_mtime_ns):
        report(folder)
    texts = dict.fromkeys(("instance", "solver", "note"), str)
    return pd.read_csv(table, dtype=texts, keep_default_na=False, na_values=[""])


@dataclass(frozen=True)
class Catch:
    """The instance on which a solver was furthest from the optimum. `ratio` is cost / optimum."""

    ratio: float
    cost: float
    optimum: float
    instance: Instance


def hunt(
    solver: str | Function,
    problem: str,
    *,
    steps: int | None = None,
    time_limit: float = 60,
    seed: int = 0,
    symmetric: bool = False,
    parameters: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
) -> Catch | None:
    """Searches small instances for the one on which a solver does worst, as ``streamgrid hunt`` does.

    Args:
        solver: The name of a built-in solver, or a function.
        problem: One of PROBLEMS.
        steps: How many instances to try.
        time_limit: Seconds for the whole hunt.
        seed: The same seed and steps give the same instance, unless the time limit strikes.
        symmetric: Try only networks whose links are the same both ways.
        parameters: Values for the parameters that the solver lists.
        out: Where to write the instance. If the solver crashes or breaks a rule, the instance that made it goes there.

    Returns:
        None if no instance had both a plan from the solver and a proved optimum.

    Raises:
        FaultError: The solver raised an exception, or its plan fails the check.
    """
    name, functions = (solver, []) if isinstance(solver, str) else (Registration.of(solver).name, [solver])
    with tempfile.TemporaryDirectory(prefix="streamgrid-") as scratch, _program(functions) as command:
        path = out or Path(scratch, "worst.json")
        words = ["hunt", "--json", *_flags(problem=problem, solver=name, out=path, symmetric=symmetric)]
        words += _flags(steps=steps, time_limit=time_limit, seed=seed)
        words += [f"--parameter={key}={_json.word(value)}" for key, value in (parameters or {}).items()]
        catch = json.loads(_command.run(words, command=command))
        return None if catch is None else Catch(catch["ratio"], catch["cost"], catch["optimum"], load(path))
