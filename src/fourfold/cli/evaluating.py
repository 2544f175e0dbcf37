"""The commands that make a report. Each imports its job when it runs, to keep start-up short."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from fourfold.cli.flags import (
    BASELINE,
    BY,
    COLUMNS,
    FILES,
    METRICS,
    MODEL,
    RULES,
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

_CELLS = {
    name: Flag(int, f"{meaning}.", "N", required=True)
    for name, meaning in [
        ("tp", "True positives"),
        ("fp", "False positives"),
        ("fn", "False negatives"),
        ("tn", "True negatives"),
    ]
}
_FIND_ERRORS = {"find_errors": Flag(list[str], "Search it for segments that do worst.", "COLUMN")}
_ON = {"on": Flag(Literal["bound", "estimate"], "What the rules test.", default="bound")}
_TESTED = _ON | {"each_slice": Flag(bool, "Every slice of --by must pass too.", default=False)}
_RESOLUTION = {
    "resolution": Flag(float, "Round scores to this step, so that memory is bounded.", "STEP")
}
_SAVE_STATE = {"save_state": Flag(str, "Save the state, for the merge command.", "FILE")}
_SCHEDULER = {"scheduler": Flag(str, "Run on the Dask cluster at this address.", "ADDRESS")}
_TUNED = {"task": Flag(Literal["binary", "multilabel"], "binary or multilabel.", "KIND")}
_GOAL = {
    "maximize": Flag(str, "The count metric to make greatest.", "NAME"),
    "minimize": Flag(str, "The count metric to make least; with costs, expected_cost.", "NAME"),
    "max_flagged": Flag(float, "The most rows to flag or, below 1, the greatest share.", "NUMBER"),
    "folds": Flag(int, "Folds for cross-fitting.", "N"),
}


def _evaluated(files: list[str], keywords: dict[str, Any]) -> "Result":
    from fourfold.api.routes import run_evaluation
    from fourfold.cli.progress import progress_bar
    from fourfold.cli.sources import with_data
    from fourfold.files.writing import check_writable
    from fourfold.planning.call import Call

    save_state, scheduler = keywords.get("save_state"), keywords.get("scheduler")
    if save_state is not None and scheduler is not None:
        raise InputError("--save-state would gather the scores from the cluster. Leave one out.")
    call = Call.of(with_data(files, keywords), guess_scores=True)
    assert call.frame
    if save_state is not None:
        check_writable(save_state, inputs=call.frame.paths)
    if scheduler is None:
        return run_evaluation(call, save_state, progress_bar)
    from fourfold.cli.scheduler import connected
    from fourfold.sources.partitions import SharedFiles

    call = replace(call, frame=SharedFiles(call.frame))
    with connected(scheduler):
        return run_evaluation(call)


@command(
    FILES,
    COLUMNS,
    BASELINE,
    MODEL,
    BY,
    TIME,
    _FIND_ERRORS,
    TASK,
    METRICS,
    _RESOLUTION,
    _SAVE_STATE,
    _SCHEDULER,
    SAMPLE_SIZE,
    OUTPUT,
)
def report(files: list[str], **flags: Any) -> None:
    """Report how good a model's predictions are.

    Usual column names, such as label, prediction and score, need no flags.
    """
    output, planned = Output.taken_from(flags), planner(flags)
    output.show(planned(_evaluated(files, as_keywords(flags))))


@command(_CELLS, METRICS, SAMPLE_SIZE, OUTPUT)
def counts(**flags: Any) -> None:
    """Report on the four cells of a confusion matrix."""
    from fourfold.api.counts import from_counts

    output, planned = Output.taken_from(flags), planner(flags)
    output.show(planned(from_counts(**as_keywords(flags)).result))


@command(FILES, COLUMNS, _TUNED, _GOAL, RULES, _ON, BY, TIME, METRICS, OUTPUT)
def threshold(files: list[str], **flags: Any) -> None:
    """Find the cheapest threshold, or the best for a metric; one for each label."""
    from fourfold.api.threshold import tune_threshold
    from fourfold.cli.sources import with_data

    output = Output.taken_from(flags)
    output.show(tune_threshold(**with_data(files, as_keywords(flags))).result)


@command(
    FILES,
    COLUMNS,
    BASELINE,
    MODEL,
    RULES,
    _TESTED,
    BY,
    TIME,
    TASK,
    METRICS,
    _RESOLUTION,
    _SCHEDULER,
    OUTPUT,
)
def check(files: list[str], **flags: Any) -> int:
    """Test rules on confidence bounds; exit with 1 if one fails."""
    from fourfold.checks import check_result, read_rules

    output, keywords = Output.taken_from(flags), as_keywords(flags)
    asked = {name: keywords.pop(name) for name in (*RULES, *_TESTED)}
    rules = read_rules(asked["at_least"], asked["at_most"], needed=True)
    ruled, on_bound = [rule.metric for rule in rules], asked["on"] == "bound"
    result = _evaluated(files, keywords | {"metrics": ruled + (keywords["metrics"] or [])})
    verdict = check_result(result, result.metrics.__getitem__, rules, on_bound, asked["each_slice"])
    result.tables["checks"] = verdict.table()
    result.settings |= {"on": asked["on"], "passed": verdict.passed}
    result.settings |= {"each_slice": asked["each_slice"]} if keywords["by"] else {}
    result.warnings = verdict.warnings + result.warnings
    output.show(result)
    return 0 if verdict.passed else 1


@command(FILES, _SAVE_STATE, OUTPUT)
def merge(files: list[str], **flags: Any) -> None:
    """Report on the rows of several saved states together.

    Each comes from report --save-state or from Accumulator.save, with the same settings.
    """
    from fourfold.streaming.merging import merge_files

    output = Output.taken_from(flags)
    output.show(merge_files(files, flags["save_state"]))
