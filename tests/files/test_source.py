import gzip
import io
import os
import random
import sys

import polars as pl
import pytest

from fourfold import InputError
from fourfold.files import columnar
from fourfold.files.source import Retyped, open_source

TABLE = pl.DataFrame(
    {"y": [1, 0, 1], "p": [0.9, None, 0.125], "label": ["None", "a", "b"], "ok": [True] * 3}
)
FORMATS = ["csv", "parquet", "ipc", "ipc_stream", "json", "ndjson", "excel"]


def encoded(kind, table=TABLE):
    file = io.BytesIO()
    getattr(table, f"write_{kind}")(file)
    return file.getvalue()


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("way", ["file", "gzip", "standard input"])
def test_every_format_by_every_way(saved, monkeypatch, kind, way):
    content = encoded(kind)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    path = saved(gzip.compress(content) if way == "gzip" else content, "run[1]*")
    source = open_source("-" if way == "standard input" else path)
    assert source.columns == TABLE.columns
    assert source.read(TABLE.columns).schema == TABLE.schema
    assert source.read(["p", "y"]).rows() == TABLE.select("p", "y").rows()


@pytest.mark.parametrize("kind", FORMATS)
def test_names_are_never_patterns(read, kind):
    assert read(encoded(kind, pl.DataFrame({"*": [1], "^y$": [2], "y": [3]})), ["^y$", "*"]) == {
        "^y$": [2],
        "*": [1],
    }


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/fd")
def test_a_pipe_can_be_read_twice():
    output, entry = os.pipe()
    os.write(entry, b"y,p\n1,0.5\n")
    os.close(entry)
    source = open_source(f"/dev/fd/{output}")
    os.close(output)
    assert (source.read(["y"]).item(), source.read(["p"]).item()) == (1, 0.5)


def test_a_glob_is_sorted_and_matched_by_name(saved, tmp_path):
    saved("p,y\n\n0.5,0\n0.25,0\n", "b.csv")
    saved(encoded("parquet", pl.DataFrame({"y": [1], "p": [1]})), "a.parquet")
    source = open_source(tmp_path / "*")
    assert source.read(["y", "p"]).rows() == [(1, 1.0), (0, 0.5), (0, 0.25)]
    assert source.locate(2) == f"line 4 of {tmp_path / 'b.csv'}"
    saved("y,q\n1,1\n", "c.csv")
    with pytest.raises(InputError, match='different columns: only one has "p", "q"'):
        open_source(tmp_path / "*")


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("0", "0.4", (0.0, 0.4)),
        ("1.0", "other", ("1.0", "other")),
        ("None", "Mild", ("None", "Mild")),
        ("", "true", (None, True)),
        ("1,234", "0,5", (1.234, 0.5)),
        ("1,234", "1,000,000", (1234.0, 1e6)),
        ("7", "007", ("7", "007")),
    ],
)
def test_late_rows_correct_the_type(saved, small_blocks, early, late, expected):
    source = open_source(saved("y;x\n" + f"1;{early}\n" * 150 + f"0;{late}\n"))
    values = source.read(["x"])["x"]
    assert repr(values.to_list()) == repr([expected[0]] * 150 + [expected[1]])
    assert {batch["x"].dtype for batch in source.batches(["x"])} == {values.dtype}


def test_batches_start_again_with_what_was_learnt(saved, small_blocks):
    source = open_source(saved("y,p\n" + "1,0\n" * 100 + "0,0.4\n"))
    with pytest.raises(Retyped):
        list(source.batches(["p"]))
    assert pl.concat(source.batches(["p"]))["p"].to_list() == [0.0] * 100 + [0.4]


@pytest.mark.parametrize("kind", ["parquet", "ipc"])
def test_columnar_batches_are_bounded(saved, monkeypatch, kind):
    monkeypatch.setattr(columnar, "BATCH_CELLS", 40)
    source = open_source(saved(encoded(kind, pl.DataFrame({"n": range(100)}))))
    batches = [batch["n"].to_list() for batch in source.batches(["n"])]
    assert batches == [list(range(at, min(at + 32, 100))) for at in range(0, 100, 32)]
    assert source.expected_rows() == 100


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("absent.csv", "there is no file"),
        ("*.absent", "no file matches"),
        (".", "is a directory"),
        ("nothing://example.invalid/a.csv", "only local files"),
        ([__file__, __file__], "named twice"),
    ],
)
def test_bad_paths(name, problem):
    with pytest.raises(InputError, match=problem):
        open_source(name)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n\n", "is empty"),
        (b"y,p\n", "no rows"),
        (bytes(range(256)) * 4, "binary data"),
        (bytes(1000), "binary data"),
        (b"\x80\x04\x95\x10", "a pickle"),
    ],
)
def test_files_without_a_table(read, content, problem):
    with pytest.raises(InputError, match=problem):
        read(content)


@pytest.mark.parametrize("kind", ["parquet", "ipc", "ipc_stream", "json", "excel"])
def test_a_file_cut_off_anywhere_gives_one_line(read, kind):
    content = encoded(kind)
    for end in random.Random(0).sample(range(10, len(content) - 10), 8):
        with pytest.raises(InputError, match=r"\A[^\n]*data\.csv[^\n]*\Z"):
            read(content[:end])
