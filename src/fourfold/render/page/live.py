"""What a binary report's controls start from."""

from math import isfinite
from typing import Any

from fourfold.render.operating import clinical_title
from fourfold.render.page.formulas import formulas
from fourfold.render.slices import checks_slices
from fourfold.render.tuning import cap_of
from fourfold.result import Drawn, Result, Table, rows_of
from fourfold.summaries.counts import Counts

_COSTS = ("cost_fp", "cost_fn")


def live_data(result: Result, drawn: Drawn) -> dict[str, Any] | None:
    """Give the formulas, and each model's counts as reported and at each stop."""
    if not (drawn.operating or drawn.stops):
        return None
    plan, cap, tuned = result.plan, cap_of(result), result.job == "threshold"
    (right_no, alarm), (miss, right_yes) = plan.settings.cost_matrix or (
        (0, plan.fixed_costs[0]),
        (plan.fixed_costs[1], 0),
    )
    costs = dict(zip(_COSTS, (alarm, miss), strict=True)) | dict.fromkeys(plan.cost_columns)
    return {
        "formulas": formulas(
            [measure.name for measure in plan.measures],
            result.settings,
            next(iter(result.stores.values())).unit,
            (right_no, right_yes),
        ),
        "start": {"prevalence": plan.settings.prevalence, **costs},
        "tuned": tuned,
        "reported": [
            {x: one for x, (one,) in _inputs(t).items()} for t in drawn.operating.values()
        ],
        "stops": list(map(_inputs, drawn.stops.values())),
        "slider": _slider(result, drawn) if drawn.stops else None,
        "rules": rows_of(drawn.rules),
        "margin": result.settings.get("on") == "bound" and ("margin" in result.tables or not tuned),
        "in_slices": checks_slices(result),
        "cap": cap and cap.allowed,
    }


def _inputs(table: Table) -> dict[str, list[float]]:
    """Give the columns that the formulas read, as lists, which a page keeps to the last digit."""
    return {name: table[name].tolist() for name in (*Counts._fields, *_COSTS) if name in table}


def _slider(result: Result, drawn: Drawn) -> dict[str, Any]:
    """Give the stops, and for each model its own threshold and those of its operating points."""
    common, own = result.settings["threshold"], result.settings.get("thresholds", {})
    cuts = next(iter(drawn.stops.values()))["threshold"].tolist()
    points = result.table("operating_points") if "operating_points" in result.tables else {}
    levels: dict[str, list[float | None]] = {}
    for row in rows_of(points):
        if (model := row.get("model", "model")) in drawn.stops and row.get("class") is None:
            each = levels.setdefault(row["metric"], [None] * len(drawn.stops))
            each[list(drawn.stops).index(model)] = row["threshold"]
    return {
        "cuts": cuts,
        "axis": drawn.axis._asdict(),
        "own": [own.get(name, common) if result.uses_threshold else None for name in drawn.stops],
        "nobody": common == float("inf"),
        "levels": [
            {"title": clinical_title(name), "cuts": each}
            for name, each in levels.items()
            if any(x is not None and isfinite(x) for x in each)
        ],
    }
