"""The exact search for splits, over many nodes at a time, and best-first growth by it.

Floats score every split, with a bound on their error. Where that leaves the winner in doubt,
exact arithmetic decides among the few contenders.
"""

import heapq
from collections import namedtuple
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from fourfold.errors import InputError
from fourfold.fitting.categories import Grouping, group
from fourfold.fitting.exact import Contender, ExactNode
from fourfold.fitting.sample import Sample
from fourfold.fitting.screening import promising
from fourfold.inputs.containers import Array
from fourfold.kernels import splitting
from fourfold.kernels.ordering import sorted_with_rows
from fourfold.kernels.splitting import BY_CATEGORY, IN_DOUBT, MISSING, NO_SPLIT, NODE, OFFER, ROW
from fourfold.kernels.threads import in_parallel, spans

_WORTH_SHARING = 1 << 15
_NO_SCORES = np.empty((0, 2))
# Gains that agree this closely are compared exactly before one leaf is split ahead of another.
_CLOSE = 1 - 1e-6
_Node: Any = namedtuple("_Node", NODE.names or ())  # type: ignore[misc]


class Search:
    """A table of nodes, each with its best split, from which a tree is chosen."""

    def __init__(self, rows: Sample, min_leaf: int, root_only: bool = False) -> None:
        """With `root_only`, features that cannot hold the first split are left out."""
        self.sample, self.x, self.weights = rows, rows.x, rows.weights
        size, schema = len(rows.y), rows.x.schema
        if size >= MISSING:
            raise InputError(f"X has {size:,} rows. A tree can take {MISSING - 1:,}: use a sample.")
        self.min_leaf = min(min_leaf, size)
        self.offset, self.y = 0.0, rows.y
        if rows.y_rest is not None:
            self.offset = float(rows.y[0])
            self.y = (rows.y - self.offset) + rows.y_rest
        self.numeric = [index for index in range(schema.width) if index not in schema.categories]
        if root_only:
            self.numeric = promising(self.x.values, self.numeric, self.y, self.weights, min_leaf)
        # A missing category is one more category.
        self.codes = {
            index: np.nan_to_num(self.x.values[:, index], nan=len(known)).astype(np.intp)
            for index, known in schema.categories.items()
        }
        self.lines, self.rows = self._sorted_lines(), np.arange(size)
        self.nodes = np.zeros(64, NODE)
        self.groups: dict[int, tuple[int, Array, Array]] = {}
        """For a node split by category: the feature, and the codes on the left and right."""
        self._terms, self._goes_left = np.empty(size), np.zeros(size, np.bool_)

    def grow(self, max_leaves: int | None, max_depth: int | None) -> list[int]:
        """Give the nodes to split, each after its parent.

        Best-first growth takes the nodes whose weakest split on the way down is strongest. So all
        that are among those so far can be split at once, and any that fall behind are ignored.
        """
        size = len(self.y)
        splits = size - 1 if max_leaves is None else min(max_leaves, size) - 1
        depth = splits if max_depth is None else min(max_depth, splits)
        root = self.nodes[0]
        root["stop"], root["searched"], root["priority"] = size, depth > 0, np.inf
        self._examine(0, 1, self.nodes[:0])
        used = 1
        while True:
            known = self.nodes[:used]
            wanted = known["line"] != NO_SPLIT
            priorities = known["priority"][wanted]
            if len(priorities) > splits:
                wanted &= known["priority"] >= np.partition(priorities, -splits)[-splits] * _CLOSE
            chosen = (wanted & (known["child"] == 0)).nonzero()[0]
            if not len(chosen):
                candidates = np.flatnonzero(wanted).tolist()
                return candidates if len(candidates) <= splits else self._first(candidates, splits)
            stop = used + 2 * len(chosen)
            if stop > len(self.nodes):
                self.nodes = np.concatenate([known, np.zeros(2 * stop - used, NODE)])
            splitting.sprout(self.nodes, chosen, used, depth)
            self._examine(used, stop, self.nodes.take(chosen))
            used = stop

    @cached_property
    def grown(self) -> list[Any]:
        """The nodes after growth, as Python values, which are far quicker to read one by one."""
        used = self.nodes["child"].max() + 2
        return list(map(_Node._make, self.nodes[:used].tolist()))

    def _sorted_lines(self) -> Array:
        x, rest, columns = self.x.values, self.x.rest, np.array(self.numeric, np.int64)
        lines = np.empty((len(columns), len(x)), np.int64)
        # Each feature's values wait in the room of its own line.
        waiting = lines.view(np.float64)
        missing = any(
            in_parallel(
                lambda part: splitting.transpose(x[part], part.start, columns, waiting),
                spans(len(x), _WORTH_SHARING),
            )
        )

        def sort(part: slice) -> None:
            for line in range(part.start, part.stop):
                values, rows = waiting[line], None
                if len(rest) and (finer := rest[:, columns[line]]).any():
                    values = _ranks(values, finer)
                if missing and (absent := np.isnan(values)).any():
                    rows = np.flatnonzero(~absent)
                    values = values[rows]
                    lines[line, len(rows) :] = np.flatnonzero(absent) | MISSING << 32
                ordered, order = sorted_with_rows(values)
                splitting.rank(ordered, order if rows is None else rows[order], lines[line])

        in_parallel(sort, self._shares(len(x)))
        return lines

    def _shares(self, rows: int) -> list[slice]:
        """Runs of lines, each worth a thread."""
        return spans(len(self.numeric), max(1, _WORTH_SHARING // rows), len(self.numeric))

    def _examine(self, first: int, stop: int, parents: Array) -> None:
        """Part the rows of `parents`, and find the best split of each of their children."""
        nodes = self.nodes[first:stop]
        splitting.partition(parents, self.rows[None], self._goes_left)
        rows = splitting.describe(
            nodes, self.rows, self.y, self.weights, self.min_leaf, self._terms
        )
        if not rows:
            return
        offers = np.empty((len(self.lines), len(nodes)), OFFER)

        def search(part: slice) -> None:
            splitting.partition(parents, self.lines[part], self._goes_left)
            self._scan(nodes, part, offers[part], _NO_SCORES)

        in_parallel(search, self._shares(rows))
        rivals = np.full(len(nodes), -np.inf)
        groupings: dict[int, dict[int, Grouping]] = {}
        for at in np.flatnonzero(nodes["searched"]).tolist() if self.codes else ():
            groupings[at] = {index: self._group(nodes[at], index) for index in self.codes}
            rivals[at] = max(one.scores.max(initial=-np.inf) for one in groupings[at].values())
        if splitting.choose(nodes, self.lines, offers, rivals, self._goes_left):
            for at in np.flatnonzero(nodes["line"] == IN_DOUBT).tolist():
                self._settle(first + at, offers[:, at], groupings.get(at, {}))
        np.minimum(nodes["priority"], nodes["score"] / nodes["scale"], out=nodes["priority"])

    def _scan(self, nodes: Array, lines: slice, offers: Array, scores: Array) -> None:
        splitting.scan(
            nodes, self.lines[lines], self._terms, self.weights, self.min_leaf, offers, scores
        )

    def _group(self, node: Any, feature: int) -> Grouping:
        rows = self.rows[node["start"] : node["stop"]]
        return group(rows, self.codes[feature], self._terms, self.weights, self.min_leaf)

    def _settle(self, at: int, offers: Array, groupings: dict[int, Grouping]) -> None:
        """Choose among the splits that rounding cannot tell apart, or find that none helps."""
        node = self.nodes[at]
        close = max(node["score"] - 2 * node["slack"], 0.0)
        contenders: list[Contender] = []
        for line in np.flatnonzero(offers["score"] >= close).tolist():
            contenders += self._cuts(at, line, offers[line], close)
        for feature, grouping in groupings.items():
            contenders += grouping.contenders(feature, close)
        contenders.sort(key=lambda one: one.feature)
        winner: Contender | None = contenders[0]
        if len(contenders) > 1 or node["score"] <= node["slack"]:
            winner = self._exact(node).best(contenders)
        if winner is None:
            node["line"] = NO_SPLIT
            return
        rows, cut, tail = winner.rows, winner.cut, winner.tail
        self._goes_left[rows] = True
        self._goes_left[rows[cut:tail]] = False
        node["left_rows"] = len(rows) - (tail - cut)
        if winner.feature in groupings:
            codes = self.codes[winner.feature]
            node["line"] = BY_CATEGORY
            self.groups[at] = (
                winner.feature,
                np.unique(codes[rows[:cut]]),
                np.unique(codes[rows[cut:]]),
            )
        else:
            line = node["line"] = self.numeric.index(winner.feature)
            node["below"], node["above"] = rows[cut - 1 : cut + 1]
            node["missing_left"] = tail < len(rows) if offers[line]["present"] < len(rows) else -1

    def _cuts(self, at: int, line: int, offer: Any, close: float) -> Iterator[Contender]:
        """A line's splits that score at least `close`, in the order that breaks ties."""
        node = self.nodes[at]
        rows = self.lines[line, node["start"] : node["stop"]] & ROW
        cuts = [[offer["cut"], offer["missing_left"]]]
        if offer["second"] >= close:
            scores = np.full((len(rows), 2), -np.inf)
            self._scan(
                self.nodes[at : at + 1], slice(line, line + 1), np.empty((1, 1), OFFER), scores
            )
            cuts = np.argwhere(scores >= close).tolist()
        for cut, missing_left in cuts:
            tail = offer["present"] if missing_left else len(rows)
            yield Contender(self.numeric[line], rows, cut, tail)

    def _exact(self, node: Any) -> ExactNode:
        return ExactNode(np.sort(self.rows[node["start"] : node["stop"]]), self.y, self.weights)

    def _first(self, candidates: list[int], splits: int) -> list[int]:
        """Split the leaf that gains most, and of equal leaves the leftmost, so many times."""
        nodes = self.nodes
        scores = (nodes["score"][candidates] / nodes["scale"][candidates]).tolist()
        ranked = sorted(zip(scores, candidates, strict=True), reverse=True)
        keys: dict[int, tuple[int, Fraction, int]] = {}
        tier = 0
        for place, (score, at) in enumerate(ranked):
            follows = place > 0 and score >= ranked[place - 1][0] * _CLOSE
            leads = place + 1 < len(ranked) and ranked[place + 1][0] >= score * _CLOSE
            tier += not follows
            node, gain = nodes[at], Fraction(0)
            if follows or leads:
                exact, left = self._exact(node), self.rows[node["start"] :][: node["left_rows"]]
                gain = exact.gain(exact.running(left)[:, -1]) * Fraction(2) ** exact.exponent
            keys[at] = tier, -gain, int(node["start"])
        leaves, chosen = [(keys[0], 0)], list[int]()
        while len(chosen) < splits:
            chosen.append(heapq.heappop(leaves)[1])
            left_child = int(nodes[chosen[-1]]["child"])
            for child in keys.keys() & (left_child, left_child + 1):
                heapq.heappush(leaves, (keys[child], child))
        return chosen


def _ranks(values: Array, rest: Array) -> Array:
    """Floats in the order of ``values + rest``, which may itself round two values to one."""
    order = np.lexsort((rest, values))
    high, low = values[order], rest[order]
    ranks = np.zeros(len(values))
    ranks[order[1:]] = np.cumsum((high[1:] != high[:-1]) | (low[1:] != low[:-1]))
    return np.where(np.isnan(values), np.nan, ranks)
