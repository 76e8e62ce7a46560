#!/usr/bin/env python3
"""Hunts for each heuristic's worst instance, and keeps it in instances/worst if it beats the one there.

Usage: hunt_all.py PROGRAM [SECONDS_EACH] [SEED]
"""
import json
import pathlib
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

FOLDER = pathlib.Path(__file__).resolve().parent.parent / "instances" / "worst"
# Their proven bounds hold on symmetric networks, so that is where a comparison means something.
SYMMETRIC = {("project-relayed", "mst-overlay"), ("project-relayed", "path-insertion")}


def main(program: str, seconds: str = "20", seed: str = "0") -> None:
    def ask(*words: object):
        return json.loads(subprocess.run([program, *map(str, words), "--json"], stdout=subprocess.PIPE).stdout)

    def hunt(info: dict) -> str:
        problem, solver = info["problem"], info["name"]
        kept, known = FOLDER / f"{problem}.{solver}.json", 0.0
        if kept.exists():
            cost, optimum = (ask("solve", kept, "--problem", problem, "--solver", it)["cost"] for it in (solver, "auto"))
            known = (cost or 0.0) / optimum
        with tempfile.TemporaryDirectory() as scratch:
            found = pathlib.Path(scratch, "found.json")
            flags = ["--symmetric"] if (problem, solver) in SYMMETRIC else []
            catch = ask("hunt", "--problem", problem, "--solver", solver, "--time-limit", seconds, "--seed", seed, "--out", found, *flags)
            if catch and catch["ratio"] > known:
                known = catch["ratio"]
                shutil.copyfile(found, kept)
        return f"{problem} {solver}: {known:.4f}"

    FOLDER.mkdir(exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        for line in pool.map(hunt, [info for info in ask("solvers") if info["guarantee"] != "exact"]):
            print(line, flush=True)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
