"""The shortcuts of long files give what a plain reading does."""

import json
import threading

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from fourfold.files import read_ahead, splitting
from fourfold.files.cells import distinct
from fourfold.files.source import open_source


@pytest.fixture(params=["threads", "one thread", "none to be had"])
def ahead(request, monkeypatch):
    def refuse(self):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(read_ahead, "thread_count", lambda: 1 + (request.param != "one thread"))
    if request.param == "none to be had":
        monkeypatch.setattr(threading.Thread, "start", refuse)
    return read_ahead.ahead


def test_an_error_comes_after_the_items_before_it(ahead):
    def items():
        yield from range(1, 6)
        raise KeyError

    seen = []
    with pytest.raises(KeyError):
        seen.extend(ahead(items()))
    assert seen == [1, 2, 3, 4, 5]


def test_a_reader_that_stops_leaves_no_thread(ahead):
    before, items = set(threading.enumerate()), iter(range(1, 100))
    reader = ahead(items)
    assert [next(reader) for _ in range(4)] == [1, 2, 3, 4]
    reader.close()
    assert set(threading.enumerate()) <= before
    assert next(items) <= 6


def test_pairs_are_counted_across_parts(monkeypatch):
    monkeypatch.setattr(splitting, "CACHED_BYTES", 7)
    rng = np.random.default_rng(0)
    for size in range(60):
        block = bytes(rng.choice(list(b"\r\na"), size).tolist())
        for sought in (b"\r", b"\r\n"):
            assert splitting.count(block, sought) == block.count(sought)


@pytest.mark.parametrize("last", ["a", "rare", None])
def test_a_late_label_is_found(last):
    cells = ["a", "b"] * 10_000 + [last]
    assert set(distinct(pl.Series(cells))) == set(cells)


@pytest.mark.parametrize(
    ("late", "cast"),
    [(None, int), (2.5, float), (2**53 + 1, int), ("7", str), (float("nan"), int)],
)
def test_json_numbers_are_read_as_python_reads_them(saved, small_blocks, late, cast):
    values = [*range(30), late, 4]
    lines = (json.dumps({"id": f"d{x}", "x": x, "doc": {"x": x}}) + "\n" for x in values)
    found = open_source(saved("".join(lines))).read(["x", "doc.x"])
    expected = [None if x is None or x != x else cast(x) for x in values]
    for column in found:
        assert list(map(repr, column)) == list(map(repr, expected))


@pytest.mark.parametrize("line", ["3", "[1]", "null", '"x"', '{"x": 1}{"x": 2}'])
def test_a_line_that_is_no_record_is_not_a_null(saved, line):
    path = saved('{"x": 1}\n{"x": null}\n' * 40_000 + line + "\n")
    with pytest.raises(ff.InputError, match="line 80,001"):
        open_source(path).read(["x"])


@pytest.mark.parametrize("row", ['"9" 1 0.5', '"9"  1 0.5', ' "9" 1 0.5', '"9  a" 1 0.5'])
def test_spaces_between_cells(read, small_blocks, row):
    lines = ['"id" "y" "p"', *(f'"{at}" 0 0.25' for at in range(200)), row, '"x" 0 0.75']
    expected = {"y": [0] * 200 + [1, 0], "p": [0.25] * 200 + [0.5, 0.75]}
    assert read("\n".join(lines), ["y", "p"]) == expected


def test_two_spaces_do_not_make_up_for_a_lost_cell(read, small_blocks):
    with pytest.raises(ff.InputError, match=r"line 202 .* 2 fields"):
        read("id y p\n" + "".join(f"{at} 0 0.25\n" for at in range(200)) + "9  0.5\n7 1 0.3\n")
