"""One count metric at a level of another, against a search in exact fractions."""

import json
import pickle
from fractions import Fraction
from math import inf, isnan

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, softmax
from sklearn import metrics as sk

import fourfold as ff
from fourfold import catalog
from fourfold.api.explanations import explanation
from fourfold.catalog import definition
from fourfold.summaries import ranking
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.counts import Counts
from tests.streaming.batched import accumulated, assert_same_report, run, small_limits

EXACT = {
    "recall": (1, lambda tp, fp, fn, tn: tp / (tp + fn)),
    "specificity": (1, lambda tp, fp, fn, tn: tn / (fp + tn)),
    "precision": (1, lambda tp, fp, fn, tn: tp / (tp + fp)),
    "npv": (1, lambda tp, fp, fn, tn: tn / (fn + tn)),
    "accuracy": (1, lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn)),
    "f2": (1, lambda tp, fp, fn, tn: 5 * tp / (5 * tp + 4 * fn + fp)),
    "informedness": (1, lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn)),
    "fpr": (-1, lambda tp, fp, fn, tn: fp / (fp + tn)),
    "fnr": (-1, lambda tp, fp, fn, tn: fn / (tp + fn)),
    "selection_rate": (-1, lambda tp, fp, fn, tn: (tp + fp) / (tp + fp + fn + tn)),
}
BEST = [name for name in EXACT if name != "selection_rate"]
NAMES = ["recall@fpr:0.1", "precision@recall:0.8", "f1@specificity:0.6", "eer"]


def brute_force(truth, score, weight, best, held, level, prevalence=None):
    """Give the value and the threshold: the best A, then the best B, then the highest."""
    (up, first), (side, second), found = EXACT[best], EXACT[held], []
    for cut in {inf, *score}:
        rows = list(zip(truth, score, weight, strict=True))
        tp, fp, fn, tn = (
            sum((w for y, s, w in rows if (y, s >= cut) == cell), Fraction(0))
            for cell in ((1, 1), (0, 1), (1, 0), (0, 0))
        )
        try:
            if prevalence:
                a, b = prevalence / (tp + fn), (1 - prevalence) / (fp + tn)
                tp, fp, fn, tn = tp * a, fp * b, fn * a, tn * b
            if side * second(tp, fp, fn, tn) >= side * Fraction(level):
                found.append((up * first(tp, fp, fn, tn), side * second(tp, fp, fn, tn), cut))
        except ZeroDivisionError:
            continue
    return (float(up * max(found)[0]), max(found)[2]) if found else (np.nan, np.nan)


