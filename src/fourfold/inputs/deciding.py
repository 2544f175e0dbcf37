"""Decide, once for the whole data set, what is being predicted and what the scores mean."""

from dataclasses import replace
from typing import Any

from fourfold.errors import InputError, Note, listed, option
from fourfold.inputs.confidence import confidence_scale, is_per_cent
from fourfold.inputs.given import ScoresAsPredictions
from fourfold.inputs.ignoring import is_ignored, refuse_forgotten
from fourfold.inputs.labels import in_order
from fourfold.inputs.positive_class import binary_pair, score_name_notes, spelling_notes
from fourfold.inputs.profile import DataProfile, ScoreProfile
from fourfold.inputs.score_names import column_order, match_columns, stems
from fourfold.inputs.settings import FOR_CLASSES, Settings
from fourfold.inputs.tags import labels_of_tags
from fourfold.inputs.task import Task
from fourfold.inputs.thresholds import asked_for

MOST_CLASSES = 1_000_000
MOST_UNASKED_NUMBERS = 20


def decide(profile: DataProfile, settings: Settings) -> Task:
    """Settle the task."""
    task = _decide(profile, settings)
    if settings.ignore_label is not None and task.kind == "multiclass":
        codes = (at for at, label in enumerate(task.classes) if is_ignored(label, settings))
        task = replace(task, ignored=tuple(codes))
    return replace(task, entries=True) if profile.has("entries") else task


def _decide(profile: DataProfile, settings: Settings) -> Task:
    if profile.family == "values":
        assert profile.scores
        return Task("values", (), 0, predictions=False, zero_or_one=profile.scores.only_labels)
    if profile.family == "regression" and len(profile.few_truths or ()) == 2:
        raise ScoresAsPredictions.in_(profile.prediction_name)
    if profile.family == "regression" and profile.may_be_labels:
        raise InputError(
            f"{profile.truth_name} and its predictions are matrices of small whole numbers, which "
            f"may be masks or sequences of classes, or quantities. Pass "
            f"{option('task', 'multiclass')} or {option('task', 'regression')}. Labels that are "
            f"not to be scored take {option('ignore_label')}."
        )
    if profile.family == "regression":
        return Task("regression", profile.truth, len(profile.truth))
    if profile.tags is not None:
        return _decide_tags(profile.tags, profile, settings)
    if _are_whole_quantities(profile, settings):
        return Task("regression", (0,), 1)
    if profile.family == "multilabel":
        task = Task("multilabel", profile.truth, len(profile.truth))
    else:
        task = _decide_classes(profile, settings)
    return _decide_scores(task, profile, settings)


def _decide_tags(tags: frozenset[Any], profile: DataProfile, settings: Settings) -> Task:
    scores = profile.scores
    columns = (scores.headers, scores.width) if scores else ()
    labels = labels_of_tags(tags, settings.labels, *columns)
    task = _decide_scores(Task("multilabel", labels, len(labels)), profile, settings)
    return replace(task, tagged=True)


def _are_whole_quantities(profile: DataProfile, settings: Settings) -> bool:
    """A classifier predicts the truth's classes, not whole numbers that only lie among them."""
    truth, predicted = profile.truth, profile.predicted
    told = settings.task or settings.family or settings.given(FOR_CLASSES) or profile.models
    if told or min(len(truth), len(predicted)) < 3 or not set(truth).isdisjoint(predicted):
        return False
    numbers = all(type(label) is int for label in truth + predicted)
    return numbers and min(truth) < max(predicted) and min(predicted) < max(truth)


