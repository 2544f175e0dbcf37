"""Files of bare values: one on each line, or a NumPy array."""

import gzip
import io

import numpy as np
import pytest

from fourfold import InputError, evaluate
from fourfold.files.formats import open_table
from fourfold.files.source import open_source
from fourfold.files.streams import Stream


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1\n0\n1\n", {"value": [1, 0, 1]}),
        ("0\n1\n1\n\n\n", {"value": [0, 1, 1]}),
        ("# seed 1\n9.0e-01\n2.5e-01", {"value": [0.9, 0.25]}),
        ("cat\ndog\ncat\n", {"value": ["cat", "dog", "cat"]}),
        ("y\nn\ny\n", {"value": ["y", "n", "y"]}),
        ("True\nFalse\nFalse\n", {"value": [True, False, False]}),
        ("NA\n1\n", {"value": [None, 1]}),
        ("1\n\n0\n", {"value": [1, None, 0]}),
        ('"a ""b"""\n"c,d"\n"a ""b"""\n', {"value": ['a "b"', "c,d", 'a "b"']}),
        (
            "cat\nsea lion\ntench, a fish\ncat\n",
            {"value": ["cat", "sea lion", "tench, a fish", "cat"]},
        ),
        ("[0.5, 0.5]\n[1, 0]\n", {"value": [[0.5, 0.5], [1, 0]]}),
        ("LABEL_0\nLABEL_1\nLABEL_0\n", {"value": ["LABEL_0", "LABEL_1", "LABEL_0"]}),
        ("[1, 0, 1]", {"value": [1, 0, 1]}),
        ('[\n  "1.1",\n  "1.10"\n]\n', {"value": ["1.1", "1.10"]}),
        ("[[0.5, 0.5], [1, 0]]", {"value": [[0.5, 0.5], [1, 0]]}),
        ("height\n1\n0\n", {"height": [1, 0]}),
        ("label\ncat\ndog\n", {"label": ["cat", "dog"]}),
        ("y_true\nTrue\nFalse\n", {"y_true": [True, False]}),
        ("0\ncat\ndog\n", {"0": ["cat", "dog"]}),
    ],
)
def test_the_first_line_is_a_name_or_a_value(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    "content", ["bird\ncat\ndog\ncat\n", "0\n0.5\n0.25\n", "LABEL_0\nLABEL_1\n"]
)
def test_a_first_line_that_could_be_either_is_refused(read, content):
    with pytest.raises(InputError, match=r"line 1 of .* name or its first value"):
        read(content)


@pytest.mark.parametrize("content", ["label\na\nlabel\nb\n", "y\n1\ny\n0\n"])
def test_a_repeated_name_is_no_value(read, content):
    with pytest.raises(InputError, match="stands again"):
        read(content)


@pytest.mark.usefixtures("small_blocks")
def test_lines_keep_their_places_across_blocks(saved):
    values = ["owl", *["cat"] * 50, *[None] * 100, "owl"]
    path = saved("\n" + "".join(f"{value or ''}\n" for value in values) + "\n" * 70)
    source = open_source(path)
    assert source.read(["value"])["value"].to_list() == values
    assert source.locate(151) == "line 153"
    table = open_table(Stream(path), None)
    assert sum(map(len, table.pieces(["value"]))) == 152
    assert table.skipped == {"above the header": 1, "empty": 70}


def test_a_lone_column_may_be_asked_for_by_an_unusual_name(saved):
    report = evaluate("species", np.array(["cat", "cat"]), data=saved("species\ncat\ndog\n"))
    assert report["accuracy"].value == 0.5


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "array",
    [
        *(np.array([1, 0, 2], dtype) for dtype in ("i1", ">i4", "u8", "f2", ">f4", "g", "?")),
        np.array(["cat", "é"]),
        np.array(["1.1", "1.10"]),
        np.array([[0.25, 0.75], [0.5, 0.5], [1, 0]]),
        np.asfortranarray([[0.25, 0.75], [0.5, 0.5], [1, 0]]),
    ],
)
def test_an_array_is_one_column(read, array, pack):
    assert read(pack(npy(array))) == {"value": array.tolist()}


def test_other_forms_of_array(read):
    assert read(npy(np.array([[1], [0]]))) == {"value": [1, 0]}
    assert read(npy(np.array([b"a", b"b"]))) == {"value": ["a", "b"]}
    assert read(npy(np.rec.fromarrays([[1], [0.5]], names="y,p"))) == {"y": [1], "p": [0.5]}
    np.savez_compressed(file := io.BytesIO(), [1, 0])
    assert read(file.getvalue()) == {"value": [1, 0]}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (npy(np.array(["a", 1], object)), "pickled Python objects"),
        (npy(np.zeros(2, [("x", float, (2, 2))])), r"shape \(2, 2, 2\)"),
        (npy(np.zeros(2, complex)), "complex128"),
        (npy(np.zeros(0)), "is empty"),
        (npy(np.zeros(4))[:-8], "cut off"),
        (npy(np.zeros(4)) * 2, "not that of one array"),
    ],
    ids=range(6),
)
def test_arrays_that_are_no_column(read, content, problem):
    with pytest.raises(InputError, match=problem):
        read(content)
