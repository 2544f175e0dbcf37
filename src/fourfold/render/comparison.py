"""The written report of a comparison: the ranking, and each model against the reference."""

from collections.abc import Callable, Iterator
from math import isnan
from typing import Any

from fourfold.errors import counted, figure
from fourfold.render.blocks import Block, Grid, Paragraph, cell
from fourfold.render.phrases import (
    MOST_ROWS,
    in_quotes,
    interval_title,
    p_text,
    slice_title,
    span_text,
    value_text,
)
from fourfold.result import Result, rows_of

# With more models than this, each has one line and no table of its own.
_MOST_IN_FULL = 4

Row = dict[str, Any]


def _listed(result: Result, models: list[str]) -> str:
    """Name the first few models, such that they differ from all others."""
    shown = ", ".join(in_quotes(model, result.settings["models"]) for model in models[:5])
    return shown + f" and {len(models) - 5:,} more" * (len(models) > 5)


def lead_of(result: Result) -> str:
    """Name the metric that ranks the models and gives the verdicts."""
    return result.plan.measures[0].name


def against_reference(result: Result) -> list[Row]:
    """Give the rows of "comparisons" for the first metric; none if there is no reference."""
    rows = rows_of(result.table("comparisons")) if "comparisons" in result.tables else []
    return [row for row in rows if row["metric"] == lead_of(result)]


def falling_short(result: Result, required: str) -> list[str]:
    """Name the models that were not shown to be "better", or "not-worse", than the reference."""
    return [
        row["model"]
        for row in against_reference(result)
        if not (row["verdict"] == "better" if required == "better" else row["not_worse"])
    ]


def is_ranked(result: Result) -> bool:
    """Tell whether a comparison leads with its ranking, which adds nothing to a single verdict."""
    return len(result.settings["models"]) > 2 or result.settings["reference"] is None


def is_unpaired(result: Result) -> bool:
    """Tell whether a result compares two reports on different rows."""
    return result.settings.get("unpaired", False)


def winner_sentence(result: Result, metric: str, named: Callable[[str], str] = in_quotes) -> str:
    """Name the best model, or say that there is no clear one."""
    ranked = [row for row in rows_of(result.table("ranking")) if row["rank"]]
    if not ranked:
        directed = result.plan.measures[0].metric.better is not None
        why = "is undefined for all of them" if directed else "is neither better high nor low"
        return f"The models cannot be ranked, since {metric} {why}."
    top, among = named(ranked[0]["model"]), counted(len(ranked), "model")
    among += " that could be ranked" * (len(ranked) < len(result.settings["models"]))
    tied = sum(row["rank"] == 1 for row in ranked) > 1
    leads = f"{top} {'shares first place' if tied else 'ranks first'}"
    if ranked[0]["rank_low"] is None:
        return f"{leads} among {among} on {metric}, but no difference was tested."
    possible = sum(row["rank_low"] == 1 for row in ranked)
    if possible == 1 and ranked[0]["rank_high"] == 1:
        return f"{top} is the best of {among} on {metric}."
    if possible == 1:
        return f"There is no clear winner on {metric}: {leads} among {among}."
    which = f"{'any' if possible == len(ranked) else possible} of {among}"
    which = "either model" if which == "any of 2 models" else which
    return f"There is no clear winner on {metric}: {leads}, but {which} could be the best."


def comparison(result: Result) -> Iterator[Block]:
    """Lay a comparison out."""
    verdicts, ranked = against_reference(result), is_ranked(result)
    in_full = len(result.settings["models"]) <= _MOST_IN_FULL
    if is_unpaired(result):
        yield Paragraph(" ".join(_side(result, name) for name in result.settings["models"]))
    if ranked:
        opening = [winner_sentence(result, lead_of(result))]
        yield Paragraph(" ".join(opening + ([] if verdicts else _detectable(result))))
        yield from _ranking(result, [] if in_full else verdicts)
    if not (verdicts and in_full) and result.plan.settings.metrics and result.plan.measures[1:]:
        yield _other_metrics(result)
    if verdicts:
        yield from _each_model(result) if in_full else ()
        sentences = list(map(verdict_sentence, verdicts)) if in_full else [_tally(verdicts)]
        yield Paragraph(" ".join(sentences + _detectable(result)), "Verdict")
    if "margin" in result.settings:
        yield _margin(result, verdicts)
    if "slices" in result.tables:
        yield from _slices(result)
    if "require" in result.settings:
        yield _requirement(result)


