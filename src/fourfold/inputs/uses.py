"""What a job wants of a table's columns, which decides how their cells are typed."""

from typing import Any, NamedTuple


class Uses(NamedTuple):
    """The columns that a job reads, and what it takes them for."""

    names: list[Any]
    labels: tuple[Any, ...] = ()
    """The truth, then the predictions that are compared with it, unless they must be numbers."""
    are_classes: bool = False
    """Whether the labels are known to be classes, even if they have fractions."""
    listed: tuple[str, ...] = ()
    """The classes that the user named."""
    numbers: tuple[Any, ...] = ()
    ids: tuple[Any, ...] = ()
    slices: tuple[Any, ...] = ()
    times: tuple[Any, ...] = ()

    def kind_of(self, name: Any) -> str:
        """Give the `Typing` kind of a column. One with several uses is typed for the first."""
        if name in self.labels:
            return "classes" if self.are_classes else "labels"
        kinds = {"stored": self.times, "numbers": self.numbers, "ids": self.ids}
        kinds["slices"] = self.slices
        return next((kind for kind, names in kinds.items() if name in names), "any")