def scored(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < 0.3
    return rng, truth, rng.normal(size=rows) + 1.5 * truth


def only(name, truth, score, **more):
    return ff.evaluate(truth, y_score=score, metrics=[name], **more)[name]


@pytest.mark.parametrize("held", EXACT)
@given(
    rows=st.lists(
        st.tuples(st.booleans(), st.sampled_from([-inf, 0, 1, 2, 3, 4, 5, inf]), st.integers(1, 4)),
        min_size=1,
        max_size=20,
    ),
    best=st.sampled_from(BEST),
    level=st.sampled_from(["0", "0.1", "0.2", "0.25", "0.5", "0.6", "0.75", "0.9", "1"]),
    weighing=st.sampled_from([None, "sample_weight", "frequency"]),
    prevalence=st.sampled_from([None, None, Fraction(1, 10)]),
)
def test_values_and_thresholds_equal_a_brute_force_search(
    held, rows, best, level, weighing, prevalence
):
    truth, score, weight = zip(*rows, strict=True)
    more = (
        {weighing: np.multiply(weight, 1 if weighing == "frequency" else 0.1)} if weighing else {}
    )
    if prevalence := prevalence if len(set(truth)) == 2 else None:
        more["prevalence"] = float(prevalence)
    weight = weight if weighing else [1] * len(rows)
    found = only(f"{best}@{held}:{level}", np.array(truth), np.array(score, float), **more)
    expected = brute_force(truth, score, weight, best, held, level, prevalence)
    assert (found.value, found.threshold) == approx(expected, abs=1e-12, nan_ok=True)
    assert isnan(found.value) or found.low <= found.floor <= found.value
    assert isnan(found.value) or found.value <= found.ceiling <= found.high


@pytest.mark.parametrize("weighted", [False, True])
def test_skipping_chunks_changes_no_value_for_any_pair_of_metrics(monkeypatch, weighted):
    rng, truth, score = scored(3000)
    keywords = {"y_score": score.round(2), "cost_fp": 1, "cost_fn": 3, "interval": None}
    keywords["sample_weight"] = rng.lognormal(size=3000) if weighted else None
    counts = [x for x in catalog.all_metrics() if x.summary is Confusion]
    counts = [x for x in counts if definition.is_built_in(x)]
    at_one = ff.evaluate(truth, score > 1, metrics=counts, cost_fp=1, cost_fn=3, interval=None)
    names = [
        f"{best.name}@{held.name}:{at_one[held.name].value:.3g}"
        for best in counts
        for held in rng.choice(counts, 4)
        if best.better
    ]
    whole = ff.evaluate(truth, metrics=names, **keywords)
    monkeypatch.setattr(ranking, "CHUNK", 16)
    for name in names:
        own = keywords | ({} if "cost" in name else {"cost_fp": None, "cost_fn": None})
        found, expected = ff.evaluate(truth, metrics=[name], **own)[name], whole[name]
        assert (found.value, found.threshold) == approx(
            (expected.value, expected.threshold), nan_ok=True
        ), name


@pytest.mark.parametrize("name", NAMES)
def test_skipping_chunks_changes_no_interval(monkeypatch, name):
    rng, truth, score = scored(50_000)
    weight = rng.uniform(1, 2, truth.size)
    monkeypatch.setattr(ranking, "CHUNK", 1 << 20)
    expected = only(name, truth, score, sample_weight=weight).to_dict()
    monkeypatch.setattr(ranking, "CHUNK", 128)
    assert only(name, truth, score, sample_weight=weight).to_dict() == approx(expected)


@pytest.mark.parametrize("weight", [1, 0.1, 1 / 3, 1e-40])
@pytest.mark.parametrize("level", ["fpr:0.01", "specificity:0.99", "fpr:1%", "tnr:99%"])
def test_a_level_that_is_met_exactly_is_met(weight, level):
    truth, score = np.r_[1, 0, 1, np.zeros(99), 1], -np.arange(103.0)
    found = only(f"recall@{level}", truth, score, sample_weight=np.full(103, weight))
    assert (found.value, found.threshold) == approx((2 / 3, -2))


@pytest.mark.parametrize(
    ("typed", "held"),
    [
        ("Sensitivity @ Specificity : 0.950", "recall@specificity:0.95"),
        ("TPR@false positive rate:1e-3", "recall@fpr:0.001"),
        ("recall@specificity:99.9%", "recall@specificity:0.999"),
        ("f2@fbeta(0.5):.5", "fbeta(beta=2)@fbeta(beta=0.5):0.5"),
        ("macro_ppv@recall:1.0", "precision_macro@recall:1"),
        ("recall@mcc:-0.25", "recall@mcc:-0.25"),
        ("equal_error_rate", "eer"),
    ],
)
def test_spellings(typed, held):
    assert catalog.canonical(typed) == held == catalog.canonical(held)
    assert explanation(typed)["example"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("recall@fpr", "recall@fpr:0.01"),
        ("recall@fpr:", "cannot be read"),
        ("recall@fpr:nan", "cannot be read"),
        ("recall@fpr:0.1@npv:0.9", "cannot be read"),
        ("precision@10", "precision_at_10"),
        ("recall@specificity:95", "write 95%"),
        ("recall@fp:1e999", "in that range"),
        ("auc@fpr:0.1", "roc_auc does not depend on a threshold"),
        ("selection_rate@recall:0.9", "no best"),
        ("recal@fpr:0.1", "Did you mean"),
        ("cost@recall:0.9", "needs cost_fp and cost_fn"),
    ],
)
def test_refusals(name, message):
    _, truth, score = scored()
    with pytest.raises(ff.InputError, match=message):
        only(name, truth, score)


