"""The commands that need no data of the user's."""

from collections.abc import Iterator
from importlib.resources import files
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fourfold.cli.flags import FORMAT, command
from fourfold.cli.output import emit, emit_json, emit_table

if TYPE_CHECKING:
    from fourfold.render.blocks import Block


@command(FORMAT)
def explain(
    name: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]", help="A metric or idea.")
    ] = None,
    **flags: Any,
) -> None:
    """List the metrics, or explain one."""
    from fourfold.jobs.explanations import explanation, listing
    from fourfold.render.blocks import as_markdown, as_text
    from fourfold.result import records

    facts = explanation(" ".join(name)) if name else None
    table = listing() if facts is None else {key: [text] for key, text in facts.items()}
    if flags["format"] == "json":
        emit_json(facts or records(table))
    elif flags["format"] == "csv":
        emit_table(table, "csv")
    else:
        write = as_text if flags["format"] == "table" else as_markdown
        emit(write(_list(table) if facts is None else _entry(facts)))


def _list(table: dict[str, list[str]]) -> Iterator["Block"]:
    from fourfold.render.blocks import Paragraph

    for group in dict.fromkeys(table["group"]):
        names = [
            name for name, its in zip(table["name"], table["group"], strict=True) if its == group
        ]
        yield Paragraph(", ".join(names), group)
    yield Paragraph(
        "For several classes, add _macro, _micro or _weighted to a name, or _ovr or _ovo to "
        "roc_auc. Run `fourfold explain NAME` for any of them."
    )


def _entry(facts: dict[str, str]) -> Iterator["Block"]:
    from fourfold.render.blocks import Paragraph

    yield Paragraph(facts["meaning"], facts["name"])
    for key, text in facts.items():
        if text and key not in ("name", "meaning"):
            yield Paragraph(text, key.replace("_", " ").capitalize())


@command()
def example() -> None:
    """Print a small file of a real model's predictions, to try things on."""
    emit((files("fourfold") / "examples" / "breast_cancer.csv").read_text("utf-8"))
