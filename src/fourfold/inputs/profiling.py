"""Read from some columns the facts that go into their `DataProfile`."""

from typing import Any

from fourfold.inputs.columns import (
    Column,
    extremes,
)
from fourfold.inputs.confidence import confidence_ranges
from fourfold.inputs.containers import Array
from fourfold.inputs.given import (
    SINGLE,
    Columns,
)
from fourfold.inputs.labels import Coded, is_whole
from fourfold.inputs.matrices import names_of
from fourfold.inputs.profile import ScoreProfile, Shape
from fourfold.inputs.reduced import ReducedColumn, rounding_slack
from fourfold.inputs.timed import is_timed
from fourfold.kernels.losses import gap_from_one


def true_labels(family: str, read: Any, source: Column) -> tuple[Any, ...]:
    """Give the distinct true labels, or the names of the labels or outputs."""
    if family == "classes":
        return tuple(read.labels.values())
    return () if family == "values" else names_of(source)


def declared_order(given: Columns) -> tuple[Any, ...] | None:
    """Give the order of the classes, if the type of a column has one."""
    return next((x.order for x in (given.truth, *given.predictions) if x.order), None)


def shapes_of(given: Columns) -> tuple[Shape, ...]:
    """Describe the arguments, which every batch must give alike."""

    def shape(keyword: str, source: Column) -> Shape:
        if isinstance(source, ReducedColumn):
            return Shape(keyword, len(source.classes))
        if source.values.ndim == 1:
            return Shape(keyword)
        return Shape(keyword, source.values.shape[1], tuple(source.headers or ()) or None)

    shapes = [Shape("value") for _ in given.values] or [shape("y_true", given.truth)]
    shapes += [shape("y_pred", source) for source in given.predictions]
    shapes += [shape("y_score", source) for source in given.scores]
    shapes += [Shape(name) for name in SINGLE if getattr(given, name)]
    shapes += [Shape("id")] if given.id and not given.cluster else []
    shapes += [Shape("time")] if is_timed(given) else []
    if by := given.by[is_timed(given) :]:
        headers = tuple(x.headers[0] for x in by if x.headers and len(by) > 1)
        shapes.append(Shape("by", len(by), headers or None))
    return tuple(shapes)


def score_profile(
    family: str, source: Column, score: Array, predicted: Coded | None
) -> ScoreProfile:
    """Describe one model's scores, beside any `predicted` classes."""
    if isinstance(source, ReducedColumn):
        return source.profile
    low, high = source.ends if score is source.values else extremes(score)
    width = 1 if score.ndim == 1 else score.shape[1]
    in_unit_range = low >= 0 and high <= 1
    sum_to_one = width == 1
    if in_unit_range and width > 1 and family == "classes":
        sum_to_one = gap_from_one(score) <= rounding_slack(width)
    # A multilabel score has already been put in the order of the truth.
    named = source.headers and len(source.headers) == width and family == "classes"
    headers = tuple(source.headers or ()) if named else None
    only_labels = low in (0, 1) and high in (0, 1) and is_whole(score)
    facts = (source.name, width, headers, in_unit_range, sum_to_one, only_labels)
    if predicted is None or width > 1:
        return ScoreProfile(*facts)
    return ScoreProfile(*facts, (low, high), confidence_ranges(predicted, score))
