"""Fourfold: how good is this model, how sure am I, and where should the threshold be?

>>> import fourfold as ff
>>> ff.from_counts(tp=40, fp=10, fn=20, tn=930)["precision"].value
0.8
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Imported now, so that it sees every fork.
from fourfold import polars_threads as polars_threads
from fourfold.errors import InputError as InputError

if TYPE_CHECKING:
    from fourfold import metrics as metrics
    from fourfold.api.compare import compare as compare
    from fourfold.api.counts import from_counts as from_counts
    from fourfold.api.evaluate import evaluate as evaluate
    from fourfold.api.threshold import tune_threshold as tune_threshold
    from fourfold.catalog import Metric as Metric
    from fourfold.catalog import metric as metric
    from fourfold.catalog import ratio as ratio
    from fourfold.checks import Check as Check
    from fourfold.checks import Verdict as Verdict
    from fourfold.errors import Note as Note
    from fourfold.estimate import Estimate as Estimate
    from fourfold.models.distance.neighbours import nearest as nearest
    from fourfold.models.distance.points import euclidean as euclidean
    from fourfold.models.linear.least_squares import CollinearityWarning as CollinearityWarning
    from fourfold.models.linear.least_squares import Fit as Fit
    from fourfold.models.linear.least_squares import least_squares as least_squares
    from fourfold.models.trees.rules import Condition as Condition
    from fourfold.models.trees.rules import Leaf as Leaf
    from fourfold.models.trees.splits import Split as Split
    from fourfold.models.trees.splits import best_split as best_split
    from fourfold.models.trees.tree import Tree as Tree
    from fourfold.models.trees.tree import regression_tree as regression_tree
    from fourfold.report import Report as Report
    from fourfold.streaming.accumulator import Accumulator as Accumulator
    from fourfold.summaries.confusion import Confusion as Confusion
    from fourfold.summaries.counts import Counts as Counts
    from fourfold.summaries.means import Means as Means
    from fourfold.summaries.moments import Moments as Moments
    from fourfold.summaries.ranking import Ranking as Ranking

__version__ = "0.3.0"

# Each name is imported on first use, so that a command loads only what it runs.
_HOMES = {
    "Accumulator": "streaming.accumulator",
    "Check": "checks",
    "CollinearityWarning": "models.linear.least_squares",
    "Condition": "models.trees.rules",
    "Confusion": "summaries.confusion",
    "Counts": "summaries.counts",
    "Estimate": "estimate",
    "Fit": "models.linear.least_squares",
    "Leaf": "models.trees.rules",
    "Means": "summaries.means",
    "Metric": "catalog",
    "Moments": "summaries.moments",
    "Note": "errors",
    "Ranking": "summaries.ranking",
    "Report": "report",
    "Split": "models.trees.splits",
    "Tree": "models.trees.tree",
    "Verdict": "checks",
    "best_split": "models.trees.splits",
    "compare": "api.compare",
    "euclidean": "models.distance.points",
    "evaluate": "api.evaluate",
    "from_counts": "api.counts",
    "least_squares": "models.linear.least_squares",
    "metric": "catalog",
    "nearest": "models.distance.neighbours",
    "ratio": "catalog",
    "regression_tree": "models.trees.tree",
    "tune_threshold": "api.threshold",
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    __all__ = ["InputError", *_HOMES]

    def __getattr__(name: str) -> Any:
        if name == "metrics":
            return import_module("fourfold.metrics")
        if name not in _HOMES:
            raise AttributeError(f"module 'fourfold' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"fourfold.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "metrics"]
