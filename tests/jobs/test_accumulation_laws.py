"""Any split into batches, merged in any order, gives the report of one pass."""

import pickle
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fourfold as ff
from fourfold.jobs.batches import collector
from fourfold.summaries import pile
from tests.jobs.batched import accumulated, assert_same_report, qualifiers, scenarios

ROWS = 150
SCENARIOS = list(scenarios(np.random.default_rng(0), ROWS))
QUALIFIERS = list(qualifiers(np.random.default_rng(0), ROWS))


@pytest.mark.parametrize("qualifier", QUALIFIERS)
@pytest.mark.parametrize("scenario", SCENARIOS)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32), sorted_by_truth=st.booleans())
def test_any_split_and_merge_order(scenario, qualifier, tmp_path_factory, seed, sorted_by_truth):
    rng = np.random.default_rng(seed)
    keywords = scenarios(rng, ROWS)[scenario] | qualifiers(rng, ROWS)[qualifier]
    order = rng.permutation(ROWS)
    if sorted_by_truth and keywords["y_true"].ndim == 1:
        order = keywords["y_true"].argsort()
    batches = np.split(order, np.sort(np.r_[1, 1, 3, rng.integers(ROWS, size=5)]))
    path = tmp_path_factory.getbasetemp() / "law.state"
    # Small limits, so that few rows are summarised in many steps and walked in many ranges.
    with (
        patch.object(collector, "BUFFER", 40),
        patch.object(pile, "RANGE", 32),
        patch.object(pile, "_FIRST_TIDYING", 50),
    ):
        shards = [accumulated(keywords, batches[at::3]) for at in rng.permutation(3)]
        shards[0].save(path)
        whole = ff.Accumulator.load(path).merge(pickle.loads(pickle.dumps(shards[1])))
        report = shards[2].merge(whole).report()
    assert_same_report(report, ff.evaluate(**keywords))