def test_refusals_of_inputs():
    _, truth, score = scored()
    with pytest.raises(ff.InputError, match="needs scores"):
        ff.evaluate(truth, score > 0, metrics=["recall@fpr:0.1"])
    with pytest.raises(ff.InputError, match="each as one number"):
        only("cost@recall:0.9", truth, score, cost_fn=np.ones(300), threshold=0)
    with pytest.raises(ff.InputError, match="Rescale"):
        only("recall@fp:10", truth, score, sample_weight=np.full(300, 1e40))


def test_an_unmet_level_is_undefined_with_its_reason():
    report = ff.evaluate([0, 1, 1], y_score=[3, 2, 1], metrics=["recall@precision:0.9"])
    found = report["recall@precision:0.9"]
    assert isnan(found.value)
    assert "no threshold at which precision is at least 0.9" in found.reason
    assert found.reason in " ".join(str(report).split())
    assert not report.check(at_least={"recall@precision:0.9": 0})
    assert "no positive rows" in only("eer", [0, 0], [0.1, 0.2]).reason


def test_settings_reach_both_sides():
    _, truth, score = scored()
    expected = only("f2@f2:0.5", truth, score)
    report = ff.evaluate(truth, y_score=score, metrics=["fbeta@fbeta:0.5"], beta=2)
    assert report["f2@f2:0.5"].to_dict() == expected.to_dict()


def test_a_users_metric_may_stand_on_either_side(monkeypatch):
    monkeypatch.setattr(definition, "_by_name", dict(definition._by_name))

    @ff.metric(bounds=(0, 1))
    def found_share(c):
        return c.tp / c.positives if c.positives else 0

    _, truth, score = scored()
    for own, usual in (("found_share@fpr", "recall@fpr"), ("tnr@found_share", "tnr@recall")):
        found, expected = (only(f"{name}:0.3", truth, score) for name in (own, usual))
        assert found.to_dict() == approx(expected.to_dict())
    # A Dask worker gets the term, and has only the built-in metrics.
    measure = ff.evaluate(
        truth, y_score=score, metrics=["found_share@fpr:0.3"]
    ).result.plan.measures
    sent = pytest.importorskip("cloudpickle").dumps(measure[0].need.term)
    del definition._by_name["found_share"]
    assert pickle.loads(sent)(Counts(*np.array([[3.0], [1], [1], [9]]))).value == 0.75


@pytest.mark.parametrize("form", ["float32", "logits"])
def test_the_threshold_gives_the_counts_that_are_reported(form):
    _, truth, score = scored()
    score, logits = (expit(score).astype(np.float32), False) if form == "float32" else (score, True)
    for name in NAMES:
        report = ff.evaluate(truth, y_score=score, metrics=[name], logits=logits)
        (row,) = report.table("operating_points").to_dicts()
        cut = row["logit" if logits else "threshold"]
        again = ff.evaluate(truth, y_score=score, logits=logits, threshold=report[name].threshold)
        cells = sk.confusion_matrix(truth, score >= cut).ravel().tolist()
        assert [row[x] for x in ("tn", "fp", "fn", "tp")] == cells
        assert again.table("confusion")["count"].to_list() == cells
        assert repr(cut) in str(report)
        assert repr(cut) in report.to_markdown()
        assert json.loads(report.to_json())["metrics"][name]["threshold"] == row["threshold"]


def test_each_slice_and_each_model_has_its_own_threshold():
    rng, truth, score = scored(900)
    by, weight = rng.integers(3, size=900), rng.uniform(1, 3, 900)
    report = ff.evaluate(truth, y_score=score, metrics=NAMES, by=by, sample_weight=weight)
    for row in report.table("slices").to_dicts():
        mine = by == int(row["slice"])
        for name in NAMES:
            alone = only(name, truth[mine], score[mine], sample_weight=weight[mine])
            found = [row[name + end] for end in ("", "_low", "_high", "_threshold")]
            assert found == approx([alone.value, alone.low, alone.high, alone.threshold])
    both = ff.compare(truth, y_score={"a": score, "b": score + 1}, metrics=NAMES[:1])
    first, second = both.table("operating_points")["threshold"]
    assert second == approx(first + 1)
    assert both.table("pairs")["p_value"][0] == 1


