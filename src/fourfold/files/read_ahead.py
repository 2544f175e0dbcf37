"""Overlap the stages of reading a text file: fetching bytes, splitting cells and typing them."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from itertools import islice
from threading import Thread
from typing import TypeVar

from fourfold.kernels.threads import thread_count

T = TypeVar("T")


def ahead(items: Iterator[T], on_demand: int = 1) -> Iterator[T]:
    """Yield items, none of them None, while another thread fetches the next.

    An error is raised where its item would have been. The first are fetched `on_demand`, so that
    neither a small file nor a look at the first rows of a large one pays for more.

    >>> list(ahead(iter("abcd")))
    ['a', 'b', 'c', 'd']
    """

    def fetch(future: Future[T | None]) -> None:
        try:
            future.set_result(next(items, None))
        except BaseException as error:
            future.set_exception(error)

    yield from islice(items, on_demand)
    item = next(items, None)
    while item is not None:
        following: Future[T | None] = Future()
        thread = Thread(target=copy_context().run, args=(fetch, following))
        # No thread can be had in a browser, or once Python has begun to shut down.
        with suppress(RuntimeError):
            if thread_count() > 1:
                thread.start()
        try:
            yield item
        finally:
            if thread.ident:
                thread.join()
        item = following.result() if thread.ident else next(items, None)
