"""What a figure is described with: marks on the axes of one or more panels.

A description knows no plotting library, and its text is plain: each back end escapes it.
Names are whole, too: a back end shortens those of an axis or a legend together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

from fourfold.render.blocks import printable
from fourfold.render.labels import distinct, in_lines, text_width
from fourfold.render.phrases import class_name

INK, MUTED, RULE, PAPER = "#1c2430", "#5d6877", "#e6e9ed", "#ffffff"
# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, ORANGE, GREEN, PINK, AMBER, SKY = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)
FAINT, MIDDLE, DEEP = "#eef5fa", "#8fc1e0", "#005a8f"
COLOURS = (BLUE, ORANGE, GREEN, PINK, AMBER, SKY, MUTED)
SHADES = ((0, FAINT), (0.2, MIDDLE), (1, DEEP))
MOST_NAMED = 25
"""An axis with more names than this prints only some of them."""
LONGEST_IN_LEGEND, NAME_WIDTH = 30, 20
WIDEST = 660
"""The pixels that a figure has across a sheet of A4."""
LETTER = 7
"""About how many pixels a letter takes on an axis."""

Symbol = Literal["circle", "square", "diamond", "tick"]


@dataclass(frozen=True)
class Axis:
    """One side of a panel. With `names`, it has them at 0, 1, 2..., and a y axis runs downward."""

    title: str = ""
    _: KW_ONLY
    limits: tuple[float, float] | None = None
    scale: Literal["linear", "log", "logit", "asinh"] = "linear"
    knee: float = 1.0
    """An "asinh" axis is linear within this of 0, and logarithmic beyond. It needs `limits`."""
    from_zero: bool = False
    step: float | None = None
    percent: bool = False
    large: bool = False
    """Whether its numbers read better as thousands, millions and billions."""
    names: Sequence[str] | None = None
    exact: bool = False
    """Whether tooltips give positions in full, as a threshold needs."""
    lines: int = 2
    """How many lines a long name may take."""
    numbers: Literal["before", "only"] | None = None
    """Whether to print the names' numbers from 1, which can then stand for them on another axis."""
    ticks: tuple[Sequence[float], Sequence[str]] | None = None
    """Places and their labels, which stay level. A label may have several lines."""
    first: date | None = None
    """On an axis of dates or times, the first. Places are then days since 1970, in UTC."""

    def labels(self) -> list[list[str]]:
        """Give the lines of each name, as it is printed."""
        names = list(map(printable, self.names or ()))
        numbers = [f"({at + 1})" for at in range(len(names))]
        if self.numbers == "only":
            return [[number[1:-1]] for number in numbers]
        width = NAME_WIDTH + 4 * (self.lines == 1)
        # A little is left over, so that lines can end between words.
        most = self.lines * (width - 3) + 3 - (len(numbers[-1]) + 1 if self.numbers else 0)
        names = distinct(names, most)
        if self.numbers:
            names = list(map(" ".join, zip(numbers, names, strict=True)))
        return [in_lines(name, width) for name in names]

    def label_size(self) -> tuple[int, int]:
        """Give the pixels that a name may take along its lines, and across them."""
        labels = self.labels() or [[""]]
        longest = max(text_width(line) for lines in labels for line in lines)
        return LETTER * longest, 16 * max(map(len, labels))


class Intervals(NamedTuple):
    """A stroke through each point of a mark, from one end of its interval to the other."""

    low: Any
    high: Any
    along: Literal["x", "y"] = "y"


@dataclass(frozen=True, kw_only=True)
class Mark:
    """What all marks have. Only `legend` matters in print."""

    legend: bool = True
    hover: str = ""
    """The tooltip: "x", "x+y", or a template with %{x}, %{y}, %{text} and %{customdata}."""
    notes: Sequence[str] | None = None
    """Each point's %{text}."""
    counts: Any = None
    """Each point's %{customdata}."""
    live: Mapping[str, Any] | None = None
    """How the page redraws the mark when a control moves; see `curves`."""


