"""How much too high or too low a regression's predictions are in each slice."""

from dataclasses import replace

import numpy as np

from fourfold.planning.plan import Plan
from fourfold.result import Table
from fourfold.summaries.base import quotient
from fourfold.summaries.sets import SummarySet
from fourfold.tables.classes import closed_form_only
from fourfold.uncertainty.estimates import estimate


def has_bias(plan: Plan, sliced: SummarySet) -> bool:
    """Tell whether slices have the sums for it. Outputs in different units have no one bias."""
    return plan.task.kind == "regression" and len(plan.task.classes) == 1 and plan.moments in sliced


def bias_table(plan: Plan, sliced: SummarySet, slices: Table) -> Table:
    """Add each slice's bias to the columns that name it, and put the surely largest first.

    "relative" is the bias over the slice's mean truth, where every slice's is positive. "biased"
    says whether its interval leaves out 0, after Bonferroni's correction for the number of slices.
    """
    settings, measure = closed_form_only(plan.settings), plan.measure("bias")
    found = estimate([measure], sliced, settings)["bias"]
    bias, (low, high) = found.value, found.bounds()[:2]
    level = 1 - (1 - settings.confidence) / bias.size
    floor, ceiling = estimate([measure], sliced, replace(settings, confidence=level))[
        "bias"
    ].bounds()[:2]
    truth = sliced[plan.moments].view().mean_truth
    shares = bool(np.all((truth > 0) | np.isnan(truth)))
    relative = quotient(bias, truth) if shares else np.full(bias.size, np.nan)
    # The least size that the corrected interval allows, so that noise in tiny slices does not lead.
    least = np.nan_to_num(np.fmax(floor, -ceiling).clip(0))
    sizes = (x / truth if shares else x for x in (np.abs(bias), least))
    order = np.lexsort([slices["slice"], *(-size for size in sizes)])
    table = slices | {"bias": bias, "low": low, "high": high, "mean_truth": truth}
    table["relative"] = relative
    table["biased"] = np.where(np.isnan(floor), np.array(None), least > 0)
    return {name: column[order].tolist() for name, column in table.items()}
