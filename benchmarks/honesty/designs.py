"""Every design, by group."""

from functools import partial

from benchmarks.honesty import operating, over_time, rankings, trials
from benchmarks.honesty import populations as law
from benchmarks.honesty.design import Coverage, Promise
from benchmarks.honesty.sampling import Sampling, equal, exponential, few_large, lognormal, pareto


def _usual(share):
    binary = ["precision", "recall", "f1", "mcc", "roc_auc", "average_precision", "log_loss"]
    return {
        law.binary(share): binary,
        law.three_classes(share): ["f1_macro"],
        law.regression(share): ["rmse", "r2"],
    }


_SIX = {
    law.binary(0.3): ["accuracy", "f1", "roc_auc", "log_loss"],
    law.regression(): ["rmse", "r2"],
}
_OTHERS = {
    law.binary(0.2): ["recall", "mcc", "kappa", "roc_auc", "average_precision", "brier"],
    law.regression(): ["mae", "r2"],
}


def _one(name, rows, population, metric, aim="", **more):
    return Coverage(name, Sampling(rows), {population: [metric]}, aim, **more)


def _step(name, rows, population):
    return _one(
        name, rows, population, "step_sensitivity", "≥ 93%", prepare=law.register_step_sensitivity
    )


def _promise(name, aim, trial, **keywords):
    return Promise(name, partial(trial, **keywords), aim)


def _tuned(metric, limit, maximize, positives, rows, aim, suffix="", **more):
    keywords = {"limit": limit, "maximize": maximize, "positives": positives, "rows": rows} | more
    return _promise(
        f"tuned-{metric}-{positives}{suffix}", aim, trials.tuned_rule, metric=metric, **keywords
    )


def _gap(name, sizes, aim="≤ 6%", **more):
    return _promise(f"gap-{name}", aim, trials.recall_gap, sizes=sizes, **more)


def _rows_needed(metric, limit, counts):
    keywords = {"metric": metric, "limit": limit, "counts": counts}
    return _promise(f"rows-needed-{metric}", "≥ 80%", trials.rows_needed, **keywords)


def _flags(name, metric, sizes, weights=None, aim="≤ 6%", **more):
    return _promise(
        name, aim, trials.slice_flags, metric=metric, sizes=sizes, weights=weights, **more
    )


_LAYOUTS = {
    "two": {"sizes": [20, 20]},
    "unequal": {"sizes": [5] * 20 + [30] * 10 + [2000]},
    "3000": {"sizes": [5, 12, 30] * 1000},
    "ten": {"sizes": [300] * 10},
    "weights": {"sizes": [40] * 50, "weights": lognormal(1.5)},
    "clusters": {"sizes": [100] * 30, "clusters": lognormal(1.5, 4)},
}
_LOSSES = [
    *((metric, "t5") for metric in ("mse", "rss", "r2")),
    ("rmse", "t3"),
    *((metric, "lognormal") for metric in ("rmse", "bias")),
    *((metric, "mostly-zero") for metric in ("mse", "mae")),
    *((metric, None) for metric in ("log_loss", "roc_auc", "average_precision", "f1", "accuracy")),
]
_WORSE = {
    "tenfold": {"sizes": [100] * 20 + [30], "worse": 10, "aim": ""},
    "modest": {"sizes": [2000] * 5, "worse": 1.25, "aim": ""},
}

# Slices that are tested from their estimates alone.
LARGE_SAMPLES = [
    _flags(
        "-".join(filter(None, ("large", metric, errors, name))),
        metric,
        errors=errors,
        large=True,
        **layout,
    )
    for metric, errors in _LOSSES
    for name, layout in (_LAYOUTS | _WORSE).items()
]

ORDINARY = [
    Coverage("independent-500", Sampling(500), _usual(0.3), "< 98%"),
    Coverage("downsampled", Sampling(4000, keep=0.1), _usual(0.05), "< 98%"),
    Coverage("equal-clusters", Sampling(100, equal(10)), _usual(0.3), "< 98%"),
    Coverage("positives-20", Sampling(200), _usual(0.1), "< 98%"),
]

