"""Overlap scored in each image apart and then averaged, as medical imaging reports it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.catalog.agreement import f1, jaccard
from fourfold.catalog.definition import metric
from fourfold.catalog.undefined import ratio, with_remarks
from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.counts import Counts
from fourfold.summaries.images import ImageMeans
from fourfold.summaries.means import Averages

_FACTS: dict[str, Any] = {
    "reads": "predictions",
    "bounds": (0, 1),
    "use": "When each image or sequence matters alike, however small its object is.",
    "misleads": "An image with nothing to find is skipped if the model finds nothing, and scores "
    "0 for one stray pixel. With several classes, the background counts as one.",
    "source": "Maier-Hein et al. 2024, Metrics reloaded",
}


def _of_each(formula: Callable[[Counts], Any], rows: Rows) -> Array:
    """Score each group. With several classes, average those that it has or is given."""
    counts = Confusion.build(rows).view()
    values = with_remarks(formula, counts)[0]
    if rows.truth.dtype.kind == "b":
        return values
    used = counts.among(~np.isin(np.arange(rows.classes), rows.unaveraged)) * ~np.isnan(values)
    return counts.over_classes(np.nan_to_num(values) * used) / counts.over_classes(used)


def _jaccard_of_each(rows: Rows) -> Array:
    return _of_each(jaccard, rows)


def _f1_of_each(rows: Rows) -> Array:
    return _of_each(f1, rows)


def _over_images(m: Averages) -> Any:
    return ratio(m.mean_of(0), m.mean_of(1), "no image has or is given a positive")


@metric(
    ImageMeans,
    term=_jaccard_of_each,
    title="IoU per image",
    aliases=("jaccard per image",),
    equation="mean over images of TP / (TP + FP + FN)",
    **_FACTS,
)
def iou_per_image(m: Averages) -> Any:
    """Mean over images or sequences of each one's own intersection over union."""
    return _over_images(m)


@metric(
    ImageMeans,
    term=_f1_of_each,
    title="Dice per image",
    aliases=("f1 per image",),
    equation="mean over images of 2·TP / (2·TP + FP + FN)",
    **_FACTS,
)
def dice_per_image(m: Averages) -> Any:
    """Mean over images or sequences of each one's own Dice coefficient."""
    return _over_images(m)


iou_per_image.variant("multiclass")(iou_per_image.formula)
dice_per_image.variant("multiclass")(dice_per_image.formula)
