"""Kernels under threads, forks, racing compilers and unwritable caches."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fourfold as ff

COUNT = """
import numpy as np, fourfold as ff
y = (np.arange(600_000) % 2).astype("{dtype}")
assert ff.evaluate(y, y, metrics=["accuracy"], interval=None)["accuracy"].value == 1
"""


def start(code, **environment):
    return subprocess.Popen([sys.executable, "-c", code], env=os.environ | environment)


def test_several_threads_at_once():
    y = np.arange(600_000) % 2

    def area(shift):
        return ff.evaluate(y, y_score=y * shift + np.arange(y.size) // 2 % 2)["auc"].value

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(area, [0.0, 0.5, 1.0, 2.0] * 2)) == [0.5, 0.75, 0.875, 1] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_after_a_fork():
    work = COUNT.format(dtype="i8")
    forking = "import os, sys\nif os.fork():\n    sys.exit(os.wait()[1] != 0)\n"
    child = start(work + forking + work)
    try:
        assert child.wait(timeout=120) == 0
    finally:
        child.kill()


def test_two_processes_compile_at_once_and_a_damaged_cache_is_passed_over(tmp_path):
    def both():
        children = [
            start(COUNT.format(dtype=d), NUMBA_CACHE_DIR=str(tmp_path)) for d in ("i8", "i2")
        ]
        return [child.wait(timeout=120) for child in children]

    assert both() == both() == [0, 0]
    cached = list(tmp_path.rglob("*.nbc"))
    assert len(cached) >= 2
    for path in cached:
        path.write_bytes(path.read_bytes()[:100])
    assert both() == [0, 0]


def test_cached_kernels_load_without_what_only_compiling_needs():
    code = COUNT.format(dtype="i8")
    assert start(code).wait(timeout=120) == 0
    code += "import sys; assert 'numba.np.arraymath' not in sys.modules"
    assert start(code).wait(timeout=120) == 0


def test_a_read_only_install(tmp_path):
    package = tmp_path / "fourfold"
    shutil.copytree(Path(ff.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Files where the cache folders would go stop even root from writing there.
    (package / "kernels" / "__pycache__").touch()
    (blocked := tmp_path / "home").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    code = COUNT.format(dtype="i8") + f"assert ff.__file__.startswith({str(tmp_path)!r})"
    assert start(code, PYTHONPATH=str(tmp_path), **homes).wait(timeout=120) == 0
