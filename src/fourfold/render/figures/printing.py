"""A figure as a PDF, SVG or PNG file, as wide as a journal's column."""

import io
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourfold.errors import InputError
from fourfold.files.paths import shown
from fourfold.render.blocks import printable
from fourfold.render.figures.axes import draw, legend
from fourfold.render.figures.marks import MOST_NAMED, Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = 85 / 25.4
_FONT = "DejaVu Sans"
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.linewidth": 0.5,
    "axes.formatter.useoffset": False,
    # As a share of the height, this gap would change while the height is being found.
    "figure.constrained_layout.hspace": 0,
    "figure.constrained_layout.h_pad": 0.05,
    "legend.fontsize": 7,
    **{f"{side}tick.labelsize": 7 for side in "xy"},
    **{f"{side}tick.major.width": 0.5 for side in "xy"},
    # Many publishers refuse Matplotlib's default, Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "fourfold",
}
# For each format: where the caption goes, and no date, so that a rerun gives the same bytes.
_FORMATS: dict[str, tuple[str, dict[str, None]]] = {
    "pdf": ("Subject", {"CreationDate": None}),
    "svg": ("Description", {"Date": None}),
    "png": ("Description", {}),
}


def format_of(path: str) -> str:
    """Give a file's format, or refuse it now if it cannot be drawn."""
    form = Path(path).suffix[1:].lower()
    if form not in _FORMATS:
        raise InputError(
            f"{shown(path)} does not end in .pdf, .svg or .png. Give a figure one of those endings."
        )
    if not find_spec("matplotlib"):
        raise InputError(
            "Writing a figure needs Matplotlib. Run `pip install 'fourfold[matplotlib]'`."
        )
    return form


def printed(plot: Plot, form: str, warn: Callable[[str], None]) -> bytes:
    """Give a figure's file. It does not depend on the user's Matplotlib settings."""
    from matplotlib import style

    families, lacking = _fonts(plot)
    if lacking:
        warn(f"No installed font has {lacking}, so a figure shows boxes there. Install one.")
    file, (caption, undated) = io.BytesIO(), _FORMATS[form]
    words = {"Title": printable(plot.title), caption: printable(plot.caption)}
    # Matplotlib reads the kind of font only from its settings, which the context puts back.
    with style.context(["default", _STYLE | {"font.family": families}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        laid_out(plot).savefig(file, format=form, dpi=600, metadata=words | undated)
    return file.getvalue()


def laid_out(plot: Plot) -> "Figure":
    """Draw a figure at its size, with the legend beneath, where it hides nothing."""
    from matplotlib.figure import Figure

    figure = Figure((_WIDTH, _WIDTH * 2 * len(plot.panels)), layout="constrained")
    axes = list(figure.subplots(len(plot.panels), squeeze=False, height_ratios=plot.shares()).flat)
    key = draw(plot, axes)
    for columns in (3, 2, 1) if key else ():
        options = {"ncols": columns, "frameon": False, "columnspacing": 1.2, "borderpad": 0}
        made = legend(figure, key, loc="outside lower center", **options)
        if columns == 1 or made.get_window_extent().width < 0.97 * figure.bbox.width:
            break
        made.remove()
    # Names are fitted to the room that they have, which only a layout shows.
    for _ in range(2):
        figure.draw_without_rendering()
        has = sum(ax.bbox.height for ax in axes) / figure.dpi
        needs = _height(plot, axes[0].bbox.width / figure.dpi)
        figure.set_figheight(figure.get_figheight() + needs - has)
        figure.draw_without_rendering()
        for ax in axes:
            ax.clear()
        draw(plot, axes)
    return figure


def _height(plot: Plot, width: float) -> float:
    """Give the inches that the panels need together, without the words around them."""
    panel = plot.panels[0]
    if (names := panel.y.names) is None:
        square = panel.x.limits is not None and panel.x.limits == panel.y.limits
        return width * (1 if square else 0.75 if len(plot.panels) == 1 else 0.55 * len(plot.panels))
    if panel.x.names == names:
        return max(width, 0.09 * len(names) * (len(names) <= MOST_NAMED))
    rows = sum(len(one.y.names or ()) for one in plot.panels)
    lines = max((len(name) for one in plot.panels for name in one.y.labels()), default=1)
    return max(rows, 3) * max(0.13 * lines, 0.17)


def _fonts(plot: Plot) -> tuple[list[str], str]:
    """Give Matplotlib's own font, any that supply letters which it lacks, and those in none."""
    from matplotlib import font_manager

    texts = [plot.title]
    for panel in plot.panels:
        texts += [panel.x.title, panel.y.title, *(panel.x.names or ()), *(panel.y.names or ())]
        texts += [getattr(mark, "name", "") for mark in panel.marks if mark.legend]
    lacking, families = set(printable("".join(texts))), []
    upright = (x for x in font_manager.fontManager.ttflist if x.style == "normal")
    # The "Last Resort" font claims every letter, and draws a box for it.
    usable = (x for x in upright if x.weight == 400 and "Last Resort" not in x.name)
    for font in sorted(usable, key=lambda font: (font.name != _FONT, font.name)):
        if not lacking:
            break
        if Path(font.fname).exists():
            has = font_manager.get_font(font.fname).get_char_index
            if found := {letter for letter in lacking if has(ord(letter))}:
                lacking -= found
                families.append(font.name)
    return families or [_FONT], "".join(sorted(lacking))
