import json
import os
import pathlib
import re
import subprocess
import sys
import threading
import time

import nbclient
import nbformat

import streamgrid as sg
from support import CASES, ROOT, Case, narrow_shortcut

EXAMPLES = ROOT / "examples" / "python"


def from_source(instance, context):
    feeds = [{"query": query, "from": "source"} for view in instance.sharing(context.problem) for query in view.queries]
    return {"feeds": feeds}


class Bench(Case):
    def test_functions_run_under_the_limits_and_checks_of_any_solver(self):
        def detour(instance, label="plain"):
            print("this is no message to the parent")
            return sg.route(instance, [0, 2])

        def cheat(instance):
            return [0, 2]

        def crash(instance, context):
            context.offer(sg.route(instance, [0, 2]))
            raise KeyError("oops")

        def sleep(instance, context):
            context.offer(sg.route(instance, [0, 2]))
            time.sleep(1000)

        def hoard(instance):
            kept = b"x" * 2**30
            time.sleep(len(kept))

        run = {"problem": "placement", "files": [narrow_shortcut().build()]}
        swept = {"solvers": ["auto", detour, cheat, crash, hoard], "parameters": {"detour": {"label": ["a", "b"]}}}
        runs = [run | swept, run | {"solvers": [sleep], "time_limit": 2}]
        results = sg.bench({"time_limit": 600, "memory_limit": "500MiB", "runs": runs}, self.folder, quiet=True)
        table = results.table().set_index("solver").fillna({"cost": 0})
        self.assertEqual(
            {solver: (row["ended"], row["cost"]) for solver, row in table.iterrows()},
            {
                "auto": ("finished", 40),
                "detour label=a": ("finished", 40),
                "detour label=b": ("finished", 40),
                "cheat": ("rejected", 0),
                "crash": ("crashed", 40),
                "hoard": ("memory", 0),
                "sleep": ("timeout", 40),
            },
        )
        self.assertEqual(table.loc["detour label=a", "excess"], 0)
        self.assertRegex((self.folder / "results.jsonl").read_text(), r"KeyError: 'oops' \(line \d+, in crash\)")
        self.assertIn("detour", results.report.read_text(encoding="utf-8"))

    def test_runs_are_resumed_until_the_function_changes(self):
        def rows_after(constant):
            def mine(instance):
                return sg.route(instance, [0, constant])

            run = {"problem": "placement", "files": [narrow_shortcut().build()], "solvers": [mine]}
            sg.bench({"runs": [run]}, self.folder, quiet=True)
            return len((self.folder / "results.jsonl").read_text().splitlines())

        self.assertEqual([rows_after(2), rows_after(2), rows_after(1)], [1, 1, 2])

    def test_files_are_relative_to_the_working_folder(self):
        case = os.path.relpath(CASES / "one-way-latency.json")
        run = {"problem": "project-composable", "files": [case], "solvers": ["auto"]}
        self.assertEqual(sg.bench({"runs": [run]}, self.folder / "out", quiet=True).table()["cost"].tolist(), [4])

    def test_mistakes_are_raised_with_their_message(self):
        run = {"problem": "join", "family": "join-star", "sizes": [3], "seeds": [1], "solvers": ["gredy"]}
        with self.refused('did you mean "greedy"?'):
            sg.bench({"runs": [run]}, self.folder)
        lock = threading.Lock()
        with self.refused("cannot be sent"):
            sg.bench("smoke", self.folder, [lambda instance: lock])

    def test_the_hunt_finds_where_a_function_loses_or_breaks(self):
        catch = sg.hunt(from_source, "select-noncomposable", steps=150, symmetric=True, time_limit=600)
        self.assertGreater(catch.ratio, 1)
        self.assertEqual(sg.solve(catch.instance, "select-noncomposable", from_source).cost, catch.cost)
        with self.refused("ZeroDivisionError", kind=sg.FaultError):
            sg.hunt(lambda instance: 1 / 0, "join", out=self.folder / "broke.json")
        self.assertTrue(sg.load(self.folder / "broke.json").queries)

    def test_the_command_runs_the_benchmark_from_any_folder(self):
        # A worker must not take this for the standard module.
        (self.folder / "signal.py").write_text("raise SystemExit(9)")
        command = [pathlib.Path(sys.executable).with_name("streamgrid"), "bench", "smoke", "--out", "results"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("optimal", set(sg.load_results(self.folder / "results")["status"]))


class Examples(Case):
    def excess(self, script, solver, problem, instance):
        instance.save(self.folder / "i.json")
        words = ["solve", "i.json", "--problem", problem, "--solver", solver, "--json"]
        return json.loads(self.python(EXAMPLES / script, *words))["cost"] / sg.solve(instance, problem).cost - 1

    def test_the_genetic_algorithm_comes_near_the_optimum(self):
        self.assertLess(
            self.excess("genetic_placement.py", "genetic", "placement", sg.generate("placement-fog", 12)), 0.1
        )

    def test_the_sharing_heuristic_comes_near_the_optimum(self):
        self.assertLess(self.excess("joint_sharing.py", "reuse", "joint", sg.generate("joint-mixed", 4)), 0.25)

    def test_the_code_in_the_manual_runs(self):
        manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
        (self.folder / "manual.py").write_text("".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
        self.assertRegex(self.python("manual.py"), r"best_of +feasible")

    def test_a_script_is_its_own_worker(self):
        run = "problem = 'placement'\nfamily = 'placement-fog'\nsizes = [6]\nseeds = [1]\nsolvers = ['genetic']"
        (self.folder / "suite.toml").write_text(f"[[runs]]\n{run}")
        self.python(EXAMPLES / "genetic_placement.py", "bench", "suite.toml", "--out", "out")
        self.assertEqual(sg.load_results(self.folder / "out")["status"].tolist(), ["feasible"])

    def test_the_notebook_goes_from_a_drawing_to_a_figure(self):
        notebook = nbformat.read(EXAMPLES / "question_to_figure.ipynb", as_version=4)
        nbclient.NotebookClient(notebook, resources={"metadata": {"path": self.folder}}).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        kinds = {kind for output in outputs for kind in output.get("data", ())}
        self.assertLessEqual({"image/svg+xml", "text/html", "image/png"}, kinds)
