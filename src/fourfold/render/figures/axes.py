"""The back end for Matplotlib. It draws on the axes that it is given, and changes nothing else."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fourfold.errors import InputError, counted
from fourfold.render.blocks import printable
from fourfold.render.figures import marks
from fourfold.render.figures.marks import (
    COLOURS,
    INK,
    MOST_NAMED,
    MUTED,
    NAME_WIDTH,
    PAPER,
    RULE,
    SHADES,
)
from fourfold.render.figures.scales import asinh_ticks, logit_ticks
from fourfold.render.labels import text_width

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend
    from matplotlib.text import Text

Key = dict[tuple[str, Any], Any]
"""The legend's artists, by name and series."""

# Every series has its own, since a print may have no colour. Guides are thinner, and grey.
_DASHES = (
    "solid",
    (0, (4, 1.5)),
    (0, (5, 1.2, 1, 1.2)),
    (0, (1.2, 1)),
    (0, (9, 2)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (2.2, 3)),
)
_GUIDES = {"dot": (0, (1, 2.5)), "dash": (0, (7, 5))}
_MARKERS = "os^DvPX"
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "D", "tick": "|"}
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
_SMALLEST = 5
"""In points, the least size of text that journals accept."""
_LETTER = 0.62
"""The width of a letter, as a share of the font's size."""


def draw_on(plot: marks.Plot, ax: Any) -> None:
    """Draw on one axis, which several panels then divide, or on one axis for each panel."""
    given = list(np.ravel(np.array(ax, object)))
    if not given or not all(hasattr(one, "inset_axes") for one in given):
        raise InputError(
            f"ax must be a Matplotlib axis, not {type(ax).__name__}. "
            "Make one with `figure, ax = matplotlib.pyplot.subplots()`."
        )
    size = len(plot.panels)
    if len(given) == 1 < size:
        given[0].set_axis_off()
        # Each panel is followed by a gap of half the mean height, for the words beneath it.
        places = [(0, bottom, 1, height) for bottom, height in plot.spans(1 / (3 * size - 1))]
        given = list(map(given[0].inset_axes, places))
    if len(given) != size:
        raise InputError(
            f"ax holds {len(given)} axes, and this figure has {counted(size, 'panel')}. "
            "Pass one axis, or one for each panel."
        )
    if key := draw(plot, given):
        legend(given[0], key, loc="best", fontsize="small")


def draw(plot: marks.Plot, axes: Sequence["Axes"]) -> Key:
    """Draw each panel on its axis, and give what belongs in the legend."""
    key: Key = {}
    short = plot.legend_names()
    for panel, ax in zip(plot.panels, axes, strict=True):
        for axis, set_scale in ((panel.x, ax.set_xscale), (panel.y, ax.set_yscale)):
            set_scale(axis.scale, **({"linear_width": axis.knee} if axis.scale == "asinh" else {}))
        for mark in panel.marks:
            artist, name = _mark(mark, panel, ax), short[printable(getattr(mark, "name", ""))]
            if artist is not None and mark.legend and name:
                # In case the caller builds a legend of their own.
                artist.set_label(name.replace("$", r"\$"))
                # One entry explains the bands of all series.
                place = None if isinstance(mark, marks.Band) else getattr(mark, "place", None)
                key.setdefault((name, place), artist)
        _frame(panel, ax)
    _fit(axes[0].set_title("", loc="left"), plot.title, axes[0], "x")
    return key


def legend(owner: Any, key: Key, **options: Any) -> "Legend":
    """Give an axis or a figure its legend."""
    # Names go in afterwards, since Matplotlib would measure "$" as mathematics, and skip "_a".
    made = owner.legend(list(key.values()), ["-"] * len(key), handlelength=3, **options)
    for text, (name, _) in zip(made.get_texts(), key, strict=True):
        text.set(text=name, **_PLAIN)
    return made


