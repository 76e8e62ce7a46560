#!/usr/bin/env python3
"""Times certificates on generated instances, five seeds each, and prints the table of docs/figures.md."""

import argparse
import pathlib
import statistics
import subprocess
import tempfile

import certify

SEEDS = range(1, 6)
SECONDS = 60.0
# The problem, and the words of `generate`.
ROWS = [
    ("project-composable", "project-uniform --size 5000"),
    ("project-noncomposable", "project-uniform --size 5000 --topology sparse --asymmetry 0.5"),
    ("select-noncomposable", "select-nested --size 5000"),
    ("select-carved", "select-boxes --size 100"),
    ("select-composable", "select-boxes --size 50"),
    ("project-relayed", "project-cube --size 12"),
    ("join", "join-clique --size 14"),
    ("join", "join-shared --size 100"),
    ("placement", "placement-fog --size 20 --tightness 0.3"),
    ("joint", "joint-mixed --size 50"),
    ("joint", "joint-mixed --size 8 --tightness 0.6"),
]


def measure(program: str, problem: str, recipe: str, seed: int) -> certify.Result:
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch)
        instance = folder / "instance.json"
        command = [program, "generate", *recipe.split(), f"--seed={seed}", f"--out={instance}"]
        subprocess.run(command, check=True, capture_output=True)
        result = certify.certify(certify.Case("case", problem, instance, 0.0, float("inf")), program, SECONDS, folder)
    if result.fault:
        raise SystemExit(f"{recipe} with seed {seed}: {result.fault}")
    return result


def median_and_worst(figures: list[float]) -> str:
    return f"{statistics.median(figures):.2g}; {max(figures):.2g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="a release build of streamgrid")
    program = parser.parse_args().program
    print("| Problem | Instance | Certified | `solve` (s) | `check` (s) | MB |\n|---|---|---|---|---|---|")
    for problem, recipe in ROWS:
        results = [measure(program, problem, recipe, seed) for seed in SEEDS]
        cells = [
            f"`{problem}`",
            f"`{recipe}`",
            str(sum(result.status in certify.CERTIFIED for result in results)),
            median_and_worst([result.solve_seconds for result in results]),
            median_and_worst([result.check_seconds for result in results]),
            median_and_worst([result.size / 1e6 for result in results]),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
