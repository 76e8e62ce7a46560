"""What the tests of the package share. They run against the installed wheel."""

import contextlib
import csv
import pathlib
import subprocess
import sys
import tempfile
import time
import unittest
import warnings

import streamgrid as sg

ROOT = pathlib.Path(__file__).resolve().parents[2]
CASES = ROOT / "instances" / "cases"
# No solver proves it soon.
HARD = ROOT / "instances" / "ladder" / "placement-100x60-51.json"


def known_optima():
    with open(CASES / "optima.csv", encoding="utf-8") as table:
        return list(csv.DictReader(table))


def narrow_shortcut():
    """A source on `a` and a sink on `c`. The direct link is cheap, and too narrow."""
    builder = sg.Builder()
    a, b, c = (builder.node(name) for name in "abc")
    builder.link(a, c, 1, bandwidth=5)
    builder.link(a, b, 2)
    builder.link(b, c, 2)
    builder.operator("out", "sink", [builder.operator("in", "source", at=a, rate=10, width=1)], at=c)
    return builder


class Case(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("ignore", sg.InstanceWarning)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    @contextlib.contextmanager
    def refused(self, *parts, kind=sg.InputError):
        with self.assertRaises(kind) as caught:
            yield caught
        for part in parts:
            self.assertIn(part, str(caught.exception))

    def python(self, *words):
        done = subprocess.run([sys.executable, *map(str, words)], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def eventually(self, has_come):
        for _ in range(6000):
            if has_come():
                return
            time.sleep(0.02)
        self.fail("it never came")
