"""Check one batch for everything that does not depend on other batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.batch import Batch, read_batch
from fourfold.inputs.columns import Column, check_aligned, missing_rows
from fourfold.inputs.given import Given, complete_rows, is_text, is_told, read_family
from fourfold.inputs.labels import is_whole
from fourfold.inputs.settings import Settings
from fourfold.inputs.survey import Survey
from fourfold.jobs.batches.column_roles import RowSample
from fourfold.jobs.batches.held_rows import Piece
from fourfold.jobs.batches.task_facts import Facts, Key, Shape, no_quantile_bins

_SINGLE = ("sample_weight", "frequency", "cost_fp", "cost_fn")


class Intake(NamedTuple):
    """One checked batch. Without a complete row, it has only the count of those dropped."""

    rows: int = 0
    dropped: int = 0
    facts: Facts | None = None
    piece: Piece | None = None
    """The rows that count, still in the caller's arrays."""
    keys: Sequence[Key] = ()
    """The slices, as this batch numbers them."""
    unchecked: Given | None = None
    """Quantities that need a full check unless their moments turn out to be finite."""


def take_in(given: Given, settings: Settings, asked: str | None, trust: bool = False) -> Intake:
    """Check and code a batch. `trust` allows quantities to be left `unchecked`."""
    columns, size, dropped = given.columns(), len(given.truth.values), 0
    if not size and not any(len(source.values) for source in columns):
        return Intake()
    check_aligned(columns)
    if settings.missing == "drop":
        gaps = [gap for source in columns if (gap := missing_rows(source)) is not None]
        if gaps and (dropped := int(np.any(gaps, axis=0).sum())) == size:
            return Intake(0, dropped)
        if (kept := complete_rows(columns, "drop")) is not None:
            given = given.take(kept)
    told = is_told(given, settings, asked)
    try:
        family = read_family(given, settings, asked, guess_scores=False)[0]
    except InputError:
        # Fractions beside two different whole numbers are quantities if a third one follows.
        if told or not _could_be_quantities(given):
            raise
        family = "regression"
    trust = trust and family == "regression" and len(columns) == 2 and settings.missing == "error"
    if not trust and settings.missing == "error":
        complete_rows(columns, "error")
    batch = read_batch(given, family, condense=True, trust=trust, part=True)
    sample = None if told else _row_sample(given, batch.surveys[0])
    facts = Facts(batch.surveys[0], _shapes(given), sample, *_slice_facts(given, batch))
    keys = list(zip(*batch.slices.keys, strict=True)) if batch.slices else ()
    piece, unchecked = Piece.of(batch), given if trust else None
    return Intake(batch.size, dropped, facts, piece if len(piece.rows) else None, keys, unchecked)


def _row_sample(given: Given, survey: Survey) -> RowSample | None:
    """Give rows that help to tell classes from quantities, unless a fractional truth has told."""
    if survey.family == "classes":
        names, truths = (given.truth.name, given.predictions[0].name), survey.truth[:3]
        return RowSample(names, (truths, survey.predicted[:1] * len(truths)))
    return RowSample.of(given) if is_whole(given.truth.values) else None


def _slice_facts(given: Given, batch: Batch) -> tuple[tuple[str, ...], tuple[Key, ...]]:
    if (slices := batch.slices) is None:
        return (), ()
    if slices.notes:
        raise no_quantile_bins(next(x.name for x in given.by if x.name in slices.notes[0].message))
    pairs = zip(given.by, slices.keys, strict=True)
    return slices.names, tuple(
        tuple(set(k)) if x.values.dtype.kind == "f" else () for x, k in pairs
    )


def _could_be_quantities(given: Given) -> bool:
    truth, prediction = given.truth, given.predictions[0]
    numeric = truth.values.dtype.kind in "iuf" and not is_text(truth)
    return numeric and truth.values.shape == prediction.values.shape


def _shapes(given: Given) -> tuple[Shape, ...]:
    def shape(keyword: str, source: Column) -> Shape:
        if source.values.ndim == 1:
            return Shape(keyword)
        return Shape(keyword, source.values.shape[1], tuple(source.headers or ()) or None)

    shapes = [shape("y_true", given.truth)]
    shapes += [shape("y_pred", source) for source in given.predictions]
    shapes += [shape("y_score", source) for source in given.scores]
    shapes += [Shape(name) for name in _SINGLE if getattr(given, name)]
    if given.by:
        headers = tuple(x.headers[0] for x in given.by if x.headers and len(given.by) > 1)
        shapes.append(Shape("by", len(given.by), headers or None))
    return tuple(shapes)
