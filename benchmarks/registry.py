"""How a case is declared."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

from benchmarks import cases


class Case(NamedTuple):
    group: str
    title: str
    prepare: Callable[[], dict[str, Callable[[], object]] | str]
    must: float | None
    goal: float | None


_cases: list[Case] = []


def case(title, must=None, goal=None):
    """Register a function that makes the data and gives a call for "fourfold" and for each peer.

    `must` and `goal` are ratios to the fastest peer. A case that measures something else, such as
    memory, gives its finding as text instead.
    """

    def register(prepare):
        module = getattr(prepare, "func", prepare).__module__
        _cases.append(Case(module.rpartition(".")[2], title, prepare, must, goal))
        return prepare

    return register


def groups():
    return [module.name for module in iter_modules(cases.__path__)]


def cases_of(group):
    import_module(f"benchmarks.cases.{group}")
    return [one for one in _cases if one.group == group]
