"""Every kind of page, with long names and huge numbers, on a desktop, a phone and paper."""

import re

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from fourfold.cli import main

SIZE = 600
MODELS = [
    f"experiments/2026-q4/gradient_boosting_depth{at % 5}_lr0.{at // 5}_with_all_of_the_features"
    "_and_a_second_round_of_tuning/out_of_fold/predictions.csv"
    for at in range(50)
]
CLASSES = np.array(
    [
        f"Diseases of the circulatory system, group {at} of the register, any site"
        for at in range(30)
    ]
)


def make(kind, folder):
    rng = np.random.default_rng(0)
    y, region = rng.random(SIZE) < 0.3, CLASSES[rng.integers(4, size=SIZE)]
    price = np.exp(rng.normal(21, 1.5, SIZE))

    def noisy(values):
        return values * np.exp(rng.normal(0, 0.3, values.shape))

    def classes(count, **keywords):
        truth = rng.integers(count, size=SIZE)
        predicted = (truth + rng.choice(3, SIZE, p=[0.6, 0.3, 0.1])) % count
        return ff.evaluate(CLASSES[truth], CLASSES[predicted], **keywords)

    def labels():
        return pl.DataFrame(rng.random((SIZE, 14)) < 0.3, CLASSES[:14].tolist())

    def command(*arguments):
        table = {"price": price + 9e10 * (region == region[0]), "guess": noisy(price)}
        pl.DataFrame(table | {"region": region}).write_csv(folder / "rows.csv")
        name, *flags = arguments
        files = [str(folder / "rows.csv"), "--html", str(folder / "page.html")]
        with pytest.raises(SystemExit):
            main([name, *files, "--true", "price", *flags])
        return folder / "page.html"

    heavy, outputs = np.full(SIZE, 123_456_789), np.c_[price, rng.random(SIZE) / 1e4]
    return {
        "binary": lambda: ff.evaluate(
            CLASSES[y * 1],
            CLASSES[(y ^ (rng.random(SIZE) < 0.2)) * 1],
            pos_label=CLASSES[1],
            sample_weight=heavy,
            by=region,
            cost_fn=5e9,
        ),
        "10 classes": lambda: classes(10, sample_weight=heavy),
        "25 classes": lambda: classes(25),
        "multilabel": lambda: ff.evaluate(labels(), labels()),
        "tuned labels": lambda: ff.tune_threshold(labels(), rng.random((SIZE, 14)), maximize="f1"),
        "regression": lambda: ff.evaluate(price, noisy(price), by=region),
        "outputs": lambda: ff.evaluate(outputs, noisy(outputs), metrics=["mae", "rmse", "bias"]),
        "comparison": lambda: ff.compare(price, {x: noisy(price) for x in MODELS[:3]}, by=region),
        "ranking": lambda: ff.compare(value={x: noisy(price) for x in MODELS}),
        "check": lambda: command(
            "check",
            "--pred",
            "guess",
            "--at-most",
            "mae=3e9",
            "--at-least",
            "r2=0.5",
            "--by",
            "region",
            "--each-slice",
        ),
        "tree": lambda: command("split", "--max-leaves", "6"),
    }[kind]()


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("binary", marks=pytest.mark.every_browser),
        pytest.param("10 classes", marks=pytest.mark.every_browser),
        "25 classes",
        "multilabel",
        "tuned labels",
        "regression",
        "outputs",
        pytest.param("comparison", marks=pytest.mark.every_browser),
        "ranking",
        "check",
        "tree",
    ],
)
def test_nothing_is_cut_off_broken_or_overprinted(visit, tmp_path, kind):
    tab = visit(make(kind, tmp_path), viewport={"width": 1280, "height": 800})
    assert tab.faults() == []
    tab.page.set_viewport_size({"width": 390, "height": 800})
    assert tab.faults() == []
    # The width of A4 within its margins.
    tab.page.set_viewport_size({"width": 718, "height": 1030})
    tab.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    tab.page.emulate_media(media="print")
    assert tab.faults() == []


