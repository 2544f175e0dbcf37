"""The columns of `by` as one code for each row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import Note
from fourfold.inputs.columns import Column
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import as_keys
from fourfold.inputs.labels import Coded, encode
from fourfold.inputs.times import Times
from fourfold.kernels.coding import factorize

MOST_FLOAT_VALUES = 20
_BINS = 5


class Slices(NamedTuple):
    """The slices that occur: for each column of `by`, its value in each slice."""

    names: tuple[str, ...]
    keys: tuple[list[Any], ...]
    notes: tuple[Note, ...] = ()

    @classmethod
    def of_keys(cls, keys: Array, names: tuple[str, ...], floats: Sequence[Any]) -> "Slices":
        """Undo `as_keys`. `floats` has each column's values in batches where it held floats."""
        columns = [keys.tolist()] if len(names) == 1 else list(map(list, zip(*keys, strict=True)))
        for values, own in zip(columns, floats, strict=True):
            # A batch whose floats were all whole has given them as integers.
            if float in map(type, own):
                values[:] = [float(x) if type(x) is int else x for x in values]
        return cls(names, tuple(columns))

    def as_keys(self) -> Array:
        """Give each slice's value, or the tuple of several."""
        return as_keys(self.keys[0] if len(self.keys) == 1 else list(zip(*self.keys, strict=True)))

    def labels(self) -> list[str]:
        """Name each slice."""
        if len(self.keys) == 1:
            return list(map(str, self.keys[0]))
        return [" / ".join(map(str, key)) for key in zip(*self.keys, strict=True)]


def dense_codes(source: Column) -> tuple[Array, list[Any]]:
    """Give int32 codes without gaps, and the value of each."""
    if isinstance(source, Times) and source.categories is not None:
        return source.values, source.categories
    codes, labels = encode(source)
    if list(labels) != list(range(len(labels))):
        places = {label: place for place, label in enumerate(labels.values())}
        codes = Coded(codes, labels).recode(places, len(places))
    keys = list(labels.values())
    keys = time_names(keys) if source.values.dtype.kind == "M" and not source.zone else keys
    return codes.astype(np.int32, copy=False), keys


def time_names(times: Any) -> list[str]:
    """Spell times as briefly as is exact, so that the unit in which they were stored is no matter.

    Examples
    --------
    >>> time_names(["2024-01-02T00:00:00.000", "2024-01-02T05:30:00"])
    ['2024-01-02', '2024-01-02T05:30']
    """
    return list(map(str, np.datetime_as_string(np.asarray(times, "M8"), unit="auto").tolist()))


def cluster_codes(source: Column) -> tuple[Array, Array]:
    """Give codes without gaps and their keys, and spare making an object of each of many ids."""
    values = source.values
    if values.ndim == 1 and values.dtype.kind in "iuU" and source.categories is None:
        codes, keys = factorize(values)
        return codes, keys.astype(np.int64) if np.can_cast(keys.dtype, np.int64) else keys
    codes, labels = dense_codes(source)
    return codes, as_keys(labels)


def with_bins(
    columns: Sequence[Column], frequency: Array | None
) -> tuple[list[Column], tuple[Note, ...]]:
    """Cut each float column with many values into quantile bins, and say so."""
    cut = [source for source in columns if is_continuous(source)]
    said = (f"{x.name} has many values, so it is cut into quantile bins." for x in cut)
    binned = [_binned(x, frequency) if any(x is y for y in cut) else x for x in columns]
    return binned, tuple(Note("quantile_bins", message) for message in said)


def read_slices(columns: Sequence[Column], frequency: Array | None) -> tuple[Array, Slices]:
    """Give each row's slice."""
    names, (columns, notes) = [], with_bins(columns, frequency)
    group = np.empty(0, np.int32)
    keys: list[list[Any]] = []
    timed = isinstance(columns[0], Times)
    for place, source in enumerate(columns, 1 - timed):
        unnamed = "by" if len(columns) == 1 + timed else f"by_{place}"
        names.append(str(source.headers[0]) if source.headers else unnamed)
        codes, labels = dense_codes(source)
        if not keys:
            group, keys = codes, [labels]
            continue
        group, pairs = dense_codes(Column(group.astype(np.int64) * len(labels) + codes, "by"))
        keys = [[key[pair // len(labels)] for pair in pairs] for key in keys]
        keys.append([labels[pair % len(labels)] for pair in pairs])
    return group, Slices(tuple(names), tuple(keys), notes)


def is_continuous(source: Column) -> bool:
    """Tell whether a column has too many different floats for each to be a slice."""
    values = source.values
    if values.dtype.kind != "f" or values.ndim != 1:
        return False
    return any(np.unique(part).size > MOST_FLOAT_VALUES for part in (values[:1024], values))


def _binned(source: Column, frequency: Array | None) -> Column:
    shares = np.arange(_BINS + 1) / _BINS
    quantiles = np.quantile(source.values, shares, method="inverted_cdf", weights=frequency)
    edges = [quantiles[0], *np.unique(quantiles[1:])]
    digits = next(
        count for count in range(4, 18) if len({f"{x:.{count}g}" for x in edges}) == len(set(edges))
    )
    shown = [f"{edge:.{digits}g}" for edge in edges]
    labels = [f"{'(' if at else '['}{shown[at]}, {shown[at + 1]}]" for at in range(len(edges) - 1)]
    codes = np.searchsorted(edges[1:-1], source.values)
    return Column(codes, source.name, labels, headers=source.headers)
