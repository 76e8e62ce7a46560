"""Has an outside checker of the VIPR format read a sample of our proofs. It comes from the crate `feasible`."""

import csv
import functools
import itertools
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import unittest
from fractions import Fraction

from support import PROGRAM, ROOT, streamgrid

CRATE = "feasible"
VERSION = "0.4.0"
PROBLEMS = ["select-composable", "placement", "migration", "joint"]
CASES_OF_EACH = 3
TOLERANCE = 2e-6


@functools.cache
def checker() -> pathlib.Path:
    home = pathlib.Path(os.environ.get("CARGO_HOME") or pathlib.Path.home() / ".cargo")
    pattern = f"registry/src/*/{CRATE}-{VERSION}/tools/vipr_check.py"
    if not any(home.glob(pattern)):
        # This unpacks the crate, and neither fetches its dependencies nor builds it.
        fetch = ["cargo", "info", "--quiet", "--registry", "crates-io", f"{CRATE}@{VERSION}"]
        subprocess.run(fetch, stdout=subprocess.DEVNULL, check=False)
    return next(home.glob(pattern), None) or sys.exit(f"cargo could not fetch the crate {CRATE} {VERSION}")


def cases(problem: str, *, infeasible: bool) -> list[tuple[pathlib.Path, str]]:
    """Each instance with its optimum."""
    found = []
    for table in sorted(ROOT.glob("instances/cases*/optima.csv")):
        for line in csv.DictReader(table.read_text(encoding="utf-8").splitlines()):
            if line["problem"] == problem and (line["optimum"] == "infeasible") == infeasible:
                found.append((table.parent / line["file"], line["optimum"]))
    return found


def affine_plane() -> str:
    """A set cover in OR-Library's format: meet each line of the 3 × 3 plane. That takes 5 points, and its LP only 3."""
    points = list(itertools.product(range(3), repeat=2))
    triples = itertools.combinations(points, 3)
    lines = [triple for triple in triples if all(sum(axis) % 3 == 0 for axis in zip(*triple, strict=True))]
    rows = [f"3 {' '.join(str(points.index(point) + 1) for point in line)}" for line in lines]
    return "\n".join([f"{len(lines)} {len(points)}", "1 " * len(points), *rows, ""])


class Vipr(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)

    def prove(self, instance: pathlib.Path, problem: str) -> str:
        certificate = self.folder / "certificate"
        certificate.unlink(missing_ok=True)
        flags = ["--problem", problem, "--out", self.folder / "plan.json", "--certificate", certificate, "--json"]
        done = subprocess.run([PROGRAM, "solve", instance, *flags], capture_output=True, text=True, check=False)
        # An infeasible instance gives status 1.
        self.assertIn(done.returncode, (0, 1), done.stderr)
        answer = json.loads(done.stdout)
        self.assertTrue(answer["certified_optimal"] or answer["certified_infeasible"], answer)
        return certificate.read_text(encoding="utf-8")

    def prove_affine_plane(self) -> str:
        (self.folder / "plane.txt").write_text(affine_plane())
        streamgrid("import", "orlib", self.folder / "plane.txt", "--out", self.folder / "plane.json")
        return self.prove(self.folder / "plane.json", "select-composable")

    def verdict(self, proof: str) -> str:
        (self.folder / "proof.vipr").write_text(proof, encoding="utf-8")
        command = [sys.executable, checker(), self.folder / "proof.vipr"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stderr), (0 if done.stdout.startswith("VALID") else 1, ""))
        return done.stdout

    def assert_proves(self, proof: str, optimum: float) -> None:
        verdict = self.verdict(proof)
        bound = re.match(r"VALID: objective in \[([-\d/]+),", verdict)
        self.assertTrue(bound, verdict)
        self.assertAlmostEqual(float(Fraction(bound[1])), optimum, delta=TOLERANCE * optimum)

    def test_it_confirms_optima_of_each_problem(self) -> None:
        for problem in PROBLEMS:
            solvable = cases(problem, infeasible=False)
            for part in range(CASES_OF_EACH):
                instance, optimum = solvable[(part + 1) * len(solvable) // CASES_OF_EACH - 1]
                with self.subTest(instance=instance.name, problem=problem):
                    self.assert_proves(self.prove(instance, problem), float(optimum))

    def test_it_confirms_that_there_is_no_plan(self) -> None:
        for problem in ["placement", "joint"]:
            instance, _ = cases(problem, infeasible=True)[0]
            with self.subTest(instance=instance.name, problem=problem):
                self.assertRegex(self.verdict(self.prove(instance, problem)), "^VALID: infeasible")

    def test_it_confirms_a_proof_that_branches(self) -> None:
        proof = self.prove_affine_plane()
        self.assertRegex(proof, r"\{\s+uns\s")
        self.assert_proves(proof, 5)

    def test_it_rejects_a_higher_claim_and_a_branch_that_is_left_open(self) -> None:
        proof = self.prove_affine_plane()
        corruptions = [
            (r"^RTP range \S+ \S+", "RTP range 6 inf", "does not prove"),
            (r"\{\s+uns\s+(\d+\s+\d+)\s+\d+\s+\d+", r"{ uns \1 \1", "not a disjunction"),
        ]
        for pattern, replacement, reason in corruptions:
            corrupted = re.sub(pattern, replacement, proof, count=1, flags=re.MULTILINE)
            self.assertRegex(self.verdict(corrupted), f"^INVALID: .*{reason}")


if __name__ == "__main__":
    unittest.main()
