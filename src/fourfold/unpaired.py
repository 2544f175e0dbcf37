"""A comparison of two reports on different rows."""

from dataclasses import replace
from math import isfinite, isnan
from typing import Any, NoReturn

from fourfold.catalog import Measure
from fourfold.errors import InputError, Note, listed, option, quoted
from fourfold.estimate import Estimate
from fourfold.result import NothingDrawn, Result, estimate_columns, table_of
from fourfold.uncertainty.mover import Difference, mover

_COLUMNS = ("model", "reference", "metric", *Difference._fields, "p_adjusted", "verdict")


def compare_results(before: Result, after: Result) -> Result:
    """Set `after` against `before`, the reference, on each metric that both hold."""
    sides = {"before": before, "after": after}
    for name, side in sides.items():
        _check_side(name, side)
    _check_same_task(before, after)
    measures = _shared_measures(before, after)
    names, confidence = [x.name for x in measures], after.plan.settings.confidence
    data = {key: before.data[key] + after.data[key] for key in ("rows", "dropped")}
    result = Result(
        "compare",
        replace(after.plan, measures=measures),
        data | {name: dict(side.data) for name, side in sides.items()},
        _settings(sides),
        {name: before.metrics[name] for name in names},
        paths=before.paths + after.paths,
        drawn=NothingDrawn,
    )
    entries = [(key, name, side.metrics[name]) for key, side in sides.items() for name in names]
    estimates = estimate_columns([entry[2] for entry in entries])
    result.tables["models"] = table_of(("model", "metric"), entries) | estimates
    rows = []
    for measure in measures:
        pair = after.metrics[measure.name], before.metrics[measure.name]
        found = _difference(measure, *pair, confidence)
        verdict = _verdict(measure, *pair) if found.p_value <= 1 - confidence else "inconclusive"
        rows.append(("after", "before", measure.name, *found, found.p_value, verdict))
    result.tables["comparisons"] = table_of(_COLUMNS, rows)
    if lone := [x for side in sides.values() for x in side.metrics if x not in names]:
        message = f"Not compared, since only one of the reports has it: {listed(lone, most=20)}."
        result.warnings.append(Note("not_compared", message))
    for name, side in sides.items():
        result.warnings += [Note(code, f"{name.capitalize()}: {x}") for code, x in side.warnings]
    return result


def _check_side(name: str, side: Result) -> None:
    if side.job == "compare":
        raise InputError(f'The report "{name}" is itself a comparison. Give one model\'s report.')
    if not side.metrics:
        raise InputError(f'The report "{name}" has no truth, and so no metrics to compare.')
    if not side.plan.settings.interval:
        raise InputError(
            f'The report "{name}" has no intervals, from which the test is made. '
            f"Make it again without {option('interval')}."
        )


def _refuse(what: str, before: Any, after: Any, keyword: str) -> NoReturn:
    def shown(value: Any) -> str:
        if isinstance(value, tuple):
            return listed(list(value), most=10)
        return "none" if value is None else quoted(value)

    raise InputError(
        f"The reports differ in {what}: {shown(before)} before, and {shown(after)} after. "
        f"To compare them, make both with the same {option(keyword)}."
    )


def _check_same_task(before: Result, after: Result) -> None:
    old, new = before.plan.task, after.plan.task
    if old.kind != new.kind:
        _refuse("their task", old.kind, new.kind, "task")
    if old.kind == "binary":
        if old.classes[1] != new.classes[1]:
            _refuse("their positive class", old.classes[1], new.classes[1], "pos_label")
        # None stands for every label but the positive one.
        if old.classes != new.classes and None not in old.classes + new.classes:
            _refuse("their classes", old.classes, new.classes, "labels")
    elif old.kind == "regression":
        if len(old.classes + new.classes) > 2 and set(old.classes) != set(new.classes):
            _refuse("their outputs", old.classes, new.classes, "y_true")
    elif old.kind != "values":
        averaged = [task.classes[: task.listed] for task in (old, new)]
        if set(averaged[0]) != set(averaged[1]):
            _refuse("their classes", averaged[0], averaged[1], "labels")
        if old.order and new.order and old.order != new.order:
            _refuse("the order of their classes", old.order, new.order, "labels")
    for name in ("confidence", "prevalence", "better", "ignore_label"):
        if before.settings.get(name) != after.settings.get(name):
            _refuse(name, before.settings.get(name), after.settings.get(name), name)


def _shared_measures(before: Result, after: Result) -> list[Measure]:
    measures = [after.plan.measure(name) for name in after.metrics if name in before.metrics]
    if not measures:
        _refuse("every metric", tuple(before.metrics), tuple(after.metrics), "metrics")
    for measure in measures:
        old, new = before.plan.measure(measure.name).settings, measure.settings
        for name in old | new:
            if old.get(name) != new.get(name):
                _refuse(f"the {name} of {measure.name}", old.get(name), new.get(name), name)
    return measures


def _settings(sides: dict[str, Result]) -> dict[str, Any]:
    """Give the settings that the two share, and each one's threshold if those differ."""
    old, new = (side.settings for side in sides.values())
    shown = {k: x for k, x in new.items() if k == "labels" or (k in old and old[k] == x)}
    if "threshold" not in shown:
        own = {name: side.settings["threshold"] for name, side in sides.items()}
        shown |= {"threshold": None, "thresholds": {k: x for k, x in own.items() if x is not None}}
    return shown | {"models": list(sides), "reference": "before", "unpaired": True}


def _difference(
    measure: Measure, after: Estimate, before: Estimate, confidence: float
) -> Difference:
    if measure.metric.total:
        return Difference(reason="no test: a total grows with the number of rows")
    gap = after.value - before.value
    for name, one in (("before", before), ("after", after)):
        if not isfinite(one.value):
            undefined = "undefined: " * isnan(one.value)
            return Difference(gap, reason=f"the value {name} is {undefined}{one.reason}")
        if isnan(one.low):
            return Difference(gap, reason=f"the value {name} has {one.reason}")
    return mover(after, before, confidence, measure.bounds[1] - measure.bounds[0])


def _verdict(measure: Measure, after: Estimate, before: Estimate) -> str:
    """Say which way a sure difference points."""
    ideal = measure.metric.better
    if ideal is None:
        return "inconclusive"
    if not isinstance(ideal, str) and (after.value - ideal) * (before.value - ideal) < 0:
        # On opposite sides of an ideal value, a sure difference does not show which is nearer.
        ends = (sorted(map(measure.badness, (x.low, x.high))) for x in (after, before))
        (near, far), (other_near, other_far) = ends
        if far >= other_near and other_far >= near:
            return "inconclusive"
    return "better" if measure.badness(after.value) < measure.badness(before.value) else "worse"
