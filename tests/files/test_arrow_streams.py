import weakref

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import fourfold as ff
from fourfold.files import arrow_stream
from fourfold.planning import budget
from fourfold.sources import streams

N = 900


class Once:
    """Has nothing but the interface, and counts its uses."""

    def __init__(self, table, rows=70):
        self.batches, self.schema, self.uses = table.to_batches(rows), table.schema, 0

    def __arrow_c_stream__(self, requested_schema=None):
        self.uses += 1
        return pa.RecordBatchReader.from_batches(self.schema, self.batches).__arrow_c_stream__()


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y, kind = np.sort(rng.integers(2, size=N)), rng.choice(["low", "mid", "high"], N)
    shares = rng.dirichlet([1, 1, 1], N)
    return pa.table(
        {
            "label": y,
            "score": (y + 2 * rng.random(N)) / 3,
            "other": rng.random(N),
            "kind": pa.array(kind).dictionary_encode(),
            "guess": rng.permutation(kind),
            "shares": shares.tolist(),
            "day": np.datetime64("2025-03-01") + rng.integers(3, size=N),
            "doc": [{"topic": x} for x in rng.choice(["law", "art"], N)],
            "late": np.append(y[:-1], 0.5),
            "gap": pa.array([*y[:-1], None]),
            "codes": [[0, 1]] * (N // 2) + [[2], [1, 3, 0]] * (N // 4),
            "tags": [["a"]] * (N // 2) + [["b", "c"], []] * (N // 4),
        }
    )


@pytest.fixture(params=["held", "in batches"])
def route(request, monkeypatch):
    if request.param == "in batches":
        monkeypatch.setattr(budget, "BUDGET", 100)
        monkeypatch.setattr(arrow_stream, "HELD_CELLS", 300)
        monkeypatch.setattr(arrow_stream, "BATCH_CELLS", 200)


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        assert_same([ours[key] for key in theirs], list(theirs.values()))
    elif isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == (pytest.approx(theirs) if isinstance(theirs, float) else theirs)


@pytest.mark.parametrize(
    ("job", "keywords"),
    [
        (ff.evaluate, {}),
        (ff.evaluate, {"by": "day"}),
        (ff.evaluate, {"by": "doc.topic"}),
        (ff.evaluate, {"by": np.arange(N) % 2}),
        (ff.evaluate, {"y_true": "kind", "y_pred": "guess"}),
        (ff.evaluate, {"y_true": "kind", "y_score": "shares", "labels": ["low", "mid", "high"]}),
        (ff.evaluate, {"y_true": "late", "y_pred": "label", "metrics": ["rmse"]}),
        (ff.evaluate, {"y_true": "gap", "y_score": "score", "missing": "drop"}),
        (ff.evaluate, {"y_true": "tags", "y_pred": "tags"}),
        (ff.evaluate, {"y_true": "codes", "y_pred": "codes"}),
        (ff.evaluate, {"metrics": ["calibration_slope"]}),
        (ff.compare, {"y_true": "label", "y_score": ["score", "other"]}),
        (ff.tune_threshold, {"maximize": "f1"}),
    ],
)
def test_one_pass_gives_the_report_of_the_table(table, route, job, keywords):
    ours = job(data=(stream := Once(table)), **keywords).to_dict()
    assert stream.uses == 1
    assert_same(ours, job(data=table, **keywords).to_dict())


def test_errors_are_those_of_the_table(table, route):
    messages = []
    for data in (table, Once(table)):
        with pytest.raises(ff.InputError, match="missing") as error:
            ff.evaluate("gap", y_score="score", data=data)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_a_long_stream_is_not_held(monkeypatch):
    for module, name in ((budget, "BUDGET"), (arrow_stream, "HELD_CELLS")):
        monkeypatch.setattr(module, name, 50_000)
    monkeypatch.setattr(arrow_stream, "BATCH_CELLS", 20_000)
    before, peaks = pa.total_allocated_bytes(), []

    def batches():
        for _ in range(100):
            peaks.append(pa.total_allocated_bytes() - before)
            yield pa.record_batch({"y": [0, 1] * 5_000, "pred": [0, 1, 1, 1] * 2_500})

    reader = pa.RecordBatchReader.from_batches(next(batches()).schema, batches())
    assert ff.evaluate(data=reader)["accuracy"].value == 0.75
    assert max(peaks) < 16_000_000 / 8


def test_a_used_stream_is_refused(table):
    ff.evaluate(data=(reader := table.to_reader()))
    with pytest.raises(ff.InputError, match="open it again"):
        ff.evaluate(data=reader)


def test_a_stream_that_breaks_gives_no_report(table, route):
    def batches():
        yield from table.to_batches(100)
        raise ValueError("connection lost")

    with pytest.raises(ff.InputError, match="connection lost"):
        ff.evaluate(data=pa.RecordBatchReader.from_batches(table.schema, batches()))


def test_a_stream_of_one_column_is_no_table(table):
    with pytest.raises(ff.InputError, match="as a table"):
        ff.evaluate(data=table["label"])


def test_polars_loads_a_stream_without_pyarrow(table, monkeypatch):
    monkeypatch.setattr(streams, "find_spec", lambda name: None)
    assert_same(ff.evaluate(data=Once(table)).to_dict(), ff.evaluate(data=table).to_dict())


@pytest.mark.parametrize("keywords", [{}, {"by": "doc.topic"}, {"by": "day"}])
def test_a_dataset_and_its_scanner(table, route, keywords):
    expected = ff.evaluate(data=table, **keywords).to_dict()
    for data in (ds.dataset(table), ds.dataset(table).scanner(batch_size=70)):
        assert_same(ff.evaluate(data=data, **keywords).to_dict(), expected)


def test_an_error_leaves_no_stream_open(table):
    class Query:
        def __arrow_c_stream__(self, requested_schema=None):
            self.rows = weakref.ref(batches := (batch for batch in table.to_batches(70)))
            return pa.RecordBatchReader.from_batches(table.schema, batches).__arrow_c_stream__()

    with pytest.raises(ff.InputError, match="no column") as kept:
        ff.evaluate("lable", data=(query := Query()))
    assert kept.tb is not None
    assert query.rows() is None
