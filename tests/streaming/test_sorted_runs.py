"""Sorted runs give back each row once, in its own range, however its groups are laid out."""

from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

import fourfold as ff
from fourfold.inputs.rows import Rows
from fourfold.planning import budget
from fourfold.summaries import runs


def totals_by_kind(parts):
    totals = {}
    for rows in parts:
        weights = np.ones(len(rows)) if rows.weight is None else rows.weight
        kinds = zip(rows.group.tolist(), rows.truth.tolist(), rows.score.tolist(), strict=True)
        for kind, weight in zip(kinds, weights, strict=True):
            totals[kind] = totals.get(kind, 0) + weight
    return totals


@pytest.mark.parametrize("seed", range(8))
def test_ranges_hold_every_row_once_and_never_part_ties(seed, monkeypatch):
    monkeypatch.setattr(runs, "RANGE", 64)
    monkeypatch.setattr(runs, "_LONG", 16)
    rng, batches = np.random.default_rng(seed), []
    for _ in range(6):
        size, groups = rng.integers(1, 400), rng.choice([1, 3, 300])
        score = rng.normal(size=size).round(rng.choice([0, 2, 9])).astype(rng.choice(["f4", "f8"]))
        score[rng.random(size) < 0.03] = rng.choice([-np.inf, np.inf])
        group = rng.integers(groups, size=size, dtype=np.int32)
        truth = rng.random(size) < rng.choice([0, 0.3, 1])
        batches.append(Rows(truth, score=score, group=group, groups=groups))
    kept = runs.SortedRuns(tuple(x for rows in batches for x in runs.SortedRuns.build(rows).runs))
    ranges = list(kept.ranges())
    assert totals_by_kind(ranges) == totals_by_kind(batches)
    for higher, lower in pairwise(ranges):
        assert float(higher.score.min()) > float(lower.score.max())


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_long_periods_in_batches_agree_with_scikit_learn(in_order, weighted, monkeypatch):
    monkeypatch.setattr(budget, "BUDGET", 100_000)
    monkeypatch.setattr(runs, "RANGE", 1 << 16)
    rng, size = np.random.default_rng(0), 400_000
    truth = rng.random(size) < 0.2
    score = 1 / (1 + np.exp(1 - truth - rng.normal(size=size)))
    day = np.sort(rng.integers(70, size=size)) if in_order else rng.integers(20, size=size)
    time = np.datetime64("2026-01-01") + day.astype("m8[D]")
    weight = rng.uniform(1, 2, size) if weighted else None
    accumulator = ff.Accumulator(task="binary", every="1d")
    for part in np.split(np.arange(size), 2):
        more = {"sample_weight": weight[part]} if weighted else {}
        accumulator.update(truth[part], y_score=score[part], time=time[part], **more)
    periods = ff.Accumulator.from_bytes(accumulator.to_bytes()).report().table("periods")
    for at in (0, 7, day.max()):
        mine = day == at
        for name, reference in (
            ("roc_auc", roc_auc_score),
            ("average_precision", average_precision_score),
            ("log_loss", log_loss),
        ):
            expected = reference(
                truth[mine], score[mine], sample_weight=weight[mine] if weighted else None
            )
            assert periods[name][int(at)] == pytest.approx(expected, rel=1e-10)
