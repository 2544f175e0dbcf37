"""Which models of a comparison the figures and the page show, and how a page names them."""

from collections.abc import Callable

from fourfold.render.blocks import printable
from fourfold.render.labels import distinct
from fourfold.render.phrases import LONGEST_NAME
from fourfold.result import Result

MOST_CURVES = 7


def best_first(result: Result) -> list[str]:
    """Name the models in the order of their ranking."""
    ranked = "ranking" in result.tables
    return list(result.table("ranking")["model"] if ranked else result.stores)


def shown_models(result: Result) -> list[str]:
    """Name the reference and the best of the others, in the order in which the result has them."""
    first = next(iter(result.stores))
    wanted = list(dict.fromkeys([first, *best_first(result)]))[:MOST_CURVES]
    return [name for name in result.stores if name in wanted]


def namer(result: Result) -> Callable[[str], str]:
    """Give a function that quotes a model's name, shortened so that it differs from the others."""
    models = result.settings["models"]
    short = dict(zip(models, distinct(list(map(printable, models)), LONGEST_NAME), strict=True))
    return lambda model: f"“{short[model]}”"
