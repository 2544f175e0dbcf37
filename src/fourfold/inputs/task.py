"""What is being predicted and what the scores mean, as `deciding` has settled it."""

from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple

from fourfold.errors import Note


class Meaning(NamedTuple):
    """The decisions on which summaries depend. Those made under others cannot be merged."""

    kind: str
    fixed_classes: tuple[Any, ...] | None
    """The positive class, or the classes of the score columns; None where more may turn up."""
    score_columns: tuple[int, ...] | None
    confidence: float | None
    """What certainty reads, if the scores were reflected or rescaled."""

    @classmethod
    def of(cls, kind: str, classes: tuple[Any, ...], columns: Any, confidence: Any) -> "Meaning":
        """Keep of the classes what later rows may not change."""
        fixed = classes[1:] if kind == "binary" else classes if columns else None
        return cls(kind, fixed, columns, confidence)


@dataclass(frozen=True, slots=True)
class Task:
    """The decisions that hold for every row, batch, slice and resample."""

    kind: str
    classes: tuple[Any, ...]
    """Negative then positive; or the classes, labels or outputs in order."""
    listed: int
    """Averages cover this many classes. Later ones occur in the data but not in `labels`."""
    predictions: bool = True
    scores: bool = False
    probabilities: bool = False
    threshold: Any = None
    """Set when predictions are made from scores: a number, or a tuple with one for each label."""
    notes: tuple[Note, ...] = ()
    confidence: tuple[float | None, ...] = ()
    """If any model's score is its confidence in the predicted class: what certainty reads in each
    model's, 1 or 100, and None for a model that scores the positive class."""
    logits: bool = False
    score_columns: tuple[tuple[int, ...], ...] = ()
    """For each model with several columns of scores, the column of each class."""
    order: tuple[Any, ...] | None = None
    """The classes from lowest to highest, if `labels` or their type gives that."""
    zero_or_one: bool = False
    """The rows are already scored, and every value is 0 or 1."""
    thresholds: tuple[tuple[str, Any], ...] = ()
    """Each model's name and threshold, if each has its own. `threshold` is then the first's."""
    tagged: bool = False
    """The labels are those of the tags so far, which chunks still hold as sets."""
    entries: bool = False
    """The rows are the entries of masks or sequences."""
    ignored: tuple[int, ...] = ()
    """The code of `ignore_label`, if it can be predicted. That is a mistake like any other."""

    @property
    def unaveraged(self) -> tuple[int, ...]:
        """The codes of the classes that averages leave out."""
        return (*self.ignored, *range(self.listed, len(self.classes)))

    def threshold_of(self, model: int) -> Any:
        """Give the threshold of the model in this place."""
        return self.thresholds[model][1] if self.thresholds else self.threshold

    @property
    def codes(self) -> dict[Any, int]:
        """The code of each class."""
        return {label: code for code, label in enumerate(self.classes)}

    @property
    def places(self) -> tuple[float, ...] | None:
        """Where each class lies on an ordinal scale; None if nothing says."""
        if len(self.classes) <= 2:
            return (0.0, 1.0)
        if self.order is not None:
            ranks = {label: float(rank) for rank, label in enumerate(self.order)}
            return (
                tuple(map(ranks.__getitem__, self.classes))
                if ranks.keys() >= set(self.classes)
                else None
            )
        try:
            values = tuple(map(float, self.classes))
        except (TypeError, ValueError):
            return None
        return values if len(set(values)) == len(values) and all(map(isfinite, values)) else None

    @property
    def meaning(self) -> Meaning:
        """What the first model's summaries depend on."""
        arranged = self.kind == "multilabel" and not self.tagged
        columns = () if arranged else next(iter(self.score_columns), ())
        confidence = next(iter(self.confidence), None)
        restated = confidence if self.kind == "binary" or confidence != 1 else None
        return Meaning.of(self.kind, self.classes, columns or None, restated)
