"""Rows that have a time: put them in cells, and count what the model said of all of them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, Note, option
from fourfold.inputs.chunk import predicted_from
from fourfold.inputs.clock import Clock
from fourfold.inputs.columns import Column, extremes, non_negative, numbers
from fourfold.inputs.containers import Array
from fourfold.inputs.given import Columns, complete_rows, is_text
from fourfold.inputs.keys import as_keys
from fourfold.inputs.labels import is_whole
from fourfold.inputs.reduced import ReducedColumn, top_columns
from fourfold.inputs.settings import Settings
from fourfold.inputs.slices import dense_codes, read_slices, with_bins
from fourfold.inputs.tags import has_tags
from fourfold.inputs.times import OFFSET_BITS, Times, local_time
from fourfold.inputs.traffic import MOST_LABELS, Tally, Traffic, least_shift
from fourfold.kernels.coding import factorize
from fourfold.kernels.levels import fill_levels
from fourfold.kernels.stamps import ends_and_bits, in_steps, without_gaps
from fourfold.kernels.sums import total_by_code
from fourfold.kernels.threads import in_parallel, spans

_SAMPLE = 1 << 13


@dataclass(slots=True)
class NoTruth(Column):
    """Stands for the truth of rows that were given none."""

    @classmethod
    def beside(cls, output: Column) -> "NoTruth":
        """Give one as long as the model's column."""
        if output.values.ndim > 2:
            raise InputError(f"Masks and sequences need their truth. Pass {option('y_true')}.")
        size = len(output.values)
        return cls(np.zeros(size, np.bool_), option("y_true"), missing=np.ones(size, np.bool_))


def is_timed(given: Columns) -> bool:
    """Tell whether the rows came with `time`."""
    return bool(given.by) and isinstance(given.by[0], Times)


def no_time() -> InputError:
    """Refuse `every` alone."""
    return InputError(f"{option('every')} needs the rows' times. Pass {option('time')}.")


class InCells(NamedTuple):
    """The rows that lack nothing but perhaps a truth, with cells for their times."""

    given: Columns
    labelled: Array | None = None
    """The rows that have a truth, unless all do."""
    traffic: Traffic | None = None
    notes: tuple[Note, ...] = ()
    """Those of `with_bins`, which must cut all rows alike."""


def with_stand_in(given: Columns, settings: Settings) -> Columns:
    """Give rows without a truth one that suits the model's columns, so that those can be read."""
    output = (given.predictions + given.scores)[0]
    if given.predictions:
        return replace(given, truth=output)
    several = settings.task == "multilabel" and output.values.ndim == 2
    flags = np.zeros(output.values.shape[: 1 + several], np.bool_)
    return replace(
        given, truth=Column(flags, "the truth", headers=(several and output.headers) or None)
    )


def in_cells(given: Columns, settings: Settings) -> InCells:
    """Put the rows in cells, and count their traffic."""
    if not isinstance(given.truth, NoTruth) and settings.missing == "error":
        complete_rows(given.columns(), "error")
    others = given.columns()[len(given.values) or 1 :]
    if (kept := complete_rows(others, settings.missing)) is not None:
        given = given.take(kept)
    if not len(given.truth.values):
        return InCells(given)
    times, *by = given.by
    assert isinstance(times, Times)
    first, last, varying = ends_and_bits(times.values)
    clock = Clock(settings.every, times.basis, local_time(first), local_time(last))
    codes, cells = _cells(times.values, clock.checked(times.name), varying)
    frequency = non_negative(given.frequency) if given.frequency else None
    by, notes = with_bins(by, frequency)
    given = replace(given, by=[replace(times, values=codes, categories=cells.tolist()), *by])
    labelled = complete_rows(given.values or [given.truth], "drop")
    traffic = _traffic(given, clock, settings, frequency, labelled)
    return InCells(given, labelled, traffic, notes)


def _cells(stamps: Array, clock: Clock, varying: int) -> tuple[Array, Array]:
    """Give each row's code, and the stamp of each code's cell. `varying` has bits that differ."""
    offset, length = (1 << OFFSET_BITS) - 1, clock.cell
    first, last = clock.first // length, clock.last // length
    if not clock.keeps_offset(length):
        offset = 0
    if varying & offset or last - first >= 2**31:
        return factorize(clock.rounded(stamps))
    codes = in_steps(stamps, OFFSET_BITS, first * length, length)
    codes, numbers = without_gaps(codes, last - first + 1)
    return codes, (numbers + first) * length << OFFSET_BITS | stamps[0] & offset


