"""Every flag, defined once, and the decorator that gives a command its flags."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, get_args, get_origin

import click

from fourfold.cli.help import GroupedCommand
from fourfold.errors import InputError, option, quoted, worded_as_flags


class _InOrder(click.Group):
    """Lists its commands as they were registered."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


app = _InOrder(
    invoke_without_command=True,
    context_settings={"help_option_names": []},
    help="How good is this model, how sure am I, and where should the threshold be?",
)


class Flag(NamedTuple):
    """A keyword of the Python interface, as a flag."""

    kind: Any
    help: str
    metavar: str | None = None
    default: Any = None
    required: bool = False


class Argument(Flag):
    """A value that is known by its place on the command line."""


Flags = dict[str, Flag]

FILES: Flags = {
    "files": Argument(list[str], "Files or patterns; - is standard input.", "FILE", required=True)
}
SHEET: Flags = {"sheet": Flag(str, "The sheet of a workbook.", "NAME")}
MISSING: Flags = {
    "missing": Flag(Literal["error", "drop"], "What to do with incomplete rows.", default="error")
}
TRUTH_AND_WEIGHT: Flags = {
    "y_true": Flag(list[str], "The truth. Repeat it, or use a pattern, for several.", "COLUMN"),
    "sample_weight": Flag(str, "Sampling weights.", "COLUMN"),
}
COLUMNS: Flags = {
    "y_true": TRUTH_AND_WEIGHT["y_true"],
    "y_pred": Flag(list[str], "The predicted class or quantity.", "COLUMN"),
    "y_score": Flag(list[str], "The positive class's score, or one for each: 'p_*'.", "COLUMN"),
    "sample_weight": TRUTH_AND_WEIGHT["sample_weight"],
    "frequency": Flag(str, "How many identical rows each row stands for.", "COLUMN"),
    "cluster": Flag(str, "Rows with the same value are not independent.", "COLUMN"),
    "truth_file": Flag(str, "A second file that has the truth.", "FILE"),
    "id": Flag(
        str, "Each row's item. It pairs files and models; repeats form a cluster.", "COLUMN"
    ),
    "pos_label": Flag(str, "The positive class.", "LABEL"),
    "labels": Flag(list[str], "The classes, in the order of the score columns.", "LABEL"),
    "logits": Flag(bool, "The scores are logits.", default=False),
    "class_axis": Flag(int, "The axis of the classes in a tensor of scores.", "AXIS"),
    "ignore_label": Flag(str, "Leave out what has this true label, such as 255.", "LABEL"),
    **SHEET,
    **MISSING,
}
MODEL: Flags = {"model": Flag(str, "Names each row's model, in a long table.", "COLUMN")}
BASELINE: Flags = {
    "baseline": Flag(list[str], "A trivial model's output, to measure skill against.", "COLUMN")
}
BY: Flags = {"by": Flag(list[str], "Slice by this column.", "COLUMN")}
TIME: Flags = {
    "time": Flag(str, "Each row's date or time: report periods and changes.", "COLUMN"),
    "every": Flag(str, "The period, such as 1h, 1d, 1w or 1mo; chosen if left out.", "PERIOD"),
}
METRICS: Flags = {
    "metrics": Flag(list[str], "These instead of the usual set: mcc,f2,'ece(bins=5)'.", "NAME"),
    "prevalence": Flag(float, "Restate for this share of positives.", "SHARE"),
    "cost_fp": Flag(str, "The cost of a false alarm: a number or a column.", "COST"),
    "cost_fn": Flag(str, "The cost of a miss: a number or a column.", "COST"),
    "beta": Flag(float, "The weight of recall in fbeta.", "NUMBER"),
    "interval": Flag(
        Literal["auto", "bootstrap", "none"], "How to find intervals.", default="auto"
    ),
    "n_resamples": Flag(int, "Resamples for the bootstrap.", "N", 1000),
    "confidence": Flag(float, "The level of the intervals.", "SHARE", 0.95),
    "random_state": Flag(int, "The seed of everything random.", "N", 0),
}
TASK: Flags = {
    "value": Flag(list[str], "Rows that are already scored, such as pass or fail.", "COLUMN"),
    "better": Flag(Literal["higher", "lower"], "Which way --value is better; higher if left out."),
    "task": Flag(
        Literal["binary", "multiclass", "multilabel", "regression", "values"],
        "binary, multiclass, multilabel, regression or values.",
        "KIND",
    ),
    "threshold": Flag(
        list[str],
        "Scores at or above it are positive; 0.5 if left out. Or LABEL=0.3, or MODEL=0.3.",
        "NUMBER",
    ),
    "cost_matrix": Flag(list[str], "One true class's costs, such as 0,1,5. Repeat it.", "ROW"),
    "k": Flag(int, "The k of top_k_accuracy.", "N"),
    "top": Flag(float, "Rows, or a share, for precision_at_top and recall_at_top.", "NUMBER"),
    "fpr_range": Flag(list[str], "The range of partial_auc, such as 0,0.1.", "LOW,HIGH"),
    "tpr_range": Flag(list[str], "The same, along recall.", "LOW,HIGH"),
    "standardize": Flag(bool, "Scale partial_auc so that guessing scores 0.5.", default=False),
    "bins": Flag(int, "Equal bins for ece (10 if left out) and the calibration table.", "N"),
    "quantile": Flag(float, "The quantile of the pinball losses.", "SHARE"),
    "power": Flag(float, "The power of the Tweedie deviances.", "NUMBER"),
}
RULES: Flags = {
    "at_least": Flag(list[str], "A lower limit, such as recall=0.75.", "METRIC=LIMIT"),
    "at_most": Flag(list[str], "An upper limit, such as fpr=0.02.", "METRIC=LIMIT"),
}
FORMAT: Flags = {
    "format": Flag(
        Literal["table", "json", "markdown", "latex", "csv"], "What to print.", default="table"
    )
}


