"""What a binary report's controls start from."""

from typing import Any

from fourfold.render.page.formulas import formulas
from fourfold.result import Drawn, Result
from fourfold.summaries.confusion import Counts

_COSTS = ("cost_fp", "cost_fn")


def live_data(result: Result, drawn: Drawn) -> dict[str, Any] | None:
    """Give the formulas, the reported counts and the slider's stops; None if nothing can move."""
    if result.task != "binary" or result.job == "compare":
        return None
    reported = next(iter(drawn.operating.values()), {})
    if not reported and not drawn.stops:
        return None
    problem = result.problem
    (right_no, alarm), (miss, right_yes) = problem.settings.cost_matrix or (
        (0, problem.fixed_costs[0]),
        (problem.fixed_costs[1], 0),
    )
    costs = dict(zip(_COSTS, (alarm, miss), strict=True)) | dict.fromkeys(problem.cost_columns)
    inputs = (*Counts._fields, *_COSTS)
    return {
        "formulas": formulas(result.metrics, result.settings, problem.unit, (right_no, right_yes)),
        "start": {"prevalence": problem.settings.prevalence, **costs},
        "threshold": result.settings["threshold"],
        "nobody": result.settings["threshold"] == float("inf"),
        "tuned": result.job == "threshold",
        "reported": {x: float(reported[x][0]) for x in inputs if x in reported} or None,
        "stops": {x: drawn.stops[x].tolist() for x in ("threshold", *inputs) if x in drawn.stops}
        or None,
    }
