"""Solve, then check."""

import contextlib
import json
import math
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from . import _json, _native
from .errors import Error, InputError, InstanceWarning
from .functions import Function, Registration
from .instance import Instance
from .plan import Plan

# Seconds that a solver has to return once it should. HiGHS does not look at the clock in some phases.
GRACE = 1.0


@dataclass(frozen=True)
class Solution:
    """What a run has found.

    Attributes:
        status: ``optimal`` or ``infeasible``, both proved; or ``feasible``, or ``unknown``.
        cost: The checker's figure for the plan.
        bound: No plan costs less, by this solver's own proof.
        gap: (cost - bound) / cost.
        seconds: Wall time in the solver.
        note: Why there is no plan or no proof, or a remark on the method.
        plan: The best plan, which has passed the checker.
        changes: How many needs of the running plan get another supply, if there is such a plan.
        fewest_changes: The least limit on changes that gives a plan, where the instance's own is proved too low.
    """

    problem: str
    solver: str
    status: str = "unknown"
    cost: float | None = None
    bound: float | None = None
    gap: float | None = None
    seconds: float = 0.0
    note: str | None = None
    plan: Plan | None = field(default=None, repr=False)
    changes: int | None = None
    fewest_changes: int | None = None


@dataclass(frozen=True)
class Request:
    """The options as the native half needs them."""

    problem: str
    solver: str
    functions: list[Registration]
    time_limit: float
    threads: int | None
    seed: int
    parameters: dict[str, str]
    start: _native.Plan | None


def solvers(problem: str | None = None) -> list[dict[str, Any]]:
    """Lists the built-in solvers, of one problem or of all, as ``streamgrid solvers --json`` does."""
    if problem not in (None, *_native.PROBLEMS):
        raise InputError(f"unknown problem {problem!r}; known: {', '.join(_native.PROBLEMS)}")
    return [info for info in json.loads(_native.solvers()) if problem in (None, info["problem"])]


def solve(
    instance: Instance,
    problem: str,
    solver: str | Function = "auto",
    *,
    time_limit: float = 60,
    threads: int | None = None,
    seed: int = 0,
    parameters: Mapping[str, Any] | None = None,
    start: Plan | None = None,
    progress: Callable[[Solution], object] | None = None,
    cancel: threading.Event | None = None,
) -> Solution:
    """Finds a plan, and proves it optimal if the solver can. Other threads run meanwhile, and Ctrl-C stops it.

    Args:
        instance: The instance.
        problem: One of PROBLEMS.
        solver: The name of a built-in solver, or a function as the decorator `solver` describes.
        time_limit: Seconds after which the best plan and bound are returned.
        threads: The default is the number of processors.
        seed: For the solver's random choices.
        parameters: Values for the parameters that the solver lists.
        start: A valid plan to begin from. The result is never worse.
        progress: Called on this thread with each better plan or bound.
        cancel: Once it is set, the best plan and bound so far are returned.

    Raises:
        InputError: The problem does not take the instance, or an argument is wrong.
        FaultError: The solver's plan fails the check, or a valid plan beats its bound.
    """
    for name, value in {"time_limit": time_limit, "threads": threads or 0, "seed": seed}.items():
        if not value >= 0:
            raise InputError(f"{name}: must be zero or more, but is {value}")
    for warning in instance._native.warnings(problem):
        warnings.warn(warning, InstanceWarning, stacklevel=2)
    if start is not None and start.instance is not instance:
        start = Plan.from_dict(instance, start.to_dict())
    functions = [] if isinstance(solver, str) else [replace(Registration.of(solver), instance=instance)]
    if functions and problem not in functions[0].problems:
        raise InputError(f"{functions[0].name} solves {', '.join(functions[0].problems)}, not {problem}")
    request = Request(
        problem,
        solver if isinstance(solver, str) else functions[0].name,
        [replace(function, problems=[problem]) for function in functions],
        time_limit,
        threads,
        seed,
        {name: _json.word(value) for name, value in (parameters or {}).items()},
        None if start is None else start._native,
    )
    run = _native.Run(instance._native, request)
    try:
        solution = _follow(run, instance, request, progress, cancel)
    except BaseException:
        _abandon(run)
        raise
    for function in request.functions:
        if function.failure is not None:
            raise function.failure
    return solution


def _follow(
    run: _native.Run,
    instance: Instance,
    request: Request,
    progress: Callable[[Solution], object] | None,
    cancel: threading.Event | None,
) -> Solution:
    best = Solution(request.problem, request.solver)
    # The solver's clock starts once the instance is prepared, and its first news tells when that was.
    started = due = math.inf
    while True:
        if cancel is not None and cancel.is_set():
            run.cancel()
            due = min(due, time.monotonic())
        event = run.wait()
        if event is None:
            if time.monotonic() > due + GRACE:
                run.cancel()
                seconds = max(best.seconds, time.monotonic() - started)
                return replace(best, seconds=seconds, note="it did not stop in time, and was left behind")
            continue
        is_final, text, native = event
        summary = json.loads(text)
        plan = Plan(instance, native) if native is not None else None if summary["cost"] is None else best.plan
        best = Solution(**{own.name: summary[own.name] for own in fields(Solution) if own.name in summary}, plan=plan)
        if is_final:
            return best
        if best.seconds > 0:
            started = min(started, time.monotonic() - best.seconds)
            due = min(due, started + request.time_limit * 1.05)
        if progress is not None:
            progress(best)


def _abandon(run: _native.Run) -> None:
    run.cancel()
    due = time.monotonic() + GRACE
    with contextlib.suppress(Error, OSError):
        while time.monotonic() < due and not (run.wait() or [False])[0]:
            pass
