"""A call to one of the jobs: its columns, its table and its settings."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from fourfold.errors import InputError, listed, option
from fourfold.inputs.chunk import Chunk
from fourfold.inputs.given import Columns
from fourfold.inputs.long_form import refuse_several_models
from fourfold.inputs.profile import DataProfile
from fourfold.inputs.reading import read_chunk
from fourfold.inputs.score_names import match_columns
from fourfold.inputs.settings import KEYWORDS, Settings
from fourfold.planning.asked import checked_settings
from fourfold.sources.arguments import OUTPUTS, QUALIFIERS, Arguments, respelled
from fourfold.sources.first_rows import confirmed
from fourfold.sources.frames import Frame
from fourfold.sources.opening import open_frame
from fourfold.sources.origin import Origin
from fourfold.sources.pooling import refuse_pooled_models
from fourfold.sources.roles import Roles
from fourfold.sources.sample_logs import is_sample_log, read_as_log

_COSTS = ("cost_fp", "cost_fn")
_COLUMNS = frozenset(("y_true", *QUALIFIERS)) - set(_COSTS)


@dataclass(frozen=True, slots=True)
class Call:
    """What was asked for, and of which rows."""

    arguments: Arguments
    frame: Frame | None
    settings: Settings
    guess_scores: bool = False
    """Fractional predictions of classes are taken as scores, as the command does, not refused."""

    @classmethod
    def of(cls, keywords: dict[str, Any], guess_scores: bool = False) -> "Call":
        """Sort a job's keywords into its columns, table and settings. Others are ignored."""
        plain, columns = {"interval": keywords["interval"]}, {}
        for name, value in keywords.items():
            if value is None:
                continue
            if name in _COLUMNS or (name in _COSTS and not isinstance(value, Real)):
                columns[name] = value
            elif name in KEYWORDS:
                plain[name] = value
            elif name in OUTPUTS:
                columns[name] = [value]
        settings, data = checked_settings(**plain), keywords.get("data")
        frame = None if data is None else open_frame(data)
        return cls(Arguments(**columns), frame, settings, guess_scores)

    def as_log(self) -> "Call":
        """Read the table as a log of samples, if it is one."""
        if self.frame is None or not is_sample_log(self.frame):
            return self
        return Call(*read_as_log(self.arguments, self.frame), self.settings, self.guess_scores)

    def with_names(self) -> "Call":
        """Settle which columns of the table each argument means."""
        call = self.as_log()
        arguments = confirmed(call.arguments, call.frame).named_in(call.frame)
        refuse_pooled_models(arguments, call.frame)
        return Call(arguments, call.frame, self.settings, self.guess_scores)

    @property
    def roles_are_open(self) -> bool:
        """Whether the values have a say in which columns are the scores."""
        arguments = self.arguments
        return bool(arguments.y_pred) and (
            arguments.guessed if arguments.y_score else self.guess_scores
        )

    def read(self, part: bool = False) -> tuple[Chunk, Settings, Origin]:
        """Read all rows at once. The settings then spell labels as the rows do."""
        given, settings, roles = self.columns()
        if given.model:
            refuse_several_models(given.model, settings.missing)
        chunk = read_chunk(given, settings, part=part)
        return chunk, settings, self.origin_of(chunk, roles)

    def columns(self) -> tuple[Columns, Settings, Roles]:
        """Read every column, and give each the role that its values bear out."""
        given = self.arguments.read(self.frame, self.settings)
        settings, roles = self.settings_for(given.truth), Roles()
        if self.roles_are_open and len(given.truth.values):
            roles = Roles.of(given, settings, self.arguments.guessed)
        return roles.cast(given), settings, roles

    def origin_of(self, chunk: Chunk, roles: Roles) -> Origin:
        """Give the `origin` of a chunk that has all the rows."""
        origin = self.origin(roles, chunk.profile)
        origin.notes, origin.traffic = origin.notes + chunk.notes, chunk.traffic
        return origin.counting(chunk.size, chunk.dropped, chunk.ignored, chunk)

    def settings_for(self, truth: Any) -> Settings:
        """Give the settings, with labels of the type that a file's truth turned out to have."""
        from_text = self.frame is not None and self.frame.from_text
        return respelled(self.settings, truth) if from_text else self.settings

    def origin(self, roles: Roles, profile: DataProfile | None) -> Origin:
        """Say where the rows came from, now that all are read."""
        if self.arguments.guessed and profile:
            _refuse_doubtful_scores(profile)
        elif profile:
            _refuse_models_as_classes(profile, self.settings)
        if (frame := self.frame) is None:
            return Origin(notes=roles.notes)
        return Origin(
            roles.columns(self.arguments), roles.notes, tuple(frame.paths), frame.origin()
        )


def _refuse_doubtful_scores(profile: DataProfile) -> None:
    """Refuse columns that were recognised by name but could as well be several models."""
    scores = profile.scores
    if not scores or not scores.headers or scores.width == 1 or scores.sum_to_one:
        return
    if not match_columns(scores.headers, tuple(profile.tags or profile.truth)):
        raise InputError(
            f"Several columns could be the score: {listed(scores.headers)}. Choose with "
            f"{option('y_score')}, or name them all if there is one for each class."
        )


def _refuse_models_as_classes(profile: DataProfile, settings: Settings) -> None:
    """Refuse named scores of a binary truth, if nothing shows that they are its classes'."""
    if len(profile.models) != 1 or profile.family != "classes" or len(profile.truth) != 2:
        return
    (scores,) = profile.models
    if scores.width == 1 or scores.sum_to_one or not scores.headers or profile.tags is not None:
        return
    told = settings.labels or settings.logits or settings.task == "multiclass"
    if not (told or match_columns(scores.headers, profile.truth)):
        raise InputError(
            f"The scores {listed(scores.headers)} neither name the classes nor add up to 1. If "
            "they are several models, use compare. If each is for one class, list the classes in "
            f"that order with {option('labels')}."
        )
