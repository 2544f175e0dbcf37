"""What the page adds to a report's time. It may add half again."""

import tempfile
from pathlib import Path

import fourfold as ff
from benchmarks import data
from benchmarks.registry import case

HALF_AGAIN = 1 / 1.5


def with_and_without(report):
    folder = tempfile.TemporaryDirectory()
    return {
        "fourfold": lambda: report().to_html(Path(folder.name) / "report.html"),
        "the report alone": lambda: str(report()),
    }


@case("Report and page, 10M scores", must=HALF_AGAIN)
def scores():
    truth, score = data.scored(10_000_000)
    return with_and_without(lambda: ff.evaluate(truth, y_score=score))


@case("Report and page, 10M weighted scores", must=HALF_AGAIN)
def weighted_scores():
    truth, score = data.scored(10_000_000)
    weight = data.generator().uniform(0.5, 2, truth.size)
    return with_and_without(lambda: ff.evaluate(truth, y_score=score, sample_weight=weight))


@case("Report and page, 10M quantities", must=HALF_AGAIN)
def quantities():
    truth, prediction = data.quantities(10_000_000)
    return with_and_without(lambda: ff.evaluate(truth, prediction))
