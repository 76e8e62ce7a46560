"""An instance, and the doors to its views."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import streamgrid.views as views

from . import _command, _json, _native
from ._json import StrPath
from .errors import InputError

# A larger drawing would make a notebook slow, and show little.
SHOWN_NODES = 300


class Instance:
    """A validated network with streams and standing queries, or with operators. It never changes.

    Get one from load, generate, an import function, from_networkx or a Builder. In every view, a node, an operator or
    a result goes by its number: its place in the list of names, from 0.

    Attributes:
        remarks: What an import guessed, dropped or converted.
    """

    def __init__(self, native: _native.Instance, text: bytes | None, remarks: Sequence[str] = ()) -> None:
        self._native = native
        self._text = text
        self._views = _native.Views(native)
        self.remarks = list(remarks)

    @classmethod
    def from_json(cls, text: str, remarks: Sequence[str] = ()) -> "Instance":
        """Validates an instance in the format ``streamgrid/1``."""
        return cls(_native.Instance.from_json(text), text.encode(), remarks)

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Instance":
        """Validates a dictionary with the keys of the format ``streamgrid/1``."""
        return cls.from_json(_json.dumps(document))

    @property
    def name(self) -> str | None:
        """The name that the instance gives itself, if any."""
        return self._native.name()

    @cached_property
    def network(self) -> views.Network:
        """The nodes, their limits and the distances between them."""
        return views.Network.read(self._views)

    @cached_property
    def router(self) -> views.Router:
        """The links, and the cheapest routes over them."""
        return views.Router(self._native, len(self.network.names))

    @cached_property
    def streams(self) -> list[views.Stream]:
        """The streams."""
        return views.Stream.read_all(self._views)

    @cached_property
    def queries(self) -> dict[str, int]:
        """The id of each query, with its node."""
        return dict(self._views.demands()[0])

    def sharing(self, problem: str) -> list[views.Sharing]:
        """Returns, for each stream, who holds what of it under a project or select problem."""
        return views.Sharing.read_all(self._views, problem, self.streams, self.network)

    def joins(self) -> views.Joins:
        """Returns the queries as ``join`` and ``join-relayed`` see them."""
        return views.Joins(self._views, self.queries)

    def dag(self, problem: str = "placement") -> views.Dag:
        """Returns the operators and edges that ``placement`` or ``migration`` places."""
        return views.Dag.read(self._views, problem, len(self.network.names))

    def space(self) -> views.Space:
        """Returns the results that ``joint`` chooses among, with the alternative makers of each."""
        return views.Space.read(self._views, len(self.network.names))

    def _source(self) -> bytes:
        if self._text is None:
            raise InputError("an instance that bench or hunt gives to a solver has its views, but not its file")
        return self._text

    def to_dict(self) -> dict[str, Any]:
        """Returns the instance with the keys of its file."""
        return dict(json.loads(self._source()))

    def save(self, path: StrPath) -> None:
        """Writes the instance file."""
        _json.write_whole(path, self._source())

    def draw(self, path: StrPath | None = None) -> str | None:
        """Draws the network into a file that ends in .svg, .pdf or .dot. Without a path, returns the SVG."""
        return self._draw(None, path)

    def _draw(self, plan: str | None, path: StrPath | None) -> str | None:
        with tempfile.TemporaryDirectory(prefix="streamgrid-") as scratch:
            inputs = [Path(scratch, "instance.json")]
            self.save(inputs[0])
            if plan is not None:
                inputs.append(Path(scratch, "plan.json"))
                inputs[1].write_text(plan, encoding="utf-8")
            target = Path(scratch, "drawing.svg") if path is None else Path(path)
            _command.run(["draw", *map(str, inputs), f"--out={target}"])
            return target.read_text(encoding="utf-8") if path is None else None

    def _is_shown(self) -> bool:
        return self._text is not None and len(self.network.names) <= SHOWN_NODES

    def _repr_svg_(self) -> str | None:
        return self.draw() if self._is_shown() else None

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        sizes = f"{len(self.network.names)} nodes, {len(self.streams)} streams, {len(self.queries)} queries"
        return f"<Instance{name}: {sizes}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Instance.from_json, (json.dumps(self.to_dict()), self.remarks)
