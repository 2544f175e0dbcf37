"""Labels to codes. Labels are equal when Python says so: 1, 1.0 and True are one class."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timezone, tzinfo
from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.columns import Column, extremes, missing_rows
from fourfold.inputs.containers import EXACT_INTEGERS, Array
from fourfold.kernels.coding import factorize, look_up, low_bytes, present
from fourfold.kernels.threads import blocks, in_parallel

_ZERO_AND_ONE = {0: 0, 1: 1}


class Coded(NamedTuple):
    """A code for each row, and the label of each code that occurs."""

    codes: Array
    labels: dict[int, Any]

    def recode(self, position: Mapping[Any, int], size: int) -> Array:
        """Give each row's `position`, of `size` in all, as uint8 or else int32."""
        dtype = np.uint8 if size <= 256 else np.int32
        targets = [position[label] for label in self.labels.values()]
        if self.codes.dtype == dtype and targets == list(self.labels):
            return self.codes
        table = np.zeros(max(self.labels) + 1, dtype)
        table[list(self.labels)] = targets
        return look_up(table, self.codes)

    def marks(self, label: Any) -> Array:
        """Mark the rows that have this label."""
        if label == 1 and self.labels == _ZERO_AND_ONE and self.codes.itemsize == 1:
            return self.codes.view(np.bool_)
        flags = {other: int(other == label) for other in self.labels.values()}
        return self.recode(flags, 2).view(np.bool_)


def encode(source: Column) -> Coded:
    """Code a vector that has no missing value."""
    values = source.values
    if values.ndim != 1:
        raise InputError(
            f"{source.name} has {values.shape[1]} columns. It needs one label for each row."
        )
    if source.categories is not None:
        codes, numbers = _encode_integers(values)
        return Coded(codes, {code: source.categories[at] for code, at in numbers.items()})
    kind = values.dtype.kind
    if kind == "b":
        codes, flags = _encode_integers(values.view(np.uint8))
        return Coded(codes, {code: bool(flag) for code, flag in flags.items()})
    if kind == "i" or (kind == "u" and values.itemsize < 8):
        return _encode_integers(values)
    if kind == "f":
        largest = max(map(abs, extremes(values)))
        if largest < EXACT_INTEGERS and is_whole(values):
            return _encode_integers(values.astype(np.int8 if largest < 128 else np.int64))
        values = values + 0.0  # -0.0 has other bits than 0.0
    codes, distinct = factorize(values)
    if zone := source.zone:
        times = (_in_zone(time, zone) for time in distinct.astype("M8[us]").tolist())
        return Coded(codes, dict(enumerate(times)))
    labels = distinct.astype(str) if kind in "mMS" else distinct
    return Coded(codes, dict(enumerate(labels.tolist())))


def _in_zone(utc: datetime, zone: tzinfo) -> datetime:
    time = utc.replace(tzinfo=UTC).astimezone(zone)
    # Within one zone, Python takes the two passes of the hour when clocks go back for equal.
    return time.astimezone(timezone(time.replace(tzinfo=None) - utc))


def _encode_integers(values: Array) -> Coded:
    codes, low, high = low_bytes(values)
    if high - low < 2:
        return Coded(codes, {low & 255: low, high & 255: high})
    if high - low < 256:
        seen = present(codes, 0, 256).tolist()
        return Coded(codes, {code: low + (code - low) % 256 for code in seen})
    codes, distinct = factorize(values, (low, high))
    return Coded(codes, dict(enumerate(distinct.tolist())))


def is_whole(values: Array) -> bool:
    """Tell whether no value has a fraction. NaN and infinity have none."""
    if values.dtype.kind != "f":
        return True

    def whole(part: slice) -> bool:
        return not (np.floor(values[part]) < values[part]).any()

    return whole(slice(64)) and all(in_parallel(whole, blocks(len(values), 1 << 15)))


def hold_the_same(left: Column, right: Column) -> bool:
    """Tell whether two columns have equal values, and gaps, in every row."""
    gaps, plain = [], []
    for source in (left, right):
        gap = missing_rows(source)
        gaps.append(np.zeros(len(source.values), np.bool_) if gap is None else gap)
        values, labels = source.values[~gaps[-1]], source.categories
        plain.append(values if labels is None else np.fromiter(labels, object)[values])
    return all(np.array_equal(ours, theirs) for ours, theirs in (gaps, plain))


def in_order(labels: Iterable[Any]) -> list[Any]:
    """Sort distinct labels: by value, or where types are mixed, by type and spelling."""
    distinct = list(dict.fromkeys(labels))
    try:
        return sorted(distinct)
    except TypeError:
        return sorted(distinct, key=lambda label: (type(label).__name__, str(label)))
