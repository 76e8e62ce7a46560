"""Plain Python functions as solvers."""

import contextlib
import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from . import _json, _native
from .errors import InputError
from .instance import Instance
from .plan import Plan
from .views import Numbers

Answer = Plan | Mapping[str, Any] | Numbers
Function = Callable[..., Answer | None]
Decorated = TypeVar("Decorated", bound=Function)

# The attribute in which the decorator leaves its arguments.
MARK = "streamgrid_solver"


class Context:
    """The limits of one run, and the way to hand in plans that are kept if the run is stopped.

    Attributes:
        problem: The problem to solve.
        threads: How many threads the solver may keep busy.
        seed: For any random choice.
    """

    def __init__(self, instance: Instance, native: _native.Context) -> None:
        self._instance = instance
        self._native = native
        self.problem, self.threads, self.seed = native.setting()

    @property
    def time_left(self) -> float:
        """Seconds until the limit. It is zero after that, and once the run is cancelled."""
        return self._native.time_left()

    @property
    def start(self) -> Plan | None:
        """The valid plan that the caller gave to begin from. It has been handed in already."""
        native = self._native.start()
        return None if native is None else Plan(self._instance, native)

    def offer(self, plan: Answer) -> None:
        """Hands in a plan, in any form that a solver may return. It must be valid, and is kept if it is the best."""
        self._native.offer(self._plan(plan))

    def raise_bound(self, bound: float) -> None:
        """States that no plan costs less. A plan that meets the bound is called optimal, so be sure."""
        self._native.raise_bound(bound)

    def _plan(self, answer: Answer) -> _native.Plan:
        if isinstance(answer, Plan):
            if answer.instance is not self._instance:
                # Its numbers may mean other things here, but its names do not.
                return Plan.from_dict(self._instance, answer.to_dict())._native
            return answer._native
        if isinstance(answer, Mapping):
            return Plan.from_dict(self._instance, {"problem": self.problem, **answer})._native
        if isinstance(answer, str) or not hasattr(answer, "__len__"):
            raise TypeError(f"a solver gives a Plan, a dictionary, hosts or None, not a {type(answer).__name__}")
        return Plan.from_hosts(self._instance, answer, self.problem)._native


def solver(*problems: str, name: str | None = None, exact: bool = False) -> Callable[[Decorated], Decorated]:
    """Says which problems a function solves, and under what name. Without it, a function is offered for all.

    A solver takes the Instance, and may take a Context. Each further argument whose default is a number, a text or a
    truth value is a parameter that suites can set. It returns a Plan, a dictionary with the keys of a plan file, the
    hosts of a placement, or None. `exact` lists it as a solver that proves optima, which it does with `raise_bound`.
    """
    if not all(isinstance(problem, str) for problem in problems):
        raise TypeError('name the problems, as in @solver("placement")')

    def mark(function: Decorated) -> Decorated:
        setattr(function, MARK, {"problems": problems, "name": name, "exact": exact})
        return function

    return mark


@dataclass
class Registration:
    """A function as the native half needs it. `failure` keeps the last exception that the function raised."""

    function: Function
    name: str
    problems: Sequence[str]
    exact: bool
    summary: str
    parameters: dict[str, str]
    version: str = ""
    # Stands in for the instance that the native half lends, where the caller has the same one to keep.
    instance: Instance | None = None
    failure: Exception | None = None

    @classmethod
    def of(cls, function: Function) -> "Registration":
        """Reads the name, the problems and the parameters off the function."""
        if not callable(function):
            raise TypeError(f"a solver must be a function, but is {function!r}")
        mark = getattr(function, MARK, {})
        name = mark.get("name") or getattr(function, "__name__", None)
        if name is None:
            raise InputError(f"{function!r} has no name; give it one with solver(name=...)")
        summary = (inspect.getdoc(function) or "a Python function").splitlines()[0]
        parameters = {key: _json.word(default) for key, default in _defaults(function).items()}
        problems = mark.get("problems") or _native.PROBLEMS
        return cls(function, name, problems, mark.get("exact", False), summary, parameters)

    def call(self, lent: _native.Instance, native: _native.Context) -> _native.Plan | str | None:
        """Returns the plan, or the text of a crash."""
        instance = self.instance or Instance(lent, None)
        context = Context(instance, native)
        try:
            defaults = _defaults(self.function)
            settings = {key: _parse(key, native.parameter(key), type(default)) for key, default in defaults.items()}
            others = [key for key in inspect.signature(self.function).parameters if key not in defaults]
            answer = self.function(*(instance, context)[: len(others)], **settings)
            return None if answer is None else context._plan(answer)
        except Exception as error:
            self.failure = error
            return f"it raised {type(error).__name__}: {error}{_last_own_line(error)}"
        finally:
            # While a command runs a solver, the standard output is diverted from its answer.
            sys.stdout.flush()


def _last_own_line(error: Exception) -> str:
    """Where the function's own file was last involved, rather than a library that it called."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" (line {own[-1].lineno}, in {own[-1].name})" if own else ""


def _defaults(function: Function) -> dict[str, Any]:
    arguments = inspect.signature(function).parameters.values()
    return {own.name: own.default for own in arguments if isinstance(own.default, int | float | str)}


def _parse(name: str, text: str, kind: type) -> Any:
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise InputError(
            f"parameter {name}: must be of type {kind.__name__}, as its default is, but is {text!r}"
        ) from None


def version(function: Function) -> str:
    """Changes with the function, with the values that it closes over, and with the file that defines it."""
    digest = hashlib.sha256()
    # A function of a notebook has no file, and one that holds an open resource cannot be pickled.
    with contextlib.suppress(OSError, TypeError):
        digest.update(Path(inspect.getsourcefile(inspect.unwrap(function)) or "").read_bytes())
    with contextlib.suppress(Exception):
        digest.update(cloudpickle.dumps(function))
    return digest.hexdigest()[:16]
