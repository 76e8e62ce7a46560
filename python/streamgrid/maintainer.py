"""Keeps the optimum of a problem in P while queries arrive and leave."""

import json
from dataclasses import dataclass

from . import _native
from .instance import Instance
from .plan import Plan


@dataclass(frozen=True)
class Change:
    """What becomes of one need.

    Attributes:
        fate: switched, replaced, added or dropped. A need is switched if its old supply is still there.
        need: Such as ``query q7`` or ``S.price on n3``.
        before: Its old supply, such as ``from query:q2`` or ``from n1``.
        after: Its new one.
    """

    fate: str
    need: str
    before: str | None
    after: str | None


class Maintainer:
    """The optimum of ``project-composable``, ``project-noncomposable`` or ``select-noncomposable``, event by event.

    It works out only what an event touches, and the checker passes each change before it is returned.
    """

    def __init__(self, instance: Instance, problem: str) -> None:
        self._native = _native.Maintainer(json.dumps(instance.to_dict()), problem)

    @property
    def cost(self) -> float:
        """That of the optimal plan for the present queries."""
        return self._native.cost()

    def arrive(self, id: str, at: str, sql: str) -> list[Change]:
        """Adds a query, and returns what that does to the plan. After an InputError, all is as before."""
        return [Change(*line) for line in self._native.arrive(id, at, sql)]

    def leave(self, id: str) -> list[Change]:
        """Takes a query out, and returns what that does to the plan."""
        return [Change(*line) for line in self._native.leave(id)]

    def plan(self) -> Plan:
        """Returns the optimal plan. Its `instance` has the present queries."""
        instance, plan = self._native.documents()
        return Plan.from_dict(Instance.from_json(instance), json.loads(plan))
