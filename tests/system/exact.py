"""Solves the textbook model of each case with SCIP in exact arithmetic, and compares that with the stored optimum."""

import argparse
import csv
import math
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from fractions import Fraction

from support import PROGRAM, ROOT

PREFIX = ROOT / ".tools" / "scip"
# Exact solving came with SCIP 10.
PACKAGE = "scip>=10"
TOLERANCE = 2e-6
# SCIP looks at its clock only now and then.
GRACE_SECONDS = 30

AGREES = "agrees"
TIMED_OUT = "timed out"
NO_MODEL = "has no model"
CONTRADICTS = "CONTRADICTS"
FAILED = "FAILED"


def find_scip() -> str:
    if named := os.environ.get("SCIP"):
        return shutil.which(named) or sys.exit(f"SCIP is set to {named}, which is not a program")
    if found := shutil.which("scip") or shutil.which("scip", path=PREFIX / "bin"):
        return found
    if not shutil.which("micromamba"):
        sys.exit(
            "SCIP 10 or later is missing. Install conda-forge's package scip, and put it on PATH or name it with "
            "SCIP=path. If micromamba is installed, this command does so itself."
        )
    install = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(PREFIX), "--channel", "conda-forge", PACKAGE]
    if subprocess.run(install, check=False).returncode:
        sys.exit("micromamba could not install SCIP")
    return str(PREFIX / "bin" / "scip")


def exact_bound(log: str, side: str, otherwise: float) -> float:
    found = re.search(rf"^Exact {side} Bound *: *([+-]?\d+(?:/\d+)?)$", log, re.MULTILINE)
    return float(Fraction(found[1])) if found else otherwise


def is_above(low: float, high: float) -> bool:
    return low > high * (1 + TOLERANCE)


def judge(log: str, optimum: float) -> tuple[str, str]:
    """An `optimum` of infinity stands for no plan."""
    status = re.search(r"^SCIP Status *: .*\[(.*)\]", log, re.MULTILINE)
    if not status or status[1] not in ("optimal solution found", "infeasible", "time limit reached"):
        return FAILED, log.strip()[-300:]
    if "in exact solving mode" not in log:
        sys.exit("This SCIP does not solve exactly. It must be version 10 or later, and built with exact solving.")
    low = math.inf if status[1] == "infeasible" else exact_bound(log, "Dual", -math.inf)
    high = exact_bound(log, "Primal", math.inf)
    figures = f"SCIP has {low:.12g} to {high:.12g}, and the table {optimum:.12g}"
    if is_above(low, optimum) or is_above(optimum, high):
        return CONTRADICTS, figures
    if status[1] == "time limit reached":
        return TIMED_OUT, figures
    return (AGREES, "") if low == high else (FAILED, f"its exact bounds do not meet: {figures}")


def compare(scip: str, instance: pathlib.Path, problem: str, optimum: float, seconds: float) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        export = [PROGRAM, "export", instance, "--problem", problem, "--out", "model.lp"]
        exported = subprocess.run(export, cwd=scratch, capture_output=True, text=True, check=False)
        if exported.returncode:
            # With status 1 it says why there is no model. Any other is a fault.
            return NO_MODEL if exported.returncode == 1 else FAILED, exported.stderr.strip()
        steps = ["set exact enable TRUE", f"set limits time {seconds}", "read model.lp", "optimize", "quit"]
        command = [scip, *(word for step in steps for word in ("-c", step))]
        try:
            solved = subprocess.run(
                command, cwd=scratch, capture_output=True, text=True, timeout=seconds + GRACE_SECONDS, check=False
            )
        except subprocess.TimeoutExpired:
            return TIMED_OUT, "SCIP passed its limit, and was killed"
    return judge(solved.stdout + solved.stderr, optimum)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="for each case (default: %(default)s)")
    seconds = parser.parse_args().seconds
    if not seconds > 0:
        parser.error("--seconds must be above zero")
    scip = os.path.abspath(find_scip())
    counts: Counter[str] = Counter()
    for table in sorted(ROOT.glob("instances/cases*/optima.csv")):
        for line in csv.DictReader(table.read_text(encoding="utf-8").splitlines()):
            optimum = math.inf if line["optimum"] == "infeasible" else float(line["optimum"])
            outcome, detail = compare(scip, table.parent / line["file"], line["problem"], optimum, seconds)
            counts[outcome] += 1
            if outcome != AGREES:
                print(f"{table.parent.name}/{line['file']} as {line['problem']} {outcome}: {detail}", flush=True)
    outcomes = [AGREES, TIMED_OUT, NO_MODEL, CONTRADICTS, FAILED]
    print(f"{counts.total()} cases; " + ", ".join(f"{outcome.lower()}: {counts[outcome]}" for outcome in outcomes))
    if counts[CONTRADICTS] or counts[FAILED] or not counts[AGREES]:
        sys.exit(1)


if __name__ == "__main__":
    main()