def _traffic(
    given: Columns, clock: Clock, settings: Settings, frequency: Any, labelled: Array | None
) -> Traffic:
    group, slices = read_slices(given.by, frequency)
    keys, weight = slices.as_keys(), frequency
    if given.sample_weight:
        weight = non_negative(given.sample_weight) * (1 if frequency is None else frequency)

    def total(values: Any, rows: Array | slice = slice(None)) -> Array:
        return total_by_code(group[rows], None if values is None else values[rows], keys.size)

    rows = total(frequency)
    sums = [rows, rows if labelled is None else total(frequency, labelled)]
    sums.append(rows if weight is frequency else total(weight))
    sides, prediction = _outputs(given, settings)
    threshold = settings.threshold if isinstance(settings.threshold, float) else 0.5
    for score in sides:
        flags = predicted_from(score, threshold, settings.logits)
        if keys.size == 1 and weight is None:
            sums.append(np.array([np.count_nonzero(flags)]))
        else:
            sums.append(total(flags if weight is None else flags * weight))
    predicted = levels = None
    if prediction and is_whole(prediction.values):
        codes, labels = dense_codes(prediction)
        if len(labels) <= MOST_LABELS:
            predicted = Tally.of(group, keys.size, codes, weight, as_keys(labels))
    amounts = prediction and not given.scores and _is_quantity(prediction)
    if amounts and predicted:
        values = predicted.values.astype(np.float64)
        counted = predicted.group, keys.size, values[predicted.code]
        levels = _levels(*counted, extremes(values), predicted.weight)
    elif sides or amounts:
        source = given.scores[0] if sides else prediction
        assert source
        output = sides[-1] if sides else numbers(source)
        ends = source.ends if output is source.values else extremes(output)
        levels = _levels(group, keys.size, output, ends, weight)
    return Traffic(clock, keys, np.column_stack(sums), predicted, levels, None, slices.names[1:])


def _outputs(given: Columns, settings: Settings) -> tuple[list[Array], Column | None]:
    """Give one model's binary score, as each of its columns would be read, and its prediction."""
    if max(len(given.scores), len(given.predictions)) != 1:
        return [], None
    prediction, sides = next(iter(given.predictions), None), []
    if prediction and (prediction.values.ndim > 1 or has_tags(prediction)):
        return [], None
    for source in given.scores:
        if isinstance(source, ReducedColumn):
            return [], prediction or Column(source.values["top"], source.name)
        if (score := numbers(source)).ndim == 1:
            sides = [score]
        elif score.shape[1] > 2:
            prediction = prediction or Column(top_columns(score), source.name)
        elif settings.logits:
            with np.errstate(invalid="ignore"):
                odds = np.nan_to_num(np.subtract(score[:, 1], score[:, 0], dtype=np.float64))
            sides = [-odds, odds]
        else:
            sides = list(score.T)
    return sides, prediction


def _is_quantity(source: Column) -> bool:
    plain = source.values.dtype.kind in "biuf" and not is_text(source)
    return plain and all(hasattr(x, "__float__") or x is None for x in source.categories or ())


def _levels(
    group: Array, groups: int, score: Array, ends: tuple[float, float], weight: Array | None
) -> Tally:
    # A sample has no more levels than all rows do, so it never asks for too coarse ones.
    sample = np.r_[ends, score[:: max(score.size // _SAMPLE, 1)]]
    fill_levels(sample, 0, 0, levels := np.empty(sample.size, np.int64))
    shift = least_shift(levels)
    low, high = (levels[:2] >> shift).tolist()
    codes = np.empty(score.size, np.int32 if (dense := high - low < _SAMPLE) else np.int64)
    in_parallel(lambda x: fill_levels(score[x], shift, low, codes[x]), spans(score.size))
    codes, values = (codes, np.arange(high - low + 1)) if dense else factorize(codes)
    tally = Tally.of(group, groups, codes, weight, values + low, shift)
    return Tally.joined([tally], [np.arange(groups)], ordered=True)
