"""Masks and sequences as rows: one for each entry, with its image's cluster, slice and weight.

An image stands for whatever the first axis runs over. Entries of one image that have the same
labels become one row with a frequency, so most of the work does not grow with the pixels.
"""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, option
from fourfold.inputs.axes import Layout
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.class_scores import ClassScores
from fourfold.inputs.columns import Column, missing_rows, non_negative, numbers
from fourfold.inputs.containers import Array
from fourfold.inputs.device_masks import CountedColumn
from fourfold.inputs.given import Columns
from fourfold.inputs.ignoring import refuse_unscored
from fourfold.inputs.keys import nameless
from fourfold.inputs.labels import Coded, encode, is_whole
from fourfold.inputs.profile import Shape
from fourfold.inputs.reduced import ReducedColumn
from fourfold.inputs.settings import FOR_BINARY, Settings
from fourfold.kernels.planes import count_in_rows, top_class

_MOST_CELLS = 1 << 21
_BY_ENTRY = ("sample_weight", "cost_fp", "cost_fn")


class Flat(NamedTuple):
    """The rows of some tensors, and what they no longer show."""

    given: Columns
    class_axis: int | None
    classes: tuple[Any, ...]
    """Those along the class axis, if there are more than two."""
    reduced: int
    """How many models' scores were replaced by their highest class."""
    clustered: bool
    """The caller named the clusters."""
    entry_axes: int

    def described(self, chunk: Chunk) -> Chunk:
        """Make the chunk that was read from these rows tell what the caller passed."""
        profile = chunk.profile
        assert profile
        # Scores are reduced only if every entry's class has a column.
        checked = profile.scores and profile.scores.classes
        if self.classes and profile.family == "classes" and not checked:
            refuse_unscored(profile, self.classes)
        passed = {"y_pred": Shape("y_score", len(self.classes))} if self.reduced else {}
        if not self.clustered:
            passed["cluster"], chunk.clusters = Shape("cluster", 0), nameless(chunk.clusters.size)
        shapes = [passed.get(x.keyword, x) for x in profile.shapes if x.keyword != "frequency"]
        chunk.profile = replace(
            profile,
            shapes=(*shapes, Shape("entries", 0)),
            predicted=self.classes if self.reduced else profile.predicted,
            class_axis=self.class_axis,
            entry_axes=self.entry_axes,
        )
        return chunk


def flattened(given: Columns, layout: Layout, settings: Settings) -> Flat:
    """Give a row for each entry, or for each kind of entry in each image."""
    shape, (_, *axes) = layout
    for source in (given.truth, *given.predictions, *given.scores):
        _refuse_masked(source)
    _check_qualifiers(given, shape, settings)
    score_axes = axes[len(given.predictions) :]
    widths = set(map(_width, given.scores, score_axes))
    width = widths.pop() if len(widths) == 1 else 1
    classes = (settings.labels or tuple(range(width))) if width > 2 else ()
    bare = layout.axes[0] is None and not given.predictions
    reduced = len(classes) == width and bare and only_the_top(settings)
    labelled = 1 + len(given.scores if reduced else given.predictions)
    sides, image, frequency = _rows(given, layout, classes if reduced else ())

    def spread(source: Column) -> Column:
        return source.take(image) if source.values.ndim == 1 else _by_entry(source, None, shape)

    images = Column(image, "the first axis")
    single = {k: spread(x) for k in (*_BY_ENTRY, "cluster", "id") if (x := getattr(given, k))}
    named = single.pop("cluster", None) or single.pop("id", None)
    flat = Columns(
        sides[0],
        sides[1:labelled],
        sides[labelled:],
        frequency=frequency,
        cluster=named or images,
        by=list(map(spread, given.by)),
        features=list(map(spread, given.features)),
        image=images if settings.by_image else None,
        **single,  # type: ignore[arg-type]
    )
    class_axis, entry_axes = next(iter(score_axes), None), sum(x > 1 for x in shape[1:])
    return Flat(flat, class_axis, classes, len(given.scores) * reduced, bool(named), entry_axes)


def _rows(
    given: Columns, layout: Layout, classes: tuple[Any, ...]
) -> tuple[list[Column], Array, Column | None]:
    """Give the truth and the outputs as rows, with their images and any frequencies.

    With `classes`, scores are replaced by the highest of those.
    """
    shape, sources = layout.shape, [given.truth, *given.predictions, *given.scores]
    if isinstance(last := sources[-1], CountedColumn):
        if _can_count(given):
            image, label, top, count = last.cells
            sides = [Column(label, given.truth.name), Column(top, last.name, list(classes))]
            return sides, image.astype(np.int32), _frequency(count)
        label, top = last.by_entry()
        sources = [replace(given.truth, values=label), replace(last, values=top)]
    sides = [
        _highest(source, axis, shape, classes)
        if classes and at and axis is not None
        else _by_entry(source, axis, shape)
        for at, (source, axis) in enumerate(zip(sources, layout.axes, strict=True))
    ]
    if (classes or not given.scores) and _can_count(given) and (cells := _counted(sides, shape[0])):
        return cells
    return sides, np.arange(shape[0], dtype=np.int32).repeat(prod(shape[1:])), None


def _frequency(count: Array) -> Column:
    return Column(count.astype(np.float64), "the entries")


def _width(scores: Column, axis: int | None) -> int:
    if isinstance(scores, ReducedColumn):
        return len(scores.classes)
    return 1 if axis is None else scores.values.shape[axis]