def _decide_classes(profile: DataProfile, settings: Settings) -> Task:
    seen = in_order(profile.truth + profile.predicted)
    profile.refuse_infinite_labels()
    refuse_forgotten(profile, settings)
    _refuse_unrelated(profile, settings)
    told = settings.task or settings.labels or profile.scores or settings.family
    if len(seen) > MOST_CLASSES:
        raise InputError(
            f"{profile.truth_name} and its predictions have {len(seen):,} classes; the limit is "
            f"{MOST_CLASSES:,}. Check that they are not ids or quantities."
        )
    if not told and len(seen) > MOST_UNASKED_NUMBERS and all(type(x) is int for x in seen):
        raise InputError(
            f"{profile.truth_name} and its predictions hold {len(seen):,} different whole numbers, "
            f"which may be classes or quantities. Pass {option('task', 'multiclass')} or "
            f"{option('task', 'regression')}."
        )
    named = list(settings.labels or ())
    if (
        named
        and not set(named) & set(seen)
        and (len(seen) > 1 or type(seen[0]) is not type(named[0]))
    ):
        raise InputError(
            f"None of {option('labels')} ({listed(named)}) occurs in {profile.truth_name} "
            f"({listed(seen)}). List the classes as the data spells them."
        )
    if profile.scores and profile.scores.width > 1:
        named = named or _classes_of_columns(seen, profile.scores)
    classes = list(dict.fromkeys(named + seen))
    notes = spelling_notes(classes)
    if strays := classes[len(named) :] if named else []:
        if profile.scores:
            raise InputError(
                f"The data has the class {listed(strays)}, which has no score column and is not "
                f"among {listed(named)}. List every class in {option('labels')}."
            )
        message = f"{listed(strays)} is not in {option('labels')}: its rows count, but it is "
        notes += (Note("outside_labels", message + "left out of averages over classes."),)
    if settings.task == "multiclass":
        if settings.pos_label is not None:
            raise InputError(f"{option('pos_label')} is for binary tasks. Leave it out.")
    elif pair := binary_pair(classes, profile, settings):
        return Task("binary", pair, 2, notes=notes + score_name_notes(pair, profile.scores))
    order = settings.labels or profile.order
    return Task("multiclass", tuple(classes), len(named or classes), notes=notes, order=order)


def _refuse_unrelated(profile: DataProfile, settings: Settings) -> None:
    truth, predicted = profile.truth, profile.predicted
    if not predicted or set(truth) & set(predicted):
        return
    if settings.labels and set(truth + predicted) <= set(settings.labels):
        return
    other_type = isinstance(truth[0], str) != isinstance(predicted[0], str)
    if other_type or min(len(truth), len(predicted)) > 1:
        numeric = not any(isinstance(label, str) for label in truth + predicted)
        otherwise = f" For quantities, pass {option('task', 'regression')}." if numeric else ""
        raise InputError(
            f"{profile.truth_name} ({listed(in_order(truth))}) and {profile.prediction_name} "
            f"({listed(in_order(predicted))}) have no label in common. Spell the classes alike "
            f"in both, or list them all in {option('labels')}.{otherwise}"
        )


def _classes_of_columns(seen: list[Any], scores: ScoreProfile) -> list[Any]:
    """Give the classes in the order of the score columns, where those say more than the data."""
    if scores.classes:
        return list(scores.classes)
    places = match_columns(scores.headers, seen)
    if scores.headers and set(places) >= set(range(len(seen))):
        numbered = all(type(label) is int for label in seen)
        names = [int(s) if numbered and s.isdecimal() else s for s in stems(scores.headers)]
        return [name if at is None else seen[at] for name, at in zip(names, places, strict=True)]
    if not places and set(seen) <= set(range(scores.width)):
        return seen if len(seen) == scores.width else list(range(scores.width))
    return []


def _score_columns(task: Task, scores: ScoreProfile, settings: Settings) -> list[int]:
    """Give the score column of each of the task's classes."""
    order = column_order(scores.headers, scores.width, task.classes, scores.name)
    if order is not None:
        return order
    if task.kind != "binary":
        return list(range(scores.width))
    by_position = list(settings.labels or in_order(task.classes))
    if None in by_position or len(by_position) != 2:
        raise InputError(f"List the classes of the scores in {scores.name} in {option('labels')}.")
    return [by_position.index(label) for label in task.classes]


def _confidence(task: Task, profile: DataProfile, settings: Settings) -> tuple[float | None, ...]:
    def scale(scores: ScoreProfile) -> float | None:
        if scores.width > 1 or settings.logits or not profile.predicted:
            return None
        if task.kind == "binary":
            return confidence_scale(scores.by_prediction, task.classes[1])
        if scores.in_unit_range:
            return 1.0
        return 100.0 if is_per_cent(scores.ends, len(task.classes)) else None

    scales = tuple(map(scale, profile.models))
    return scales if any(scales) else ()


