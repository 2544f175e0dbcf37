"""Reports with a time: their headline, their figures in time order, and their pages."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from pytest import approx
from sklearn.metrics import roc_auc_score

import fourfold as ff
from fourfold.cli import main
from fourfold.render.figures.timeline import time_axis
from fourfold.render.page import words
from fourfold.render.page.origin import python_call

BERLIN = ZoneInfo("Europe/Berlin")
REGIONS = np.array([f"Diseases of the circulatory system, group {at}, any site" for at in range(9)])
SCORED = {"y_score": "p", "time": "at", "missing": "drop"}
TICKS = "[data-chart=periods] .xtick text"


def month(days=30, drop=1.0):
    """From 21 March the model is worse. 10 March is empty, and from the 28th few labels are in."""
    rng = np.random.default_rng(0)
    day = np.setdiff1d(np.arange(days), [9]).repeat(400)
    late = drop * (day >= 20)
    y = rng.random(day.size) < 0.3 - 0.15 * late
    p = 1 / (1 + np.exp(2.5 - 1.8 * (rng.normal(size=day.size) + (2.2 - late) * y)))
    rows = {"y": y, "p": p, "q": p * rng.uniform(0.5, 1, day.size)}
    rows |= {"at": np.datetime64("2026-03-01") + day, "region": rng.choice(REGIONS, day.size)}
    waiting = pl.Series((day >= 27) & (np.arange(day.size) % 4 > 0))
    return pl.DataFrame(rows).with_columns(y=pl.when(~waiting).then("y"))


def hours(count, each=10, **keywords):
    """Errors of exactly 1, and then 3, in Berlin. Its clocks go back after the third hour."""
    hour = np.arange(count).repeat(each)
    at = pl.Series(np.datetime64("2026-10-24T22", "us") + hour.astype("m8[h]"))
    at = at.dt.replace_time_zone("UTC").dt.convert_time_zone(BERLIN.key)
    truth = np.random.default_rng(0).normal(size=hour.size)
    guess = truth + np.where(hour >= 0.7 * count, 3, 1) * (-1) ** np.arange(hour.size)
    return ff.evaluate(truth, guess, time=at, every="1h", metrics=["mae"], **keywords)


def charts(tab):
    return tab.page.eval_on_selector_all("[data-chart]", "all => all.map(x => x.dataset.chart)")


@pytest.fixture(scope="module")
def worse():
    return ff.evaluate("y", data=month(), by="region", **SCORED)


def test_a_figure_has_the_periods_starts_a_gap_the_change_and_the_late_labels(worse):
    figure, days = worse.plot("periods"), [date(2026, 3, day) for day in range(1, 31)]
    assert (figure.layout.xaxis.type, list(figure.data[0].x)) == ("date", days)
    assert np.flatnonzero(np.isnan(figure.data[0].y)).tolist() == [9]
    assert [x.x0 for x in figure.layout.shapes if x.type == "line"] == [days[20]]
    assert [list(x.x) for x in figure.data if x.name == "Thinly labelled"] == [days[27:]]
    ax = worse.plot("periods", ax=Figure().subplots())
    assert list(ax.lines[0].get_xdata()) == list(date2num(days))
    assert [x.get_text() for x in ax.get_xticklabels()][:2] == ["2 Mar\n2026", "9 Mar"]


def test_the_hour_that_comes_twice_has_two_places():
    start = datetime(2026, 10, 24, 22, tzinfo=UTC)
    drawn = hours(5).plot("periods")
    assert list(drawn.data[0].x) == [start + timedelta(hours=x) for x in range(5)]
    # Plotly reads the clock and ignores the offset.
    assert [x.hour for x in drawn.data[0].x] == [0, 1, 2, 3, 4]
    assert [x[:5] for x in drawn.layout.xaxis.ticktext] == [f"0{x}:00" for x in (0, 1, 2, 2, 3)]


def test_numbers_stay_numbers():
    years = np.arange(1990, 2021).repeat(3)
    figure = ff.evaluate(years % 7, years % 5, task="regression", time=years).plot("periods")
    assert list(figure.data[0].x) == list(range(1990, 2021))
    assert figure.layout.xaxis.ticktext == ("1990", "2000", "2010", "2020")


def test_very_many_periods_are_averaged_and_none_is_cut_off():
    line = hours(20_001, each=1).plot("periods").data[0]
    start = datetime(2026, 10, 24, 22, tzinfo=UTC)
    since = np.array([(x - start) / timedelta(hours=1) for x in line.x])
    assert len(since) < 250 and since[0] == 0 and since[-1] > 19_800
    assert line.y == approx(np.where(since >= 14_001, 3, 1))


def test_a_band_has_no_area_across_a_gap():
    step = np.r_[0:40, 60:100].repeat(20)
    report = ff.evaluate(step * 0.0, np.random.default_rng(0).normal(size=1600), time=step, every=1)
    band = report.plot("periods").data[1]
    x, y = np.array(band.x), np.array(band.y)
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    width = report.table("periods").select(pl.col("rmse_high") - pl.col("rmse_low")).to_numpy()
    assert area == approx(np.nansum(width[1:] + width[:-1]) / 2)


@pytest.mark.parametrize("count", [1, 2, 3, 7, 11, 45, 400, 2500])
def test_ticks_are_few_and_within_the_axis(count):
    first = datetime(2025, 12, 30, 7)
    lengths = {"1ms": 0.001, "5s": 5, "15m": 900, "1h": 3600, "1d": 86_400, "1w": 604_800}
    cases = {
        k: [first + timedelta(seconds=x * at) for at in range(count)] for k, x in lengths.items()
    }
    cases["1y"] = [date(10_000 - count + at, 1, 1) for at in range(count)]
    cases |= {"0.1": np.arange(count) / 10 - 3, "60": 1_700_000_040 + 60 * np.arange(count)}
    for every, starts in cases.items():
        axis, places = time_axis(starts, every, "")
        assert (np.diff(places) > 0).all() and 1 + (count > 6) <= len(axis.ticks[0]) <= 6, every
        assert all(axis.limits[0] <= x <= axis.limits[1] for x in (*axis.ticks[0], *places)), every


def test_rows_that_only_lack_a_truth_are_not_called_dropped():
    rows = month().with_columns(p=pl.when(pl.int_range(pl.len()) >= 5).then("p"))
    report = ff.evaluate("y", data=rows, **SCORED)
    assert " ".join(str(report).split()).startswith(
        "Binary classification on 10,695 rows (and 900 more without a truth) (5 dropped). "
        "Covers 30 days, 2026-03-01 to 2026-03-30."
    )
    assert "(and 1,800 more without a truth) (10" in " ".join(
        str(report.compare_with(report)).split()
    )


def test_what_was_not_tested_is_not_called_steady():
    steady, short = (ff.evaluate("y", data=month(x, 0), **SCORED).result for x in (27, 3))
    assert words.finding(steady) == "No lasting change was found over these 27 days."
    assert words.finding(short).startswith("Change was not tested over these 3 days, since it")
    assert words.sequel(short)[0].startswith("The model finds")


def test_a_change_that_prevalence_explains_says_so_in_the_headline():
    """Recall is 0.8 and FPR 0.2 throughout, so precision goes from 0.8 to 0.5."""
    day, cell = np.arange(20).repeat(4), np.tile(np.arange(4), 20)
    counts = np.where(
        day < 12, np.array([400, 100, 100, 400])[cell], np.array([640, 160, 40, 160])[cell]
    )
    rows = {"y_true": cell // 2, "y_pred": cell % 2, "time": day}
    report = ff.evaluate(**{k: x.repeat(counts) for k, x in rows.items()}, metrics=["precision"])
    assert words.finding(report.result) == (
        "Precision is worse since 12, from 0.800 to 0.500. Prevalence alone explains all of that."
    )


def test_the_command_draws_rows_without_a_truth(tmp_path, capsys):
    month().select("p", "at").write_csv(path := tmp_path / "rows.csv")
    flags = f"--score p --time at --html {tmp_path}/a.html --figure periods {tmp_path}/a.svg"
    with pytest.raises(SystemExit, match="0"):
        main(f"report {path} {flags}".split())
    assert "11,600 rows of" in capsys.readouterr().out
    assert "Share flagged" in (tmp_path / "a.svg").read_text("utf-8")
    assert "--time at" in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.every_browser
def test_the_page_leads_with_the_change_and_marks_it_once_a_control_moves(visit, worse):
    tab, rows = visit(worse), month().drop_nulls()
    daily = [roc_auc_score(x["y"], x["p"]) for x in rows.partition_by("at")]
    before = f"{np.mean(daily[:19]):.3f}"
    assert tab.page.inner_text("h1").startswith(f"ROC-AUC is worse since 2026-03-21, from {before}")
    assert "alone explains" in tab.page.inner_text("header")
    assert charts(tab)[:3] == ["periods", "slice_periods", "traffic"]
    assert tab.page.locator("[data-chart=periods] .shapelayer path").count() == 2
    marks = [
        "header .stale-mark",
        *(f"figure:has([data-chart={x}]) .stale-mark" for x in charts(tab)[:3]),
    ]
    assert not any(map(tab.page.is_visible, marks))
    tab.type(prevalence="1%")
    assert all(map(tab.page.is_visible, marks))
    tab.page.emulate_media(media="print")
    assert all(map(tab.page.is_visible, marks))


def test_a_comparison_keeps_its_verdict_and_has_a_line_for_each_model(visit):
    tab = visit(ff.compare("y", data=month(), **SCORED | {"y_score": ["p", "q"]}))
    assert "“q” is worse than “p”" in tab.page.inner_text("h1")
    assert charts(tab)[:2] == ["differences", "periods"]
    assert tab.page.all_text_contents("[data-chart=periods] .legendtext") == ["p", "q"]
    tab.type(cost_fn=9)
    assert tab.page.is_visible("figure:has([data-chart=periods]) .stale-mark")


def test_rows_without_a_truth_have_a_page(visit):
    rows = month().with_columns(
        p=pl.col("p") / pl.when(pl.col("at").dt.day() > 14).then(9).otherwise(1)
    )
    report = ff.evaluate(y_score="p", time="at", data=rows.drop("y"))
    tab = visit(report)
    assert tab.page.inner_text("h1").startswith("Since 2026-03-15, what the model says has moved")
    assert "on 11,600 rows, without a truth" in tab.page.inner_text("header")
    assert charts(tab) == ["traffic"]
    assert "Periods: 30 days" in report._repr_html_()


@pytest.mark.every_browser
def test_times_are_drawn_evenly_and_by_their_own_clock(visit):
    tab = visit(hours(5))
    assert [x[:5] for x in tab.page.all_text_contents(TICKS)] == [
        f"0{x}:00" for x in (0, 1, 2, 2, 3)
    ]
    middles = "all => all.map(x => x.getBoundingClientRect()).map(x => x.left + x.width / 2)"
    points = tab.page.eval_on_selector_all("[data-chart=periods] .point", middles)
    assert points == approx(
        np.linspace(points[0], points[0] + 4 * (points[1] - points[0]), 5), abs=1
    )
    assert points == approx(tab.page.eval_on_selector_all(TICKS, middles), abs=3)


@pytest.mark.parametrize("kind", ["month", "three", "many"])
def test_nothing_is_cut_off_or_overprinted(visit, worse, kind):
    make = {
        "month": lambda: worse,
        "three": lambda: hours(3),
        "many": lambda: hours(20_000, 1, by=np.arange(20_000) % 7),
    }
    tab = visit(make[kind](), viewport={"width": 390, "height": 800})
    assert tab.faults() == []
    assert 2 <= tab.page.locator(TICKS).count() <= 6
    # Paper gets what is drawn by the end of this event.
    covered = """() => {
        dispatchEvent(new Event("beforeprint"));
        const edge = (chart, part) => chart.querySelector(part)?.getBoundingClientRect();
        return [...document.querySelectorAll("[data-chart$=periods]")]
            .filter(x => edge(x, ".legend .bg")?.bottom > edge(x, ".nsewdrag").top + 1).length
    }"""
    assert tab.page.evaluate(covered) == 0
    tab.page.set_viewport_size({"width": 718, "height": 1030})
    tab.page.emulate_media(media="print")
    assert tab.faults() == []


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("truth", [False, True])
def test_the_quoted_call_repeats_the_report(named, truth):
    data = month(12)
    columns = {"y_score": "p", "time": "at", "by": "region"} | ({"y_true": "y"} if truth else {})
    arrays = {keyword: data[name].to_numpy() for keyword, name in columns.items()}
    given = columns | {"data": data} if named else arrays
    report = ff.evaluate(**given, every="2d", missing="drop")
    exec(python_call(report.result, {}), found := dict(given))
    assert found["report"].to_dict() == report.to_dict()


def test_models_named_after_files_keep_their_lines_and_lose_their_folder(tmp_path):
    for name in "pq":
        month(12).select("y", "at", score=name).write_csv(tmp_path / f"{name}.csv")
    flags = f"--true y --score score --time at --html {tmp_path}/a.html"
    with pytest.raises(SystemExit, match="0"):
        main(f"compare {tmp_path}/p.csv {tmp_path}/q.csv {flags}".split())
    text = (tmp_path / "a.html").read_text("utf-8")
    assert "ROC-AUC over time" in text and tmp_path.name not in text
