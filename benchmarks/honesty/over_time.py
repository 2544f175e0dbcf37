"""The claims of a report over time: changes, and intervals for errors that linger."""

from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtri

import fourfold as ff
from benchmarks.honesty.design import Promise

START = np.datetime64("2026-03-01")


def lingering(rng, size, correlation, series=()):
    """Give stationary AR(1) noise of variance 1."""
    shocks = rng.normal(size=(*series, size + 100)) * (1 - correlation**2) ** 0.5
    return lfilter([1], [1, -correlation], shocks)[..., 100:]


def month(rng, rows=500, drop_at=None, correlation=0.0, weekly=0.0, late=False, days=30):
    """Give scored days whose AUC, prevalence, calibration and size each vary from day to day."""
    auc, day = np.full(days, 0.92), np.arange(days)
    if drop_at is not None:
        auc[drop_at:] = 0.85
    noise = lingering(rng, days, correlation, (3,))
    gap = 2**0.5 * ndtri(auc) + 0.1 * noise[0] - weekly * (day % 7 > 4)
    sizes = (
        rows * rng.lognormal(0, 0.3, days) * (np.minimum((days - day) / 5, 1) ** 2 if late else 1)
    )
    day = day.repeat(sizes.astype(int) + 5)
    truth = rng.random(day.size) < expit(-1.4 + 0.2 * noise[1])[day]
    score = expit(rng.normal(size=day.size) + gap[day] * truth + 0.1 * noise[2][day] - 1.5)
    return {"y_true": truth, "y_score": score, "time": START + day}


def no_change(rng, metrics=None, **design):
    """Whether any metric is called better or worse in a month that has no lasting change."""
    table = ff.evaluate(**month(rng, **design), metrics=metrics).table("changes")
    return {"finding": (table["verdict"] != "inconclusive").any()}


def drop(rng, **design):
    """Whether a drop in AUC from 0.92 to 0.85 is found and dated within a day."""
    at = int(rng.integers(5, 26))
    row = ff.evaluate(**month(rng, drop_at=at, **design)).table("changes").row(0, named=True)
    near = abs(np.datetime64(row["since"]) - START - at) <= 1
    return {
        "found and dated": row["verdict"] == "worse" and near,
        "found": row["verdict"] == "worse",
    }


def more_traffic(rng):
    """Whether a change is reported when only the rows of a day go from 100 to 3,000."""
    day = np.arange(30).repeat([100] * 15 + [3000] * 15)
    score = rng.beta(1, 25, day.size)
    keywords = {"time": day, "metrics": ["ks", "average_precision"]}
    table = ff.evaluate(rng.random(day.size) < score, y_score=score, **keywords).table("changes")
    return {"finding": (table["verdict"] != "inconclusive").any()}


def errors(rng, correlation, rows=500, stores=1, **keywords):
    """Whether the intervals of bias and RMSE cover, and whether a change is reported."""
    error = lingering(rng, rows, correlation).repeat(stores)
    if stores > 1:
        error = (error + rng.normal(size=error.size)) / 2**0.5
    time, truth = (START + np.arange(rows)).repeat(stores), rng.normal(size=error.size)
    report = ff.evaluate(truth, truth + error, time=time, metrics=["bias", "rmse"], **keywords)
    found = {x: report[x].low <= true <= report[x].high for x, true in (("rmse", 1), ("bias", 0))}
    return found | {"change": (report.table("changes")["verdict"] != "inconclusive").any()}


def forecasters(rng, correlation, rows=500, **keywords):
    """Whether two equally good forecasters are called different."""
    truth, own = rng.normal(size=rows), lingering(rng, rows, correlation, (3,))
    models = {name: truth + own[2] + error for name, error in zip("ab", own, strict=False)}
    report = ff.compare(truth, models, time=START + np.arange(rows), metrics=["rmse"], **keywords)
    return {"finding": report.table("comparisons")["verdict"][0] != "inconclusive"}


