"""Installs the committed tree in each way that the manual names, and runs a benchmark from an empty folder.

The builds share the folder `target`, so HiGHS and the dependencies are compiled once, and streamgrid once for each way.
"""

import os
import pathlib
import subprocess
import sys
import tarfile
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts"))

import toolchain  # noqa: E402

SHARED = {"CARGO_TARGET_DIR": str(ROOT / "target")} | dict(os.environ)


class Installs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)

    def call(self, *words, environment=SHARED):
        subprocess.run(list(map(str, words)), cwd=self.folder, env=environment, check=True)

    def benchmark(self):
        self.call(self.folder / "home" / "bin" / "streamgrid", "bench", "smoke", "--out", "results")
        self.assertIn('"optimal"', (self.folder / "results" / "results.jsonl").read_text(encoding="utf-8"))
        self.assertTrue((self.folder / "results" / "index.html").is_file())

    def pip_install(self, source):
        self.call(sys.executable, "-m", "venv", "home")
        self.call("home/bin/pip", "install", "--quiet", source)
        solve = "import streamgrid as sg; assert sg.solve(sg.generate('join-star', 4), 'join').status == 'optimal'"
        self.call("home/bin/python", "-c", solve)
        self.benchmark()

    def cargo_install(self, *source):
        # Unlike pip, cargo leaves CMake and libclang to the user.
        self.call(
            "cargo", "install", "--locked", "--root", "home", *source, environment=toolchain.environment() | SHARED
        )
        self.benchmark()

    def test_pip_from_the_checkout(self):
        self.pip_install(ROOT)

    def test_pip_from_a_git_url(self):
        self.pip_install(f"git+{ROOT.as_uri()}")

    def test_pip_from_the_wheel(self):
        (wheel,) = (ROOT / "out" / "wheel").glob("*-abi3-*.whl")
        self.pip_install(wheel)

    def test_cargo_from_a_git_url(self):
        self.cargo_install("--git", ROOT.as_uri())

    def test_cargo_from_the_packaged_crate(self):
        package = ["cargo", "package", "--locked", "--no-verify", "--manifest-path", ROOT / "Cargo.toml"]
        self.call(*package, "--target-dir", "packed")
        (crate,) = (self.folder / "packed" / "package").glob("*.crate")
        with tarfile.open(crate) as archive:
            archive.extractall(self.folder, filter="data")
        self.cargo_install("--path", crate.stem)


if __name__ == "__main__":
    unittest.main()
