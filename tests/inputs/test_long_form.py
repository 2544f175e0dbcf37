"""A row for each model and item, ids that repeat, and a threshold for each model."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

import fourfold as ff

LONG = {"model": "model", "id": "item"}


def stacked(seed=0, items=60, repeats=1, shuffle=True):
    """Two models, of which "b" comes first; truth and weight vary within an item."""
    rng, size = np.random.default_rng(seed), items * repeats
    item = np.repeat([f"q{at}" for at in range(items)], repeats)
    facts = {"item": item, "y": rng.integers(2, size=size), "w": rng.integers(1, 4, size)}
    facts |= {"family": np.repeat(np.arange(items) // 2, repeats), "amount": rng.random(size)}
    parts = {}
    for model in "ba":
        p = (0.3 * facts["y"] + 0.7 * rng.random(size)).round(2)
        own = {"model": model, "p": p, "pred": (p > 0.5).astype(int), "v": rng.random(size)}
        parts[model] = pd.DataFrame(facts | own)
    long = pd.concat(parts.values(), ignore_index=True)
    return (
        pd.concat([long[:1], long[1:].sample(frac=1, random_state=seed)]) if shuffle else long
    ), parts


def assert_same(left, right):
    for name in ("models", "comparisons"):
        pd.testing.assert_frame_equal(left.table(name).to_pandas(), right.table(name).to_pandas())


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    ("truth", "keyword", "name"),
    [
        ("y", "y_score", "p"),
        ("y", "y_pred", "pred"),
        ("amount", "y_pred", "p"),
        (None, "value", "v"),
    ],
)
@pytest.mark.parametrize("more", [{}, {"sample_weight": "w"}, {"cluster": "family"}])
def test_long_form_equals_columns_side_by_side(repeats, truth, keyword, name, more):
    long, parts = stacked(repeats=repeats)
    found = ff.compare(truth, data=long, reference="b", **{keyword: name}, **LONG, **more)
    more = ({"cluster": "item"} if repeats > 1 else {}) | more
    models = {model: part[name] for model, part in parts.items()}
    assert_same(found, ff.compare(truth, data=parts["b"], **{keyword: models}, **more))


def test_unique_ids_leave_mcnemars_test():
    long, parts = stacked()
    report = ff.compare("y", "pred", data=long, reference="b", metrics=["accuracy"], **LONG)
    a, b = (parts[x].pred == parts[x].y for x in "ab")
    expected = stats.binomtest((a > b).sum(), (a != b).sum()).pvalue
    assert report.table("comparisons")["p_value"][0] == pytest.approx(expected)


def test_equal_models_with_repeated_samples_are_seldom_called_different():
    rng, alarms = np.random.default_rng(0), 0
    keys = {"model": np.repeat([0, 1], 400), "id": np.tile(np.arange(400) // 10, 2)}
    for _ in range(200):
        passed = rng.random(800) < rng.beta(0.5, 0.5, 80).repeat(10)
        report = ff.compare(value=passed, reference="0", **keys)
        alarms += report.table("comparisons")["p_value"][0] < 0.05
    assert alarms <= 18


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize("gap", ["row", "value"])
def test_an_incomplete_item_is_named_or_dropped(repeats, gap):
    long, _ = stacked(repeats=repeats)
    row = long.index[(long.item == "q7") & (long.model == "a")][0]
    broken = long.drop(row) if gap == "row" else long.assign(v=long.v.drop(row))
    with pytest.raises(ff.InputError, match='"q7"' if gap == "row" else "missing value"):
        ff.compare(value="v", data=broken, **LONG)
    found = ff.compare(value="v", data=broken, missing="drop", reference="b", **LONG)
    assert_same(found, ff.compare(value="v", data=long[long.item != "q7"], reference="b", **LONG))
    assert found.to_dict()["data"]["dropped"] == repeats
    assert any('"q7"' in note.message for note in found.warnings)


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    "keyword", ["y_true", "sample_weight", "frequency", "by", "cost_fp", "cluster"]
)
def test_what_describes_an_item_must_agree(repeats, keyword):
    long, _ = stacked(repeats=repeats)
    long["x"] = 1
    long.loc[(long.item == "q7") & (long.model == "a"), "x"] = 0
    keywords = {"y_true": "y", "y_score": "p", keyword: "x", "missing": "drop"}
    with pytest.raises(ff.InputError, match=r'item "q7", column "x" is 1 for model "b".* 0 for'):
        ff.compare(data=long, **keywords, **LONG)


def test_models_with_their_own_number_of_samples_are_paired_on_item_means():
    (_, few), (_, many) = stacked(0, repeats=2), stacked(1, repeats=5)
    long = pd.concat([few["b"], many["a"]], ignore_index=True)
    report = ff.compare(value="v", data=long, reference="b", **LONG)
    means = long.groupby(["model", "item"]).v.mean()
    found = report.table("comparisons").row(0, named=True)
    assert found["difference"] == pytest.approx(many["a"].v.mean() - few["b"].v.mean())
    assert found["p_value"] == pytest.approx(stats.ttest_rel(means["a"], means["b"]).pvalue)
    with pytest.raises(ff.InputError, match=r'4 rows for item "q59" .* but 5 for most'):
        ff.compare(value="v", data=long[:-1], **LONG)
    with pytest.raises(ff.InputError, match=r'"q0" .* has 5 rows for model "a" but 2 for "b"'):
        ff.compare("y", "pred", data=long, **LONG)


def test_an_id_may_have_several_columns():
    long, _ = stacked()
    long["number"] = long.item.str[1:].astype(int) % 2
    found = ff.compare(value="v", data=long, model="model", id=["family", "number"], reference="b")
    assert_same(found, ff.compare(value="v", data=long, reference="b", **LONG))


@pytest.mark.parametrize(
    ("job", "keywords", "message"),
    [
        (ff.compare, {"model": "model"}, "with id"),
        (ff.compare, LONG | {"cluster": "amount"}, 'Item "q.*two clusters'),
        (ff.evaluate, {"id": "item", "cluster": "amount", "by": "model"}, 'Item "q.*two clusters'),
        (ff.evaluate, LONG, "Use compare"),
        (ff.evaluate, {"threshold": {"a": 0.3}, "by": "model"}, "is for compare"),
        (ff.compare, LONG | {"threshold": {"c": 0.3}}, 'names "c"'),
    ],
)
def test_refusals(job, keywords, message):
    with pytest.raises(ff.InputError, match=message):
        job("y", y_score="p", data=stacked(repeats=2)[0], **keywords)


@pytest.mark.parametrize("repeats", [1, 3])
def test_ids_are_clusters_by_every_route_only_if_they_repeat(repeats):
    data = stacked(repeats=repeats)[1]["a"].sample(frac=1, random_state=0)
    columns, cluster = {"y_true": "y", "y_score": "p"}, "item" if repeats > 1 else None
    expected = ff.evaluate(**columns, data=data, cluster=cluster).metrics
    accumulator = ff.Accumulator()
    for start in range(0, len(data), 7):
        accumulator.update(**columns, data=data[start : start + 7], id="item")
    for report in (
        ff.evaluate(**columns, data=data, id="item", model="model"),
        ff.evaluate(**columns, data=dd.from_pandas(data, 3), id="item"),
        ff.Accumulator.from_bytes(accumulator.to_bytes()).report(),
    ):
        for name, one in expected.items():
            assert report[name].method == one.method
            assert report[name].low == pytest.approx(one.low)
    tuned, wanted = (
        ff.tune_threshold(**columns, data=data, maximize="f1", **more)
        for more in ({"id": "item"}, {"cluster": cluster})
    )
    assert tuned.metrics == wanted.metrics


@pytest.mark.parametrize("metrics", [["recall"], ["roc_auc"]])
def test_each_model_has_its_own_threshold(metrics):
    long, parts = stacked()
    report = ff.compare("y", y_score="p", data=long, threshold={"a": 0.37}, metrics=metrics, **LONG)
    assert 'threshold 0.5 for "b", 0.37 for "a"' in " ".join(str(report).split())
    drawn = report.result.drawn(report.result)
    for model, threshold in (("a", 0.37), ("b", 0.5)):
        recall = sk.recall_score(parts[model].y, parts[model].p >= threshold)
        assert drawn.operating[model]["recall"][0] == pytest.approx(recall)
        if metrics == ["recall"]:
            assert report.table("models").filter(model=model)["value"][0] == pytest.approx(recall)
