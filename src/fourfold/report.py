"""A result, and the ways to read and export it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any, TypeVar, overload

from fourfold.catalog import canonical, held_as
from fourfold.checks import Check, check_result, read_rules
from fourfold.errors import InputError, Note, listed, option
from fourfold.estimate import Estimate
from fourfold.inputs.settings import Basis, choice
from fourfold.render.blocks import as_markdown, as_text
from fourfold.render.comparison import is_unpaired
from fourfold.render.json_text import as_json
from fourfold.render.layout import blocks
from fourfold.render.tables import as_frame
from fourfold.result import Result
from fourfold.sample_size import Goal, units_needed
from fourfold.unpaired import compare_results

if TYPE_CHECKING:
    import polars as pl
    from plotly.graph_objects import Figure

_Axes = TypeVar("_Axes")


class NoSuchMetric(InputError, KeyError):
    """A report was asked for a metric that it does not hold."""

    __str__ = InputError.__str__


def _draws_on_rows(result: Result) -> bool:
    """Whether a later table or figure may read the rows. One model's labels leave only counts."""
    task = result.plan.task
    counts_only = not (task.scores or task.probabilities or task.kind == "regression")
    return not counts_only or result.job == "compare" or "clusters" in result.data


class Report:
    """What a job found. Index it by a metric's name or alias to get an `Estimate`.

    Examples
    --------
    >>> import fourfold as ff
    >>> report = ff.from_counts(tp=40, fp=10, fn=20, tn=930)
    >>> precision = report["PPV"]
    >>> precision.value, round(precision.low, 2), round(precision.high, 2), precision.method
    (0.8, 0.67, 0.89, 'wilson')
    """

    def __init__(self, result: Result, borrowed: bool = True) -> None:
        self.result = result
        # Resolved now, so that a later change of folder cannot hide that a file is an input.
        self._inputs = [path.absolute() for path in result.paths]
        # Rows that are borrowed from the caller may be overwritten later.
        if borrowed and not self._inputs and _draws_on_rows(result):
            for store in result.stores.values():
                store.seal()

    @property
    def task(self) -> str:
        """One of "binary", "multiclass", "multilabel", "regression" and "values"."""
        return self.result.task

    @property
    def threshold(self) -> Any:
        """The threshold in use, or None; a dict if each label or model has its own."""
        return deepcopy(self.result.settings.get("thresholds", self.result.settings["threshold"]))

    @property
    def metrics(self) -> dict[str, Estimate]:
        """The estimates by name."""
        return dict(self.result.metrics)

    @property
    def warnings(self) -> list[Note]:
        """The warnings, each with a ``code`` and a ``message``."""
        return list(self.result.warnings)

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return [*self.result.tables, *self.result.long_tables]

    def __getitem__(self, name: str) -> Estimate:
        result = self.result
        try:
            key = canonical(str(name))
        except InputError as error:
            raise NoSuchMetric(str(error)) from None
        if result.job == "compare" and result.settings["reference"] is None:
            raise NoSuchMetric(
                f'This report has a {key} for each model, in table("ranking") and table("models"). '
                f"To have one model's here, name it with {option('reference')}."
            )
        found = result.metrics.get(held_as(key, result.metrics, result.plan.settings) or key)
        if found is None and result.derive:
            found = result.derive(key)
        if found is None:
            raise NoSuchMetric(
                f"This report has no {key}; ask for it with {option('metrics')}. "
                f"It has {listed(list(result.metrics), most=20)}."
            )
        return found

    def __contains__(self, name: str) -> bool:
        try:
            self[name]
        except NoSuchMetric:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self.result.metrics)

    def table(
        self, name: str = "metrics", *, metrics: Sequence[str] | None = None
    ) -> "pl.DataFrame":
        """Give one of `tables` as a Polars frame. `metrics` picks the columns of "thresholds"."""
        return as_frame(self.result.table(name, metrics))

    def check(
        self,
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        on: Basis = "bound",
        each_slice: bool = False,
    ) -> Check:
        """Test rules on the one-sided confidence bounds. An undefined metric never passes.

        In a comparison, every model must pass.

        Parameters
        ----------
        at_least, at_most
            Limits by metric.
        on
            "bound", or "estimate" to test the values themselves.
        each_slice
            Every slice of `by` must pass too. Otherwise the result warns that none was checked.

        Returns
        -------
        Check
            With ``passed``, and in ``rules`` the ``passed``, ``reason``, ``model`` and ``slice``
            of each verdict.

        Examples
        --------
        >>> import fourfold as ff
        >>> check = ff.from_counts(tp=16, fp=5, fn=4, tn=75).check(at_least={"recall": 0.75})
        >>> check.passed, check.rules[0].rows_needed
        (False, 2400)
        """
        self._refuse_unpaired("check")
        rules = read_rules(at_least, at_most, needed=True)
        on_bound = choice("on", on, ("bound", "estimate")) == "bound"
        each_slice = choice("each_slice", each_slice, (True, False))
        return check_result(self.result, self.__getitem__, rules, on_bound, each_slice)

    def rows_needed(
        self,
        metric: str,
        *,
        difference: float | None = None,
        power: float | None = None,
        half_width: float | None = None,
    ) -> int:
        """Give the size of a test set like this one: its rows or, if it has them, its clusters.

        A comparison plans for the paired difference of its noisiest pair. Any other report plans
        for its own interval, or for a difference from a model whose errors are independent.

        Parameters
        ----------
        metric
            The metric's name or alias.
        difference, power
            The true difference that a two-sided test should find, and how often; 0.8 if left out.
        half_width
            Instead, how far the interval should reach to each side.

        Examples
        --------
        >>> import fourfold as ff
        >>> ff.from_counts(tp=80, fp=90, fn=20, tn=810).rows_needed("recall", half_width=0.03)
        6813
        """
        self._refuse_unpaired("rows_needed")
        goal = Goal(difference, half_width, power)
        return units_needed(self.result, self.__getitem__, getattr(metric, "name", metric), goal)

    def compare_with(self, before: "Report") -> "Report":
        """Compare this report with one on other, independent rows, such as last month's.

        For models that saw the same rows, `compare` finds smaller differences.

        Parameters
        ----------
        before
            The reference: a report with the same task, classes and confidence level.

        Returns
        -------
        Report
            Its table "comparisons" has this report minus `before` for each metric that both hold,
            with an interval, a p-value and a verdict. Its table "models" has both sides' values.

        Examples
        --------
        >>> import fourfold as ff
        >>> before = ff.from_counts(tp=90, fp=10, fn=10, tn=890, metrics=["recall"])
        >>> after = ff.from_counts(tp=70, fp=10, fn=30, tn=890, metrics=["recall"])
        >>> after.compare_with(before).table("comparisons").select("metric", "verdict").row(0)
        ('recall', 'worse')
        """
        if not isinstance(before, Report):
            raise InputError(
                f"compare_with takes a Report, not {type(before).__name__}. Pass what evaluate, "
                "or an Accumulator's report(), gives."
            )
        compared = Report(compare_results(before.result, self.result))
        compared._inputs = before._inputs + self._inputs
        return compared

    def _refuse_unpaired(self, method: str) -> None:
        if is_unpaired(self.result):
            raise InputError(f"{method} is for one set of rows. Call it on one of the two reports.")

    def to_dict(self) -> dict[str, Any]:
        """Give the report as plain data, in the shape of its JSON."""
        return self.result.to_dict()

    def to_floats(self, prefix: str = "", *, intervals: bool = False) -> dict[str, float]:
        """Give each metric's value as a flat dict, for a logger. Undefined values are NaN.

        Parameters
        ----------
        prefix
            Goes before each name, in which signs that loggers refuse become underscores.
        intervals
            Add the ends of each interval, under names that end in "_low" and "_high".

        Examples
        --------
        >>> import fourfold as ff
        >>> ff.from_counts(tp=40, fp=10, fn=20, tn=930, metrics=["precision"]).to_floats("val/")
        {'val/precision': 0.8}
        """
        if not isinstance(prefix, str):
            raise InputError(f'{option("prefix")} must be text, such as "val/", not {prefix!r}.')
        ends = ("low", "high") if choice("intervals", intervals, (True, False)) else ()
        floats = {}
        for name in self:
            key, estimate = prefix + "_".join(re.findall(r"[\w.-]+", name)), self[name]
            floats[key] = float(estimate)
            floats |= {f"{key}_{end}": float(getattr(estimate, end)) for end in ends}
        return floats

    def to_json(self) -> str:
        """Give the report as strict JSON, in which NaN and infinity are null."""
        return as_json(self.to_dict())

    def to_markdown(self) -> str:
        """Give the report as Markdown, fit for a pull-request comment."""
        return as_markdown(blocks(self.result))

    def to_latex(self, table: str | None = None) -> str:
        """Give the report, or the whole of one of `tables`, as LaTeX that needs booktabs.

        Examples
        --------
        >>> import fourfold as ff
        >>> report = ff.from_counts(tp=40, fp=10, fn=20, tn=930, metrics=["precision"])
        >>> "precision & 0.800 (0.670 to 0.888)" in report.to_latex("metrics")
        True
        """
        from fourfold.render.latex import as_latex, table_as_latex

        result = self.result
        return as_latex(blocks(result)) if table is None else table_as_latex(result, table)

    @overload
    def plot(self, name: str | None = None, *, ax: None = None) -> "Figure": ...
    @overload
    def plot(self, name: str | None = None, *, ax: _Axes) -> _Axes: ...
    def plot(self, name: str | None = None, *, ax: Any = None) -> Any:
        """Give a Plotly figure, or draw on `ax`. Curves overlay by model, by slice or by class.

        Parameters
        ----------
        name
            "confusion", "roc", "pr", "thresholds", "cost", "scores", "calibration",
            "net_benefit", "lift", "gains", "classes", "slices", "bias", "segments", "checks",
            "differences", "ranking", "pairs", "periods", "slice_periods", "traffic", "residuals",
            "residual_histogram" or "metrics". The default is the report's main picture.
        ax
            A Matplotlib axis to draw on, which is returned. A figure with several panels divides
            it, or takes a sequence with an axis for each.

        Examples
        --------
        >>> import fourfold as ff
        >>> figure = ff.evaluate([1, 0, 1, 0], y_score=[0.9, 0.6, 0.4, 0.1]).plot("roc")
        >>> figure.layout.title.text
        'ROC curve'
        """
        from fourfold.render.figures import drawn_from, one_plot
        from fourfold.render.figures.axes import draw_on
        from fourfold.render.figures.chart import as_chart

        plot = one_plot(self.result, drawn_from(self.result), name)
        if ax is None:
            return as_chart(plot).figure()
        draw_on(plot, ax)
        return ax

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write an interactive report as one file, which works offline and holds no rows.

        Examples
        --------
        >>> import fourfold as ff
        >>> ff.from_counts(tp=40, fp=10, fn=20, tn=930).to_html(os.devnull)
        """
        from fourfold.files.writing import check_writable, write_whole
        from fourfold.render.page.report import report_page
        from fourfold.render.page.unpaired import unpaired_page

        result = self.result
        page = unpaired_page if is_unpaired(result) else report_page
        check_writable(path, inputs=self._inputs)
        write_whole(path, page(result, result.paths), inputs=self._inputs)

    def _repr_html_(self) -> str:
        from fourfold.render.page.report import notebook_view

        return notebook_view(self.result)

    def __str__(self) -> str:
        return as_text(blocks(self.result))

    __repr__ = __str__
