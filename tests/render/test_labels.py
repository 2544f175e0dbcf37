"""Shortened names."""

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import fourfold as ff
from fourfold.render.labels import distinct, in_lines

PIECES = st.sampled_from(["a", "b", "1", " ", "_", "/", ".", "…", "#1", "猫", "boosting", "x" * 30])
NAMES = st.lists(PIECES, max_size=14).map("".join)


@given(st.lists(NAMES, max_size=12), st.integers(6, 60))
def test_names_fit_and_differ_just_as_they_did(names, most):
    short = distinct(names, most)
    assert len(set(short)) == len(set(names)) == len(set(zip(names, short, strict=True)))
    for name, text in zip(names, short, strict=True):
        assert cell_len(text) <= most
        assert text == name or cell_len(name) > most


@given(NAMES, st.integers(4, 40))
def test_lines_fit_and_lose_nothing(name, width):
    lines = in_lines(name, width)
    assert "".join(lines) == name and max(map(cell_len, lines)) <= width


def test_every_word_that_differs_is_kept():
    grid = [(depth, rate) for depth in (4, 12) for rate in (0.1, 0.05)]
    names = [f"runs/gradient_boosting_depth{a}_on_all_features_lr{b}/scores.csv" for a, b in grid]
    for (depth, rate), text in zip(grid, distinct(names, 24), strict=True):
        assert f"depth{depth}" in text and f"lr{rate}" in text


def test_the_terminal_keeps_long_classes_apart():
    names = [f"{'long ' * 20}{word} {'name ' * 20}" for word in ("ant", "bee", "cat")]
    lines = str(ff.evaluate(names, names)).splitlines()
    classes = lines[lines.index("Classes") + 2 :][:3]
    assert all(word in line for word, line in zip(("ant", "bee", "cat"), classes, strict=True))
    assert max(map(len, lines)) <= 80
