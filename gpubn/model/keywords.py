"""The keywords that several public calls share, each declared once.

A call takes a group of them as `**options: Unpack[Group]`, and is decorated with `spelled_out`.
`gpubn.sample` says what each one means.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import Any, ParamSpec, TypedDict, TypeVar, get_args

from gpubn.graphs.space import Space
from gpubn.tables.prior import TablePrior

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class LimitOptions(TypedDict, total=False):
    """These keywords say which graphs to draw, on any number of nodes."""

    kind: str
    max_degree: int | None
    max_parents: int | None
    max_children: int | None
    min_arcs: int | None
    max_arcs: int | None
    arcs: int | None
    max_width: int | None


class _Nodes(TypedDict, total=False):
    nodes: int


class SpaceOptions(_Nodes, LimitOptions, total=False):
    """These keywords say which graphs to draw."""


class LawOptions(TypedDict, total=False):
    """These keywords shape the rows of tables."""

    alpha: float
    min_probability: float | None
    min_strength: float
    zeros: float


class TableOptions(LawOptions, total=False):
    """These keywords say which tables to draw."""

    states: int | Sequence[int]
    cpts: bool


class ChainOptions(TypedDict, total=False):
    """These keywords say which networks of a run to draw, by what method, and where."""

    chains: int | None
    method: str
    seed: int | None
    first: int
    backend: str


class RunOptions(ChainOptions, total=False):
    """These keywords also say how many networks to draw, and for how many steps."""

    count: float | None
    steps: int | None


class StudyOptions(LimitOptions, TableOptions, RunOptions, total=False):
    """These are all the keywords of a run, but for its number of nodes."""


LAW_OPTIONS = tuple(LawOptions.__annotations__)
"""These keywords shape table rows."""


def table_law(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Pick out the keywords that shape table rows, and are not None."""
    return {name: keywords[name] for name in LAW_OPTIONS if keywords.get(name) is not None}


_DEFAULTS = {"method": "auto", "first": 0, "backend": "auto"} | {
    name: parameter.default
    for maker in (Space.of, TablePrior.of, TablePrior.for_states)
    for name, parameter in signature(maker).parameters.items()
}


def spelled_out(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make `help` list each of a call's `**options`, with its type and default.

    The call gets only those that were passed and are not None, so it can tell what was asked for.
    """
    *own, options = signature(call).parameters.values()
    [group] = get_args(options.annotation)
    # A call that takes the law alone has networks already, and by default keeps their law.
    defaults = {} if group is LawOptions else _DEFAULTS
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=defaults[name], annotation=kind)
        if defaults.get(name) is not None
        else Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind | None)
        for name, kind in group.__annotations__.items()
    ]
    whole = signature(call).replace(parameters=[*own, *shared])

    @wraps(call)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for name, value in list(keywords.items()):
            if name not in whole.parameters:
                raise TypeError(
                    f"{call.__qualname__}() got an unexpected keyword argument {name!r}"
                )
            if value is None and name in group.__annotations__:
                del keywords[name]
        return call(*arguments, **keywords)

    checked.__signature__ = whole  # type: ignore[attr-defined]
    return checked