def _side(result: Result, name: str) -> str:
    data = result.data[name]
    rows = counted(data["rows"], "row")
    rows += f" in {counted(data['clusters'], 'cluster')}" if "clusters" in data else ""
    rows += f" of {data['source']}" if "source" in data else ""
    return f"{name.capitalize()}: {rows}."


def _ranking(result: Result, verdicts: list[Row]) -> Iterator[Block]:
    rows, interval = rows_of(result.table("ranking")), interval_title(result)
    tested = any(row["rank_low"] for row in rows)
    words = {row["model"]: row["verdict"] for row in verdicts}
    header = ["rank", "model", lead_of(result), *interval, *["ranks", ""] * tested]
    header += ["against ref."] * bool(words)
    lines = [
        [cell(row["rank"]), row["model"], value_text(_brief(row["value"]))]
        + [span_text(_brief(row["low"]), _brief(row["high"])) for _ in interval]
        + [_rank_range(row), "*" * (row["rank_low"] == 1)] * tested
        + [words.get(row["model"], "reference")] * bool(words)
        for row in rows
    ]
    title = "Ranking" + " (* could be the best; the ranges of ranks hold for all at once)" * tested
    yield Grid(title, header, lines, (1, len(header) - 1) if words else (1,), fitted=False)
    reasons: dict[str, list[str]] = {}
    for row in rows_of(result.table("models")):
        if row["metric"] == lead_of(result) and isnan(row["value"]):
            reasons.setdefault(row["reason"], []).append(row["model"])
    for why, models in reasons.items():
        yield Paragraph(f"{_listed(result, models)}: undefined, since {why}.")


def _other_metrics(result: Result) -> Block:
    """Show the metrics that were asked for, where models have no tables of their own."""
    names, values = [measure.name for measure in result.plan.measures[1:]], _values(result)
    lines = [
        [model, *(value_text(_brief(values[model, name])) for name in names)]
        for model in result.table("ranking")["model"]
    ]
    return Grid("Other metrics", ["model", *names], lines, fitted=False)


def _values(result: Result) -> dict[tuple[str, str], float]:
    return {(row["model"], row["metric"]): row["value"] for row in rows_of(result.table("models"))}


def _rank_range(row: Row) -> str:
    low, high = row["rank_low"], row["rank_high"]
    return cell(low) if low == high else f"{low} to {high}"


def _detectable(result: Result) -> list[str]:
    if (reach := result.data.get("detectable_difference")) is None:
        return []
    return [f"With 80% power, these rows could have found a difference of {figure(reach)}."]


def _each_model(result: Result) -> Iterator[Block]:
    values, reference = _values(result), result.settings["reference"]
    models = [name for name in result.settings["models"] if name != reference]
    interval, comparisons = interval_title(result), rows_of(result.table("comparisons"))
    header = ["metric", "ref.", "model", "diff.", *interval, "p adj.", "verdict"]
    for model in models:
        own = [row for row in comparisons if row["model"] == model]
        rows = [
            [
                row["metric"],
                *(cell(_brief(values[name, row["metric"]])) for name in (reference, model)),
                *_tested_cells(row, interval),
            ]
            for row in own
        ]
        title, last = f"{in_quotes(model)} against {in_quotes(reference)}", len(header) - 1
        yield Grid(title, header, rows, (0, last), spare=(1, last - 1))
        if (untested := [row for row in own if row["reason"]]) and interval:
            yield Paragraph(" ".join(f"{row['metric']}: {row['reason']}." for row in untested))


def _tested_cells(row: Row, interval: list[str]) -> list[str]:
    return [
        cell(_brief(row["difference"])),
        *(span_text(_brief(row["low"]), _brief(row["high"])) for _ in interval),
        p_text(row["p_adjusted"]),
        row["verdict"],
    ]


