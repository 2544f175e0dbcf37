"""True classes with scores: which class is positive, and which column belongs to which."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.errors import InputError, counted, listed, option
from fourfold.inputs.columns import Column
from fourfold.inputs.containers import Array
from fourfold.inputs.labels import Coded, in_order, is_whole
from fourfold.inputs.rows import Rows
from fourfold.metrics.arguments import (
    aligned,
    array,
    check_pos_label,
    counting,
    scores_in,
    warn_if_shuffled,
)
from fourfold.metrics.notices import warn, warn_misleading
from fourfold.metrics.targets import target
from fourfold.summaries.ranking import Ranking

_USUAL_PAIRS = ([0, 1], [-1, 1], [0], [1], [-1])
_LABEL_TYPES, _SCORE_TYPES = frozenset(map(np.dtype, "?bBilq")), frozenset(map(np.dtype, "fd"))


class Scored(NamedTuple):
    """Aligned truth, scores and weights."""

    truth: Column
    source: Column
    score: Array
    weight: Array | None

    def columns_for(
        self, present: list[Any], labels: list[Any] | None, unordered: str
    ) -> list[Any]:
        """Give the class of each score column; one column stands for the second of two.

        `unordered` says what to do about labels that are not sorted: "refuse", "warn" or "accept".
        """
        classes = present
        if labels is not None:
            classes = in_order(labels)
            if classes != labels:
                problem = (
                    f"labels is {listed(labels)}, but the columns of {self.source.name} are taken "
                    f"in sorted order. Put both in the order {listed(classes)}."
                )
                if unordered == "refuse" or (unordered == "warn" and len(classes) < len(labels)):
                    raise InputError(problem)
                (warn if unordered == "warn" else warn_misleading)(problem)
            known = set(classes)
            if strays := [label for label in present if label not in known]:
                raise InputError(f"y_true has {listed(strays)}, which labels lacks. List them too.")
        width = self.score[0].size
        if len(classes) != max(width, 2):
            raise InputError(
                f"{'y_true' if labels is None else 'labels'} has "
                f"{counted(len(classes), 'class', 'classes')} ({listed(classes)}) but "
                f"{self.source.name} has {counted(width, 'column')}. Give a column for each class, "
                "and list them in labels if y_true lacks some."
            )
        warn_if_shuffled(self.source, classes, "the sorted classes")
        return classes

    def check_one_column(self) -> None:
        """Refuse a matrix of scores for two classes."""
        if self.score.ndim != 1:
            raise InputError(
                f"{self.source.name} has {self.score.shape[1]:,} columns. Pass only the positive "
                f"class's scores, such as {self.source.name}[:, 1]."
            )

    def check_same_shape(self) -> None:
        """Refuse scores that do not match a multilabel truth."""
        if self.score.shape != self.truth.values.shape:
            raise InputError(
                f"y_true has {self.truth.values.shape[1]:,} columns but {self.source.name} has "
                f"{self.score[0].size:,}. Give a column of scores for each label."
            )

    def binary(self, positive: Array) -> Rows:
        """Give the rows of one column of scores."""
        self.check_one_column()
        if self.source.ends == (0, 1) and is_whole(self.score):
            warn_misleading(
                f"{self.source.name} holds only 0 and 1, like predicted labels, so it has a single "
                "threshold. Pass probabilities or decision values if you have them."
            )
        return Rows(positive, score=self.score, weight=self.weight)


def read_scored(
    y_true: Any, y_score: Any, sample_weight: Any, name: str = "y_score", relative: bool = False
) -> Scored:
    """Check the arguments of a metric of scores."""
    truth, source = target(y_true, "y_true"), array(y_score, name)
    weight = aligned(truth, source, sample_weight, relative)
    return Scored(truth, source, scores_in(source), weight)


def ranked_as_they_stand(y_true: Any, y_score: Any, sample_weight: Any) -> Ranking | None:
    """Sort unweighted arrays of 0/1 labels and floats with no codes made first, if they allow."""
    if sample_weight is None and type(y_true) is type(y_score) is np.ndarray:
        typed = y_true.dtype in _LABEL_TYPES and y_score.dtype in _SCORE_TYPES
        if typed and y_true.shape == y_score.shape == (y_true.size,):
            return Ranking.if_ordinary(y_score, y_true)
    return None


def rank(positive: Array, score: Array, weight: Array | None, alone: bool = False) -> Ranking:
    """Sort the rows that have weight. `alone` says that the other threads are busy."""
    if weight is None:
        return Ranking.of_scores(score, positive, alone)
    return Ranking.build(counting(Rows(positive, score=score, weight=weight)))


def usual_positive(classes: list[Any]) -> bool:
    """Tell whether these classes leave no doubt that 1 is the positive one."""
    return classes in _USUAL_PAIRS


def positive_rows(coded: Coded, classes: list[Any], pos_label: Any) -> Array:
    """Mark the positive class, which must be named unless the classes are 0 or -1, and 1."""
    check_pos_label(pos_label)
    if pos_label is None:
        if not usual_positive(classes):
            raise InputError(
                f"y_true has the classes {listed(classes)}. Say which is positive with pos_label."
            )
        return coded.marks(1)
    if pos_label not in classes and len(classes) > 1:
        warn_misleading(
            f"{option('pos_label', pos_label)} is not among the classes {listed(classes)}, so "
            "every row counts as negative."
        )
    return coded.marks(pos_label)
