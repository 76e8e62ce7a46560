#!/usr/bin/env python3
"""Times `auto` beside its baselines and peers, whole process against whole process, and writes the table."""
import argparse
import csv
import dataclasses
import importlib.metadata
import json
import math
import os
import pathlib
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from typing import Iterator, Optional

HERE = pathlib.Path(__file__).resolve().parent
LADDER = HERE.parent.parent / "instances" / "ladder"
JOINT_LADDER = LADDER.with_name("ladder-joint")
SCIPY_LIMIT = 600
REPEATS = 3


@dataclasses.dataclass
class Run:
    seconds: float
    mebibytes: float
    status: str = "unknown"
    cost: Optional[float] = None
    bound: Optional[float] = None
    note: Optional[str] = None

    def __str__(self) -> str:
        if self.status == "optimal":
            return f"{self.seconds:.3g} s"
        if self.note and self.note.startswith("too large"):
            return "too large"
        if not self.cost:
            return "no plan"
        gap = 100 * (1 - (self.bound or 0) / self.cost)
        return f"gap {gap:.2g}%" if gap < 99 else "no bound"


def measure(command: list[object], limit: float) -> Run:
    """Runs a command that prints an answer as JSON, or only the optimum. One that overruns is killed."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=subprocess.DEVNULL)
        killer = threading.Timer(1.5 * limit + 20, process.kill)
        killer.start()
        usage = os.wait4(process.pid, 0)[2]
        process.returncode = 0
        run = Run(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
        killer.cancel()
        output.seek(0)
        lines = output.read().splitlines()
    answer = json.loads(lines[-1]) if lines else {}
    if isinstance(answer, float):
        answer = {"status": "optimal", "cost": answer, "bound": answer}
    return dataclasses.replace(run, **{key: answer[key] for key in ("status", "cost", "bound", "note") if key in answer})


class Comparison:
    def __init__(self, options: argparse.Namespace, scratch: pathlib.Path) -> None:
        self.options, self.scratch = options, scratch
        self.faults: list[str] = []

    def call(self, *words: object) -> bool:
        return subprocess.run([self.options.binary, *map(str, words)], capture_output=True).returncode == 0

    def solve(self, path: pathlib.Path, problem: str, solver: str = "auto") -> Run:
        limits = ["--time-limit", self.options.limit, "--threads", self.options.threads]
        command = [self.options.binary, "solve", path, "--problem", problem, "--solver", solver, "--json", *limits]
        runs = [measure(command, self.options.limit)]
        while len(runs) < REPEATS and runs[0].seconds < 1.5:
            runs.append(measure(command, self.options.limit))
        return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]

    def generate(self, family: str, size: int, *knobs: str) -> pathlib.Path:
        path = self.scratch / "instance.json"
        if not self.call("generate", family, "--size", size, "--seed", 1, "--out", path, *knobs):
            sys.exit(f"could not generate {family} at {size}")
        return path

    def hold_together(self, name: str, runs: list[Run]) -> None:
        costs, bounds = [run.cost for run in runs if run.cost is not None], [run.bound or 0 for run in runs]
        if costs and max(bounds) > min(costs) * (1 + 1e-5):
            self.faults.append(f"{name}: a bound of {max(bounds)} is above a cost of {min(costs)}")

    def projects(self) -> Iterator[list[str]]:
        yield ["`project-composable` on", "100,000", "1,000,000", "Ratio", "Peak MiB", "SciPy at 100,000"]
        for topology in ("plane", "sparse"):
            path = self.generate("project-uniform", 100_000, "--topology", topology)
            small, peer = self.solve(path, "project-composable"), "–"
            if topology == "plane":
                scipy = measure([sys.executable, HERE / "scipy_project.py", path], SCIPY_LIMIT)
                self.hold_together("SciPy", [small, scipy])
                peer = f"{scipy} ({scipy.seconds / small.seconds:.1f}×)"
            large = self.solve(self.generate("project-uniform", 1_000_000, "--topology", topology), "project-composable")
            yield [topology, str(small), str(large), f"{large.seconds / small.seconds:.1f}", f"{large.mebibytes:.0f}", peer]

    def noncomposable(self) -> Iterator[list[str]]:
        yield ["Problem", "Family", "Queries", "`auto`", "Exponent from an eighth of that size"]
        for problem, family, size in [
            ("project-noncomposable", "project-uniform", 100_000),
            ("select-noncomposable", "select-nested", 20_000),
            ("select-noncomposable", "select-boxes", 20_000),
        ]:
            sizes = [size // 8, size // 4, size // 2, size]
            runs = [self.solve(self.generate(family, each), problem) for each in sizes]
            fit = statistics.linear_regression([math.log(it) for it in sizes], [math.log(it.seconds) for it in runs])
            yield [f"`{problem}`", family, f"{size:,}", str(runs[-1]), f"{fit.slope:.2f}"]

    def covers(self) -> Iterator[list[str]]:
        files = sorted(pathlib.Path(self.options.data).glob("orlib-scp/scp[456a-e]*.txt")) if self.options.data else []
        if not files:
            return
        yield ["OR-Library sets 4-6 and A-E", "Files", "Proved", "Total time"]
        runs: dict[str, list[Run]] = {"auto": [], "ilp-textbook": []}
        for file in files:
            self.call("import", "orlib", file, "--out", self.scratch / "cover.json")
            for solver, own in runs.items():
                own.append(self.solve(self.scratch / "cover.json", "select-composable", solver))
            self.hold_together(file.name, [own[-1] for own in runs.values()])
        for solver, own in runs.items():
            proved = sum(run.status == "optimal" for run in own)
            yield [f"`{solver}`", str(len(own)), str(proved), f"{sum(run.seconds for run in own):.3g} s"]

    def ladder(self) -> Iterator[list[str]]:
        yield ["Instance", "Problem", "`auto`", "Peak MiB", "`dp-plain`", "`ilp-textbook`", "SCIP", "CP-SAT"]
        entries = []
        for folder in (LADDER, JOINT_LADDER):
            with open(folder / "optima.csv", newline="", encoding="utf-8") as table:
                entries += [{**entry, "path": folder / entry["file"]} for entry in csv.DictReader(table)]
        entries.sort(key=lambda entry: re.sub(r"\d+", lambda it: it[0].zfill(9), entry["file"]))
        for entry in (entry for entry in entries if re.search(self.options.match, entry["file"])):
            path, problem, model = entry["path"], entry["problem"], self.scratch / "model.mps"
            auto = self.solve(path, problem)
            plain = self.solve(path, problem, "dp-plain") if "flat" in path.name else None
            rivals = [self.solve(path, problem, "ilp-textbook")]
            if self.call("export", path, "--problem", problem, "--out", model):
                limits = [self.options.limit, self.options.threads]
                rivals += [measure([sys.executable, HERE / "mip.py", it, model, *limits], limits[0]) for it in ("scip", "cp-sat")]
            self.hold_together(path.name, [auto, *rivals, *([plain] if plain else [])])
            cells = [*map(str, rivals), "too large", "too large"][:3]
            yield [path.stem, f"`{problem}`", str(auto), f"{auto.mebibytes:.0f}", str(plain or "–"), *cells]


def setting(options: argparse.Namespace) -> str:
    info = pathlib.Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("pyscipopt", "ortools", "scipy"))
    return (
        f"{found[1] if found else platform.machine()}, {options.threads} threads, {options.limit:g} s a run; {versions}.\n"
        "A time is that of the whole process to a proof; of runs under 1.5 s, the median of three. Without a proof, a\n"
        "cell gives the solver's own gap at the limit. SCIP and CP-SAT read the exported textbook model, and the export\n"
        "is not counted against them. SCIP's search uses one of its threads.\n"
    )


def main() -> None:
    parts = ["projects", "noncomposable", "covers", "ladder"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--out", type=pathlib.Path, required=True, help="the Markdown file to write")
    parser.add_argument("--data", default="", help="the folder that holds orlib-scp")
    parser.add_argument("--limit", type=float, default=60, help="seconds a run")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--match", default="", help="only the ladder files that this regular expression finds")
    options = parser.parse_args()
    lines = [setting(options)]
    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(options, pathlib.Path(scratch))
        for part in options.parts:
            for number, cells in enumerate(getattr(comparison, part)()):
                lines.append(f"| {' | '.join(cells)} |" + ("\n|" + "---|" * len(cells) if number == 0 else ""))
                print(lines[-1], flush=True)
            lines.append("")
    options.out.parent.mkdir(parents=True, exist_ok=True)
    options.out.write_text("\n".join(lines + comparison.faults), encoding="utf-8")
    print(f"The table is {options.out}")
    sys.exit("\n".join(comparison.faults) or None)


if __name__ == "__main__":
    main()