def _decide_scores(task: Task, profile: DataProfile, settings: Settings) -> Task:
    scores, given, notes = profile.scores, profile.prediction_name is not None, task.notes
    if scores is None:
        # Scores may have been replaced by their highest class.
        for name in ("threshold", "logits") if not profile.has("y_score") else ():
            if getattr(settings, name) is not None and getattr(settings, name) is not False:
                raise InputError(f"{option(name)} is for scores. Pass {option('y_score')} too.")
        return task
    if confidence := _confidence(task, profile, settings):
        each = list(zip(profile.models, confidence, strict=True))
        in_unit_range = all(scale or own.in_unit_range for own, scale in each)
        scores = replace(scores, in_unit_range=in_unit_range, only_labels=False)
        if not all(confidence):
            names = ", ".join(own.name for own, scale in each if scale)
            message = f"Only {names} is read as confidence in the predicted class."
            notes += (Note("some_confidence", message),)
    if task.kind == "multiclass" and settings.threshold is not None:
        raise InputError(
            f"{option('threshold')} is for binary and multilabel tasks. With several classes the "
            "highest score wins; leave it out."
        )
    columns = tuple(
        tuple(_score_columns(task, own, settings)) if own.width > 1 else ()
        for own in profile.models
    )
    if order := columns[0]:
        unnamed = scores.headers is None and (settings.labels or task.kind == "multilabel")
        # A tensor's classes were checked to be the positions along its axis.
        unnamed = unnamed or (profile.has("entries") and scores.width > 2)
        if not unnamed and not match_columns(scores.headers, task.classes):
            ordered = [label for _, label in sorted(zip(order, task.classes, strict=True))]
            message = f"The scores in {scores.name} are matched by position to {listed(ordered)}."
            notes += (Note("columns_by_position", message),)
    elif task.kind == "multilabel":
        raise InputError(f"{scores.name} is one column. Multilabel needs a score for each label.")
    elif task.kind == "multiclass" and not (given and scores.in_unit_range):
        raise InputError(
            f"{scores.name} is one column, but a multiclass task needs one for each class."
        )
    if scores.only_labels:
        message = (
            f"{scores.name} holds only 0 and 1, which look like predicted labels. Metrics of "
            "scores understate such a model: pass its probabilities or decision values."
        )
        notes += (Note("labels_as_scores", message),)
    sums_fit = scores.sum_to_one or task.kind == "multilabel"
    probabilities = settings.logits or (scores.in_unit_range and sums_fit)
    usual = 0.5 if not given and (settings.logits or scores.in_unit_range) else None
    labels = task.classes if task.kind == "multilabel" else None
    threshold, each_model = asked_for(settings, usual, len(profile.models), labels)
    if threshold is not None and given and not confidence:
        message = f"Counts come from the threshold; {profile.prediction_name} is not used."
        notes += (Note("predictions_unused", message),)
    if threshold is None and task.kind != "multiclass":
        threshold = usual
    predictions = given or threshold is not None or task.kind == "multiclass"
    if not probabilities and settings.metrics is None:
        why = "rows that do not add up to 1" if scores.in_unit_range else "values outside [0, 1]"
        name = next(
            own.name
            for own in profile.models
            if not (own.sum_to_one if scores.in_unit_range else own.in_unit_range)
        )
        message = f"{name} has {why}, so it is used for ranking and not as probabilities."
        if not predictions:
            message += f" For counts pass {option('threshold')}, or {option('logits', True)}."
        elif not scores.in_unit_range:
            message += f" For logits, pass {option('logits', True)}."
        if not scores.in_unit_range:
            message += " Divide percentages by 100."
        notes += (Note("not_probabilities", message),)
    ranks = scores.width > 1 or task.kind != "multiclass"
    decided = (predictions, ranks, probabilities, threshold, notes, confidence)
    rest = (settings.logits, columns, task.order)
    return Task(task.kind, task.classes, task.listed, *decided, *rest, thresholds=each_model)