def skill(rng, correlation, rows=500, ratio=1.0, shared=1.0, timed=True, **keywords):
    """Whether the interval covers the skill of errors `ratio` times as large as the baseline's."""
    truth, own = rng.normal(size=rows), lingering(rng, rows, correlation, (3,))
    model, baseline = own[:2] + shared * own[2]
    keywords |= {"time": START + np.arange(rows), "every": "1y"} if timed else {}
    report = ff.evaluate(
        truth, truth + ratio * model, baseline=truth + baseline, metrics=["mse", "mae"], **keywords
    )
    mse, mae = report.table("skill").rows(named=True)
    found = {"mse": mse["low"] <= 1 - ratio**2 <= mse["high"]}
    found["mae"] = mae["low"] <= 1 - ratio <= mae["high"]
    return found | ({"finding": mse["verdict"] != "inconclusive"} if ratio == 1 else {})


def restless_recall(rng, rows=200, spread=0.4):
    """Whether a threshold tuned on days that each have their own scores keeps its rule."""
    day = np.arange(30).repeat(rows)
    truth, gap = rng.random(day.size) < 0.3, 2 + spread * rng.normal(size=30)
    score = rng.normal(size=day.size) + gap[day] * truth
    aim = {"maximize": "precision", "at_least": {"recall": 0.8}, "metrics": ["recall"]}
    threshold = ff.tune_threshold(truth, score, time=START + day, **aim).threshold
    return {"holds": threshold <= 2 - ndtri(0.8) * (1 + spread**2) ** 0.5}


def restless_auc(rng, rows=2000):
    """Whether the interval covers the AUC of all such days, when each day has its own."""
    day = np.arange(30).repeat(rows)
    truth, gap = rng.random(day.size) < 0.3, 1.5 + 0.3 * rng.normal(size=30)
    score = rng.normal(size=day.size) + gap[day] * truth
    found = ff.evaluate(truth, y_score=score, time=START + day, metrics=["roc_auc"])["roc_auc"]
    return {"covers": ndtri(found.low) <= 1.5 / (2 + 0.3**2) ** 0.5 <= ndtri(found.high)}


DESIGNS = [
    Promise("restless", no_change, "≤ 6%"),
    Promise("restless-large", partial(no_change, rows=10_000), "≤ 6%"),
    Promise("restless-auc", partial(no_change, metrics=["roc_auc"]), "≤ 6%"),
    Promise("restless-weekends", partial(no_change, weekly=0.3), "≤ 6%"),
    Promise("restless-late-labels", partial(no_change, late=True), "≤ 6%"),
    Promise("restless-lingering", partial(no_change, rows=3000, correlation=0.5)),
    Promise("restless-more-traffic", more_traffic, "≤ 6%"),
    Promise("drop", partial(drop, rows=1000), "≥ 90%"),
    Promise("drop-small-days", drop),
    Promise("lingering", partial(errors, correlation=0.7), "≥ 92%"),
    Promise("lingering-daily", partial(errors, correlation=0.7, every="1d"), "≥ 92%"),
    Promise("lingering-stores", partial(errors, correlation=0.7, stores=20), "≥ 92%"),
    Promise("lingering-short", partial(errors, correlation=0.7, rows=100)),
    Promise("lingering-none", partial(errors, correlation=0.0), "< 98%"),
    Promise("lingering-forecasters", partial(forecasters, correlation=0.7), "≤ 8%"),
    Promise("skill", partial(skill, correlation=0.0, rows=50, ratio=0.5, timed=False), "≥ 92%"),
    Promise("skill-lingering", partial(skill, correlation=0.7, ratio=0.5), "≥ 92%"),
    Promise("skill-lingering-none", partial(skill, correlation=0.7), "≤ 8%"),
    Promise("restless-tuned-rule", restless_recall, "≥ 92%"),
    Promise("restless-auc-interval", restless_auc, "≥ 92%"),
]
