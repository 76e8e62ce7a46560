#!/usr/bin/env python3
"""Improves the records of the library's open instances, keeps their plans, and lets every solver try to beat them.

An instance is open if its bound does not meet its cost. Each version of the library that has it gets the same record.
It fails if a record has no plan, or if a solver beats one. The better plan is kept, so run it again.
"""

import argparse
import json
import pathlib
import subprocess
import sys
import tempfile
from typing import Any

import library

PLANS = library.FOLDER / "plans"

Entry = dict[str, Any]


class Record:
    """One instance under one problem, with its entries in all versions."""

    def __init__(self, entries: list[Entry], program: str, scratch: pathlib.Path) -> None:
        self.entries = entries
        self.program = program
        self.problem: str = entries[0]["problem"]
        self.instance = scratch / "instance.json"
        self.found = scratch / "plan.json"
        recipe, digest = library.generate(entries[0], program, self.instance)
        self.name = f"{' '.join(recipe)} as {self.problem}"
        self.kept = PLANS / f"{digest}.{self.problem}.json"
        self.cost: float = min(entry["cost"] for entry in entries)
        self.bound: float = max(entry["bound"] for entry in entries)

    def answer(self, *words: object) -> Any:
        done = subprocess.run([self.program, *map(str, words), "--json"], capture_output=True, text=True, check=False)
        if not done.stdout:
            sys.exit(f"{self.name}: {done.stderr.strip()}")
        return json.loads(done.stdout)

    def kept_cost(self) -> float:
        cost = self.answer("check", self.instance, self.kept)["cost"] if self.kept.exists() else None
        return float("inf") if cost is None else cost

    def solve(self, solver: str, seconds: float, *flags: object) -> bool:
        """Takes on a better plan or bound. Says whether the record was beaten."""
        limits = ["--solver", solver, "--time-limit", seconds, "--out", self.found, *flags]
        answer = self.answer("solve", self.instance, "--problem", self.problem, *limits)
        self.bound = max(self.bound, answer["bound"] or 0)
        cost = answer["cost"]
        if cost is None or cost >= self.kept_cost():
            return False
        plan = json.loads(self.found.read_text())
        plan.pop("usage", None)
        PLANS.mkdir(exist_ok=True)
        self.kept.write_text(json.dumps(plan, separators=(",", ":")) + "\n")
        is_beaten = library.is_above(self.cost, cost)
        self.cost = min(self.cost, cost)
        return is_beaten

    def improve(self, seconds: float) -> None:
        self.solve("auto", seconds, *(["--start", self.kept] if self.kept.exists() else []))

    def faults(self, seconds: float) -> list[str]:
        faults = []
        for solver in self.answer("solvers", "--problem", self.problem):
            if self.solve(solver["name"], seconds):
                faults.append(f"{solver['name']} beats the record")
        if library.is_above(self.kept_cost(), self.cost):
            faults.append(f"no plan is kept that costs {self.cost}")
        if library.is_above(self.bound, self.cost):
            faults.append(f"the bound {self.bound} is above the cost {self.cost}")
        return [f"{self.name}: {fault}" for fault in faults]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="a release build of streamgrid")
    parser.add_argument("--seconds", type=float, default=600, help="of the long run (default: %(default)s)")
    parser.add_argument("--challenge", type=float, default=10, help="seconds of each solver (default: %(default)s)")
    arguments = parser.parse_args()
    shelves = {file: json.loads(file.read_text()) for file in sorted(library.FOLDER.glob("*.json"))}
    by_instance: dict[tuple[str, str], list[Entry]] = {}
    for shelf in shelves.values():
        for entry in shelf["instances"]:
            by_instance.setdefault((entry["problem"], entry["hash"]), []).append(entry)
    faults = []
    for entries in by_instance.values():
        if all(library.is_proved(entry) for entry in entries):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            record = Record(entries, arguments.program, pathlib.Path(scratch))
            record.improve(arguments.seconds)
            faults += record.faults(arguments.challenge)
        print(f"{record.name}: {record.cost:.9g}, gap {1 - record.bound / record.cost:.2%}", flush=True)
        for entry in entries:
            entry.update(cost=record.cost, bound=record.bound)
        for file, shelf in shelves.items():
            library.save(shelf, file)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
