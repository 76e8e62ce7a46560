"""Compiles the report's LaTeX with pdflatex, and fails on anything that sticks out of the page."""

import json
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest

from support import ROOT, need, streamgrid

PACKAGES = "texlive-latex-base texlive-latex-recommended poppler-utils"
AWKWARD = r"[a] 50% \input{x} $&#_~^<>|" + '"`--!` Łódź ąð Ωж 東京 ' + "long" * 30


class Latex(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)

    def compile(self, name):
        """Returns the text of each page."""
        command = [need(["pdflatex"], PACKAGES), "-interaction=nonstopmode", "-halt-on-error", f"{name}.tex"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, check=False)
        log = done.stdout.decode(errors="replace")
        self.assertEqual(done.returncode, 0, log[-2000:])
        self.assertEqual(re.findall(r"(?:Overfull|Float too large).*", log), [])
        command = [need(["pdftotext"], PACKAGES), "-layout", f"{name}.pdf", "-"]
        return subprocess.check_output(command, cwd=self.folder, text=True).split("\f")[:-1]

    def compile_tables(self, options):
        tables = sorted((self.folder / "tables").glob("*.tex"))
        inputs = "".join(f"\\input{{tables/{table.name}}}\n" for table in tables)
        preamble = f"\\documentclass[{options}]{{article}}\n\\usepackage{{booktabs,graphicx}}\n"
        (self.folder / "tables.tex").write_text(f"{preamble}\\begin{{document}}\n{inputs}\\end{{document}}\n")
        return self.compile("tables")

    def test_every_table_of_the_reference_run_fits_one_column_and_two(self):
        streamgrid("report", ROOT / "reports" / "reference", "--out", self.folder, "--exports", "true")
        for options in ("11pt", "twocolumn"):
            self.assertIn("Wins", "".join(self.compile_tables(options)))
        self.assertIn("NP-hard", self.compile("report")[0])
        laws = (self.folder / "tables" / "growth-laws-join.tex").read_text()
        self.assertRegex(laws, r"\$n\^\{\d+\.\d\d\}\$")
        self.assertNotIn("textasciicircum", laws)

    def test_any_name_stays_text(self):
        solvers = [("auto", "optimal", 1e-9), (AWKWARD, "feasible", 2e15), ("other", "feasible", 3e15)]
        rows = [
            {"instance": AWKWARD, "problem": "join", "solver": solver, "status": status, "cost": cost}
            | {"bound": None, "gap": None, "seconds": 1, "ended": "finished"}
            for solver, status, cost in solvers
        ]
        (self.folder / "results.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        streamgrid("report", self.folder)
        self.assertIn("[U+6771]", "".join(self.compile_tables("11pt")))
        self.assertIn("[a] 50%", "".join(self.compile("report")))

    def test_the_tutorial_ends_in_one_page_with_its_figures_and_tables(self):
        example = ROOT / "examples" / "paper"
        streamgrid("bench", example / "suite.toml", "--out", self.folder)
        shutil.copy(example / "paper.tex", self.folder)
        [page] = self.compile("paper")
        for part in ("Nearest (ours)", "overlap", "Wins", "Holm"):
            self.assertIn(part, page)


if __name__ == "__main__":
    unittest.main()
