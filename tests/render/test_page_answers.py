"""A page answers the question that was asked: which model, and in the reader's own terms."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score

import fourfold as ff


@pytest.fixture
def noisy(rows):
    """Give models whose scores have this much noise added."""
    rng = np.random.default_rng(1)
    return lambda **spreads: {
        name: 1 / (1 + np.exp(-rows["z"] - spread * rng.normal(size=400)))
        for name, spread in spreads.items()
    }


def card(tab, metric):
    return tab.metrics(".card")[metric]["text"]


@pytest.mark.every_browser
def test_three_models_have_a_winner_and_the_cards_follow_the_menu(visit, rows, noisy):
    models = noisy(old=2, bad=6, new=0)
    areas = {name: f"{roc_auc_score(rows['y'], x):.3f}" for name, x in models.items()}
    tab = visit(ff.compare(rows["y"], y_score=models))
    assert tab.page.inner_text("h1") == "“new” is the best of 3 models on ROC-AUC."
    assert "1 of 2 models is better, 1 worse" in tab.page.inner_text(".sequel")
    assert card(tab, "roc_auc") == areas["new"]
    for menu, name in (("#model", "bad"), ("#matrix-model", "old")):
        tab.page.select_option(menu, label=name)
        found = (models[name][rows["y"]] >= 0.5).sum()
        assert card(tab, "roc_auc") == tab.metrics()["roc_auc"]["text"] == areas[name]
        assert (tab.counts()[0], tab.page.inner_text(".chosen")) == (str(found), name)
        assert card(tab, "recall") == f"{found / rows['y'].sum():.3f}"
        beside = "baseline 0.500" if name == "old" else f"reference {areas['old']}"
        assert tab.page.inner_text(".card[data-metric=roc_auc] .baseline") == beside


def test_no_winner_is_named_that_the_tests_do_not_show(visit, rows, noisy):
    tab = visit(ff.compare(rows["y"], y_score=noisy(old=6, a=0.01, b=0.01)))
    headline = tab.page.inner_text("h1")
    assert "no clear winner" in headline and "2 of 3 models could be the best" in headline


def test_the_best_of_many_is_drawn_wherever_it_was_listed(visit, rows, noisy):
    models = noisy(**{f"m{at}": 4 for at in range(9)}, last=0)
    tab = visit(ff.compare(rows["y"], y_score=models))
    assert card(tab, "roc_auc") == f"{roc_auc_score(rows['y'], models['last']):.3f}"
    assert tab.counts()[0] == str((models["last"][rows["y"]] >= 0.5).sum())
    assert "last" in [trace["name"] for trace in tab.traces("pr", "curve")]
    assert "7 of 10" in tab.page.inner_text(".menu")


def test_a_leaderboard_without_a_reference_has_cards_and_controls(visit, rows, noisy):
    models, y = noisy(a=3, b=0, c=6), rows["y"]
    long = {"model": np.repeat(list(models), 400), "id": np.tile(np.arange(400), 3)}
    tab = visit(ff.compare(np.tile(y, 3), y_score=np.concatenate([*models.values()]), **long))
    assert card(tab, "roc_auc") == f"{roc_auc_score(y, models['b']):.3f}"
    tab.page.select_option("#model", label="c")
    tab.type(threshold=0.2)
    assert card(tab, "recall") == f"{(models['c'][y] >= 0.2).mean():.3f}"


def test_each_model_shows_its_own_threshold(visit, rows):
    own = {"p": 0.3, "q": 0.6}
    tab = visit(ff.compare("y", y_score=["p", "q"], data=rows, threshold=own))
    for name, cut in own.items():
        tab.page.select_option("#model", label=name)
        assert tab.page.eval_on_selector("#threshold", "field => field.value") == str(cut)
        assert tab.counts()[0] == str((rows[name][rows["y"]] >= cut).sum())


def test_cards_follow_the_menu_where_there_are_no_controls(visit, rows):
    truth = rows["z"]
    models = {name: truth + size * rows["q"] for name, size in (("a", 0.5), ("b", 0.9), ("c", 0.2))}
    tab = visit(ff.compare(truth, models))
    assert card(tab, "mae") == f"{mean_absolute_error(truth, models['c']):.3f}"
    tab.page.select_option("#model", label="b")
    assert card(tab, "mae") == f"{mean_absolute_error(truth, models['b']):.3f}"


def test_before_and_after_have_cards(visit):
    before = ff.from_counts(tp=60, fp=10, fn=40, tn=90, metrics=["recall"])
    after = ff.from_counts(tp=180, fp=20, fn=20, tn=180, metrics=["recall"])
    tab = visit(after.compare_with(before))
    assert tab.page.inner_text("h1") == "“after” is better than “before” on recall, by 0.300."
    assert (card(tab, "recall"), tab.page.inner_text(".card .baseline")) == (
        "0.900",
        "before 0.600",
    )
    assert tab.page.text_content("[data-chart=differences] .xtitle") == "After minus before"
    tab.page.select_option("#model", label="before")
    assert card(tab, "recall") == "0.600"


@pytest.mark.every_browser
def test_clinicians_find_their_four_names(visit):
    tab = visit(ff.from_counts(tp=40, fp=10, fn=20, tn=930))
    pairs = (
        "all => all.map(x => ['.name', '.value'].map(part => x.querySelector(part).textContent))"
    )
    assert tab.page.eval_on_selector_all(".readout", pairs)[:4] == [
        ["Recall (sensitivity)", "0.667"],
        ["Specificity", "0.989"],
        ["Precision (PPV)", "0.800"],
        ["NPV", "0.979"],
    ]
    assert ["Recall (sensitivity)", "0.667"] in tab.page.eval_on_selector_all(".card", pairs)


def test_each_labels_threshold_is_drawn_and_marked_on_its_curve(visit, rows):
    truth, score = (
        np.c_[rows["y"], ~rows["y"], rows["y"]],
        np.c_[rows["p"], 1 - rows["q"], rows["q"]],
    )
    tuned = ff.tune_threshold(truth, score, maximize="f1", max_flagged=150)
    page, cuts = visit(tuned).page, list(tuned.threshold.values())
    assert page.eval_on_selector("[data-chart]", "box => box.data[0].x") == pytest.approx(
        cuts, 1e-5
    )
    alerts = (score >= cuts).sum(axis=0).max()
    assert f"The busiest raises {alerts} alerts of the 150 allowed" in page.inner_text(".written")
    given = ff.evaluate(truth, y_score=score, threshold=[0.2, 0.5, 0.7]).plot("roc").data[-1]
    recalls = ((score >= [0.2, 0.5, 0.7]) & truth).sum(axis=0) / truth.sum(axis=0)
    assert list(given.y) == pytest.approx(recalls)
