"""Reduce scores on the device where they lie, through the array API, and copy only the result."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array, library_of, unpack
from fourfold.inputs.reduced import OF_PROBABILITIES, Fields, layout, rounding_slack, store
from fourfold.kernels.classes import FRACTION, MISSING, NO_PROBABILITIES, NOT_ONE
from fourfold.kernels.threads import chunks

AT_ONCE = 1 << 25
"""So many scores are reduced at once. That takes up to 16 bytes of the device's memory for each."""
Part = tuple[slice, ...]


def device_namespace(scores: Any) -> Any:
    """Give the array API for floats that lie on a device. None leaves them to be copied whole."""
    if isinstance(scores, np.ndarray) or "cpu" in str(getattr(scores, "device", "cpu")).lower():
        return None
    try:
        from array_api_compat import array_namespace

        xp = array_namespace(scores)
    except (ImportError, TypeError):
        return None
    # Floats of 8 bits are only for storage: few operations take them.
    usable = xp.isdtype(scores.dtype, "real floating") and xp.finfo(scores.dtype).bits > 8
    return xp if usable else None


def reduce_on_device(
    xp: Any, scores: Any, column: Array, fields: Fields, logits: bool, axis: int = 1
) -> Array:
    """Do what `reduce_tensor` does."""
    precision = np.dtype(np.float64 if xp.finfo(scores.dtype).bits > 32 else np.float32)
    out = np.empty(column.shape, layout(fields, precision, logits))
    for part, block in blocks_of(scores, axis):
        store(_Block(xp, block, axis).row_sums(column[part], fields, logits), logits, out[part])
    return out


def blocks_of(scores: Any, axis: int) -> Iterator[tuple[Part, Any]]:
    """Give some entries at a time, with their scores. Even one sequence may have too many."""
    scores = scores.detach() if library_of(scores) == "torch" else scores
    sizes = list(scores.shape)
    room, cuts = AT_ONCE // sizes.pop(axis), []
    for size in reversed(sizes):
        cuts.append(chunks(slice(0, size), max(room, 1)))
        room //= size
    for part in product(*reversed(cuts)):
        yield part, scores if room else scores[(*part[:axis], slice(None), *part[axis:])]


class _Block:
    """Some entries on their device. Every result there keeps the axis of the classes, as 1.

    In a loop, the time goes on starting operations. So all that has a number for each entry, and
    not for each score, is left to the host.
    """

    def __init__(self, xp: Any, scores: Any, axis: int) -> None:
        self._xp, self._scores, self._axis = xp, scores, axis
        self._along = {"axis": axis, "keepdims": True}

    def row_sums(self, column: Array, fields: Fields, logits: bool) -> dict[str, Array]:
        """Give what `store` takes, given the `column` of each entry's true class."""
        xp, scores = self._xp, self._scores
        top, greatest = xp.argmax(scores, **self._along), xp.max(scores, **self._along)
        floats = {"greatest": greatest, "least": xp.min(scores, **self._along)}
        integers = {"top": xp.astype(top, xp.int32)}
        if fields - {"top", "flags", "confidence"}:
            own = np.expand_dims(column, self._axis).astype(np.int64)
            own = xp.asarray(own, dtype=top.dtype, device=scores.device)
            floats["own"] = xp.take_along_axis(scores, own, axis=self._axis)
        if "higher" in fields:
            integers["higher"] = self._count(scores > floats["own"])
            integers["tied"] = self._count(scores == floats["own"])
        found = self._copied(floats) | self._copied(integers)
        found["flags"] = self._flags(found["least"], found["greatest"])
        if logits and not fields.isdisjoint(OF_PROBABILITIES):
            if (found["greatest"] == np.inf).any():
                # Infinite logits share all the probability, as zeros do among minus infinities.
                shared = xp.where(scores == np.inf, 0.0, xp.full_like(greatest, -np.inf))
                scores = xp.where(greatest == np.inf, shared, scores)
                greatest = xp.max(scores, **self._along)
            sums = {"others": self._sum(self._masses(scores, greatest, top))}
            if "rivals" in fields:
                sums["rivals"] = self._sum(xp.square(self._masses(scores, greatest, own)))
            found |= self._copied(sums)
        elif "rivals" in fields:
            rivals = xp.astype(self._without(own, scores, 0.0), self._widest())
            found |= self._copied({"rivals": self._sum(xp.square(rivals))})
        return found

    def _copied(self, results: dict[str, Any]) -> dict[str, Array]:
        """Bring results of one type to the host in one transfer."""
        stacked = unpack(self._xp.stack(list(results.values()))).values
        return dict(zip(results, stacked.squeeze(self._axis + 1), strict=True))

    def _flags(self, least: Array, greatest: Array) -> Array:
        xp, scores = self._xp, self._scores
        flags = np.where((least >= 0) & (greatest <= 1), 0, NO_PROBABILITIES)
        if not flags.all():
            with np.errstate(all="ignore"):
                total = xp.sum(scores, dtype=self._widest(), **self._along)
            fraction = xp.any((scores != 0) & (scores != 1), **self._along)
            found = self._copied({"total": total, "fraction": xp.astype(fraction, total.dtype)})
            flags |= NOT_ONE * (abs(found["total"] - 1) > rounding_slack(scores.shape[self._axis]))
            flags |= FRACTION * (found["fraction"] > 0)
        return np.where(greatest > -np.inf, flags, flags | MISSING)

    def _masses(self, scores: Any, greatest: Any, left_out: Any) -> Any:
        """Give the softmax before its division, and 0 in one column."""
        greatest = self._xp.astype(greatest, self._widest())
        with np.errstate(invalid="ignore"):
            return self._xp.exp(self._without(left_out, scores, -np.inf) - greatest)

    def _without(self, left_out: Any, values: Any, instead: float) -> Any:
        xp, shape = self._xp, [-1 if at == self._axis else 1 for at in range(values.ndim)]
        columns = xp.arange(values.shape[self._axis], dtype=left_out.dtype, device=values.device)
        return xp.where(xp.reshape(columns, tuple(shape)) == left_out, instead, values)

    def _count(self, marks: Any) -> Any:
        # In PyTorch, count_nonzero first widens each mark to 8 bytes.
        return self._sum(self._xp.astype(marks, self._xp.int32))

    def _sum(self, values: Any) -> Any:
        return self._xp.sum(values, dtype=values.dtype, **self._along)

    def _widest(self) -> Any:
        facts = self._xp.__array_namespace_info__()
        offered = facts.dtypes(device=self._scores.device, kind="real floating")
        return offered.get("float64", self._xp.float32)