def _mark(mark: marks.Mark, panel: marks.Panel, ax: "Axes") -> Any:
    """Draw a mark, and give the artist that stands for it in a legend, if any does."""
    look: dict[str, Any]
    match mark:
        case marks.Line():
            _intervals(mark, COLOURS[mark.place], ax)
            # A pale edge keeps markers apart from cells of the same grey.
            look = {"marker": _MARKERS[mark.place], "ms": 4, "mec": PAPER, "mew": 0.6}
            return ax.plot(mark.x, mark.y, **_series(mark.place) | (look if mark.dotted else {}))[0]
        case marks.Guide():
            return ax.plot(mark.x, mark.y, color=MUTED, lw=0.7, ls=_GUIDES[mark.dash])[0]
        case marks.Upright() if mark.x is not None and np.isfinite(mark.x):
            return ax.axvline(mark.x, color=INK, lw=0.5)
        case marks.Shade() if mark.spans:
            return [ax.axvspan(*ends, color=MUTED, alpha=0.16, lw=0) for ends in mark.spans][-1]
        case marks.Band():
            x, y = (np.r_[a, b[::-1]] for a, b in zip(mark.upper, mark.lower, strict=True))
            known = np.isfinite(x) & np.isfinite(y)
            areas = ax.fill(x[known], y[known], color=COLOURS[mark.place], alpha=0.16, lw=0)
            return areas[0] if known.any() else None
        case marks.Bars():
            x, y = mark.edges.repeat(2), np.r_[0, mark.heights.repeat(2), 0]
            ax.fill(x, y, color=COLOURS[mark.place], alpha=0.16, lw=0)
            return ax.plot(x, y, **_series(mark.place))[0]
        case marks.Points() if _has_a_point(mark):
            colour = mark.colour if mark.place is None else COLOURS[mark.place]
            _intervals(mark, colour, ax)
            symbol = _SYMBOLS[mark.symbol] if mark.place is None else _MARKERS[mark.place]
            # In grey, only being hollow tells a muted marker from a coloured one.
            look = {"mfc": PAPER if colour == MUTED else colour, "ms": 9 if symbol == "|" else 4}
            x, y = (np.array(values, np.float64) for values in (mark.x, mark.y))
            return ax.plot(x, y, symbol, color=colour, zorder=3, **look)[0]
        case marks.Cells():
            _cells(mark, mark.key or not all(_size(x, panel, ax) for x in _texts(panel)), ax)
        case marks.Text() if size := _size(mark, panel, ax):
            for x, y, text, colour in zip(mark.x, mark.y, mark.texts, mark.colours, strict=True):
                look = {"color": colour, "size": size, "ha": "center", "va": "center", **_PLAIN}
                ax.text(x, y, printable(text), **look)
    return None


def _has_a_point(mark: marks.Points) -> bool:
    return bool(np.isfinite(np.array([mark.x, mark.y], np.float64)).all(axis=0).any())


def _series(place: int) -> dict[str, Any]:
    return {"color": COLOURS[place], "linestyle": _DASHES[place], "linewidth": 1.2}


def _intervals(mark: marks.Line | marks.Points, colour: str, ax: "Axes") -> None:
    if ends := mark.intervals:
        stroke, at = (ax.hlines, mark.y) if ends.along == "x" else (ax.vlines, mark.x)
        stroke(at, ends.low, ends.high, color=colour, lw=0.8)


def _cells(mark: marks.Cells, key: bool, ax: "Axes") -> None:
    from matplotlib.colors import LinearSegmentedColormap

    x, y = mark.edges or (np.arange(size + 1) - 0.5 for size in mark.values.shape[::-1])
    shades = LinearSegmentedColormap.from_list("fourfold", list(SHADES))
    # An edge in the cell's own colour hides the seams that viewers draw between cells.
    look: dict[str, Any] = {"edgecolors": "face" if key or mark.edges else PAPER, "lw": 0.4}
    mesh = ax.pcolormesh(x, y, mark.values, cmap=shades, vmin=0, vmax=mark.most, **look)
    if key:
        bar = ax.inset_axes((1.03, 0.2, 0.035, 0.6))
        ax.figure.colorbar(mesh, cax=bar, format="{x:.0%}").outline.set_visible(False)


def _texts(panel: marks.Panel) -> Iterable[marks.Text]:
    return (mark for mark in panel.marks if isinstance(mark, marks.Text))


