import importlib.metadata
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
import xml.etree.ElementTree as xml

import numpy as np

import streamgrid as sg
from support import CASES, HARD, ROOT, Case, known_optima, narrow_shortcut


def cost_in_a_process(solver):
    return sg.solve(sg.generate("placement-fog", size=4, seed=1), "placement", solver=solver, threads=2).cost


class Solving(Case):
    def test_a_forked_child_solves_after_its_parent(self):
        solvers = ["auto", "ilp-textbook"]
        costs = [cost_in_a_process(solver) for solver in solvers]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            np.testing.assert_allclose(pool.map_async(cost_in_a_process, solvers).get(timeout=300), costs, rtol=1e-6)

    def test_the_wheel_has_a_tag_that_an_index_takes(self):
        self.assertRegex(importlib.metadata.distribution("streamgrid").read_text("WHEEL"), "Tag: .*(manylinux|macosx)")

    def test_the_maintained_optimum_is_that_of_a_fresh_solve(self):
        problem = "project-noncomposable"
        optimum = sg.Maintainer(sg.generate("project-uniform", size=30, seed=1), problem)
        changes = optimum.arrive("late", "n3", "SELECT a0, a1 FROM S")
        self.assertIn(("added", "query late"), [(change.fate, change.need) for change in changes])
        optimum.leave("q7")
        with self.assertRaisesRegex(sg.InputError, "q7"):
            optimum.leave("q7")
        plan = optimum.plan()
        np.testing.assert_allclose([sg.check(plan).cost, sg.solve(plan.instance, problem).cost], optimum.cost)

    def test_one_known_optimum_of_each_problem(self):
        rows = {row["problem"]: row for row in known_optima() if row["optimum"] != "infeasible"}
        self.assertGreater(len(rows), 5)
        for problem, row in rows.items():
            solution = sg.solve(sg.load(CASES / row["file"]), problem)
            self.assertEqual(solution.status, "optimal")
            self.assertAlmostEqual(solution.cost, float(row["optimum"]), delta=2e-6 * solution.cost)
            self.assertAlmostEqual(sg.check(pickle.loads(pickle.dumps(solution.plan))).cost, solution.cost)

    def test_what_is_probably_not_meant_is_a_warning(self):
        builder = sg.Builder(sg.generate("join-star", 3))
        stream = builder.document["streams"][0]
        builder.view("copy", stream["source"], f"SELECT * FROM {stream['name']}")
        with self.assertWarnsRegex(sg.InstanceWarning, "views play no part"):
            sg.solve(builder.build(), "join")

    def test_wrong_arguments(self):
        instance = narrow_shortcut().build()
        for keys, message in [
            ({"problem": "placment"}, 'did you mean "placement"?'),
            ({"solver": "local-serch"}, 'did you mean "local-search"?'),
            ({"time_limit": float("nan")}, "time_limit"),
            ({"threads": 0}, "threads"),
            ({"parameters": {"depth": 1}}, "depth"),
            ({"start": sg.Plan.from_hosts(instance, [0, 2])}, "not valid"),
        ]:
            with self.refused(message):
                sg.solve(instance, **{"problem": "placement", **keys})

    def test_plans_by_numbers_and_their_verdicts(self):
        instance = narrow_shortcut().build()
        direct = sg.Plan.from_hosts(instance, np.array([0, 2]))
        self.assertEqual([violation.rule for violation in sg.check(direct).violations], ["bandwidth"])
        detour = sg.Plan.from_hosts(instance, [0, 2], routes={(0, 1): [0, 1, 2]})
        self.assertEqual((sg.check(detour).cost, detour.to_dict()), (40, sg.route(instance, [0, 2]).to_dict()))
        joint = sg.solve(instance, "joint").plan
        self.assertEqual(sg.check(sg.Plan.from_runs(instance, joint.runs, joint.transfers)).cost, 40)
        detour.save(self.folder / "plan.json")
        self.assertEqual(sg.Plan.load(instance, self.folder / "plan.json").hosts.tolist(), [0, 2])

    def test_a_valid_plan_shows_its_drawing(self):
        instance = narrow_shortcut().build()
        plan = sg.route(instance, [0, 2])
        self.assertTrue(xml.fromstring(plan._repr_svg_()).tag.endswith("svg"))
        self.assertIsNone(sg.Plan.from_hosts(instance, [0, 2])._repr_svg_())
        plan.draw(self.folder / "plan.pdf")
        self.assertTrue((self.folder / "plan.pdf").read_bytes().startswith(b"%PDF"))

    def test_another_thread_runs_meanwhile_and_cancels(self):
        found, cancel, seen = threading.Event(), threading.Event(), []

        def progress(solution):
            seen.append(solution)
            if solution.plan:
                found.set()

        threading.Thread(target=lambda: found.wait() and cancel.set(), daemon=True).start()
        solution = sg.solve(sg.load(HARD), "placement", time_limit=float("inf"), progress=progress, cancel=cancel)
        self.assertEqual((solution.status, solution.cost), ("feasible", seen[-1].cost))
        self.assertEqual(sg.check(solution.plan).cost, solution.cost)

    def test_ctrl_c_stops_a_built_in_solver_and_a_function(self):
        script = """if True:
            import os, sys, streamgrid as sg
            def tell(_):
                # One write, since the signal could fall between the word and the line end of a `print`.
                os.write(1, b"solving\\n")
            def spin(instance):
                tell(instance)
                while True: pass
            solver = spin if sys.argv[2] == "spin" else "auto"
            try:
                sg.solve(sg.load(sys.argv[1]), "placement", solver, time_limit=1e9, progress=tell)
            except KeyboardInterrupt:
                print(sg.solve(sg.generate("join-star", 3), "join").status)
        """
        for solver in ("auto", "spin"):
            with subprocess.Popen([sys.executable, "-c", script, HARD, solver], stdout=subprocess.PIPE) as child:
                self.addCleanup(child.kill)
                child.stdout.readline()
                child.send_signal(signal.SIGINT)
                self.assertEqual((child.stdout.read().split()[-1], child.wait()), (b"optimal", 0))


