"""The one way from columns to a chunk, for a whole table and for a batch alike."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fourfold.errors import InputError, option
from fourfold.inputs.axes import layout_of
from fourfold.inputs.chunk import Chunk, Labels
from fourfold.inputs.class_scores import with_unscored_missing
from fourfold.inputs.columns import (
    Column,
    check_aligned,
    non_negative,
    numbers,
    refuse_infinite,
)
from fourfold.inputs.containers import Array
from fourfold.inputs.given import (
    Columns,
    complete_rows,
    family_so_far,
    is_told,
    read_family,
)
from fourfold.inputs.ignoring import all_ignored, may_be_labels, without_ignored
from fourfold.inputs.items import refuse_narrower, with_ids_settled
from fourfold.inputs.labels import Coded, encode
from fourfold.inputs.matrices import flags_of, from_one_hot, matched
from fourfold.inputs.profile import DataProfile, no_quantile_bins
from fourfold.inputs.profiling import declared_order, score_profile, shapes_of, true_labels
from fourfold.inputs.reduced import ReducedColumn
from fourfold.inputs.rows import Rows
from fourfold.inputs.settings import Settings
from fourfold.inputs.slices import cluster_codes, is_continuous, read_slices
from fourfold.inputs.tagged import with_tags_settled
from fourfold.inputs.tags import has_tags
from fourfold.inputs.tensors import flattened
from fourfold.inputs.timed import in_cells, is_timed, no_time, with_stand_in
from fourfold.inputs.weighting import read_weights
from fourfold.kernels.counting import count_pairs

# Fewer quantities are checked at once. More are left to their sums, which saves a pass.
_WORTH_TRUSTING = 1 << 15


def read_chunk(
    given: Columns, settings: Settings, *, part: bool = False, known: DataProfile | None = None
) -> Chunk:
    """Check and code the columns.

    A `part` of the data may have no rows that count, and leaves open what other parts could settle.
    What is `known` of earlier parts decides between readings that this one's shapes leave open.
    """
    if part and not any(len(source.values) for source in given.columns()):
        return Chunk(Rows(np.empty(0)))
    check_aligned(given.columns() + given.features)
    layout = layout_of(models := given.as_models(), settings, known)
    flat = flattened(models, layout, settings) if layout else None
    whole = flat.given if flat else given
    given, left_out = without_ignored(whole, settings)
    if not (part or len(given.truth.values)):
        raise all_ignored()
    if settings.every and not is_timed(given):
        raise no_time()
    read = _read_timed if is_timed(given) else _read_rows
    chunk = read(given, settings, part) if len(given.truth.values) else Chunk(Rows(np.empty(0)))
    if left_out is not None:
        times = numbers(whole.frequency)[left_out] if whole.frequency else left_out
        chunk.ignored = int(np.nansum(times))
    return flat.described(chunk) if flat and chunk.profile else chunk


def _read_timed(given: Columns, settings: Settings, part: bool) -> Chunk:
    every, labelled, traffic, notes = in_cells(given, settings)
    complete = every if labelled is None else every.take(labelled)
    if part and notes:
        raise no_quantile_bins(next(x.name for x in given.by if is_continuous(x)))
    if not (traffic or part):
        given.complete(np.empty(0))
    size = len(complete.truth.values)
    chunk = _read_rows(complete, settings, part) if size else Chunk(Rows(np.empty(0)))
    if traffic and not size and not given.values:
        said = _read_rows(with_stand_in(every, settings), settings, part=True).profile
        traffic = replace(traffic, said=said)
    chunk.dropped, chunk.traffic = len(given.truth.values) - size, traffic
    chunk.notes += notes
    return chunk


def _read_rows(given: Columns, settings: Settings, part: bool) -> Chunk:
    # Until now a baseline stood aside, since the traffic is of the model alone.
    given, length = with_unscored_missing(given.as_models(), settings), len(given.truth.values)
    if settings.missing == "drop" and (kept := complete_rows(given.columns(), "drop")) is not None:
        if not kept.size and part:
            return Chunk(Rows(np.empty(0)), dropped=length)
        given = given.complete(kept)
    given, family, few_truths = with_tags_settled(given, settings, part), "classes", None
    if not has_tags(given.truth):
        family, few_truths = (
            family_so_far(given, settings) if part else (read_family(given, settings), None)
        )
    columns = given.columns()
    trusted = family == "regression" and len(columns) == 2 and length >= _WORTH_TRUSTING
    if settings.missing == "error" and not trusted:
        complete_rows(columns, "error")
    chunk = _coded(given, family, settings, trusted, part)
    assert chunk.profile
    chunk.dropped = length - len(given.truth.values)
    if few_truths is not None:
        chunk.profile = replace(chunk.profile, few_truths=few_truths)
    if given.truth.values.ndim == 2 and not is_told(given, settings):
        doubt = may_be_labels([given.truth, *given.predictions])
        chunk.profile = replace(chunk.profile, may_be_labels=doubt)
    if given.id and not part:
        chunk, profile = with_ids_settled(chunk, chunk.profile)
        chunk.profile = profile
    return chunk


def _coded(given: Columns, family: str, settings: Settings, trusted: bool, part: bool) -> Chunk:
    shapes, order = shapes_of(given), declared_order(given)
    weight, frequency, unit, counting = read_weights(given, part)
    size = len(given.truth.values) if frequency is None else int(frequency.sum())
    weighting = {"weight": weight, "frequency": frequency}
    if family == "classes" and counting is None and not _draws_rows(given, settings):
        given, weighting = _counted(given, weighting)

    truth, *predictions = sides = _read_sides(given, family, trusted)
    scores = list(map(_scores, given.scores)) or list(map(_values, given.values))
    if family == "classes" and not predictions:
        _refuse_lone_score(given.scores, settings)
    if family == "multilabel":
        scores = [matched(*pair, given.truth) for pair in zip(given.scores, scores, strict=True)]
    labels: list[Labels] = [x.labels if isinstance(x, Coded) else None for x in sides]
    codes = [x.codes if isinstance(x, Coded) else x for x in sides]
    shared = Rows(codes[0]).but(**weighting)
    chunk = Chunk(shared, codes[1:], scores, labels, unit=unit, size=size, features=given.features)
    chunk.unchecked = (given.truth, *given.predictions) if trusted else ()
    slice_facts = _add_qualifiers(chunk, given, part)

    beside = predictions if family == "classes" and predictions else [None] * len(scores)
    chunk.profile = DataProfile(
        family,
        given.truth.name,
        true_labels(family, truth, given.truth),
        given.predictions[0].name if predictions else None,
        tuple(dict.fromkeys(x for own in labels[1:] if own for x in own.values())),
        tuple(
            score_profile(family, *one)
            for one in zip(given.scores or given.values, scores, beside, strict=False)
        ),
        shapes,
        order,
        None,
        *slice_facts,
    )
    if counting is not None:
        chunk.shared, chunk.features = (
            shared.take(counting),
            [x.take(counting) for x in chunk.features],
        )
        chunk.predictions, chunk.scores = (
            [x[counting] for x in some] for some in (codes[1:], scores)
        )
    return chunk


def _read_sides(given: Columns, family: str, trusted: bool) -> list[Any]:
    """Give the truth and then each model's predictions: coded labels, flags or quantities."""
    if family == "classes":
        return [encode(from_one_hot(source)) for source in (given.truth, *given.predictions)]
    if family == "values":
        return [np.ones(len(given.truth.values), np.bool_)]
    read: Any = numbers if trusted else _quantities
    if family == "multilabel":
        read = partial(flags_of, or_quantities=not given.scores)
    return [read(given.truth), *(matched(x, read(x), given.truth) for x in given.predictions)]


