"""Recognise the truth, the predictions and the scores by their columns' names."""

import re
from collections.abc import Sequence
from typing import Any

from fourfold.errors import InputError, listed, option

_TRUTH = re.compile(
    r"y|y?_?true|truth|labels?|targets?|actuals?|gold|ground_?truth|gt|obs|observed|outcome|class"
    r"|y_(test|actual|obs)|(true|actual|gold|target)_?(y|labels?|class|values?)|(label|class)_true"
)
_PREDICTION = re.compile(
    r"y?_?pred(s|icted|ictions?)?|y_?hat|forecast"
    r"|pred(icted|iction)?_?(y|labels?|class|values?)|(label|class)_pred(icted)?"
)
_SCORE_WORD = r"scores?|prob(a|as|s|ability|abilities)?|logits?"
_SCORE = re.compile(rf"p|(y_?|y_pred_)?({_SCORE_WORD})|pred(ict|icted)?_?prob(a|s|ability)?")
_CLASS_SCORE = re.compile(rf"(p|(y_|pred_)?(?:{_SCORE_WORD})|pred|prediction)(_.+|\d+)")
# These hold the confidence in the predicted class, or a test's result: never a class's score.
_NOT_SCORES = ("prediction_score", "pred_score", "p_value", "p_val", "prediction_id", "pred_id")


def _plain(name: Any) -> str:
    return re.sub(r"[\W_]+", "_", str(name).casefold()).strip("_")


def _one(names: Sequence[Any], pattern: re.Pattern[str], keyword: str, what: str) -> Any:
    fitting = [name for name in names if pattern.fullmatch(_plain(name))]
    if len(fitting) > 1:
        raise InputError(
            f"Several columns could be {what}: {listed(fitting)}. Choose with {option(keyword)}."
        )
    return fitting[0] if fitting else None


def truth_column(names: Sequence[Any], source: str) -> Any:
    """Give the one column with a usual name for the truth."""
    if (found := _one(names, _TRUTH, "y_true", "the truth")) is None:
        raise InputError(
            f"Which column of {source} is the truth? Name one of {listed(names, most=20)} with "
            f"{option('y_true')}."
        )
    return found


def model_columns(names: Sequence[Any], source: str, labels_too: bool = False) -> tuple[Any, Any]:
    """Give the prediction's column and the score's columns; either may be None, but not both.

    `labels_too` says that the truth is elsewhere, so a column called "label" is a prediction.
    """
    prediction = _one(names, _PREDICTION, "y_pred", "the prediction")
    score = _one(names, _SCORE, "y_score", "the score")
    if score is None:
        families: dict[str, list[Any]] = {}
        for name in names:
            match = _CLASS_SCORE.fullmatch(plain := _plain(name))
            if match and name != prediction and plain not in _NOT_SCORES:
                families.setdefault(match[1], []).append(name)
        if len(families) > 1:
            raise InputError(
                f"Several sets of columns could be the scores: "
                f"{listed([members[0] for members in families.values()])}. "
                f"Choose with {option('y_score')}."
            )
        score = next(iter(families.values()), None)
    if prediction is None and score is None and labels_too:
        prediction = _one(names, _TRUTH, "y_pred", "the prediction")
    if prediction is None and score is None:
        raise InputError(
            f"Which column of {source} is the model's? Name one of {listed(names, most=20)} with "
            f"{option('y_pred')} or {option('y_score')}."
        )
    return prediction, score