def test_several_classes_are_each_set_against_the_rest():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    logits = rng.normal(size=(300, 3)) + np.eye(3)[truth]
    marks, score = np.eye(3, dtype=bool)[truth], softmax(logits, axis=1)

    def reference(truth, score):
        fpr, tpr, _ = sk.roc_curve(truth, score, drop_intermediate=False)
        return tpr[fpr <= 0.1].max()

    each = list(map(reference, marks.T, score.T))
    expected = {
        "recall@fpr:0.1": np.mean(each),
        "recall_weighted@fpr:0.1": np.average(each, weights=marks.sum(axis=0)),
        "recall_micro@fpr:0.1": reference(marks.ravel(), score.ravel()),
    }
    for columns in ((truth, score, False), (truth, logits, True), (marks, score, False)):
        report = ff.evaluate(columns[0], y_score=columns[1], logits=columns[2], metrics=[*expected])
        for name, value in expected.items():
            assert report[name].low < report[name].value == approx(value)
        assert report.table("classes")["recall@fpr:0.1"].to_list() == approx(each)
        assert len(report.table("operating_points")) == 7
        assert "Operating points" in str(report)


@pytest.mark.parametrize("extra", ["", "sample_weight", "frequency", "by", "prevalence"])
def test_batches_beyond_the_budget_give_the_same_report(extra):
    rng, truth, score = scored(600)
    extras = {"sample_weight": rng.random(600), "frequency": rng.integers(3, size=600)}
    extras |= {"by": rng.integers(3, size=600), "prevalence": 0.1}
    keywords = {"y_true": truth, "y_score": score.round(2), "metrics": NAMES}
    keywords |= {extra: extras[extra]} if extra else {}
    with small_limits():
        state = accumulated(keywords, np.array_split(np.arange(600), 7)).to_bytes()
        assert_same_report(ff.Accumulator.from_bytes(state).report(), ff.evaluate(**keywords))


def test_dask_gives_the_same_report():
    frames = pytest.importorskip("dask.dataframe")
    rng, truth, score = scored(600)
    table = pl.DataFrame({"y": truth, "s": score, "g": rng.integers(3, size=600)})
    keywords = {"y_score": "s", "by": "g", "metrics": NAMES}
    with small_limits():
        found = ff.evaluate("y", data=frames.from_pandas(table.to_pandas(), 4), **keywords)
        assert_same_report(found, ff.evaluate("y", data=table, **keywords))


def test_the_bootstrap_the_page_and_pickling(tmp_path):
    _, truth, score = scored()
    keywords = {"y_score": score, "metrics": [*NAMES, "auc"]}
    plain = ff.evaluate(truth, **keywords)
    drawn = ff.evaluate(truth, **keywords, interval="bootstrap", n_resamples=100)
    for name in NAMES:
        assert drawn[name].method == "bootstrap"
        assert drawn[name].stderr == approx(plain[name].stderr, rel=0.4)
    plain.to_html(page := tmp_path / "report.html")
    assert repr(plain["eer"].threshold) in page.read_text(encoding="utf-8")
    assert pickle.loads(pickle.dumps(plain)).to_dict() == plain.to_dict()


def test_the_command_reads_lists_and_rules(tmp_path, capsys):
    _, truth, score = scored()
    pl.DataFrame({"y_true": truth, "y_score": score}).write_csv(path := tmp_path / "rows.csv")
    floor = only("recall@fpr:0.1", truth, score).floor
    for limit, status in ((floor - 0.01, 0), (floor + 0.01, 1)):
        rule, others = f"sensitivity@fpr:0.1={limit}", "fbeta(beta=2)@fpr:5%,eer"
        found, report, _ = run(capsys, "check", path, "--at-least", rule, "--metrics", others)
        assert found == status
        assert list(report["metrics"]) == ["recall@fpr:0.1", "fbeta(beta=2)@fpr:0.05", "eer"]