class Evaluator(Case):
    def test_one_at_a_time_and_in_a_batch_it_gives_the_checkers_figures(self):
        instance = sg.load(ROOT / "instances" / "ladder" / "placement-50x30-100.json")
        evaluator, random = sg.Evaluator(instance), np.random.default_rng(0)
        placements = np.tile(sg.solve(instance, "placement", "single-move").plan.hosts, (200, 1))
        for hosts in placements:
            operator = random.integers(len(hosts))
            hosts[operator] = random.choice(np.flatnonzero(evaluator.dag.operators.allowed[operator]))
        scores = evaluator.score_all(placements.astype(np.uint8))
        for row, hosts in enumerate(placements):
            score, verdict = evaluator.score(hosts), sg.check(evaluator.plan(hosts))
            self.assertEqual((score.valid, score.cost), (verdict.valid, verdict.usage["network_usage"]))
            self.assertEqual(
                (score.latency, len(score.broken)), (verdict.usage["latency"]["used"], len(verdict.violations))
            )
            self.assertEqual(
                (scores.valid[row], scores.cost[row], scores.excess[row]), (score.valid, score.cost, score.excess)
            )
            kinds = {limit for limit, broken in scores.broken.items() if broken[row]}
            self.assertEqual(kinds, {breach.limit for breach in score.broken})
        self.assertTrue(0 < scores.valid.sum() < len(placements))

    def test_a_breach_names_its_limit_and_a_move_its_cost(self):
        evaluator = sg.Evaluator(narrow_shortcut().build())
        (breach,) = evaluator.score([0, 2]).broken
        self.assertEqual((breach.limit, breach.names, breach.used, breach.allowed), ("bandwidth", ["a", "c"], 10, 5))
        self.assertEqual(evaluator.cost_of_move((0, 2), 1, 1), 10)
        self.assertEqual(len(evaluator.score_all(np.empty((0, 2), dtype=int)).cost), 0)


class Functions(Case):
    instance = narrow_shortcut().build()

    def test_a_function_gets_its_parameters_and_may_prove(self):
        def detour(instance, context, via="none", bound=0.0, proves=False):
            self.assertEqual((context.problem, context.seed, context.start), ("placement", 3, None))
            if proves:
                context.raise_bound(bound)
            return {"hosts": {}, "routes": [{"from": "in", "to": "out", "path": ["a", via, "c"]}]}

        def solve(**parameters):
            return sg.solve(self.instance, "placement", detour, seed=3, parameters={"via": "b", **parameters})

        self.assertEqual((solve(bound=40).status, solve(bound=40, proves=True).status), ("feasible", "optimal"))
        with self.refused("no plan costs less than 41", kind=sg.FaultError):
            solve(bound=41, proves=True)
        with self.refused("parameter bound"):
            solve(bound="high")

    def test_its_plan_is_checked_and_its_exception_is_raised(self):
        with self.refused("fails the check", "bandwidth", kind=sg.FaultError):
            sg.solve(self.instance, "placement", lambda instance: [0, 2])
        self.assertRaises(ZeroDivisionError, sg.solve, self.instance, "placement", lambda instance: 1 / 0)
        self.assertRaises(TypeError, sg.solve, self.instance, "placement", lambda instance: 40.0)
        self.assertEqual(sg.solve(self.instance, "placement", lambda instance: None).status, "unknown")

    def test_it_is_interrupted_after_its_time_and_keeps_what_it_offered(self):
        kept = []

        def spin(instance, context):
            kept.append(context)
            context.offer(sg.route(instance, [0, 2]))
            while True:
                pass

        self.assertEqual(sg.solve(self.instance, "placement", spin, time_limit=1).cost, 40)
        self.eventually(lambda: is_gone(kept[0]))


def is_gone(context):
    try:
        return context.time_left is None
    except sg.InputError:
        return True
