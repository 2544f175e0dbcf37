"""Batches, files larger than memory, and Dask."""

import json
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import fourfold as ff
from benchmarks.data import class_probabilities, classified, generator, quantities, scored
from benchmarks.registry import case

SHARD = 10_000_000

# The peak is read from /proc: the figure that a child gets from getrusage includes its parent's.
_MEASURED = """
import json, re, time
{setup}
start = time.perf_counter()
{work}
seconds = time.perf_counter() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print(json.dumps([seconds, peak]))
"""


@contextmanager
def parquet_shards(rows):
    """Give the pattern of temporary files with a label and an all-distinct score in each row."""
    import polars as pl

    truth, score = scored(min(rows, SHARD))
    with tempfile.TemporaryDirectory(prefix="fourfold-scale-") as folder:
        for at in range(max(rows // SHARD, 1)):
            table = pl.DataFrame({"label": truth, "score": score * (1 - at * 1e-9)})
            table.write_parquet(Path(folder, f"{at:03}.parquet"), row_group_size=1 << 19)
        yield f"{folder}/*.parquet"


def measured(work, setup=""):
    """Give the seconds and the peak bytes of some code in a process of its own."""
    script = _MEASURED.format(setup=setup, work=work)
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def large_files(rows):
    findings = []
    with parquet_shards(rows) as pattern:
        for title, flags, each in (
            ("exact", [], 12),
            ("resolution 0.0001", ["--resolution", "0.0001"], 0),
            ("f1 and log loss", ["--metric", "f1,log_loss"], 0),
        ):
            command = f"from fourfold.cli import _run; _run({['report', pattern, *flags]})"
            seconds, peak = measured(command)
            limit = 700e6 + each * rows
            verdict = f"{'within' if peak <= limit else '**above**'} {limit / 1e6:,.0f}"
            findings.append(f"{title}: {seconds:.1f} s, {peak / 1e6:,.0f} MB ({verdict})")
    return "; ".join(findings)


@case("fourfold report, 20M Parquet rows")
def twenty_million():
    return large_files(20_000_000)


@case("fourfold report, 200M Parquet rows")
def two_hundred_million():
    return large_files(200_000_000)


@contextmanager
def daily_partitions(rows, days=30):
    """Give a temporary folder with a partition for each day, and the rows' times in three forms."""
    import polars as pl

    truth, score = scored(rows // days)
    since = generator().integers(86_400 * 10**6, size=truth.size).astype("m8[us]")
    in_order = np.sort(since)
    with tempfile.TemporaryDirectory(prefix="fourfold-scale-") as folder:
        for at, day in enumerate(np.datetime64("2026-03-01") + np.arange(days)):
            columns = {"label": truth, "score": score * (1 - at * 1e-9), "sorted": day + in_order}
            table = pl.DataFrame(columns | {"shuffled": day + since})
            zoned = pl.col("shuffled").dt.replace_time_zone("UTC")
            table = table.with_columns(zoned=zoned.dt.convert_time_zone("Europe/Berlin"))
            (partition := Path(folder, f"date={day}")).mkdir()
            table.write_parquet(partition / "0.parquet", row_group_size=1 << 19)
        yield folder


def over_time(rows):
    findings, limit, without = [], 700e6 + 12 * rows, None
    with daily_partitions(rows // 10) as smaller, daily_partitions(rows) as folder:
        for asked in (
            "",
            "time='date'",
            "time='sorted'",
            "time='shuffled'",
            "time='zoned'",
            "time='zoned', every='1d'",
        ):
            # The smaller table goes first, so that no kernel is compiled in the time that counts.
            for data in (smaller, folder):
                work = f"ff.evaluate(data={data!r}, {asked})"
                seconds, peak = measured(work, "import fourfold as ff")
            without = without or seconds
            verdict = f"{'within' if peak <= limit else '**above**'} {limit / 1e6:,.0f}"
            findings.append(
                f"{asked or 'no time'}: {seconds:.1f} s ({seconds / without:.1f}×), "
                f"{peak / 1e6:,.0f} MB ({verdict})"
            )
    return "; ".join(findings)


@case("Default report over time, 100M Parquet rows in 30 daily partitions")
def a_month():
    return over_time(100_000_000)


@case("Dask, the client's peak memory with all-distinct scores")
def dask_client():
    from distributed import LocalCluster

    findings = []
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        setup = "import dask.dataframe as dd, distributed, fourfold as ff\n"
        setup += f"client = distributed.Client({cluster.scheduler_address!r})"
        for rows in (2_000_000, 20_000_000, 40_000_000):
            with parquet_shards(rows) as pattern:
                work = f"ff.evaluate(data=dd.read_parquet({pattern!r}, blocksize='16MB'))"
                seconds, peak = measured(work, setup)
            findings.append(f"{rows // 10**6}M rows: {peak / 1e6:,.0f} MB, {seconds:.1f} s")
    return "; ".join(findings)


@case("AUC and F1 of 1M rows in batches of 256, with the final result", must=5)
def training_loop():
    import torch
    from torchmetrics.classification import BinaryAUROC, BinaryF1Score

    truth, score = scored(1_000_000)
    tensors = torch.from_numpy(truth), torch.from_numpy(score.astype(np.float32))
    batches = list(zip(*(tensor.split(256) for tensor in tensors), strict=True))

    def ours():
        accumulator = ff.Accumulator(task="binary", metrics=["roc_auc", "f1"])
        for labels, scores in batches:
            accumulator.update(labels, y_score=scores)
        return accumulator.report()

    def theirs():
        metrics = BinaryAUROC(), BinaryF1Score()
        for labels, scores in batches:
            for metric in metrics:
                metric.update(scores, labels)
        return [metric.compute() for metric in metrics]

    return {"fourfold": ours, "torchmetrics": theirs}


def keywords(output, columns, **more):
    return dict(zip(("y_true", output), columns, strict=True), **more)


WORK = {
    "roc_auc": lambda n: keywords("y_score", scored(n)),
    "roc_auc, weights": lambda n: keywords(
        "y_score", scored(n), sample_weight=generator().uniform(0.5, 2, n)
    ),
    "roc_auc, 20 slices": lambda n: keywords("y_score", scored(n), by=np.arange(n) % 20),
    "roc_auc, 10k slices": lambda n: keywords("y_score", scored(n), by=np.arange(n) % 10_000),
    "roc_auc, 10 classes": lambda n: keywords("y_score", class_probabilities(n, 10)),
    "f1_macro, 1,000 classes": lambda n: keywords("y_pred", classified(n, 1000)),
    "mse": lambda n: keywords("y_pred", quantities(n)),
}


def accumulated(settings, columns, size):
    accumulator = ff.Accumulator(**settings)
    for at in range(0, len(columns["y_true"]), size):
        accumulator.update(**{name: values[at : at + size] for name, values in columns.items()})
    return accumulator


def in_batches(name, size):
    columns = WORK[name](1_000_000)
    settings = {"metrics": [name.partition(",")[0]], "interval": None}
    batched, whole = (
        min(timeit.repeat(call, number=1, repeat=6)) * 1e3
        for call in (
            lambda: accumulated(settings, columns, size).report(),
            partial(ff.evaluate, **columns, **settings),
        )
    )
    return f"{batched:.3g} ms, or {batched / whole:.1f} times what `evaluate` takes"


for name in WORK:
    for size in (4096, 100_000):
        case(f"{name}, 1M rows in batches of {size:,}")(partial(in_batches, name, size))


@case("100 shards of 10k scores: merge, save and load")
def shards():
    columns = WORK["roc_auc"](1_000_000)
    parts = [
        accumulated({}, {k: x[at::100] for k, x in columns.items()}, 10_000) for at in range(100)
    ]
    whole, times = ff.Accumulator(), [time.perf_counter()]
    with tempfile.TemporaryDirectory(prefix="fourfold-scale-") as folder:
        for step in (
            lambda: [whole.merge(part) for part in parts],
            partial(whole.save, path := Path(folder, "state")),
            partial(ff.Accumulator.load, path),
        ):
            step()
            times.append(time.perf_counter())
    return "; ".join(f"{seconds * 1e3:.0f} ms" for seconds in np.diff(times))
