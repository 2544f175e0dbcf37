"""Files of many shapes, beside Polars reading them and doing nothing else."""

import gzip
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fourfold as ff
from benchmarks.data import classified, generator, scored
from benchmarks.registry import case

ROWS = 1_000_000


def scores(rows=ROWS):
    return pl.DataFrame(dict(zip(("label", "score"), scored(rows), strict=True)))


def words():
    names = np.array(["bird", "cat", "dog", "guinea pig", "horse"])
    truth, prediction = classified(ROWS, len(names))
    return pl.DataFrame({"label": names[truth], "pred": names[prediction]})


def wide():
    unused = pl.DataFrame(generator().normal(size=(ROWS // 5, 40)).round(4))
    return scores(len(unused)).hstack(unused)


def timed():
    return scores().with_columns(time=pl.int_range(ROWS).cast(pl.Datetime("ms", "UTC")))


def in_partitions(path):
    scores().with_columns(hour=pl.int_range(ROWS) % 720).write_parquet(path, partition_by="hour")


SHAPES = {
    "CSV of 1,000 rows": (lambda path: scores(1000).write_csv(path), pl.read_csv),
    "CSV of text labels": (lambda path: words().write_csv(path), pl.read_csv),
    "CSV, all quoted": (lambda path: words().write_csv(path, quote_style="always"), pl.read_csv),
    "CSV, 40 unused columns": (lambda path: wide().write_csv(path), pl.read_csv),
    "CSV with unused times": (lambda path: timed().write_csv(path), pl.read_csv),
    "CSV with CRLF": (lambda path: scores().write_csv(path, line_terminator="\r\n"), pl.read_csv),
    "CSV in gzip": (
        lambda path: path.write_bytes(gzip.compress(scores().write_csv().encode(), 6)),
        pl.read_csv,
    ),
    "JSON Lines": (lambda path: scores().write_ndjson(path), pl.read_ndjson),
    "720 Parquet partitions": (in_partitions, pl.read_parquet),
}


def prepare(write, read):
    folder = TemporaryDirectory()

    def path():
        return Path(folder.name, "data")

    write(path())
    return {
        "fourfold": lambda: ff.evaluate(data=path(), metrics=["accuracy"]),
        "Polars alone": lambda: read(path()),
    }


for title, shape in SHAPES.items():
    case(f"Accuracy from {title}")(partial(prepare, *shape))
