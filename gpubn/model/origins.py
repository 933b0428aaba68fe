"""Where a batch came from: drawn by gpubn, brought by the user, or redrawn from another.

An origin is a plain record. Nothing in it is checked against today's planner, so a store opens
whatever a later release would make of its settings. It also gives the keys of everything random
about its networks, which is what keeps two runs with one seed independent.
"""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

from gpubn.graphs.schedule import shortfall_in_steps
from gpubn.graphs.space import Space
from gpubn.random.keys import STREAM, derive_key
from gpubn.support.values import counted, without_none
from gpubn.tables.prior import TablePrior


@dataclass(frozen=True, kw_only=True)
class Origin:
    """An origin says where some networks came from."""

    nodes: int
    prior: TablePrior
    seed: int | None
    """This is None if nothing was drawn. Then `prior` tells only the range of the state counts."""
    stream: int = STREAM
    keyed_by_graph: bool = False
    """If true, the keys leave the graphs out, and each network's serial takes in its own."""

    @cached_property
    def key(self) -> int:
        """This is the key of the tables. It differs between any two origins."""
        return derive_key("tables", self.stream, self.to_record(), without_none(self.settings()))

    @cached_property
    def states_key(self) -> int:
        """This is the key of the state counts, which ignores what is asked of the tables."""
        prior = TablePrior.for_states(self.prior.fewest_states, self.prior.most_states)
        return derive_key("states", replace(self, prior=prior).key)

    def without_tables(self) -> Self:
        """Return the origin of the same graphs and state counts, with no tables."""
        return replace(self, prior=replace(self.prior, cpts=False))

    def settings(self) -> dict[str, Any]:
        """Return the keywords, with the seed, that whatever was drawn here was drawn with."""
        return {"nodes": self.nodes, **self.prior.settings(), "seed": self.seed}

    def to_record(self) -> dict[str, Any]:
        """Return, for JSON, all that `settings` leaves out but the stream."""
        raise NotImplementedError

    @property
    def caveat(self) -> str | None:
        """This says why the graphs may not be uniform, if they were meant to be."""
        return None

    def lines(self) -> dict[str, str]:
        """Describe the origin for people."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Drawn(Origin):
    """These networks were drawn from a space: uniformly, unless `caveat` says otherwise."""

    space: Space
    method: str
    steps: int

    def settings(self) -> dict[str, Any]:
        return {
            **asdict(self.space),
            **self.prior.settings(),
            "method": self.method,
            "steps": None if self.method == "exact" else self.steps,
            "seed": self.seed,
        }

    def to_record(self) -> dict[str, Any]:
        return {"kind": "drawn"}

    @property
    def caveat(self) -> str | None:
        if self.method == "paper":
            return "for study: the paper's algorithm to the letter, which is biased"
        if self.stream != STREAM:  # its steps were of another kind, with another default
            return None
        return shortfall_in_steps(self.space, self.method, self.steps)

    def lines(self) -> dict[str, str]:
        return {
            "space": str(self.space),
            "tables": str(self.prior),
            "method": self.method + (f" ({self.caveat})" if self.caveat else ""),
            **({} if self.method == "exact" else {"steps": str(self.steps)}),
            "seed": str(self.seed),
        }


@dataclass(frozen=True, kw_only=True)
class Brought(Origin):
    """These are the user's own graphs. Their tables are drawn or, with no seed, theirs too."""

    digest: int = 0
    """This hashes what they brought besides graphs: state counts, or a whole network."""

    def to_record(self) -> dict[str, Any]:
        return {"kind": "brought", "keyed_by_graph": self.keyed_by_graph, "digest": self.digest}

    def lines(self) -> dict[str, str]:
        lines = {"graphs": f"your own, on {counted(self.nodes, 'node')}", "tables": str(self.prior)}
        if self.seed is not None:
            return lines | {"seed": str(self.seed)}
        return lines | (
            {"tables": f"your own, {self.prior.state_counts}"} if self.prior.cpts else {}
        )


@dataclass(frozen=True, kw_only=True)
class Redrawn(Origin):
    """These are fresh tables on the graphs and states of earlier networks."""

    source: int
    """This hashes where those came from."""
    redrawn_nodes: tuple[int, ...] | None = None
    """Only these nodes got fresh tables. It is None if all did."""

    def to_record(self) -> dict[str, Any]:
        return {
            "kind": "redrawn",
            "keyed_by_graph": self.keyed_by_graph,
            "source": self.source,
            "redrawn_nodes": self.redrawn_nodes,
        }

    def lines(self) -> dict[str, str]:
        some = self.redrawn_nodes
        scope = "" if some is None else f" for {counted(len(some), 'node')}"
        return {
            "graphs": f"kept from earlier networks, on {counted(self.nodes, 'node')}",
            "tables": f"redrawn{scope}: {self.prior}" if self.prior.cpts else "none",
            "seed": str(self.seed),
        }


def origin_from(record: dict[str, Any], settings: dict[str, Any], stream: int) -> Origin:
    """Rebuild an origin from its `to_record` and `settings`."""
    prior = TablePrior.from_settings(settings)
    known = {"nodes": settings["nodes"], "prior": prior, "seed": settings["seed"], "stream": stream}
    known |= without_none(record, "kind")
    if record["kind"] == "drawn":
        limits = {
            field.name: settings[field.name] for field in fields(Space) if field.name in settings
        }
        steps = settings["steps"] or 0
        return Drawn(**known, space=Space(**limits), method=settings["method"], steps=steps)
    if "redrawn_nodes" in known:
        known["redrawn_nodes"] = tuple(known["redrawn_nodes"])
    kinds: dict[str, type[Origin]] = {"brought": Brought, "redrawn": Redrawn}
    return kinds[record["kind"]](**known)


class WithOrigin(ABC):
    """These attributes are the same for a network, a batch and a store."""

    @property
    @abstractmethod
    def origin(self) -> Origin:
        """This says where the networks came from: they were `Drawn`, `Redrawn` or `Brought`."""

    @property
    def settings(self) -> dict[str, Any]:
        """These are the keywords and the seed that the networks were drawn with.

        If `origin` is `Drawn`, then `gpubn.sample` draws the same run from them. For other origins
        they describe only the tables.
        """
        return self.origin.settings()

    @property
    def seed(self) -> int | None:
        """This is the seed that the networks were drawn with, or None if nothing was drawn."""
        return self.origin.seed

    @property
    def nodes(self) -> int:
        """Each network has this many nodes."""
        return self.origin.nodes
