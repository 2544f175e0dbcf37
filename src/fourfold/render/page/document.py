"""Templates, styles and scripts, put together as one file."""

import json
import shutil
from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files
from math import floor, log10
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from fourfold.render.blocks import printable
from fourfold.render.labels import distinct, shortened
from fourfold.strict import strict

if TYPE_CHECKING:
    from jinja2 import Environment

Page = Callable[[BinaryIO], None]
"""Writes a finished page to a file."""

_LIBRARY, _PART = b"<!-- plotly.js -->", 1 << 18
_DIGITS = 6
_LONGEST_CELL, _LONGEST_TOOLTIP = 120, 300


@cache
def _environment() -> "Environment":
    from importlib.metadata import version

    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_legible,
    )
    environment.globals["asset"] = lambda name: Markup(_asset(name))
    environment.globals["version"] = version("fourfold")
    environment.filters["data"] = lambda value: Markup(_script_data(value))
    environment.filters["short"] = lambda text: shortened(printable(str(text)), _LONGEST_CELL)
    environment.filters["labels"] = _labels
    return environment


def _labels(names: Iterable[Any], most: int = _LONGEST_CELL) -> list[tuple[str, str]]:
    """Give each name's short form and, if that is not all of it, its tooltip."""
    whole = [printable(str(name)) for name in names]
    pairs = zip(distinct(whole, most), distinct(whole, _LONGEST_TOOLTIP), strict=True)
    return [(text, "" if text == tooltip else tooltip) for text, tooltip in pairs]


def _legible(value: Any) -> Any:
    """Spell out control codes in any text. Markup, a subclass of `str`, is the page's own."""
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def filled(template: str, **values: Any) -> str:
    """Fill a template. Every value is escaped."""
    return _environment().get_template(template).render(values)


def with_plotly(page: str) -> Page:
    """Put plotly.js, from the installed package, in the place that a page has for it."""
    before, place, after = page.encode(errors="replace").partition(_LIBRARY)

    def write(file: BinaryIO) -> None:
        file.write(before)
        if place:
            # Copied through: joining its five megabytes to the page takes as long as filling it.
            file.write(b"<script>")
            with (files("plotly") / "package_data" / "plotly.min.js").open("rb") as script:
                shutil.copyfileobj(script, file, _PART)
            file.write(b"</script>" + after)

    return write


def _script_data(value: Any) -> str:
    """Give JSON that cannot end its script element."""
    text = json.dumps(_compact(value), separators=(",", ":"), allow_nan=False, ensure_ascii=False)
    return text.replace("<", "\\u003c")


def _compact(value: Any) -> Any:
    """Round arrays, which are only drawn, to a millionth of their range. Lists stay exact."""
    if isinstance(value, dict):
        return {key: _compact(item) for key, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return list(map(_compact, value))
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f":
        return strict(value)
    finite = np.isfinite(value)
    known = np.where(finite, value, 0.0)
    span = float(np.ptp(value[finite] / 2)) if finite.any() else 0.0
    if 1e-15 < span < 1e15:
        known = known.round(max(_DIGITS - 1 - floor(log10(span)), 0))
    plain = known.astype(object)
    whole = (known % 1 == 0) & (np.abs(known) < 1e15)
    plain[whole], plain[~finite] = known[whole].astype(np.int64), None
    return plain.tolist()