def verdict_sentence(row: Row) -> str:
    """Word one row of "comparisons"."""
    model, reference = in_quotes(row["model"]), in_quotes(row["reference"])
    if row["verdict"] == "inconclusive" and row["reason"]:
        why = row["reason"].removeprefix("no test: ")
        return f"{model} against {reference} was not tested on {row['metric']}: {why}."
    if row["verdict"] == "inconclusive":
        return f"{model} against {reference} is inconclusive on {row['metric']}."
    return f"{model} is {row['verdict']} than {reference} on {row['metric']}."


def _tally(rows: list[Row]) -> str:
    return tally(rows, rows[0]["metric"], in_quotes)


def tally(rows: list[Row], metric: str, named: Callable[[str], str]) -> str:
    """Count the verdicts on several models against the reference."""
    better, worse = (sum(row["verdict"] == word for row in rows) for word in ("better", "worse"))
    return (
        f"Against {named(rows[0]['reference'])} on {metric}, {better} of {len(rows)} models "
        f"{'is' if better == 1 else 'are'} better, {worse} worse and "
        f"{len(rows) - better - worse} inconclusive."
    )


def _margin(result: Result, rows: list[Row]) -> Block:
    settings, sentences = result.settings, []
    claim = f"worse than {in_quotes(settings['reference'])} by more than {settings['margin']:g}"
    for outcome in (True, False, None):
        if models := [row["model"] for row in rows if row["not_worse"] is outcome]:
            be = "is" if len(models) == 1 else "are"
            said = {True: f"{be} not {claim}", False: f"could be {claim}", None: f"{be} not tested"}
            sentences.append(f"{_listed(result, models)} {said[outcome]}.")
    return Paragraph(" ".join(sentences), "Margin")


def _requirement(result: Result) -> Block:
    required, reference = result.settings["require"], in_quotes(result.settings["reference"])
    claim = f"{'better than' if required == 'better' else 'within the margin of'} {reference}"
    claim += f" on {lead_of(result)}."
    if models := falling_short(result, required):
        be = "is" if len(models) == 1 else "are"
        return Paragraph(f"{_listed(result, models)} {be} not shown to be {claim}", "FAIL")
    return Paragraph(f"Every other model is {claim}", "PASS")


def _slices(result: Result) -> Iterator[Block]:
    table, interval = result.table("slices"), interval_title(result)
    p_adjusted, size = table["p_adjusted"], len(table["slice"])
    tested = sum(not isnan(p) for p in p_adjusted)
    found = sum(verdict != "inconclusive" for verdict in table["verdict"])
    order = sorted(range(size), key=lambda at: _surest_first(p_adjusted[at], table["p_value"][at]))
    rows = [{name: column[at] for name, column in table.items()} for at in order[:MOST_ROWS]]
    one = len(result.settings["models"]) == 2
    pair = [] if one else ["model"] + ["reference"] * (result.settings["reference"] is None)
    header = [slice_title(result), *pair, "rows", "diff.", *interval, "p adj.", "verdict"]
    lines = [
        [row["slice"], *(row[x] for x in pair), cell(row["rows"]), *_tested_cells(row, interval)]
        for row in rows
    ]
    who = (
        f"{in_quotes(rows[0]['model'])} minus {in_quotes(rows[0]['reference'])}"
        if one
        else "difference"
    )
    title = f"Slices, surest first: {who} in {lead_of(result)}"
    title += f" ({len(rows)} of {size:,})" * (len(rows) < size)
    yield Grid(title, header, lines, (*range(len(pair) + 1), len(header) - 1), fitted=one)
    text = f"{found:,} of {counted(tested, 'test')} in slices found a difference, after correcting "
    text += "for their number." + f" {size - tested:,} more could not be made." * (tested < size)
    yield Paragraph(text if tested else "No slice was tested.")


def _surest_first(adjusted: float, plain: float) -> tuple[float, float]:
    return (2.0, 2.0) if isnan(adjusted) else (adjusted, plain)


def _brief(value: float) -> float:
    """Spare a crowded table the third digit of a tiny number."""
    return float(f"{value:.2g}") if abs(value) < 0.001 else value
