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
    r"y?_?pred(s|ict|icted|ictions?)?|y_?hat|forecast"
    r"|pred(icted|iction)?_?(y|labels?|class|values?)|(label|class)_pred(icted)?"
)
_SCORE_WORD = r"scores?|prob(a|as|s|ability|abilities)?|logits?"
_SCORE = re.compile(rf"p|(y_?|y_pred_)?({_SCORE_WORD})|pred(ict|icted)?_?prob(a|s|ability)?")
_CLASS_SCORE = re.compile(rf"(p|(y_|pred_)?(?:{_SCORE_WORD})|pred|prediction)(_.+|\d+)")
# This is mostly the confidence in the predicted class, which means nothing without that class.
_PREDICTIONS_SCORE = re.compile(r"pred(iction)?_score")
_NOT_SCORES = re.compile(rf"{_PREDICTIONS_SCORE.pattern}|p_val(ue)?|pred(iction)?_id")
# Programs give these names to what they predict, as people do to the truth.
_TRUTH_OR_PREDICTION = re.compile(r"labels?|class")
_ID = re.compile(r"(.*_)?(ids?|uid|[gu]uid|idx|index|key)|id_.*|row(_?(id|names?))?|file_?name")
_CAMEL_ID = re.compile(r".*[a-z]I[dD]")
_ITEM = re.compile(r"item|question|problem|prompt|task|example|sample|case|instance|row")
_MODELS = re.compile(r"(model|llm|learner|classifier|estimator|algorithm|system)(_?(name|id))?")


def _plain(name: Any) -> str:
    return re.sub(r"[\W_]+", "_", str(name).casefold()).strip("_")


def _one(names: Sequence[Any], pattern: re.Pattern[str], keyword: str, what: str) -> Any:
    fitting = [name for name in names if pattern.fullmatch(_plain(name))]
    if len(fitting) > 1:
        raise InputError(
            f"Several columns could be {what}: {listed(fitting)}. Choose with {option(keyword)}."
        )
    return fitting[0] if fitting else None


def may_be_predicted(name: Any) -> bool:
    """Tell whether a usual name for the truth is also one for a model's output."""
    return bool(_TRUTH_OR_PREDICTION.fullmatch(_plain(name)))


def prediction_names(names: Sequence[Any], labels_too: bool = False) -> list[Any]:
    """Give the usual names for a prediction; with `labels_too`, also such as "label"."""
    usual = [name for name in names if _PREDICTION.fullmatch(_plain(name))]
    return usual or [name for name in names if labels_too and may_be_predicted(name)]


def is_model_name(name: Any) -> bool:
    """Tell whether a name is a usual one for anything that a model gives."""
    patterns = (_PREDICTION, _SCORE, _CLASS_SCORE, _TRUTH_OR_PREDICTION)
    return any(pattern.fullmatch(_plain(name)) for pattern in patterns)


def is_id_name(name: Any) -> bool:
    """Tell whether a name is a usual one for what identifies a row."""
    return bool(_ID.fullmatch(_plain(name)) or _CAMEL_ID.fullmatch(str(name)))


def item_names(names: Sequence[Any]) -> list[Any]:
    """Give the usual names for the item that a row is about."""
    return [name for name in names if is_id_name(name) or _ITEM.fullmatch(_plain(name))]


def names_of_models(names: Sequence[Any]) -> list[Any]:
    """Give the usual names for the column of a long table that says whose row it is."""
    return [name for name in names if _MODELS.fullmatch(_plain(name))]


def role_of(name: Any) -> str | None:
    """Give the keyword for which this is a usual name of a column."""
    roles = {"y_true": _TRUTH, "y_pred": _PREDICTION, "y_score": _SCORE}
    return next((role for role, usual in roles.items() if usual.fullmatch(_plain(name))), None)


def truth_names(names: Sequence[Any]) -> list[Any]:
    """Give the usual names for the truth."""
    return [name for name in names if _TRUTH.fullmatch(_plain(name))]


def truth_column(names: Sequence[Any], source: str, or_value: bool = True) -> Any:
    """Give the one column with a usual name for the truth. Some jobs take a `value` instead."""
    if (found := _one(names, _TRUTH, "y_true", "the truth")) is None:
        scored = f"; or if the rows are already scored, with {option('value')}" * or_value
        raise InputError(
            f"Which column of {source} is the truth? Name one of {listed(names, most=20)} with "
            f"{option('y_true')}{scored}."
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
            if match and name != prediction and not _NOT_SCORES.fullmatch(plain):
                families.setdefault(match[1], []).append(name)
        if len(families) > 1:
            raise InputError(
                f"Several sets of columns could be the scores: "
                f"{listed([members[0] for members in families.values()])}. "
                f"Choose with {option('y_score')}."
            )
        score = next(iter(families.values()), None)
    if score is None and prediction is not None:
        score = _one(names, _PREDICTIONS_SCORE, "y_score", "the score")
    if prediction is None and score is None and labels_too:
        prediction = _one(names, _TRUTH, "y_pred", "the prediction")
    if prediction is None and score is None:
        raise InputError(
            f"Which column of {source} is the model's? Name one of {listed(names, most=20)} with "
            f"{option('y_pred')} or {option('y_score')}."
        )
    return prediction, score
