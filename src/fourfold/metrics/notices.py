"""The warnings and the one extra error of `fourfold.metrics`."""

import sys
import warnings
from functools import cache
from typing import Any

from fourfold.errors import InputError


class ArgumentError(InputError, TypeError):
    """An argument of the wrong kind. It is a ValueError and a TypeError, as scikit-learn's is."""


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on these rows, and a stand-in was returned.

    Filters on scikit-learn's warning of the same name catch it too.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        # The subclass that joins scikit-learn's cannot be found by name in another process.
        return UndefinedMetricWarning, self.args


class ConventionWarning(UserWarning):
    """The result follows scikit-learn's convention, which probably misleads on these rows."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fourfold."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    """Issue an `UndefinedMetricWarning`."""
    # Whoever filters on scikit-learn's class has imported it, so there is no need to.
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "UndefinedMetricWarning", None)
    warn(message, _joined_with(theirs) if theirs else UndefinedMetricWarning)


def warn_misleading(message: str) -> None:
    """Issue a `ConventionWarning`."""
    warn(message, ConventionWarning)


@cache
def _joined_with(theirs: type) -> type[Warning]:
    return type("UndefinedMetricWarning", (UndefinedMetricWarning, theirs), {})
