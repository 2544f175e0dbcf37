"""The connection to a user's Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from fourfold.errors import InputError, option, quoted


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Run Dask's work on the cluster at this address inside the block."""
    try:
        from distributed.client import Client
    except ImportError:
        raise InputError(f"{option('scheduler')} needs Dask. Install fourfold[dask].") from None
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {quoted(address)}. Check {option('scheduler')}."
        ) from error
    with client:
        yield
