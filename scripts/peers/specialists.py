#!/usr/bin/env python3
"""Solves a published file with a solver made for its problem, and prints the answer as one line of JSON."""

import argparse
import importlib
import itertools
import json
import pathlib

Answer = dict[str, str | float]


def steiner_tree(path: pathlib.Path, limit: float, threads: int) -> Answer:
    """steinerpy, an exact solver over HiGHS, on a SteinLib or PACE file."""
    networkx, steinerpy = importlib.import_module("networkx"), importlib.import_module("steinerpy")
    graph, terminals = networkx.Graph(), []
    for line in path.read_text(encoding="utf-8").splitlines():
        match line.split():
            case ["E", start, end, length]:
                known = graph.get_edge_data(int(start), int(end), {"weight": float("inf")})["weight"]
                graph.add_edge(int(start), int(end), weight=min(known, float(length)))
            case ["T", terminal]:
                terminals.append(int(terminal))
    solution = steinerpy.SteinerProblem(graph, [terminals]).get_solution(time_limit=limit, threads=threads)
    status = "optimal" if solution.gap <= 1e-6 else "feasible"
    return {"status": status, "cost": solution.objective, "bound": solution.objective * max(0, 1 - solution.gap)}


def read_cover(path: pathlib.Path) -> list[tuple[int, list[int]]]:
    """The cost and the rows of each column. OR-Library lists its rail files by column, and the others by row."""
    numbers = map(int, path.read_text(encoding="utf-8").split())
    rows, columns = next(numbers), next(numbers)

    def counted() -> list[int]:
        return [number - 1 for number in itertools.islice(numbers, next(numbers))]

    if path.name.startswith("rail"):
        return [(next(numbers), counted()) for _ in range(columns)]
    sets: list[tuple[int, list[int]]] = [(next(numbers), []) for _ in range(columns)]
    for row in range(rows):
        for column in counted():
            sets[column][1].append(row)
    return sets


def set_cover(path: pathlib.Path, limit: float, _threads: int) -> Answer:
    """pycft, the heuristic of Caprara, Fischetti and Toth. It runs on one thread."""
    solver = importlib.import_module("pycft").SetCoverSolver()
    for cost, rows in read_cover(path):
        solver.add_set(rows, cost=cost)
    solver.solve(time_limit=limit, verbose=0)
    return {"status": "feasible", "cost": solver.get_cost()}


def main() -> None:
    peers = {"steinerpy": steiner_tree, "pycft": set_cover}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("file", type=pathlib.Path)
    parser.add_argument("limit", type=float, help="seconds")
    parser.add_argument("threads", type=int)
    options = parser.parse_args()
    print(json.dumps(peers[options.peer](options.file, options.limit, options.threads)))


if __name__ == "__main__":
    main()