HARD = [
    *(
        Coverage(
            f"clusters-{count}",
            Sampling(count, lognormal(1.5, 10), correlation=0.25),
            _SIX,
            "≥ 94%",
        )
        for count in (10, 20, 50)
    ),
    Coverage("weights", Sampling(500, weights=lognormal(2)), _SIX, "≥ 94%"),
    *(
        _one(f"auc{percent}-{count}{suffix}", 500, population, "roc_auc", "≥ 93%")
        for percent in (95, 99)
        for count in (10, 30)
        for suffix, hidden in (("", 0), ("-hidden", 0.05))
        for population in [law.binormal(count, percent / 100, hidden)]
    ),
    _one("zipf-50-in-500", 500, law.zipf(50), "f1_macro", "≥ 93%"),
    _one("zipf-200-in-10000", 10_000, law.zipf(200), "f1_macro", "≥ 93%"),
    _one("zipf-200-in-2000", 2000, law.zipf(200), "f1_macro", "≥ 88%"),
    _one("zipf-harder", 2000, law.harder_when_rare(200, 1.0), "f1_macro", "≥ 88%"),
    _one("zipf-harder-steep", 2000, law.harder_when_rare(200, 1.25), "f1_macro"),
    Coverage("two-weights", Sampling(400, weights=few_large(20, 50.0, 1.0)), _OTHERS),
    _one("rare-labels", 300, law.rare_labels(30, 0.01, 0.04, fpr=0.003), "f1_macro", "≥ 90%"),
    _one("ks-weak", 500, law.binormal(50, 0.64), "ks", "≥ 93%"),
    _one("rmse-t5", 50, law.student_errors(5), "rmse", "≥ 90%"),
    _step("step-metric", 600, law.binormal(350, 0.85)),
    *(_one(f"ece-{n}", n, law.uniform_probabilities(), "ece", "≥ 93%") for n in (100, 500)),
    *(_tuned("recall", 0.9, "precision", count, 2000, "≥ 94%") for count in (50, 200)),
    _tuned("precision", 0.8, "recall", 600, 2000, "≥ 90%"),
    _tuned("recall", 0.9, "precision", 600, 2000, "≥ 94%", "-weights", weights=lognormal(1.5)),
    _tuned("recall", 0.8, "precision", 600, 2000, "≥ 94%", "-clusters", sizes=lognormal(1, 15)),
    _tuned("precision", 0.3, "recall", 1000, 2000, "≥ 90%", "-prevalence", prevalence=0.1),
    _tuned("f1", 0.6, "recall", 600, 2000, "≥ 90%"),
    _promise("tuned-flat-precision", "≤ 10%", trials.false_promise),
    _rows_needed("recall", 0.88, (191, 10, 21, 347)),
    _promise("slope-normal", "≥ 94%", trials.slope, law="normal", rows=200),
    _promise("slope-skewed", "≥ 88%", trials.slope, law="lognormal", rows=200),
    _gap("20-slices", [100] * 20),
    _gap("2-slices", [300] * 2),
    _gap("tiny-slices", [5] * 200 + [30] * 20 + [3000]),
    _gap("weights", [200] * 10, weights=lognormal(2)),
    _gap("clusters", [400] * 10, clusters=lognormal(1.5, 5)),
    _gap("real", [100] * 20, "", drop=0.45),
    _gap("real-among-tiny", [5] * 50 + [1000] * 2, "", drop=0.25),
]

FALSE_ALARMS = [
    _flags("flags-accuracy", "accuracy", [30] * 1000),
    _flags("flags-mse", "mse", [30] * 1000),
    *(
        _flags(
            f"flags-{metric}-{kind}-{sigma}",
            metric,
            [30, 100, 300] * 4,
            **{kind: lognormal(sigma, 3)},
        )
        for metric in ("mse", "accuracy", "roc_auc")
        for kind in ("weights", "clusters")
        for sigma in (1.5, 2)
    ),
    *(
        _flags(
            f"flags-point{'-large' * large}", "recall@fpr:0.05", [30, 100, 1000] * 4, large=large
        )
        for large in (False, True)
    ),
    Promise("segments", trials.segments, "≤ 5%"),
    Promise("tuned-cost", trials.tuned_cost),
]

# A tail that the sample has not shown: no method repairs these.
UNSEEN_TAILS = [
    _one("rmse-outliers", 300, law.outlying_errors(0.02, 6), "rmse"),
    _one("log-loss-blunders", 100, law.binary(0.3, 0.01), "log_loss"),
]

# Never tune a method on these: they show whether it carries over.
HELD_OUT = [
    Coverage("pareto-clusters", Sampling(30, pareto(1.3, 4), correlation=0.3), _OTHERS),
    Coverage("giant-clusters", Sampling(40, few_large(2, 300, 8), correlation=0.2), _OTHERS),
    Coverage("six-clusters", Sampling(6, equal(80), correlation=0.2), _OTHERS),
    Coverage("weighted-clusters", Sampling(60, exponential(12), lognormal(1)), _OTHERS),
    Coverage("pareto-weights", Sampling(1000, weights=pareto(1.2)), _OTHERS),
    Coverage("independent-60", Sampling(60), _OTHERS),
    Coverage(
        "steep-zipf",
        Sampling(1500),
        {law.zipf(80, 1.3, 0.5): ["f1_macro", "recall_macro", "precision_macro"]},
    ),
    _one("rarer-labels", 1000, law.rare_labels(60, 0.003, 0.1, 0.5, 0.005), "f1_macro"),
    Coverage("auc97-15", Sampling(100), {law.binormal(15, 0.97, 0.1): ["roc_auc", "ks"]}),
    _one("rmse-t8", 30, law.student_errors(8), "rmse"),
    _one("ece-miscalibrated", 300, law.uniform_probabilities(1.5), "ece"),
    _step("step-metric-small", 300, law.binormal(60, 0.9)),
    _tuned("specificity", 0.95, "recall", 100, 400, ""),
    _tuned("precision", 0.5, "recall", 150, 1500, ""),
    _rows_needed("f1", 0.68, (40, 12, 20, 400)),
    _promise("slope-exponential", "", trials.slope, law="exponential", rows=60),
    _promise("gap-unequal-slices", "", trials.recall_gap, sizes=[30, 30, 60, 200, 1000]),
    _flags("flags-unequal-slices", "mse", [10] * 20 + [100] * 5 + [2000], lognormal(1)),
]

GROUPS = {
    "ordinary": ORDINARY,
    "hard": HARD,
    "false-alarms": FALSE_ALARMS,
    "many-models": rankings.DESIGNS,
    "time": over_time.DESIGNS,
    "operating-points": operating.DESIGNS,
    "large-samples": LARGE_SAMPLES,
    "unseen-tails": UNSEEN_TAILS,
    "held-out": HELD_OUT,
}
DESIGNS = {design.name: design for group in GROUPS.values() for design in group}
