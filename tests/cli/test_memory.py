import io
import random
import subprocess
import sys

import polars as pl
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's limits")


def report(path, before=""):
    script = f"{before}\nfrom fourfold.cli import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", script, "report", path], capture_output=True, text=True
    )


def parquet():
    file = io.BytesIO()
    pl.DataFrame({"y": [0, 1] * 500, "score": [0.25, 0.75] * 500}).write_parquet(file)
    return file.getvalue()


def test_a_page_that_states_a_negative_size(tmp_path):
    # In Thrift, the header of a data page of 1,000 values, and of -1,024.
    whole, damaged = b"\x2c\x15\xd0\x0f", b"\x2c\x15\xff\x0f"
    assert whole in parquet()
    (path := tmp_path / "x.parquet").write_bytes(parquet().replace(whole, damaged, 1))
    done = report(path)
    assert done.returncode == 2 and not done.stdout
    assert done.stderr.splitlines()[-1].startswith("error: ") and "damaged" in done.stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_footer(tmp_path, seed):
    content, draw = bytearray(parquet()), random.Random(seed)
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    at = footer + draw.randrange(40)
    content[at : at + 16] = draw.randbytes(16)
    (path := tmp_path / "x.parquet").write_bytes(content)
    done = report(path)
    assert done.returncode == 2 and "damaged" in done.stderr


def test_too_little_address_space_to_load_polars(tmp_path):
    (path := tmp_path / "x.parquet").write_bytes(parquet())
    cap = (
        "import numpy, resource\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 50 * 2**20,) * 2)"
    )
    done = report(path, cap)
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert "not enough memory" in done.stderr