@pytest.mark.every_browser
def test_models_read_differently_and_are_whole_under_the_pointer(visit, rows):
    scores = dict(zip(MODELS, (rows["p"], rows["q"], 1 - rows["q"]), strict=False))
    tab = visit(ff.compare(rows["y"], y_score=scores))
    assert "…" in tab.page.inner_text("h1")
    assert tab.page.get_attribute("h1 > span", "title") == MODELS[0]
    for selector in (
        "[data-chart=roc] .legendtext",
        "[data-chart=ranking] .ytick text",
        "[data-chart=pairs] .ytick text",
        ".grid td[title]",
    ):
        shown = tab.page.eval_on_selector_all(
            selector,
            """all => all.map(one => {
                one.scrollIntoView({ block: "center" });
                const { x, y, width, height } = one.getBoundingClientRect();
                const under = document.elementFromPoint(x + width - 8, y + height / 2);
                const title = under.closest("g")?.querySelector("title");
                return [one.textContent, under.title ?? title?.textContent];
            })""",
        )
        cut = {whole: text for text, whole in shown if "…" in text}
        assert set(cut) == set(scores), selector
        assert all(f"depth{at}" in cut[name] for at, name in enumerate(scores)), selector


def test_a_cell_of_the_matrix_names_its_classes_whole(visit):
    tab = visit(ff.evaluate(CLASSES[[0, 1, 2, 2]], CLASSES[[0, 1, 1, 2]]))
    lines = tab.page.eval_on_selector(
        "[data-chart=confusion]",
        """box => {
            Plotly.Fx.hover(box, { xval: 1, yval: 2 });
            return [...box.querySelectorAll(".hovertext tspan.line")].map(x => x.textContent);
        }""",
    )
    assert "".join(lines).startswith(f"True {CLASSES[2]}Predicted {CLASSES[1]}1 rows, 50.0%")


@pytest.mark.parametrize("unit", [1e-5, 1e5, 1e9])
def test_a_column_has_one_notation(visit, rows, unit):
    truth = rows["amount"] * unit
    models = {name: truth + rows[name] * unit * 9 for name in "zp"}
    report = ff.compare(truth, models)
    table = visit(report).page.eval_on_selector_all(
        ".grid tbody tr", "all => all.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    markdown = [x.split("|")[1:-1] for x in report.to_markdown().splitlines() if x[:1] == "|"]
    for lines in table, markdown:
        assert len(lines) >= 6
        for column in map(" ".join, zip(*lines, strict=True)):
            assert not (re.search(r"\de[-+]", column) and re.search(r"\d,\d|0\.00+[1-9]", column))


@pytest.mark.every_browser
def test_the_list_of_metrics_has_one_notation_and_cards_keep_their_digits(visit, rows):
    truth = rows["amount"] * 1e7
    tab = visit(ff.compare(truth, {name: truth + rows[name] * 1e8 for name in "zp"}))
    listed = tab.page.eval_on_selector_all(".list .value", "all => all.map(x => x.textContent)")
    assert "e+" in listed[0] and "," not in "".join(listed)
    assert "," in tab.page.inner_text(".card .value")


def test_a_value_has_the_notation_of_its_baseline(visit, rows):
    truth = rows["amount"] * 1e5
    page = visit(ff.evaluate(truth, truth + rows["z"] * 1e5)).page
    assert "e+15" in page.inner_text(".card[data-metric=rss] .baseline")
    for text in [page.inner_text(".list"), *page.all_inner_texts(".card")]:
        assert not ("e+" in text and re.search(r"\d,\d", text))


def test_warnings_and_rules_tell_names_that_begin_alike_apart():
    names = np.repeat(["x" * 70 + end for end in ("north", "south", "west")], 60)
    (warning,) = ff.evaluate(value=np.arange(180) >= 110, by=names).warnings
    assert "north" in warning.message and "south" in warning.message
    split = ff.best_split({"region": names}, np.arange(180) // 60 * 1.0)
    assert "north" in split.left.rule and "west" in split.right.rule
