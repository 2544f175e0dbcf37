"""What a page says of how its numbers were found."""

from collections.abc import Iterable

from fourfold.errors import counted
from fourfold.render import skill
from fourfold.render.page import over_time
from fourfold.render.phrases import biased_by_chance, level_text, noun_of
from fourfold.result import Result

_FLAGGED = "A row is flagged if its score is at or above the threshold."
_METHODS = {
    "threshold band": "score bounds on the whole curve, which allow for the threshold",
    "wilson": "Wilson's score interval",
    "delong": "DeLong's variance",
    "newcombe": "Newcombe's interval for an area",
    "linearisation": "linearisation (the delta method)",
    "jackknife": "the jackknife, with its estimate of bias",
    "folded normal": "a bound on what chance adds to the bins' gaps",
    "bootstrap": "the bootstrap",
    "mcnemar": "McNemar's test",
}


def methods(result: Result) -> Iterable[str]:
    """Say how the numbers were found."""
    if result.plan.measures:
        yield from _of_metrics(result)
    elif result.settings["threshold"] is not None:
        yield _FLAGGED
    yield from over_time.methods(result)


def _of_metrics(result: Result) -> Iterable[str]:
    settings, used = result.settings, dict[str, list[str]]()
    table = result.table("metrics" if result.metrics else "models")
    for name, method in dict.fromkeys(zip(table["metric"], table["method"], strict=True)):
        if method:
            used.setdefault(method.partition(",")[0], []).append(noun_of(name))
    if used:
        ways = "; ".join(
            f"{_METHODS.get(x, x)} for {', '.join(names)}" for x, names in used.items()
        )
        yield f"Intervals are at {level_text(result)} confidence, by {ways}."
        if "clusters" in result.data:
            yield "They allow for the rows of a cluster being alike."
    else:
        yield "No intervals were computed."
    yield from _baseline(result)
    if settings["threshold"] is not None or "thresholds" in settings:
        yield _FLAGGED
    if result.job == "threshold":
        yield (
            f"The metrics are cross-fitted over {counted(settings['folds'], 'fold')}: each row is "
            "judged by a threshold chosen without it. Curves and the slider use all rows at once."
        )
    if result.job == "compare":
        table = result.table("comparisons" if result.metrics else "pairs")
        tests = dict.fromkeys(filter(None, table["method"]))
        by = f", by {', '.join(_METHODS.get(x, x) for x in tests)}" * bool(tests)
        yield f"Differences are paired{by}. Holm's method corrects for the number of models."
        if len(settings["models"]) > 2:
            yield "The ranges of ranks follow from all pairs, corrected for the number of pairs."
    if result.slices and set(result.table("slices")["flagged"]) != {None}:
        yield "Slices are tested against the rest, allowing for the number of slices."
    if "resolution" in settings:
        yield f"Figures use scores rounded to a resolution of {settings['resolution']:g}."
    if result.plan.task.scores:
        yield (
            "Curves run through exact counts at up to a few hundred thresholds. Their bands "
            "span the intervals of each point, not of the curve as a whole."
        )


def _baseline(result: Result) -> Iterable[str]:
    if "skill" in result.tables:
        yield (
            f"The baseline is {skill.baseline_name(result)}. Skill is the share of the way from "
            "its value to the best possible one, and its intervals are paired."
        )
        return
    if result.task == "regression":
        yield "The baseline always predicts the mean of the truth."
    elif result.task != "values":
        yield "The baseline always predicts the commonest class, with the base rate as its score."
    if "costs" in result.tables:
        yield "For costs, it is the cheapest policy that treats every row alike."
    if any(map(biased_by_chance, result.metrics)):
        yield "For errors of calibration, it is what chance gives a calibrated model on these rows."
