"""What a report says about its rows, apart from what was measured on them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fourfold.errors import Note
from fourfold.inputs.containers import Array
from fourfold.inputs.keys import NO_KEYS, count_of
from fourfold.inputs.traffic import Traffic


@dataclass(slots=True)
class Origin:
    """Where some rows came from, and how many there were."""

    columns: dict[str, Any] = field(default_factory=dict)
    """The columns of a table that each keyword used."""
    notes: tuple[Note, ...] = ()
    paths: tuple[Path, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    """What `Frame.origin` tells of files."""
    rows: int = 0
    dropped: int = 0
    clusters: int = 0
    slices: Array = field(default_factory=lambda: NO_KEYS)
    """The key of each slice."""
    baselines: dict[str, float] = field(default_factory=dict)
    """Those that a saved state holds in place of what they are found from."""
    ignored: int = 0
    traffic: Traffic | None = None

    def counting(self, rows: int, dropped: int, ignored: int, keyed: Any) -> "Origin":
        """Add the counts, and those of whatever has the keys of the `slices` and `clusters`."""
        told = (self.columns, self.notes, self.paths, self.facts)
        counts = (rows, dropped, count_of(keyed.clusters))
        return Origin(*told, *counts, keyed.slices, {}, ignored, self.traffic)