def _add_qualifiers(chunk: Chunk, given: Columns, part: bool) -> tuple[Any, ...]:
    """Read costs, clusters and slices. Gives the profile's facts about the slices."""
    shared = chunk.shared
    shared.cost_fp, shared.cost_fn = (x and non_negative(x) for x in (given.cost_fp, given.cost_fn))
    if cluster := given.cluster or given.id:
        shared.cluster, chunk.clusters = cluster_codes(cluster)
    if given.cluster and given.id:
        refuse_narrower(given.cluster, shared.cluster, given.id)
    if given.image:
        shared.image = given.image.values
        shared.portion = 1 / np.bincount(shared.image, shared.frequency)[shared.image]
    if not given.by:
        return ()
    shared.group, slices = read_slices(given.by, shared.frequency)
    names, keys, chunk.notes = slices
    if part and chunk.notes:
        raise no_quantile_bins(next(x.name for x in given.by if is_continuous(x)))
    chunk.slices = slices.as_keys()
    shared.groups, pairs = chunk.slices.size, zip(given.by, keys, strict=True)
    floats = tuple(tuple(set(k)) if x.values.dtype.kind == "f" else () for x, k in pairs)
    return names[is_timed(given) :], floats[is_timed(given) :]


def _draws_rows(given: Columns, settings: Settings) -> bool:
    """Tell whether rows with the same labels must stay apart, to be drawn or searched."""
    return bool(given.features or (settings.interval == "bootstrap" and given.sample_weight))


def _counted(given: Columns, weighting: dict[str, Any]) -> tuple[Columns, dict[str, Any]]:
    """Count one model's small integer labels as they stand, which takes one pass and no memory."""
    sources = given.columns()
    if len(sources) != 2 + bool(given.sample_weight) + bool(given.frequency) or given.scores:
        return given, weighting
    truth, prediction = sources[:2]
    if any(c.values.dtype.kind not in "iub" or c.values.ndim != 1 for c in (truth, prediction)):
        return given, weighting
    rows = Rows(truth.values, **weighting)
    square = None if rows.frequency is None else rows.square
    table = count_pairs(truth.values, prediction.values, rows.weight, square, fourth=rows.sampled)
    if table is None:
        return given, weighting
    cells = np.divmod(np.flatnonzero(table[0, 0] > 0), table.shape[-1])
    truth, prediction = (
        replace(source, values=values.astype(source.values.dtype), index=None)
        for source, values in zip((truth, prediction), cells, strict=True)
    )
    sums = [layer[0][cells] for layer in (table if rows.sampled else (table[0], table[0]))]
    return Columns(truth, [prediction]), rows.standing_for(*sums)


def _quantities(source: Column) -> Array:
    refuse_infinite(source)
    return numbers(source)


def _scores(source: Column) -> Array:
    return source.values if isinstance(source, ReducedColumn) else numbers(source)


def _refuse_lone_score(models: list[Column], settings: Settings) -> None:
    """One model's lone score can stand beside another's two columns only in a binary task."""
    most = 1 if settings.task == "multiclass" else 2
    wide = next((x for x in models if x.values.shape[1:] > (most,)), None)
    if wide and (lone := next((x for x in models if x.values.shape[1:] in ((), (1,))), None)):
        raise InputError(
            f"{wide.name} has a score for each of {wide.values.shape[1]} classes, but {lone.name} "
            f"has one column. Give it one for each class, or give both as {option('y_pred')}."
        )


def _values(source: Column) -> Array:
    if source.values.ndim > 1:
        raise InputError(
            f"{option('value')} needs one number for each row, but {source.name} has "
            f"{source.values.shape[1]}. To set several models side by side, use compare."
        )
    return _quantities(source)