def _room(ax: "Axes", side: str) -> float:
    """Give the length of an axis in points."""
    return (ax.bbox.width if side == "x" else ax.bbox.height) * 72 / ax.figure.dpi


def _fit(title: "Text", text: str, ax: "Axes", side: str) -> None:
    """Set a title, wrapped to the length of its axis."""
    letters = int(_room(ax, side) / (_LETTER * float(title.get_fontsize())))
    title.set(text=textwrap.fill(printable(text), max(letters, NAME_WIDTH + 4)), **_PLAIN)


def _size(mark: marks.Text, panel: marks.Panel, ax: "Axes") -> float:
    """Give a size at which texts fit between an axis's names, or 0 if it would be too small."""
    size = float(ax.xaxis.label.get_fontsize())
    if not panel.x.names:
        return size
    longest = max(map(text_width, mark.texts))
    fitting = 0.92 * _room(ax, "x") / len(panel.x.names) / (_LETTER * longest)
    return min(size, fitting) if fitting >= _SMALLEST else 0


def _frame(panel: marks.Panel, ax: "Axes") -> None:
    from matplotlib.ticker import MultipleLocator, NullLocator

    for side, axis, drawn in (("x", panel.x, ax.xaxis), ("y", panel.y, ax.yaxis)):
        limit = ax.set_xlim if side == "x" else ax.set_ylim
        _fit(drawn.set_label_text(""), axis.title, ax, side)
        if axis.names is not None:
            _names(axis, side, ax)
            ends = (-0.5, max(len(axis.names), 1) - 0.5)
            limit(*(ends if side == "x" else ends[::-1]))
        elif axis.limits:
            limit(*axis.limits)
        elif axis.from_zero:
            low, high = drawn.get_view_interval()
            limit(0 if min(drawn.get_data_interval()) >= 0 and side == "y" else min(low, 0))
            limit(None, max(high, 0))
        if axis.first:
            drawn.axis_date(getattr(axis.first, "tzinfo", None))
        if axis.ticks:
            drawn.set_ticks(*axis.ticks, **_PLAIN)
        elif axis.step:
            drawn.set_major_locator(MultipleLocator(axis.step))
        elif axis.names is None and axis.scale == "linear":
            wide = side == "x" and max(map(abs, drawn.get_view_interval())) >= 1e4
            ax.locator_params(side, nbins=4 if wide else 6)  # type: ignore[arg-type]
        if axis.scale == "logit":
            # Matplotlib's own labels, such as 1 − 10⁻³, run into each other in a column's width.
            drawn.set_minor_locator(NullLocator())
            drawn.set_ticks(*logit_ticks(*drawn.get_view_interval()))
        if axis.scale == "asinh":
            drawn.set_minor_locator(NullLocator())
            drawn.set_ticks(*asinh_ticks(axis))
        if axis.percent:
            drawn.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    cells = any(isinstance(x, marks.Cells) and x.edges is None for x in panel.marks)
    ax.set_axisbelow(True)
    if not cells:
        ax.grid(color=RULE, lw=0.5)
    for name, spine in ax.spines.items():
        spine.set_visible(not cells and name in ("left", "bottom"))


def _names(axis: marks.Axis, side: str, ax: "Axes") -> None:
    """Wrap or turn names to fit, and if there are very many, print only some."""
    labels = axis.labels()
    names = ["".join(lines) for lines in labels]
    drawn = ax.xaxis if side == "x" else ax.yaxis
    size = float(drawn.get_major_ticks(1)[0].label1.get_fontsize())
    room = _room(ax, side) / max(len(names), 1)
    every = int(np.ceil(1.15 * size / room)) if len(names) > MOST_NAMED else 1
    turned = side == "x" and max(map(text_width, names)) * _LETTER * size > room
    shown = names[::every]
    if room >= 2.3 * size and (turned or side == "y"):
        shown = ["\n".join(map(str.strip, lines)) for lines in labels[::every]]
    look: dict[str, Any] = {
        "size": min(size, max(room * every / 1.15, _SMALLEST)),
        "rotation": 90 * turned,
    }
    drawn.set_ticks(range(0, len(names), every), shown, **look, **_PLAIN)
    drawn.set_tick_params(length=0)