def only_the_top(settings: Settings) -> bool:
    """Tell whether the report reads nothing of the scores but which is highest."""
    binary = settings.task == "binary" or settings.given(FOR_BINARY)
    return settings.counts_only and not (binary or settings.get("bins"))


def _check_qualifiers(given: Columns, shape: tuple[int, ...], settings: Settings) -> None:
    if given.frequency:
        raise InputError(
            f"{option('frequency')} is for the rows of a table. Give masks or sequences a "
            f"{option('sample_weight')} instead."
        )
    for source in filter(None, (given.cluster, given.id, *given.by, *given.features)):
        if source.values.ndim > 1:
            raise InputError(f"{source.name} needs one value for each mask or sequence.")
    if (len(given.by),) == shape[1:] > (2,) and not given.by[0].headers:
        raise InputError(
            f"{option('by')} has the truth's shape, but needs one value for each sequence. To "
            f"slice by entry, flatten the columns and pass the sequences as {option('cluster')}."
        )
    for source in filter(None, (getattr(given, name) for name in _BY_ENTRY)):
        if source.values.ndim == 1:
            if missing_rows(source) is None:
                # Checked before they are repeated, so that an error counts images.
                non_negative(source)
        elif source.values.shape not in (shape, given.truth.values.shape):
            raise InputError(
                f"{source.name} has the shape {source.values.shape}. It needs one number for each "
                f"of the {shape[0]:,} masks or sequences, or the shape {shape}."
            )
        elif settings.by_image and source is given.sample_weight:
            raise InputError(f"A mean over images needs one {option('sample_weight')} for each.")
        else:
            _refuse_masked(source)


def _refuse_masked(source: Column) -> None:
    """Only the image of a null is known, and to drop all of it would lose the other entries."""
    if source.missing is not None and not isinstance(source, ReducedColumn):
        raise InputError(
            f"{source.name} has masked or null entries (first on "
            f"{source.locate(int(source.missing.argmax()))}). Fill them, and give the truth the "
            f"{option('ignore_label')} there."
        )


def _locator(source: Column, shape: tuple[int, ...]) -> Callable[[int], str]:
    def locate(row: int) -> str:
        image, *place = map(int, np.unravel_index(row, shape))
        return f"{source.locate(image)}, at {place}"

    return locate


def _by_entry(source: Column, axis: int | None, shape: tuple[int, ...]) -> Column:
    """Give a vector or, with a class `axis`, a matrix with a column for each class."""
    values = source.values
    if isinstance(source, ReducedColumn):
        flat = ReducedColumn.of(values.reshape(-1), source.name, source.classes)
        return replace(flat, locate=_locator(source, shape))
    if axis is None:
        values = values.reshape(-1)
    elif axis == values.ndim - 1:
        values = values.reshape(-1, values.shape[-1])
    else:
        values = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1).T
    locate = _locator(source, shape)
    return Column(values, source.name, source.categories, locate=locate, order=source.order)


def _highest(source: Column, axis: int, shape: tuple[int, ...], classes: tuple[Any, ...]) -> Column:
    """Give the class of each entry's highest score."""
    top = source.values if isinstance(source, ReducedColumn) else top_class(numbers(source), axis)
    found = _by_entry(Column(top, source.name, locate=source.locate), None, shape)
    if found.values.max() == len(classes):
        found = ClassScores.like(found, found.values == len(classes))
    found.categories = [*classes, classes[0]] if found.missing is not None else list(classes)
    return found


def _can_count(given: Columns) -> bool:
    """Errors and the count of dropped rows speak of entries, so incomplete ones stay apart."""
    others = (given.sample_weight, given.cost_fp, given.cost_fn, given.cluster, given.id, *given.by)
    return all(x.values.ndim == 1 and missing_rows(x) is None for x in filter(None, others))


def _counted(sides: list[Column], images: int) -> tuple[list[Column], Array, Column] | None:
    """Give each image's distinct rows of labels, their images and their frequencies."""
    coded = []
    for source in sides:
        values = source.values
        if values.ndim > 1 or missing_rows(source) is not None or not is_whole(values):
            return None
        if values.dtype.kind == "f" and np.isinf(source.ends).any():
            return None
        coded.append(encode(source))
    sizes = [max(x.labels) + 1 for x in coded]
    if prod(sizes) > _MOST_CELLS:
        return None
    first = coded[0].codes
    for one, size in zip(coded[1:-1], sizes[1:-1], strict=True):
        first = first * np.int32(size) + one.codes
    pair = (x.reshape(images, -1) for x in (first, coded[-1].codes))
    image, cell, count = count_in_rows(next(pair), next(pair), (prod(sizes[:-1]), sizes[-1]))
    each = zip(sides, coded, np.unravel_index(cell, sizes), strict=True)
    return [_of_codes(*one) for one in each], image.astype(np.int32), _frequency(count)


def _of_codes(source: Column, coded: Coded, codes: Array) -> Column:
    labels = list(coded.labels.values())
    places = np.zeros(max(coded.labels) + 1, np.int32)
    places[list(coded.labels)] = np.arange(len(labels))
    if source.categories is None and source.values.dtype.kind in "biuf":
        return Column(np.array(labels, source.values.dtype)[places[codes]], source.name)
    return Column(places[codes], source.name, labels, order=source.order)
