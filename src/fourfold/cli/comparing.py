"""The command that compares models."""

from typing import TYPE_CHECKING, Any, Literal

from fourfold.cli.flags import (
    BY,
    COLUMNS,
    FILES,
    METRICS,
    MODEL,
    TASK,
    TIME,
    Flag,
    as_keywords,
    command,
)
from fourfold.cli.output import OUTPUT, Output
from fourfold.cli.sample_size import SAMPLE_SIZE, planner
from fourfold.errors import InputError

if TYPE_CHECKING:
    from fourfold.result import Result

_DECISION = {
    "reference": Flag(str, "The model to beat; the first, except with --model.", "NAME"),
    "margin": Flag(float, "Test that no model is worse than it by more than this.", "NUMBER"),
    "require": Flag(Literal["better", "not-worse"], "Exit with 1 unless every model is so."),
}
# Hidden: it is taken only so that its refusal can point to --reference.
_BASELINE = {"baseline": Flag(str, "")}
_UNPAIRED = {
    "unpaired": Flag(bool, "Two files or saved states, before and after.", default=False),
}


@command(
    FILES,
    COLUMNS,
    MODEL,
    _DECISION,
    _BASELINE,
    _UNPAIRED,
    BY,
    TIME,
    TASK,
    METRICS,
    SAMPLE_SIZE,
    OUTPUT,
)
def compare(files: list[str], **flags: Any) -> int:
    """Rank models, and tell which are better than a reference.

    Repeat --score, --pred or --value for the models of one file, give a file for each model, or
    name the columns of a long table with --model and --id. For different rows, pass --unpaired.
    """
    if flags.pop("unpaired"):
        from fourfold.cli.unpaired import compare_unpaired

        compare_unpaired(
            files, flags, paired_only=[*MODEL, *_DECISION, *_BASELINE, *BY, *SAMPLE_SIZE]
        )
        return 0
    from fourfold.api.compare import run_comparison
    from fourfold.cli.sources import with_models
    from fourfold.planning.call import Call

    output, planned = Output.taken_from(flags), planner(flags)
    reference, margin, required = map(flags.pop, _DECISION)
    if required == "not-worse" and margin is None:
        raise InputError(
            "--require not-worse needs --margin, the loss that you can accept: no number of rows "
            "shows that a model loses nothing at all."
        )
    if required and flags["interval"] == "none":
        raise InputError("--require is a test, which takes intervals. Leave out --interval none.")
    call = Call.of(with_models(files, as_keywords(flags)), guess_scores=True)
    result = planned(run_comparison(call, reference, margin))
    if required:
        result.settings |= {"require": required, "passed": _meets(result, required)}
    output.show(result)
    return 0 if result.settings.get("passed", True) else 1


def _meets(result: "Result", required: str) -> bool:
    from fourfold.render.comparison import falling_short

    if result.settings["reference"] is None:
        raise InputError("--require sets models against one of them. Name it with --reference.")
    return not falling_short(result, required)
