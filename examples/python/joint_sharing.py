"""A sharing heuristic for `joint`. The script is the whole command line, with the solver `reuse` in it:

python joint_sharing.py solve INSTANCE --problem joint --solver reuse

It serves the queries one at a time, each by its cheapest derivation given the results that are present already, and
tries several orders. It steers round full nodes. A plan that breaks another limit is dropped.
"""

from itertools import pairwise

import numpy as np

import streamgrid as sg

# In place of a maker: the result arrives from another node.
SHIPPED = -1


class Deployment:
    """The runs and transfers of the queries that have been served."""

    def __init__(self, instance: sg.Instance, space: sg.views.Space, route_costs: list[np.ndarray]) -> None:
        self.instance, self.space, self.route_costs = instance, space, route_costs
        network, operators = instance.network, space.operators
        self.needs = np.stack([operators.cpu, operators.memory, operators.power], axis=1)
        self.room = np.stack([network.cpu, network.memory, network.power], axis=1)
        self.present = np.zeros((len(space.results), len(network.names)), dtype=bool)
        self.runs: set[tuple[int, int]] = set()
        self.transfers: set[tuple[int, int, int]] = set()

    def run_costs(self, operator: int, costs: np.ndarray) -> np.ndarray:
        """By node: the cost of running `operator` there, with its inputs."""
        fits = self.space.operators.allowed[operator] & (self.needs[operator] <= self.room).all(axis=1)
        price = self.needs[operator, 0] * self.instance.network.price
        return np.where(fits, price + costs[self.space.inputs[operator]].sum(axis=0), np.inf)

    def derive(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By result and node: the least cost of having it there, its maker, and its sender. This is Bellman-Ford."""
        costs = np.where(self.present, 0.0, np.inf)
        makers, senders = np.full(costs.shape, SHIPPED), np.zeros(costs.shape, dtype=int)
        while True:
            before = costs.copy()
            for result, alternatives in enumerate(self.space.makers):
                for operator in alternatives:
                    made = self.run_costs(operator, costs)
                    is_better = made < costs[result] * (1 - 1e-9)
                    costs[result, is_better], makers[result, is_better] = made[is_better], operator
                shipped = costs[result][:, None] + self.route_costs[result]
                is_better = shipped.min(axis=0) < costs[result] * (1 - 1e-9)
                costs[result, is_better] = shipped.min(axis=0)[is_better]
                makers[result, is_better], senders[result, is_better] = SHIPPED, shipped.argmin(axis=0)[is_better]
            if np.array_equal(costs, before):
                return costs, makers, senders

    def serve(self, sink: int) -> bool:
        """Adds the cheapest derivation of `sink`, and says whether there is one."""
        costs, makers, senders = self.derive()

        def run(operator: int, node: int) -> None:
            for result in self.space.inputs[operator]:
                supply(result, node)
            self.runs.add((operator, node))
            self.room[node] -= self.needs[operator]

        def supply(result: int, node: int) -> None:
            if self.present[result, node]:
                return
            if makers[result, node] != SHIPPED:
                run(makers[result, node], node)
            else:
                supply(result, senders[result, node])
                within = self.space.operators.within[self.space.makers[result][0]]
                for sender, receiver in pairwise(self.instance.router.path(senders[result, node], node, within)):
                    if not self.present[result, receiver]:
                        self.transfers.add((result, sender, receiver))
                        self.present[result, receiver] = True
            self.present[result, node] = True

        delivered = self.run_costs(sink, costs)
        if np.isfinite(delivered.min()):
            run(sink, delivered.argmin())
        return bool(np.isfinite(delivered.min()))


@sg.solver("joint")
def reuse(instance: sg.Instance, context: sg.Context, orders: int = 10) -> None:
    """Serves the queries one at a time in random orders, each reusing what flows already."""
    space, random = instance.space(), np.random.default_rng(context.seed)
    everywhere, route_costs = instance.router.costs(), []
    for maker, *_ in space.makers:
        within = space.operators.within[maker]
        costs = everywhere.copy() if within is None else instance.router.costs(within=within)
        costs[np.isfinite(costs)] *= space.operators.bandwidth[maker]
        route_costs.append(costs)
    for _ in range(orders):
        deployment = Deployment(instance, space, route_costs)
        if all(context.time_left > 0 and deployment.serve(sink) for sink in random.permutation(space.sinks)):
            plan = sg.Plan.from_runs(instance, sorted(deployment.runs), sorted(deployment.transfers))
            if sg.check(plan).valid:
                context.offer(plan)


if __name__ == "__main__":
    sg.main([reuse])
