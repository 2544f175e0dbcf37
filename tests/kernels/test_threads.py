"""Work that is shared out among threads."""

import subprocess
import sys

NESTED = """
import os, threading, weakref
os.environ["FOURFOLD_THREADS"] = "2"
import numpy as np
from fourfold.kernels.threads import in_parallel

both = threading.Barrier(2, timeout=60)

def outer(_):
    both.wait()
    made = weakref.ref(in_parallel(np.zeros, [1, 2])[0])
    freed = made() is None
    both.wait()
    return freed

print(in_parallel(outer, range(2)))
"""


def test_a_nested_call_keeps_no_result_alive_while_the_pool_is_busy():
    done = subprocess.run(
        [sys.executable, "-c", NESTED], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "[True, True]"