@dataclass(frozen=True)
class Line(Mark):
    """The series at this `place` in the order of colours and dashes."""

    x: Any
    y: Any
    name: str
    place: int = 0
    _: KW_ONLY
    dotted: bool = False
    """Whether each point has a marker."""
    intervals: Intervals | None = None


@dataclass(frozen=True)
class Guide(Mark):
    """A thin line to compare with, such as that of guessing."""

    x: Any
    y: Any
    name: str
    dash: Literal["dot", "dash"] = "dot"


@dataclass(frozen=True)
class Upright(Mark):
    """A vertical line across the panel, hidden if there is nowhere to put it."""

    x: float | None
    name: str = ""


@dataclass(frozen=True)
class Shade(Mark):
    """Stretches of the x axis, each given by its two ends, shaded from top to bottom."""

    spans: Sequence[tuple[float, float]]
    name: str


@dataclass(frozen=True)
class Band(Mark):
    """The area between two lines, each given as (x, y)."""

    upper: tuple[Any, Any]
    lower: tuple[Any, Any]
    place: int = 0
    name: str = ""
    """What it spans, for the legend in print, where no caption says so."""


@dataclass(frozen=True)
class Points(Mark):
    """Markers. Those with a `place` belong to that series, and take its colour."""

    x: Any
    y: Any
    name: str
    colour: str = INK
    symbol: Symbol = "circle"
    _: KW_ONLY
    place: int | None = None
    intervals: Intervals | None = None


@dataclass(frozen=True)
class Bars(Mark):
    """A histogram as a lightly filled outline, through which others show."""

    edges: Any
    heights: Any
    name: str
    place: int = 0


@dataclass(frozen=True)
class Cells(Mark):
    """A grid, shaded from 0 to `most`. Without edges, its cells are centred on 0, 1, 2..."""

    values: Any
    most: float = 1
    _: KW_ONLY
    edges: tuple[Any, Any] | None = None
    key: bool = False
    """Whether to show the scale of shades, in percent."""


@dataclass(frozen=True)
class Text(Mark):
    """Short texts, each centred on its point. `size` is in pixels of a screen."""

    x: Sequence[float]
    y: Sequence[float]
    texts: Sequence[str]
    colours: Sequence[str]
    size: int = 13


class Panel(NamedTuple):
    """Marks on a pair of axes, drawn in order."""

    marks: Sequence[Mark]
    x: Axis
    y: Axis


class Plot(NamedTuple):
    """A figure: panels, one above the other, and the words that go around them."""

    title: str
    caption: str
    panels: Sequence[Panel]
    height: int | None = None
    """In pixels of a screen."""
    one_tooltip: bool = False
    """Whether one tooltip gives every series at the pointer's x."""
    width: int = 0
    """The fewest pixels in which it can be read."""
    wide: bool = False
    """Whether it takes a page's whole width."""

    def legend_names(self) -> dict[str, str]:
        """Give the short form of each mark's name."""
        names = [printable(getattr(x, "name", "")) for panel in self.panels for x in panel.marks]
        return dict(zip(names, distinct(names, LONGEST_IN_LEGEND), strict=True))

    def spans(self, gap: float) -> list[tuple[float, float]]:
        """Give each panel's bottom and height, as shares of the figure's, with a gap between."""
        heights = [share * (1 - (len(self.panels) - 1) * gap) for share in self.shares()]
        bottoms = (1 - sum(heights[: at + 1]) - at * gap for at in range(len(heights)))
        return list(zip(bottoms, heights, strict=True))

    def shares(self) -> list[float]:
        """Give each panel's share of the height."""
        rows = [len(panel.y.names or ()) or 6 for panel in self.panels]
        return [size / sum(rows) for size in rows]


def share_axis(title: str) -> Axis:
    """Give an axis from 0 to 1, with room for markers at its ends."""
    return Axis(title, limits=(-0.025, 1.025), step=0.2)


def label(value: Any) -> str:
    """Give a user's label for an axis or a legend."""
    return printable(class_name(value))
