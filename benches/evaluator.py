"""Placements scored a second of CPU time by the Python evaluator, beside building and checking a plan for each."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import streamgrid as sg

INSTANCE = Path(__file__).resolve().parents[1] / "instances" / "ladder" / "placement-50x30-100.json"


def report(name: str, count: int, work: Callable[[], object]) -> None:
    started = time.process_time()
    work()
    print(f"{name:28} {count / (time.process_time() - started):10,.0f} a second")


def main() -> None:
    evaluator, random = sg.Evaluator(sg.load(INSTANCE)), np.random.default_rng(1)
    allowed = evaluator.dag.operators.allowed
    print(f"{allowed.shape[1]} nodes, {allowed.shape[0]} operators, each on a random node that it may use")
    table = np.stack([random.choice(np.flatnonzero(nodes), 200_000) for nodes in allowed], axis=1)
    movable = int(allowed.sum(axis=1).argmax())
    report("score", len(table), lambda: sum(evaluator.score(hosts).cost for hosts in table))
    report("score_all", len(table), lambda: evaluator.score_all(table))
    report("cost_of_move", len(table), lambda: sum(evaluator.cost_of_move(hosts, movable, 0) for hosts in table))
    report("check", 500, lambda: [sg.check(evaluator.plan(hosts)) for hosts in table[:500]])


if __name__ == "__main__":
    main()
