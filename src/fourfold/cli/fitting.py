"""The commands for least squares, splits and distances."""

import os
import re
import warnings
from math import isfinite, isnan
from typing import TYPE_CHECKING, Any, Literal

from fourfold.cli.flags import (
    FILES,
    FORMAT,
    MISSING,
    SHEET,
    TRUTH_AND_WEIGHT,
    Argument,
    Flag,
    Flags,
    command,
    typed_numbers,
)
from fourfold.cli.output import emit, emit_json, emit_table, warn
from fourfold.cli.page import HTML, Figures, Page
from fourfold.errors import InputError, Note, counted, option, quoted

if TYPE_CHECKING:
    from fourfold.result import Findings, Table

_FEATURES = {
    "feature": Flag(list[str], "A column to use; by default, all the others.", "COLUMN"),
    "categorical": Flag(list[str], "A column of numbers that are categories.", "COLUMN"),
}
_MODEL = {
    "no_intercept": Flag(bool, "Fit through the origin.", default=False),
    "robust": Flag(Literal["yes", "no"], "HC3 standard errors, or else classical.", default="yes"),
}
_GROWTH = {
    "max_leaves": Flag(int, "Grow a tree with up to so many leaves.", "N"),
    "max_depth": Flag(int, "Grow a tree up to so many splits deep.", "N"),
    "min_leaf": Flag(int, "The fewest rows in a leaf.", "N", 1),
    "curve": Flag(bool, "Give the RSS at every candidate threshold.", default=False),
}
_POINTS: Flags = {
    "first": Argument(str, "A point such as 0,0, or a file of points.", "FIRST", required=True),
    "second": Argument(str, "Another point or file.", "SECOND", required=True),
}
_PAIRS = {
    "k": Flag(int, "For each row of the first file, its k nearest in the second.", "N"),
    "all_pairs": Flag(bool, "Every row of one file against every row of the other.", default=False),
    "feature": Flag(list[str], "A column to use; by default, all.", "COLUMN"),
}


def _training_data(
    files: list[str], flags: dict[str, Any], gaps_allowed: bool
) -> tuple[dict[str, Any], dict[str, int]]:
    """Give the keywords that every fit takes, and the count of rows."""
    import polars as pl

    from fourfold.cli.slips import refuse_stray_words
    from fourfold.files.source import open_source
    from fourfold.inputs.columns import column, numbers, refuse_infinite, weights
    from fourfold.inputs.given import complete_rows
    from fourfold.sources.arguments import expand
    from fourfold.sources.frames import FileFrame, named_column
    from fourfold.sources.usual_names import is_id_name, truth_column

    refuse_stray_words(files)
    frame = FileFrame(source := open_source(files, sheet=flags["sheet"]))
    roles = list(
        expand(
            flags["y_true"] or [truth_column(frame.names, frame.name, or_value=False)],
            "y_true",
            frame,
        )
    )
    if len(roles) > 1:
        raise InputError(f"{option('y_true')} takes one column here.")
    roles += expand(flags["sample_weight"], "sample_weight", frame) or ()
    names = [x for x in expand(flags["feature"], "feature", frame) or frame.names if x not in roles]
    if not names:
        raise InputError(f"{frame.name} has no column to predict from. Add one.")
    table = source.read(roles + names)
    columns = [
        named_column(table[x], x, source.locate) for x in roles + ([] if gaps_allowed else names)
    ]
    rows, chosen = len(table), flags["categorical"] or ()
    expand([x for x in chosen if x not in names], "categorical", frame)
    # Text is checked by the fit, which can name a line only through a `Column`.
    text = {
        name: column(table[name], f"column {quoted(name)}", source.locate)
        for name in names
        if table[name].dtype == pl.String
    }
    for name in () if flags["feature"] else text:
        if is_id_name(name) and name not in chosen and table[name].n_unique() == rows > 1:
            raise InputError(
                f"column {quoted(name)} is an id, with a value for each row, so it would fit any "
                f"truth exactly. Name the columns to predict from with {option('feature')}."
            )
    if (kept := complete_rows(columns, flags["missing"])) is not None:
        table, columns = table[kept], [one.take(kept) for one in columns]
        text = {name: one.take(kept) for name, one in text.items()}
    for one in columns:
        if one is columns[0] or one.values.dtype.kind == "f":
            refuse_infinite(one)
    keywords = {
        "X": {name: text.get(name, table[name]) for name in names},
        "y": table[roles[0]] if columns[0].categories is None else numbers(columns[0]),
        "sample_weight": weights(columns[1]) if len(roles) > 1 else None,
        "categorical": flags["categorical"],
    }
    return keywords, {"rows": len(table), "dropped": rows - len(table)}