def command(*groups: Flags, **options: Any) -> Callable[[Callable[..., Any]], click.Command]:
    """Register a command, which is called with the groups' flags as keywords."""
    flags = {name: flag for group in groups for name, flag in group.items()}
    placed = [f"{x.metavar}: {x.help}" for x in flags.values() if isinstance(x, Argument)]
    parameters = [_parameter(name, flag) for name, flag in flags.items()]
    return app.command(cls=GroupedCommand, params=parameters, epilog="\n\n".join(placed), **options)


def _parameter(name: str, flag: Flag) -> click.Parameter:
    form = get_origin(flag.kind)
    several = form is list
    details: dict[str, Any] = {"metavar": flag.metavar, "required": flag.required}
    if several:
        details["callback"] = lambda context, parameter, values: list(values) or None
        details["nargs"] = len(get_args(get_args(flag.kind)[0])) or 1
    else:
        details["type"] = click.Choice(get_args(flag.kind)) if form is Literal else flag.kind
    if isinstance(flag, Argument):
        shown = f"{flag.metavar}" if flag.required else f"[{flag.metavar}]"
        details["metavar"] = shown + "..." * several
        details["nargs"] = -1 if several else 1
        return click.Argument([name], **details)
    if flag.default is not None:
        details |= {"default": flag.default, "show_default": True}
    with worded_as_flags():
        spellings = [name, option(name), *["--metric"] * (name == "metrics")]
    if flag.kind is bool:
        details["is_flag"] = True
    return click.Option(
        spellings, multiple=several, help=flag.help, hidden=not flag.help, **details
    )


def as_keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """Turn the flags' text into what the Python interface takes."""
    keywords = dict(flags)
    for name, value in flags.items():
        if value is None:
            continue
        if name == "interval":
            keywords[name] = None if value == "none" else value
        elif name == "metrics":
            from fourfold.catalog.names import split_names

            keywords[name] = [one for item in value for one in split_names(item)]
        elif name in ("cost_fp", "cost_fn"):
            keywords[name] = float(value) if _is_number(value) else value
        elif name in ("fpr_range", "tpr_range"):
            keywords[name] = typed_numbers(",".join(value), option(name))
        elif name == "cost_matrix":
            keywords[name] = [typed_numbers(row, option(name)) for row in value]
        elif name == "ignore_label" and value.removeprefix("-").isdecimal():
            # A label such as 007 stays as typed, for a truth that is text.
            keywords[name] = int(value) if str(int(value)) == value else value
        elif name == "threshold":
            keywords[name] = _threshold(value)
        elif name in RULES:
            keywords[name] = _rules(value, name)
    return keywords


def typed_numbers(text: str, name: str) -> list[Any]:
    """Read numbers that are separated by commas; whole ones stay exact."""
    parts = text.strip("()[] ").split(",")
    if not all(map(_is_number, parts)):
        raise InputError(f"{name} takes numbers separated by commas, not {quoted(text)}.")
    return [int(part) if part.strip().lstrip("+-").isdecimal() else float(part) for part in parts]


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _threshold(items: list[str]) -> Any:
    name = option("threshold")

    def read(text: str) -> Any:
        return float(text) if _is_number(text) else typed_numbers(text, name)

    if not any("=" in item for item in items):
        return read(items[-1])
    each: dict[str, Any] = {}
    for item in items:
        key, _, numbers = item.rpartition("=")
        if not key or key in each:
            raise InputError(
                f"{name} takes numbers, or NAME=NUMBER once for each label or model, "
                f"not {quoted(item)}."
            )
        each[key] = read(numbers)
    return each


def _rules(items: list[str], keyword: str) -> dict[str, float]:
    rules: dict[str, float] = {}
    strictest = max if keyword == "at_least" else min
    for item in items:
        name, _, limit = item.rpartition("=")
        if not name or not _is_number(limit):
            raise InputError(
                f"{option(keyword)} takes METRIC=LIMIT, such as recall=0.75, not {quoted(item)}."
            )
        rules[name] = strictest(float(limit), rules.get(name, float(limit)))
    return rules
