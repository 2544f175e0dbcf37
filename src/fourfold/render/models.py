"""Which models of a comparison the figures and the page show."""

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
