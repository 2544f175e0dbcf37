"""What an accumulator takes, refuses and merges."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import fourfold as ff
from fourfold.streaming import state
from tests.streaming.batched import (
    accumulated,
    assert_same_report,
    fed,
    qualifiers,
    scenarios,
    scored,
    small_limits,
    split,
)


def test_no_batch_is_squashed_by_itself():
    batches = [{"y_true": [0, 1], "y_score": scores} for scores in ([0.9, 0.95], [-1, 2])]
    report = fed(*batches).report()
    assert report["roc_auc"].value == 1
    assert report.threshold is None
    assert "log_loss" not in report


def test_the_positive_class_may_come_last():
    ok, fraud = (pd.Series(p, name="p_fraud") for p in ([0.1, 0.7], [0.6, 0.9]))
    accumulator = fed({"y_true": ["ok", "ok"], "y_score": ok})
    with pytest.raises(ff.InputError, match="positive class"):
        accumulator.report()
    accumulator.update(["fraud", "fraud"], y_score=fraud)
    assert accumulator.report()["roc_auc"].value == 0.75


def test_whole_numbers_may_turn_out_to_be_quantities():
    accumulator = fed(([0, 1], [0, 1]))
    assert accumulator.report().task == "binary"
    accumulator.update([0, 1], [0.5, 1.5])
    with pytest.raises(ff.InputError, match="y_score"):
        accumulator.report()
    accumulator.update([7], [5])
    assert accumulator.report()["rss"].value == 4.5


def test_flags_may_turn_out_to_be_quantities():
    accumulator = fed(([[0, 1], [1, 1]], [[0, 0], [1, 1]]))
    assert accumulator.report().task == "multilabel"
    accumulator.update([[3.5, 1]], [[1.5, 1]])
    assert accumulator.report()["rss"].value == 5


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ({"y_true": np.array([0, 1]), "y_score": np.array([0.2, np.nan])}, r"first on row 1"),
        ({"y_true": np.array([0, 1]), "y_score": np.array([0.2])}, "has 2 rows but"),
        ({"y_true": np.array([0, 2]), "y_score": np.array([0.2, 0.3])}, "3 classes"),
        ({"y_true": np.array([0, 1]), "y_score": np.array([0.2, 1.5])}, "needs probabilities"),
        ({"y_true": np.array([0, 0.5]), "y_score": np.array([0.2, 0.5])}, "fractional value"),
        ({"y_true": [0, 1], "y_pred": [0, 1]}, "same arguments"),
        ({"y_true": [0, 1], "y_score": [0.1, 0.2], "by": ["a", "b"]}, "same arguments"),
        ({"y_true": [], "y_score": [0.1]}, "has 0 rows but"),
        ({"y_true": [0, 1], "y_score": [0.1, 0.2], "cluster": [1, 2]}, "same arguments"),
        (
            {"y_true": [0, 1], "y_score": [0.1, 0.2], "find_errors": [1, 2]},
            "^find_errors takes all",
        ),
    ],
)
@pytest.mark.parametrize("dtype", [int, float])
def test_a_refused_batch_changes_nothing(batch, message, dtype):
    truth, score = scored(60)
    keywords = {"y_true": truth.astype(dtype), "y_score": score, "metrics": ["roc_auc", "brier"]}
    accumulator = accumulated(keywords, np.split(np.arange(60), 3))
    with pytest.raises(ff.InputError, match=message):
        accumulator.update(**batch)
    assert_same_report(accumulator.report(), ff.evaluate(**keywords))


def test_batches_that_add_nothing():
    accumulator = ff.Accumulator(missing="drop")
    accumulator.update([], y_score=[], sample_weight=[])
    with pytest.raises(ff.InputError, match="no rows yet"):
        accumulator.report()
    accumulator.update([1, None], y_score=[np.nan, 0.3], sample_weight=[1, 1])
    accumulator.update([1], y_score=[0.0], sample_weight=[0])
    with pytest.raises(ff.InputError, match="Some row must count"):
        accumulator.report()
    accumulator.update([1, 0, 1], y_score=[0.8, 0.3, None], sample_weight=[1, 2, 3])
    report = accumulator.report()
    assert (report.result.data, report["roc_auc"].value) == ({"rows": 3, "dropped": 3}, 1)


@pytest.mark.parametrize("cells", [8, 100, 100_000])
@pytest.mark.parametrize("scenario", ["cost columns", "labels", "label scores", "outputs"])
@pytest.mark.parametrize("qualifier", ["plain", "all"])
def test_update_copies_what_it_keeps(scenario, qualifier, cells):
    rng = np.random.default_rng(0)
    keywords = scenarios(rng, 200)[scenario] | qualifiers(rng, 200)[qualifier]
    settings, columns = split(keywords)
    accumulator = ff.Accumulator(**settings)
    with small_limits(cells):
        for part in np.split(np.arange(200), 5):
            batch = {name: values[part] for name, values in columns.items()}
            accumulator.update(**batch)
            for values in batch.values():
                values[:] = 0
        assert_same_report(accumulator.report(), ff.evaluate(**keywords))


@pytest.mark.parametrize("earlier", [0, 1, 3])
@pytest.mark.parametrize(("bad", "message"), [(np.nan, "missing"), (np.inf, "infinite")])
@pytest.mark.parametrize("outputs", [(), (2,)])
@pytest.mark.parametrize("side", [0, 1])
def test_a_long_batch_of_quantities_is_checked(monkeypatch, side, outputs, bad, message, earlier):
    good = np.random.default_rng(0).random((2, 20, *outputs))
    spoilt = good.copy()
    spoilt[side, 7] = bad
    with small_limits(8):
        monkeypatch.setattr(state, "BLOCK", 100)
        monkeypatch.setattr("fourfold.inputs.reading._WORTH_TRUSTING", 0)
        accumulator = fed(*[good] * earlier, metrics=["mae", "r2", "max_error"])
        with pytest.raises(ff.InputError, match=rf"{message} values? \((first )?on row 7"):
            accumulator.update(*spoilt)
        accumulator.update(*good)
        report = accumulator.report()
        monkeypatch.undo()
    assert report.result.data["rows"] == 20 * (earlier + 1)
    assert report["mae"].value == pytest.approx(np.abs(good[0] - good[1]).mean())


def test_a_short_batch_of_probabilities_must_still_add_up():
    batch = {"y_true": np.arange(3), "y_score": np.eye(3) * 0.7 + 0.1}
    accumulator = fed(*[batch] * 4, metrics=["log_loss"])
    assert accumulator._small.rows
    with pytest.raises(ff.InputError, match="needs probabilities"):
        accumulator.update(np.arange(3), y_score=batch["y_score"] / 2)
    assert accumulator.report()["log_loss"].value == pytest.approx(-np.log(0.8))


@pytest.mark.parametrize("container", [list, tuple, np.array])
@pytest.mark.parametrize("names", [["cat", "dog", "eel"], [0, 1, 2]])
def test_plain_batches_with_slices_take_the_short_way(container, names):
    rng = np.random.default_rng(0)
    truth, guess, by = np.array(names)[np.c_[rng.integers(2, size=(3, 80)), np.full((3, 10), 2)]]
    columns = {"y_true": truth, "y_pred": guess, "by": by, "sample_weight": rng.random(90)}
    accumulator = ff.Accumulator()
    for at, part in enumerate(np.split(np.arange(90), 9)):
        batch = {name: container(x[part].tolist()) for name, x in columns.items()}
        accumulator.update(**batch)
        assert (accumulator._small.rows if at else 0) == 10 * max(at - 1, 0)
    for name in columns:
        with pytest.raises(ff.InputError, match="missing value"):
            accumulator.update(**batch | {name: container([None, *batch[name][1:]])})
    assert_same_report(accumulator.report(), ff.evaluate(**columns))


def test_slices_as_a_list_of_rows_are_refused_before_a_short_batch_is_misread():
    with pytest.raises(ff.InputError, match="list of rows"):
        fed({"y_true": [0, 1, 1], "y_pred": [0, 1, 0], "by": [(1, 2), (1, 3), (2, 2)]})


def test_tensors_with_gradients():
    torch = pytest.importorskip("torch")
    truth, score = scored(90)
    logits = torch.tensor(score).logit().reshape(-1, 1).requires_grad_() * 1
    accumulator = ff.Accumulator(logits=True)
    for labels, some in zip(torch.tensor(truth).float().split(30), logits.split(30), strict=True):
        accumulator.update(labels, y_score=some)
    assert accumulator.report()["f1"].value == pytest.approx(f1_score(truth, score >= 0.5))


def test_merged_accumulators_stay_independent():
    truth, score = scored(300)
    keywords = {"y_true": truth, "y_score": score, "by": truth * 0 + np.arange(300) % 3}
    first, second = (accumulated(keywords, [part]) for part in (slice(100), slice(100, 200)))
    before, twin = second.report().to_dict(), copy.copy(second)
    assert first.merge(second) is first
    for accumulator in (first, twin):
        accumulator.update(truth[200:], y_score=score[200:], by=keywords["by"][200:])
    assert_same_report(first.report(), ff.evaluate(**keywords))
    assert second.report().to_dict() == before
    doubled = ff.evaluate(**keywords, frequency=np.full(300, 2))
    assert_same_report(first.merge(first).report(), doubled)


def test_different_settings_do_not_merge():
    with pytest.raises(ff.InputError, match=r"threshold is 0\.3 in one and 0\.4 in the other"):
        ff.Accumulator(threshold=0.3).merge(ff.Accumulator(threshold=0.4))


def test_scores_of_different_classes_do_not_merge():
    shards = [
        fed({"y_true": ["a", "b"], "y_score": pd.Series([0.2, 0.7], name=name)})
        for name in ("p_a", "p_b")
    ]
    with pytest.raises(ff.InputError, match="another class's"):
        shards[0].merge(shards[1])


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"interval": "bootstrap"}, 'interval="bootstrap"'),
        ({"metrics": ["median_absolute_error"]}, "median_absolute_error"),
        ({"metrics": ["calibration_slope"]}, "calibration_slope"),
        ({"metrics": ["d2_pinball"]}, "d2_pinball"),
        ({"find_errors": "age"}, "find_errors"),
    ],
)
def test_what_takes_all_rows_is_refused_by_name(settings, name):
    with pytest.raises(ff.InputError, match=f"^{name} takes all the rows"):
        ff.Accumulator(**settings)


def test_quantile_bins_are_refused_however_slowly_the_values_come():
    accumulator = fed(*({"y_true": [1], "y_pred": [1], "by": [at / 7]} for at in range(20)))
    with pytest.raises(ff.InputError, match="quantile bins"):
        accumulator.update([1], [1], by=[9.5])
