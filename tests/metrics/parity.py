"""Call a function here and in scikit-learn, and compare values, types, warnings and refusals."""

import warnings
from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from sklearn import metrics as theirs
from sklearn.exceptions import UndefinedMetricWarning

from fourfold import metrics as ours
from fourfold.kernels.compiler import short_run

KINDS_OF_WARNING = (UndefinedMetricWarning, FutureWarning, UserWarning)
CONTAINERS = {
    "array": lambda values: values,
    "list": lambda values: values.tolist(),
    "strided": lambda values: values[::-1].copy()[::-1],
    "pandas": lambda values: (pd.Series if values.ndim == 1 else pd.DataFrame)(values),
    "polars": lambda values: (
        pl.Series(values) if values.ndim == 1 else pl.from_numpy(values, orient="row")
    ),
}
SPELLINGS = [
    [0, 1, 2, 3],
    [0, 1, 2, 3],
    [-1, 1, 5, 700],
    [1, 2, 4, 9],
    [0.0, 1.0, 2.0, 3.0],
    ["b", "a", "d", "cc"],
]

# Each of scikit-learn's calls takes milliseconds, so half the usual number of examples.
halved = settings(max_examples=settings().max_examples // 2)
containers = st.sampled_from(list(CONTAINERS)).map(CONTAINERS.get)
generators = st.integers(0, 2**32).map(np.random.default_rng)
sizes = st.sampled_from([7, 12, 4, 20, 3, 2, 1])


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def classes_for(rng, count):
    if count == 2 and rng.random() < 0.15:
        return np.array([False, True])
    return np.array(pick(rng, *SPELLINGS)[:count])


def weights_for(rng, rows):
    """None, whole numbers or binary fractions, some of them zero, whose sums are exact."""
    weight = rng.integers(4, size=rows)
    weight[rng.integers(rows)] = 1
    return pick(rng, None, None, weight, weight / 4, (weight + 1.0).tolist())


def some_of(rng, **choices):
    """Give about half of these options one of their values."""
    return {name: pick(rng, *values) for name, values in choices.items() if rng.random() < 0.5}


def outcome(function, args, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = function(*args, **options)
        except (ValueError, TypeError, NotImplementedError) as error:
            return error, caught
    return value, caught


def kinds(caught):
    own = [w.category for w in caught if w.category is not ours.ConventionWarning]
    return {next((kind for kind in KINDS_OF_WARNING if issubclass(c, kind)), c) for c in own}


def agree(name, *args, rel=1e-9, compiled=False, **options):
    """By default kernels run uncompiled, since each container and type compiles its own."""
    expected, their_warnings = outcome(getattr(theirs, name), args, options)
    with nullcontext() if compiled else short_run(elements=10**12):
        found, our_warnings = outcome(getattr(ours, name), args, options)
    call = name, args, options, found, expected
    if isinstance(expected, Exception):
        for kind in (ValueError, TypeError, NotImplementedError):
            assert isinstance(found, kind) or not isinstance(expected, kind), call
        return
    assert not isinstance(found, Exception), call
    assert_same(found, expected, rel, call)
    # NumPy's own warnings, which escape from scikit-learn on a division by zero, are not copied.
    assert kinds(our_warnings) == kinds(their_warnings) - {RuntimeWarning}, call


def assert_same(found, expected, rel=1e-9, call=None):
    if isinstance(expected, tuple | dict):
        assert type(found) is type(expected) and len(found) == len(expected), call
        if isinstance(expected, dict):
            assert list(found) == list(expected), call
            found, expected = found.values(), expected.values()
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, rel, call)
    elif isinstance(expected, np.ndarray):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype), call
        np.testing.assert_allclose(found, expected, rtol=rel, atol=1e-11)
    elif expected is None or isinstance(expected, str):
        assert found == expected, call
    else:
        assert type(found) is float, call
        assert found == pytest.approx(expected, rel=rel, abs=1e-11, nan_ok=True), call
