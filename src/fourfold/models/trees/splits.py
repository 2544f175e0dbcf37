"""The single split with the lowest residual sum of squares."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from fourfold.errors import InputError, listed, option, quoted
from fourfold.inputs.settings import whole_number
from fourfold.models.sample import sample
from fourfold.models.trees.branches import Branches
from fourfold.models.trees.curves import Category, Curve, category_means, curves
from fourfold.models.trees.rules import Leaf
from fourfold.models.trees.search import Search
from fourfold.models.wording import name_text, six_digits
from fourfold.strict import strict

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_POINTS, _MOST_CATEGORIES = 200, 20


@dataclass(frozen=True, repr=False, eq=False, slots=True)
class Split:
    """Rows parted in two by one feature."""

    feature: Any
    """The column's name, or its position if columns have no names."""
    index: int
    """The column's position."""
    threshold: Any
    """Rows at or below it go left. None for categories; infinite if only missing rows go right."""
    categories: tuple[Any, ...] | None
    """The categories that go left, which is the side with the lower mean."""
    missing_left: bool
    """The better side for rows that lack the value; the heavier side if there were none."""
    rss: float
    parent_rss: float
    left: Leaf
    right: Leaf
    curve: dict[Any, Curve] | None
    """On request, the RSS at every threshold of each feature that has an order."""
    means: list[Category] | None = None
    """With the curves, each category's mean and rows, if the split is on categories."""

    def to_dict(self) -> dict[str, Any]:
        """The split as plain data."""
        keys = "feature", "index", "threshold", "missing_left", "rss", "parent_rss"
        data = {key: strict(getattr(self, key)) for key in keys}
        data["categories"] = None if self.categories is None else list(map(strict, self.categories))
        data["left"], data["right"] = self.left.to_dict(), self.right.to_dict()
        if self.curve is not None:
            data["curve"] = [{"feature": strict(k), **c.to_dict()} for k, c in self.curve.items()]
        return data

    def plot(self, feature: Any = None) -> "Figure":
        """Draw the RSS against the split point or, for a split on categories, their means.

        The split must have been found with ``curve=True``.

        Parameters
        ----------
        feature
            The feature to draw; by default, the one that was split on.

        Examples
        --------
        >>> split = best_split({"age": [20, 30, 40, 50]}, [1, 2, 8, 9], curve=True)
        >>> split.plot().data[0].x
        (25.0, 35.0, 45.0)
        """
        from plotly.graph_objects import Figure

        figure = Figure(self.chart(feature)).update_layout(template="plotly_white")
        return figure.update_yaxes(automargin=True)

    def sides(self) -> list[tuple[str, Leaf, list[Category]]]:
        """Each side of a split on categories, with those of its largest that a figure shows."""
        left = {*(self.categories or ()), *[None] * self.missing_left}
        every = self.means or []
        parts = [[x for x in every if (x.value in left) == side] for side in (True, False)]
        found = []
        for name, leaf, own, other in zip(
            ("Left", "Right"), (self.left, self.right), parts, parts[::-1], strict=True
        ):
            most = max(_MOST_CATEGORIES // 2, _MOST_CATEGORIES - len(other))
            largest = sorted(own, key=lambda x: -x.rows)[:most]
            found.append((name, leaf, sorted(largest, key=lambda x: x.mean)))
        return found

    def chart(self, feature: Any = None) -> dict[str, Any]:
        """The figure of `plot` as plain data: a few hundred exact points, the best among them."""
        if self.curve is None:
            raise InputError(f"This split kept no curves. Find it with {option('curve', True)}.")
        key = self.feature if feature is None else feature
        if self.means and key == self.feature:
            return self._chart_of_means()
        ordered = [name for name, curve in self.curve.items() if curve.rss.size]
        if key not in ordered:
            others = f"Choose from {listed(ordered)}." if ordered else "Nor has any other."
            raise InputError(f"The feature {quoted(key)} has no thresholds to draw. {others}")
        cuts, rss = self.curve[key].thresholds, self.curve[key].rss
        best = int(rss.argmin())
        shown = np.union1d(np.linspace(0, rss.size - 1, _MOST_POINTS).astype(int), best)

        def trace(name: str, mode: str, places: Any) -> dict[str, Any]:
            x, y = (list(map(strict, column[places])) for column in (cuts, rss))
            return {"type": "scatter", "name": name, "mode": mode, "x": x, "y": y}

        whole = trace("Without a split", "lines", shown[[0, -1]])
        whole |= {"y": [strict(self.parent_rss)] * 2, "line": {"dash": "dot", "width": 1}}
        lowest = trace("Best" if key == self.feature else "Lowest here", "markers", [best])
        lowest["marker"], title = {"size": 9}, _as_typed(key)
        return {
            "data": [trace("RSS", "lines", shown), lowest, whole],
            "layout": {"xaxis": {"title": {"text": title}}, "yaxis": {"title": {"text": "RSS"}}},
        }

    def _chart_of_means(self) -> dict[str, Any]:
        data, names = [], list[str]()
        for name, _, own in self.sides():
            x, y = [strict(one.mean) for one in own], list(range(len(names), len(names) + len(own)))
            data.append({"type": "scatter", "name": name, "mode": "markers", "x": x, "y": y})
            names += [_as_typed(one.name) for one in own]
        up: dict[str, Any] = {
            "tickvals": list(range(len(names))),
            "ticktext": names,
            "autorange": "reversed",
        }
        up |= {"zeroline": False, "title": {"text": _as_typed(self.feature)}}
        return {"data": data, "layout": {"xaxis": {"title": {"text": "Mean"}}, "yaxis": up}}

    def __repr__(self) -> str:
        name = name_text(self.left.conditions[0].label)
        after, before = six_digits(self.rss), six_digits(self.parent_rss)
        return f"Split on {name}: RSS {after}, down from {before}\n  {self.left}\n  {self.right}"


def _as_typed(name: Any) -> str:
    return escape(name_text(str(name)), quote=False).replace("$", "&#36;")


def best_split(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    min_leaf: int = 1,
    categorical: Any = None,
    curve: bool = False,
) -> Split | None:
    """Find the split with the lowest RSS(left) + RSS(right), over all features.

    The search is exact. Of splits that tie, the first feature wins, then the lowest threshold,
    then the one that sends missing values right.

    Parameters
    ----------
    X : array-like or table
        One row for each case: numbers, dates, text or categories, any of them missing.
    y : array-like
        The quantity to predict.
    sample_weight : array-like, optional
        What each row's squared residual is multiplied by. Rows of weight 0 take no part.
    min_leaf : int
        The fewest rows that a side may have.
    categorical : name, position or list of them, optional
        Columns of numbers to treat as categories.
    curve : bool
        Also give the RSS at every candidate threshold.

    Returns
    -------
    Split or None
        None if no split lowers the RSS.

    Examples
    --------
    >>> best_split({"age": [20, 30, 40, 50]}, [1, 2, 8, 9])
    Split on age: RSS 1, down from 50
      age <= 35: 1.5 (2 rows)
      age > 35: 8.5 (2 rows)
    """
    min_leaf = whole_number("min_leaf", min_leaf)
    search = Search(sample(X, y, sample_weight, categorical), min_leaf, root_only=not curve)
    if not len(root := search.grow(max_leaves=2, max_depth=1)):
        return None
    branches = Branches(search, root)
    (left, right), fork = branches.leaves(), branches.forks[0]
    seen_left, seen_right = (side.conditions[0].missing for side in (left, right))
    index = int(fork["feature"])
    grouped = curve and index in search.x.schema.categories
    return Split(
        feature=left.conditions[0].feature,
        index=index,
        threshold=branches.thresholds[0],
        categories=left.conditions[0].categories,
        missing_left=seen_left or (bool(fork["missing_left"]) and not seen_right),
        rss=branches.rss,
        parent_rss=branches.parent_rss,
        left=left,
        right=right,
        curve=curves(search) if curve else None,
        means=category_means(search, index) if grouped else None,
    )