def _show(result: "Findings", text: str, form: str) -> None:
    """Print the text, the JSON, or else the last table."""
    from fourfold.render.blocks import cell

    if form == "json":
        emit_json(result.to_dict())
    elif form == "table" and text:
        emit(text)
    else:
        values = (f"{name} {cell(found.value)}" for name, found in result.metrics.items())
        title = ", ".join(values) if form in ("markdown", "latex") else ""
        emit_table(list(result.tables.values())[-1], form, title)
    if result.data["dropped"]:
        warn(f"Dropped {counted(result.data['dropped'], 'row')} with missing values.")


def _result(
    task: str, data: dict[str, int], values: dict[str, float], **tables: "Table"
) -> "Findings":
    from fourfold.catalog.quantities import CONSTANT_TRUTH
    from fourfold.estimate import Estimate
    from fourfold.result import Findings

    metrics = {
        name: Estimate(
            value,
            reason=None if isfinite(value) else CONSTANT_TRUTH if isnan(value) else "too large",
        )
        for name, value in values.items()
    }
    return Findings(task, data, {}, metrics, dict(tables), [])


def _columns_of(rows: list[dict[str, Any]], *names: str) -> "Table":
    return {name: [row[name] for row in rows] for name in names}


@command(FILES, TRUTH_AND_WEIGHT, _FEATURES, _MODEL, SHEET, MISSING, FORMAT)
def fit(files: list[str], **flags: Any) -> None:
    """Fit the linear model with the least RSS."""
    from fourfold.models.linear.least_squares import CollinearityWarning, least_squares

    keywords, data = _training_data(files, flags, gaps_allowed=False)
    with warnings.catch_warnings(action="ignore", category=CollinearityWarning):
        robust = flags["robust"] == "yes"
        found = least_squares(**keywords, intercept=not flags["no_intercept"], robust=robust)
    first = [{"name": "(intercept)", "coef": found.intercept, "stderr": found.intercept_stderr}]
    terms = first * found.has_intercept + found.to_dict()["coefficients"]
    table = _columns_of(terms, "name", "coef", "stderr")
    result = _result("regression", data, {"rss": found.rss, "r2": found.r2}, coefficients=table)
    result.settings.update(intercept=found.has_intercept, robust=found.robust)
    result.data["rank"] = found.rank
    result.warnings.extend(Note(**warning) for warning in found.warnings)
    _show(result, str(found), flags["format"])
    for note in result.warnings if flags["format"] != "table" else ():
        warn(note.message)


