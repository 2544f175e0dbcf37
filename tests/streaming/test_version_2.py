"""Files that Fourfold 0.3.0 saved, which must stay readable for good.

Each is named after its entry in `CASES`, and was saved from those rows under `SMALL`.
"""

from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import fourfold as ff
from fourfold.planning import budget
from fourfold.streaming import state

KEPT = Path(__file__).parent / "states" / "version-2"
SMALL = [(budget, "BUDGET", 100), (state, "BLOCK", 64)]
AT = np.arange(240)
TRUTH, SCORE = AT * 7 % 3 == 0, (AT * 37 % 101 + 40 * (AT * 7 % 3 == 0)) / 142
HOURS = [f"2026-03-{1 + x // 24:02}T{x % 24:02}:30+01:00" for x in AT]
LATE = np.where(AT < 220, TRUTH, np.nan)
CASES = {
    "scores": {"y_true": TRUTH, "y_score": SCORE, "sample_weight": 1 + AT % 4, "by": AT % 2},
    "clusters": {"y_true": AT % 5, "y_pred": AT % 5 * (AT % 7 > 0), "cluster": AT // 8},
    "quantities": {"y_true": AT / 7, "y_pred": AT / 7 + SCORE},
    "values": {"value": SCORE},
    "periods": {"y_true": LATE, "y_score": SCORE, "time": HOURS, "by": AT % 2},
    "no-truth": {"y_score": SCORE, "time": HOURS},
}


def accumulated(name):
    accumulator = ff.Accumulator(missing="drop")
    for half in (slice(120), slice(120, None)):
        accumulator.update(**{k: x[half] for k, x in CASES[name].items()})
    return accumulator


@pytest.mark.parametrize("name", CASES)
def test_a_state_reports_on_its_rows_and_takes_more(name, monkeypatch):
    for setting in SMALL:
        monkeypatch.setattr(*setting)
    loaded, rows = ff.Accumulator.load(KEPT / f"{name}.state"), CASES[name]
    for times in (1, 2):
        expected = ff.evaluate(**{k: np.tile(x, times) for k, x in rows.items()}, missing="drop")
        found = loaded.report()
        for table in {"metrics", "slices", "periods"} & set(expected.tables):
            assert_frame_equal(found.table(table), expected.table(table), rel_tol=1e-6)
        loaded.merge(accumulated(name))
