"""A genetic algorithm for `placement`. The script is the whole command line, with the solver `genetic` in it:

python genetic_placement.py solve INSTANCE --problem placement --solver genetic --parameter generations=500
"""

import numpy as np

import streamgrid as sg


@sg.solver("placement", "migration")
def genetic(
    instance: sg.Instance, context: sg.Context, population: int = 200, generations: int = 300, mutations: float = 1.5
) -> sg.Plan | None:
    """A genetic algorithm with tournaments, uniform crossover, and a penalty for broken limits."""
    evaluator = sg.Evaluator(instance, context.problem)
    allowed, edges = evaluator.dag.operators.allowed, evaluator.dag.edges
    if not allowed.any(axis=1).all():
        return None
    random = np.random.default_rng(context.seed)
    operators = np.arange(len(allowed))
    # Each row starts with the nodes that its operator may use.
    choices = np.argsort(~allowed, axis=1, kind="stable")

    def random_placements() -> np.ndarray:
        return choices[operators, random.integers(allowed.sum(axis=1), size=(population, len(operators)))]

    def tournament(fitness: np.ndarray) -> np.ndarray:
        rivals = random.integers(population, size=(population, 3))
        return rivals[np.arange(population), fitness[rivals].argmin(axis=1)]

    placements, least = random_placements(), np.inf
    for _ in range(generations):
        scores = evaluator.score_all(placements)
        costs = np.where(scores.valid, scores.cost, np.inf)
        if costs.min() < least:
            least = costs.min()
            context.offer(placements[costs.argmin()])
        fitness = np.where(scores.valid, scores.cost, (scores.cost + 1) * (1.1 + 10 * scores.excess))
        fittest = placements[fitness.argmin()]
        if context.time_left == 0:
            break

        mothers, fathers = placements[tournament(fitness)], placements[tournament(fitness)]
        children = np.where(random.random(mothers.shape) < 0.5, mothers, fathers)
        is_mutated = random.random(children.shape) < mutations / max(1, len(operators))
        placements = np.where(is_mutated, random_placements(), children)
        # Neighbours on one node need no link, so in each child one operator tries to join another.
        if len(edges):
            mover, target = random.permuted(edges[random.integers(len(edges), size=population)], axis=1).T
            rows = np.arange(population)
            nodes = placements[rows, target]
            placements[rows, mover] = np.where(allowed[mover, nodes], nodes, placements[rows, mover])
        placements[0] = fittest
    # The best plan that was offered counts too. Better routes may beat it, or mend a placement that broke a limit.
    return sg.route(instance, placements[0], context.problem)


if __name__ == "__main__":
    sg.main([genetic])
