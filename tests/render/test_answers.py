"""Pages that answer what their reader asks: of slices, residuals, many classes and splits."""

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from pytest import approx
from sklearn import metrics as sk

import fourfold as ff
from fourfold.cli import main
from fourfold.render.figures.axes import draw_on
from fourfold.render.figures.splits import rss


def drawn(tab, name):
    return tab.page.eval_on_selector(
        f"[data-chart={name}]",
        """box => ({
            data: box.data,
            words: box.closest("figure").querySelector("figcaption").textContent,
            ticks: [...box.querySelectorAll(".ytick text")].map(x => x.textContent),
            ranges: [box.layout.xaxis, box.layout.xaxis2].map(x => x?.range),
        })""",
    )


def sliced(*wrong):
    """Evaluate slices of 100 rows, with so many mistakes in each."""
    mistaken = np.concatenate([np.arange(100) < count for count in wrong])
    truth, names = np.arange(mistaken.size) % 2, np.repeat(list("abcd")[: len(wrong)], 100)
    data = {"y": truth, "p": truth ^ mistaken, "region": names, "channel": ["web"] * names.size}
    return ff.evaluate("y", "p", data=data, by=["region", "channel"], metrics=["accuracy"])


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [
        ((10, 12, 9), '"b / web", could be the worst by chance (adjusted p = '),
        pytest.param(
            (10, 40, 9),
            '"b / web", is worse than the rest by more than chance (adjusted p < 0.001)',
            marks=pytest.mark.every_browser,
        ),
    ],
)
def test_slices_say_whether_the_worst_is_chance_and_name_their_columns(visit, wrong, verdict):
    tab = visit(report := sliced(*wrong))
    figure, details = drawn(tab, "slices")["words"], tab.page.inner_text(".written")
    assert "by region / channel" in figure and verdict in figure
    for text in details, " ".join(str(report).split()), report.to_markdown():
        assert "region / channel" in text and "worse than rest" in text and "flagged" not in text
    assert verdict in details
    assert report.table("slices")["flagged"][0] == ("more than" in verdict)


def test_a_small_worst_slice_does_not_hide_a_sure_one():
    right = np.r_[0, 1, np.arange(300) >= 120, np.ones(300)].astype(int)
    names = ["tiny"] * 2 + ["bad"] * 300 + ["good"] * 300
    text = " ".join(str(ff.evaluate(value=right, by=names)).split())
    assert '"tiny", could be the worst by chance' in text and "but 1 other is worse" in text
    assert "No slice was tested." in str(ff.evaluate(value=right, by=names, interval=None))


@pytest.mark.every_browser
def test_residuals_have_the_sign_of_bias(visit, rows):
    report = ff.evaluate(rows["amount"], rows["amount"] + 5 + rows["p"])
    tab = visit(report)
    assert report["bias"].value > 5
    assert min(filter(None, drawn(tab, "residuals")["data"][2]["y"])) > 5
    assert min(drawn(tab, "residual_histogram")["data"][0]["x"]) >= 5


@pytest.mark.every_browser
def test_skewed_errors_fill_the_grid_and_every_row_is_in_its_cell(visit):
    rng = np.random.default_rng(0)
    truth = np.exp(rng.normal(10, 2, 1500))
    prediction = truth * np.exp(rng.normal(0, 0.3, 1500))
    report = ff.evaluate(truth, prediction)
    figure = drawn(visit(report), "residuals")
    counts = np.nan_to_num(np.array(figure["data"][0]["z"], float))
    assert max(counts.sum(axis=0).max(), counts.sum(axis=1).max()) < 0.3 * 1500
    assert "logarithmic" in figure["words"] and "0" in figure["ticks"]
    ax = report.plot("residuals", ax=Figure().subplots())
    corners = ax.collections[0].get_coordinates().data
    expected = np.histogram2d(prediction - truth, prediction, (corners[:, 0, 1], corners[0, :, 0]))
    assert ax.get_yscale() == "asinh" and counts == approx(expected[0])


@pytest.mark.parametrize("error", [0, 0.1])
def test_equal_residuals_are_drawn(visit, error):
    truth = np.arange(40) / 4
    page = visit(ff.evaluate(truth, truth + error)).page
    box = page.bounding_box("[data-chart=residuals] .hm image")
    assert box["height"] > 3 and box["width"] > 100


def test_normal_errors_keep_a_linear_scale(rows):
    ax = ff.evaluate(rows["w"], rows["w"] + rows["z"]).plot("residuals", ax=Figure().subplots())
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "linear")


@pytest.mark.every_browser
def test_outputs_in_different_units_have_their_own_scales(visit, rows):
    truth = np.c_[rows["amount"] * 1e6, rows["w"] / 1e3]
    tab = visit(ff.evaluate(truth, truth + np.outer(rows["z"], [1e6, 1e-3]), metrics=["mae"]))
    for name in ("residual_histogram", "classes"):
        large, small = np.ptp(drawn(tab, name)["ranges"], axis=1)
        assert 1e8 < large / small < 1e10


