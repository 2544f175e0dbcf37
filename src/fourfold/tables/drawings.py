"""What figures are drawn from: small tables, each made when a figure first asks for it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np

from fourfold.inputs.containers import Array
from fourfold.inputs.rows import Rows, logit
from fourfold.render.models import MOST_CURVES, shown_models
from fourfold.result import Result, ScoreAxis, Series, Table, rows_of
from fourfold.summaries.base import quotient
from fourfold.summaries.counts import Counts
from fourfold.summaries.outcomes import Outcomes
from fourfold.summaries.sets import SummarySet
from fourfold.summaries.store import ScoreStore
from fourfold.summaries.sweep import Points, Sweep
from fourfold.tables import curves
from fourfold.tables.calibration import reliability_curve
from fourfold.tables.gains import gains_table
from fourfold.tables.residuals import residual_grid
from fourfold.tables.scales import even_edges
from fourfold.tables.stops import Stops
from fourfold.tables.thinning import landmarks, round_cuts

_MOST_PANELS = 4
_ON_CURVES = ("fpr", "recall", "precision", "selection_rate", "lift", "prevalence")


class Drawings:
    """One result's tables for figures; see `fourfold.result.Drawn`.

    `counts` are the report's own binary counts, before any restating for a prevalence, and
    `summaries` are those of its first model.
    """

    def __init__(self, counts: Counts | None, summaries: SummarySet, result: Result) -> None:
        self._counts, self._summaries, self._result = counts, summaries, result
        self._plan = result.plan
        self._task, self._settings = self._plan.task, self._plan.settings
        self._models = {name: result.stores[name] for name in shown_models(result)}
        self._first = next(iter(self._models.values()))

    @cached_property
    def _swept(self) -> dict[str, Sweep]:
        """Each binary model's sweep."""
        if self._task.kind != "binary" or not (self._task.scores and self._first.can_sweep):
            return {}
        return {name: store.sweep() for name, store in self._models.items()}

    def _threshold(self, model: str) -> float | None:
        """Give a model's own threshold, or else the one that all have."""
        own: dict[str, float] = self._result.settings.get("thresholds", {})
        return own.get(model, self._task.threshold)

    def _cut(self, model: str) -> float | None:
        """Give the same on the scale of the scores."""
        threshold = self._threshold(model)
        if threshold is None or not self._settings.logits:
            return threshold
        exact = self._result.settings.get("logit_threshold")
        return float(logit(np.clip(threshold, 0, 1))) if exact is None else exact

    def _sweeps(self) -> Iterator[tuple[str, Sweep, bool]]:
        """Give each curve's name and sweep, and whether it is a whole model's."""
        result = self._result
        for name, sweep in self._swept.items():
            yield name if result.job == "compare" else "All rows", sweep, True
        if not (self._task.scores and self._first.can_sweep):
            return
        if self._task.kind != "binary":
            weakest = self._weakest_classes(len(self._task.classes))
            for at, sweep in zip(weakest, self._first.class_sweeps(weakest), strict=True):
                yield str(self._task.classes[at]), sweep, False
        elif self._first.has_rows and result.slices:
            rows, labels = self._first.rows(), result.slices.labels()
            if rows.group is None:
                return
            for label in result.table("slices")["slice"][: MOST_CURVES - 1]:
                own = rows.take(np.flatnonzero(rows.group == labels.index(label)))
                yield label + " " * (label == "All rows"), _plain_sweep(own), False

    def _weakest_classes(self, scored: int) -> list[int]:
        table = self._result.table("classes") if "classes" in self._result.tables else {}
        areas = table.get("roc_auc", np.arange(scored))
        return sorted(np.argsort(areas, kind="stable")[:MOST_CURVES].tolist())

    @cached_property
    def curves(self) -> Series:
        """Exact points of each curve, with more between them whose threshold is NaN."""
        found = {}
        for name, sweep, whole in self._sweeps():
            if sweep.ranking.scores.size and sweep.ranking.class_totals().all():
                banded = whole and len(self._models) <= 3
                found[name] = self._curve(sweep, 90 if banded else 45, banded, self._cut(name))
        return found

    def _curve(self, sweep: Sweep, each: int, banded: bool, cut: float | None) -> Table:
        marks = landmarks(sweep.ranking, each)
        cuts = marks
        if not self._settings.resolution:
            cuts = np.union1d(round_cuts(marks), [] if cut is None else cut)
        points = Sweep(sweep.ranking).at(cuts[::-1])
        flagged = points.counts.flagged
        new = np.diff(flagged, prepend=0) > 0
        points = Points(points.thresholds[new], Counts(*(x[new] for x in points.counts)))
        c, exact = points.counts, np.arange(new.sum() + 1.0)
        # Between two thresholds it is the counts that run straight, and precision that bends.
        parts = np.ceil(np.diff(c.tp / c.positives, prepend=0) * 2 * each).clip(1).astype(int)
        places = np.concatenate([at + np.arange(1, n + 1) / n for at, n in enumerate(parts)])
        # Precision is undefined at the origin, so the curve starts at its limit there.
        places = np.r_[1e-9, places]
        tp, fp = (np.interp(places, exact, np.r_[0, x]) for x in (c.tp, c.fp))
        table = self._measured(Counts(tp, fp, c.tp[-1] - tp, c.fp[-1] - fp), _ON_CURVES)
        table["threshold"] = np.full(places.size, np.nan)
        table["threshold"][places % 1 == 0] = self._shown(points.thresholds)
        if banded and self._settings.interval:
            roc, pr = (curves.curve_at(self._plan, sweep, points, x) for x in ("roc", "pr"))
            ends = roc | pr
            for axis, side in product(("fpr", "recall", "precision"), ("low", "high")):
                margin = np.interp(places, exact[1:], ends[f"{axis}_{side}"] - ends[axis])
                table[f"{axis}_{side}"] = (table[axis] + margin).clip(0, 1)
        return table

    def _measured(self, counts: Counts, names: tuple[str, ...]) -> Table:
        points = Points(np.empty(0), counts)
        measures = {name: curves.count_measure(self._plan, name) for name in names}
        return counts._asdict() | {n: curves.values_at(m, points) for n, m in measures.items()}

    def _shown(self, cuts: Array) -> Array:
        return curves.as_probability(cuts) if self._task.logits else cuts

    @cached_property
    def operating(self) -> Series:
        """For each binary model, one row: its counts as reported, and their metrics."""
        found, has_one = {}, self._task.kind == "binary" and self._result.uses_threshold
        for name, store in self._models.items() if has_one else ():
            counts, cut = self._counts, self._cut(name)
            if store is not self._first and counts is not None:
                counts = Outcomes.of_rows(store.rows()).view()
            if counts is None and self._swept and cut is not None:
                counts = self._swept[name].at(np.array([cut]), self._settings.logits).counts
            if counts is not None:
                table = self._measured(counts, _ON_CURVES)
                found[name] = table | self._reported_costs(store, table, cut)
        return found

    @cached_property
    def at_levels(self) -> Series:
        """For each metric that finds its own threshold, its point on each curve that is drawn."""
        rows, found = self._points, {}
        for metric in dict.fromkeys(row["metric"] for row in rows):
            cells = [[x[name] for name in Counts._fields] for x in rows if x["metric"] == metric]
            found[metric] = self._measured(Counts(*np.array(cells, np.float64).T), _ON_CURVES)
        return found

    @cached_property
    def at_labels(self) -> Table:
        """For each label that has a curve, the point at its threshold."""
        if self._task.kind != "multilabel" or not self._result.uses_threshold:
            return {}
        if not self.curves or "confusion" not in self._result.tables:
            return {}
        drawn = [str(label) in self.curves for label in self._task.classes]
        tn, fp, fn, tp = np.reshape(self._result.table("confusion")["count"], (-1, 4))[drawn].T
        return self._measured(Counts(*np.array([tp, fp, fn, tn], np.float64)), _ON_CURVES)

    @cached_property
    def _points(self) -> list[dict[str, Any]]:
        tables = self._result.tables
        points = self._result.table("operating_points") if "operating_points" in tables else {}
        return [row for row in rows_of(points) if self._is_drawn(row)]

    def _is_drawn(self, point: dict[str, Any]) -> bool:
        """Tell whether a row of the table "operating_points" lies on one of the curves."""
        model = point.get("model")
        if np.isnan(point["threshold"]):
            return False
        if self._task.kind == "binary":
            return (model or "All rows") in self.curves
        first = model in (None, next(iter(self._models)))
        return first and point.get("class") is not None and str(point["class"]) in self.curves

    def _reported_costs(self, store: ScoreStore, counts: Table, cut: float | None) -> Table:
        """Give the mean cost of a false alarm and of a miss, where these vary by row."""
        costs = {name: np.array([np.nan]) for name in self._plan.cost_columns}
        if costs and store.has_rows:
            rows = store.rows().unsliced()
            flagged = rows.score >= cut if rows.prediction is None else rows.prediction
            for name in costs:
                wrong = flagged > rows.truth if name == "cost_fp" else flagged < rows.truth
                costs[name] = quotient(rows.total(getattr(rows, name) * wrong), counts[name[-2:]])
        return costs

    @cached_property
    def _stops(self) -> Stops:
        each = [(self._threshold(name), self._cut(name)) for name in self._swept]
        each *= self._result.uses_threshold
        own = [(shown, cut) for shown, cut in each if shown is not None and cut is not None]
        own += [(x["threshold"], x.get("logit", x["threshold"])) for x in self._points]
        return Stops(self._result, self._swept, own)

    @property
    def stops(self) -> Series:
        """Each model's counts, mean costs and main metrics at the slider's rising thresholds."""
        return self._stops.tables if self._swept else {}

    @property
    def axis(self) -> ScoreAxis:
        """The axis on which the scores are spread out."""
        return self._stops.axis

    @property
    def rules(self) -> Table:
        """The rules that the threshold bears on."""
        return self._stops.rules

    @cached_property
    def scores(self) -> Table:
        """The edges of even bins of the score, and the share of each class in each bin."""
        if len(self._swept) != 1:
            return {}
        (ranking,) = (sweep.ranking for sweep in self._swept.values())
        edges = even_edges(self.axis, 40 if ranking.scores.size >= 5000 else 20)
        inner = logit(edges[1:-1]) if self._settings.logits else edges[1:-1]
        c = Sweep(ranking).at(np.r_[inner[::-1], -np.inf]).counts
        shares = (quotient(np.diff(x, prepend=0), x[-1:])[::-1] for x in (c.fp, c.tp))
        return dict(zip(("edges", "negative", "positive"), (edges, *shares), strict=True))

    @cached_property
    def calibration(self) -> Series:
        """Each model's isotonic reliability curve."""
        models, banded = self._models if self._plan.calibrates else {}, len(self._models) <= 3
        each = {
            name: reliability_curve(self._plan, self._summaries_of(store), store, banded)
            for name, store in models.items()
        }
        return {name: curve for name, curve in each.items() if curve}

    @cached_property
    def gains(self) -> Series:
        """Each binary model's table of gains."""
        if self._task.kind != "binary" or not (self._swept or self._plan.gains in self._summaries):
            return {}
        each = {
            n: gains_table(self._plan, self._summaries_of(x), x) for n, x in self._models.items()
        }
        return {name: table for name, table in each.items() if table["positives"].sum() > 0}

    def _summaries_of(self, store: ScoreStore) -> SummarySet | None:
        return self._summaries if store is self._first else None

    @cached_property
    def net_benefit(self) -> Series:
        """Each model's table of net benefit."""
        if not (self._swept and self._task.probabilities and self._both_classes):
            return {}
        return {n: curves.net_benefit_table(self._plan, k) for n, k in self._models.items()}

    @property
    def _both_classes(self) -> bool:
        return bool(next(iter(self._swept.values())).ranking.class_totals().all())

    @cached_property
    def residuals(self) -> Series:
        """A grid of residuals for each of the first models or outputs."""
        if self._task.kind != "regression" or not self._first.has_rows:
            return {}
        return {
            name: residual_grid(rows, self._first.unit)
            for name, rows in islice(self._outputs(), _MOST_PANELS)
        }

    def _outputs(self) -> Iterator[tuple[str, Rows]]:
        for at, output in enumerate(self._task.classes):
            for model, store in self._models.items():
                rows = store.rows()
                names = [model] * (len(self._models) > 1) + [str(output)] * (rows.truth.ndim == 2)
                yield ": ".join(names), rows.column(at) if rows.truth.ndim == 2 else rows


def _plain_sweep(rows: Rows) -> Sweep:
    return Sweep.build(rows.but(cluster=None, cost_fp=None, cost_fn=None))