@command(FILES, TRUTH_AND_WEIGHT, _FEATURES, _GROWTH, SHEET, MISSING, FORMAT, HTML)
def split(files: list[str], **flags: Any) -> None:
    """Find the split with the least RSS, or grow a tree of them."""
    from fourfold.models.trees.splits import best_split
    from fourfold.models.trees.tree import regression_tree

    page, figures = Page.taken_from(flags), Figures.taken_from(flags)
    keywords, data = _training_data(files, flags, gaps_allowed=True)
    keywords["min_leaf"], tables = flags["min_leaf"], {}
    limits = {name: flags[name] for name in ("max_leaves", "max_depth") if flags[name] is not None}
    curves = flags["curve"] or bool(page or figures)
    first = best_split(**keywords, curve=curves) if curves or not limits else None
    best = first if flags["curve"] or not limits else None
    if best:
        fields = ("feature", "threshold", "categories", "missing_left", "rss", "parent_rss")
        tables["split"] = _columns_of([best.to_dict()], *fields)
    if best and not limits:
        found: Any = best
        leaves = [best.left, best.right]
    else:
        found = regression_tree(**keywords, **limits or {"max_leaves": 1})
        leaves = found.leaves
    described = [leaf.to_dict() for leaf in leaves]
    tables["leaves"] = _columns_of(described, "rule", "value", "rows", "weight", "rss")
    text = str(found) if best or limits else "No split lowers the RSS."
    if best and best.curve and flags["curve"]:
        tables["curve"], text = _curve_table(best.to_dict()["curve"]), ""
    values = {"rss": found.rss, "parent_rss": found.parent_rss}
    result = _result("regression", data, values, **tables)
    result.settings.update(limits, min_leaf=flags["min_leaf"])
    if figures:
        from fourfold.render.figures.splits import rss

        figures.write(lambda feature: rss(first, feature), warn)
    if page:
        from fourfold.render.page.split import split_page

        page.write(split_page(result, first, page.inputs, page.command))
    _show(result, text, flags["format"])


def _curve_table(curves: list[dict[str, Any]]) -> "Table":
    points = [
        {"feature": curve["feature"], "threshold": threshold, "rss": rss}
        for curve in curves
        for threshold, rss in zip(curve["thresholds"], curve["rss"], strict=True)
    ]
    return _columns_of(points, "feature", "threshold", "rss")


@command(_POINTS, _PAIRS, SHEET, FORMAT, context_settings={"ignore_unknown_options": True})
def distance(first: str, second: str, **flags: Any) -> None:
    """Give the Euclidean distance between points.

    Two files are paired row by row, unless --k or --all-pairs says otherwise.
    """
    import numpy as np

    from fourfold.models.distance.neighbours import nearest
    from fourfold.models.distance.pairwise import all_pairs
    from fourfold.models.distance.points import euclidean

    every_pair = flags["k"] is not None or flags["all_pairs"]
    p, q = (_points(text, flags, every_pair) for text in (first, second))
    if every_pair:
        if flags["all_pairs"]:
            lengths = all_pairs(p, q)
            others = np.tile(np.arange(lengths.shape[1]), len(lengths))
        else:
            lengths, others = nearest(p, q, k=flags["k"])
        table = {"row": np.arange(len(lengths)).repeat(lengths.shape[1]), "other": others.ravel()}
    else:
        lengths = np.asarray(euclidean(p, q))
        table = {"row": np.arange(lengths.size)}
    single = {} if lengths.ndim else {"distance": float(lengths)}
    data = {"rows": len(table["row"]), "dropped": 0}
    result = _result("distance", data, single, distances=table | {"distance": lengths.ravel()})
    _show(result, f"{single['distance']:.15g}" if single else "", flags["format"])


def _points(text: str, flags: dict[str, Any], as_table: bool) -> Any:
    from fourfold.models.distance.space import Named

    typed = re.match(r"[(\[]?\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*(,|[])]?$)", text)
    # A long point is too long for a file name, at which `Path.exists` raises.
    if typed and not os.path.exists(text):  # noqa: PTH110
        point = typed_numbers(text, "A point")
        return Named([point] if as_table else point, f"the point {quoted(text)}")
    from fourfold.files.source import open_source
    from fourfold.inputs.columns import refuse_infinite, refuse_missing
    from fourfold.inputs.given import is_text, mostly_numbers
    from fourfold.sources.arguments import expand
    from fourfold.sources.frames import FileFrame, named_column

    frame = FileFrame(open_source(text, sheet=flags["sheet"]))
    table = frame.source.read(expand(flags["feature"], "feature", frame) or frame.names)
    # Checked here, where the file and the line are still known.
    for series in table:
        one = named_column(series, series.name, frame.source.locate)
        one.name += f" of {frame.name}"
        refuse_missing(one)
        if one.values.dtype.kind == "f" or (is_text(one) and mostly_numbers(one)):
            refuse_infinite(one)
    return Named(table, frame.name)