def test_one_huge_slice_does_not_squeeze_the_rest(visit, rows):
    scale = np.array([1, 3, 9, 1e6])[by := np.arange(400) % 4]
    report = ff.evaluate(rows["w"], rows["w"] + rows["z"] * scale, by=by)
    figure = drawn(visit(report), "slices")
    places = np.sort([x for trace in figure["data"] for x in trace["x"]])
    assert np.diff(places).min() > 0.03 * np.ptp(figure["ranges"][0])


def test_rules_in_different_units_have_their_own_scales(visit, rows, tmp_path):
    table = {"y": rows["amount"] * 1e6, "p": (rows["amount"] + rows["z"]) * 1e6}
    pl.DataFrame(table).write_csv(path := tmp_path / "rows.csv")
    rules = "--true y --pred p --at-least r2=0.5 --at-most mae=2e6 --html"
    with pytest.raises(SystemExit):
        main(["check", str(path), *rules.split(), str(page := tmp_path / "page.html")])
    assert sorted(np.ptp(drawn(visit(page), "checks")["ranges"], axis=1) < 1) == [False, True]


@pytest.mark.every_browser
def test_the_weakest_of_200_classes_is_shown_with_its_confusion(visit):
    # Common classes make the most mistakes, but the rare "c199" is always taken for "c150".
    truth = np.r_[np.arange(200).repeat(3), np.arange(40).repeat(100)]
    predicted = np.where(truth == 199, 150, truth)
    predicted[600::5] = (truth[600::5] + 1) % 40
    tab = visit(ff.evaluate(*([f"c{x}" for x in column] for column in (truth, predicted))))
    matrix = drawn(tab, "confusion")
    assert matrix["ticks"][:2] == ["c199", "c150"]
    assert matrix["data"][0]["customdata"][0][:2] == [0, 3]
    assert "c199<br>Most confused with c150" in drawn(tab, "classes")["data"][0]["text"][0]


@pytest.mark.parametrize("seed", range(5))
def test_a_class_is_confused_with_the_one_in_most_of_its_mistakes(seed):
    rng = np.random.default_rng(seed)
    (truth, predicted), weight = np.c_[rng.integers(9, size=(2, 60)), [9, 9]], rng.random(61)
    table = ff.evaluate(truth, predicted, sample_weight=weight).table("classes")
    cells = sk.confusion_matrix(truth, predicted, sample_weight=weight) * (1 - np.eye(10))
    other = (cells + cells.T).argmax(axis=1)
    assert table["confused_with"].to_list() == [*other[:9], None]
    assert table["confused_fn"].to_numpy() == approx(cells[np.arange(10), other])
    assert table["confused_fp"].to_numpy() == approx(cells[other, np.arange(10)])


TOWNS = {"town": ["a", "b", "c", "a", "b", "c", None, "a"], "area": [1, 2, 3, 4, 5, 6, 7, 8]}
PRICES = [10, 50, 12, 14, 54, 16, 60, 15]


@pytest.mark.every_browser
def test_a_split_won_by_a_category_draws_it_first(visit, tmp_path):
    table = pl.DataFrame(TOWNS | {"price": PRICES})
    pl.concat([table] * 3).write_csv(path := tmp_path / "rows.csv")
    page, picture = tmp_path / "page.html", tmp_path / "town.svg"
    flags = ["--true", "price", "--html", page, "--figure", "town", picture]
    with pytest.raises(SystemExit):
        main(["split", *map(str, (path, *flags))])
    winner, loser = (drawn(tab, f"rss-{at}") for tab in [visit(page)] for at in (0, 1))
    assert "Split on town" in winner["words"] and winner["ticks"] == ["a", "c", "b", "(missing)"]
    assert [trace["x"] for trace in winner["data"]] == [approx([13, 14]), approx([52, 60])]
    assert "Not chosen: area" in loser["words"]
    assert "Best" not in [trace["name"] for trace in loser["data"]]
    assert "Split on town" in picture.read_text("utf-8")


def test_a_split_s_figure_gives_no_mean_of_a_tiny_category():
    plot = rss(ff.best_split(TOWNS, PRICES, curve=True), "town")
    assert plot.panels[0].y.names == ["a", "(all on the right)"]


def test_a_split_on_categories_plots_their_weighted_means():
    weights = [2, 1, 1, 1, 3, 1, 1, 1]
    left, right = ff.best_split(TOWNS, PRICES, sample_weight=weights, curve=True).plot().data
    assert (left.x, right.x) == (approx((49 / 4, 14)), approx((53, 60)))
    many = ff.best_split({"id": [f"k{x}" for x in range(99)]}, [0] * 98 + [9], curve=True)
    assert [len(side.x) for side in many.plot().data] == [19, 1]


@pytest.mark.parametrize(
    ("column", "tick"),
    [
        (np.arange("2026-01-01", "2026-01-09", 2, "M8[D]"), "2026-01-04"),
        ([1.0, 2.0, None, None], "missing apart"),
    ],
)
def test_a_split_at_a_date_or_on_being_missing_marks_its_best(column, tick):
    split = ff.best_split({"x": column}, [1, 2, 8, 9], curve=True)
    draw_on(rss(split, "x"), ax := Figure().subplots())
    ((place, lowest),) = ax.lines[1].get_xydata()
    assert lowest == approx(1) and ax.get_xticklabels()[int(place)].get_text().startswith(tick)
