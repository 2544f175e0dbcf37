"""A regression tree, grown best-first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.errors import counted
from fourfold.fitting.rules import Condition, Leaf, Rule, leaf_of, rules_of
from fourfold.fitting.sample import sample
from fourfold.fitting.search import Search
from fourfold.fitting.wording import plain, six_digits
from fourfold.inputs.containers import Array
from fourfold.inputs.features import features
from fourfold.inputs.schema import Schema
from fourfold.inputs.settings import whole_number
from fourfold.kernels.splitting import FORK, descend
from fourfold.kernels.threads import in_parallel, spans

_MOST_SHOWN = 64


@dataclass(frozen=True, repr=False, eq=False, slots=True)
class Tree:
    """Rules that part the rows into leaves, each of which predicts its mean."""

    leaves: list[Leaf]
    """From left to right."""
    rss: float
    parent_rss: float
    """The RSS before any split."""
    depth: int
    _schema: Schema
    _forks: Array
    _sides: Array
    _values: Array

    def apply(self, X: Any) -> Array:
        """Give each row's place in `leaves`. Columns match by name where both sides have names."""
        x = features(X, "X", like=self._schema)
        out = np.empty(len(x.values), np.int64)
        in_parallel(
            lambda rows: descend(x.values[rows], x.rest[rows], self._forks, self._sides, out[rows]),
            spans(len(out), 1 << 13),
        )
        return out

    def predict(self, X: Any) -> Array:
        """Give the value of each row's leaf."""
        return self._values[self.apply(X)]

    def to_dict(self) -> dict[str, Any]:
        """The tree as plain data."""
        data = {key: plain(getattr(self, key)) for key in ("rss", "parent_rss", "depth")}
        return data | {"leaves": [leaf.to_dict() for leaf in self.leaves]}

    def __str__(self) -> str:
        return self._text(len(self.leaves))

    def __repr__(self) -> str:
        return self._text(_MOST_SHOWN)

    def _text(self, most: int) -> str:
        head = f"Tree of {counted(len(self.leaves), 'leaf', 'leaves')}: RSS {six_digits(self.rss)}"
        head += f", down from {six_digits(self.parent_rss)}" if self.depth else ""
        more = [f"and {len(self.leaves) - most:,} more"] if len(self.leaves) > most else []
        return "\n  ".join([head, *map(str, self.leaves[:most]), *more])


def regression_tree(
    X: Any,
    y: Any,
    *,
    max_leaves: int | None = None,
    max_depth: int | None = None,
    min_leaf: int = 1,
    sample_weight: Any = None,
    categorical: Any = None,
) -> Tree:
    """Grow a tree by always making the split that lowers the RSS most.

    Each split is the one that `best_split` finds for that leaf's rows. Of leaves that would gain
    the same, the leftmost is split first. Growth ends at a limit, or when no split lowers the RSS.

    Parameters
    ----------
    X : array-like or table
        One row for each case: numbers, dates, text or categories, any of them missing.
    y : array-like
        The quantity to predict.
    max_leaves, max_depth : int, optional
        The most leaves, and the most splits on the way to any leaf.
    min_leaf : int
        The fewest rows that a leaf may have.
    sample_weight : array-like, optional
        What each row's squared residual is multiplied by. Rows of weight 0 take no part.
    categorical : name, position or list of them, optional
        Columns of numbers to treat as categories.

    Examples
    --------
    >>> tree = regression_tree({"age": [20, 30, 40, 50, 60]}, [1, 2, 8, 9, 4], max_leaves=3)
    >>> tree
    Tree of 3 leaves: RSS 1, down from 50.8
      age <= 35: 1.5 (2 rows)
      35 < age <= 55: 8.5 (2 rows)
      age > 55: 4 (1 row)
    >>> tree.predict({"age": [45]})
    array([8.5])
    """
    min_leaf = whole_number("min_leaf", min_leaf)
    max_leaves = None if max_leaves is None else whole_number("max_leaves", max_leaves)
    max_depth = None if max_depth is None else whole_number("max_depth", max_depth, least=0)
    root_only = max_leaves == 2 or max_depth == 1
    search = Search(sample(X, y, sample_weight, categorical), min_leaf, root_only)
    return _tree(search, rules_of(search, search.grow(max_leaves, max_depth)))


def _tree(search: Search, rules: dict[int, Rule]) -> Tree:
    """Walk the chosen nodes from left to right."""
    forks: list[Any] = [None]
    tables, table_size = [np.empty(0, np.bool_)], 0
    leaves: list[Leaf] = []
    deepest = 0
    waiting: list[tuple[int, int, int, dict[int, Condition]]] = [(0, 0, 0, {})]
    while waiting:
        at, place, depth, conditions = waiting.pop()
        if at not in rules:
            forks[place] = 0, len(leaves), 0, 0, 0.0, 0.0
            leaves.append(leaf_of(search, at, tuple(conditions.values())))
            deepest = max(deepest, depth)
            continue
        rule, child = rules[at], search.grown[at].child
        table = -1 if rule.sides is None else table_size
        forks[place] = len(forks), rule.index, rule.missing_left, table, *rule.stored
        if rule.sides is not None:
            tables.append(rule.sides)
            table_size += len(rule.sides)
        earlier = conditions.get(rule.index)
        for side, condition in (1, rule.right), (0, rule.left):
            own = {rule.index: earlier.narrowed(condition) if earlier else condition}
            waiting.append((child + side, len(forks) + side, depth + 1, conditions | own))
        forks += None, None
    return Tree(
        leaves,
        rss=sum(leaf.rss for leaf in leaves),
        parent_rss=leaf_of(search, 0, ()).rss,
        depth=deepest,
        _schema=search.x.schema,
        _forks=np.array(forks, FORK),
        _sides=np.concatenate(tables),
        _values=np.array([leaf.value for leaf in leaves]),
    )
