"""Batches, files larger than memory, and Dask."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import fourfold as ff
from benchmarks.data import scored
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
