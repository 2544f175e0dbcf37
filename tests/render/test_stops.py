"""The slider's stops and the axis of the scores, on which figures and the page both rest."""

import numpy as np
import pytest

import fourfold as ff
from fourfold.render.figures import drawn_from


@pytest.mark.parametrize("seed", range(8))
def test_the_cheapest_stop_is_the_cheapest_of_all_thresholds(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(40_000) < (0.5, 0.02)[seed % 2]
    score = rng.normal(truth * (seed // 2 % 2) * 1.5).round(2 if seed == 6 else 12)
    weight, miss = rng.uniform(0.5, 2, truth.size) ** (seed // 4), (1, 40)[seed % 2]
    given = {"sample_weight": weight, "cost_fn": miss, "threshold": 0, "interval": None}
    (stops,) = drawn_from(ff.evaluate(truth, y_score=score, **given).result).stops.values()
    order = np.argsort(-score)
    saved = (weight * np.where(truth, miss, -1))[order].cumsum()
    best = max(saved[np.diff(score[order], append=-np.inf) != 0].max(), 0)
    expected = (miss * weight[truth].sum() - best) / weight.sum()
    assert stops["expected_cost"][stops["cheapest"]] == pytest.approx([expected], rel=1e-11)


SHAPES = {
    "even": (lambda z: 1 / (1 + np.exp(-z)), "linear"),
    "rare": (lambda z: 1 / (1 + np.exp(8 - z)), "log"),
    "nearly sure": (lambda z: 1 / (1 + np.exp(-8 - z)), "logit"),
    "confident": (lambda z: 1 / (1 + np.exp(-7 * z)), "logit"),
    "timid": (lambda z: 0.5 + z / 500, "linear"),
    "half zeros": (lambda z: np.where(z < -1, 0, np.exp(2 * z - 14)), "log"),
    "amounts": (lambda z: np.exp(3 * z + 9), "log"),
    "a sentinel": (lambda z: np.r_[-99_999, z[1:]], "linear"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_class_is_crowded_into_a_few_bins(shape):
    rng = np.random.default_rng(0)
    truth, (made, scale) = rng.random(6000) < 0.2, SHAPES[shape]
    score = made(rng.normal(2 * truth - 1.0))
    drawn = drawn_from(ff.evaluate(truth, y_score=score, metrics=["roc_auc"]).result)
    assert drawn.axis.scale == scale
    assert max(drawn.scores[side][1:].max() for side in ("negative", "positive")) < 0.2
    (stops,) = drawn.stops.values()
    assert stops["tp"].tolist() == [(score[truth] >= cut).sum() for cut in stops["threshold"]]


def test_a_printed_figure_shades_what_a_rule_forbids(rows):
    tuned = ff.tune_threshold("y", "p", data=rows, cost_fn=9, max_flagged=100)
    ax = tuned.plot("cost", ax=pytest.importorskip("matplotlib.figure").Figure().subplots())
    (shade,) = ax.patches
    assert shade.get_x() == 0 and 95 <= (rows["p"] >= shade.get_width()).sum() <= 100
    assert {"Breaks a rule", "Cheapest"} <= {x.get_text() for x in ax.get_legend().get_texts()}
