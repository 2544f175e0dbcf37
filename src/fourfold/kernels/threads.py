"""One small thread pool for kernels and for NumPy calls that release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from typing import TypeVar

from fourfold.kernels.limits import asked_threads, usable_cores

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 8
SIDE_BY_SIDE = range(200_000, 2_000_000)
"""Rows for which whole passes run at once: fewer are not worth a thread, and more take memory."""


@cache
def thread_count() -> int:
    """Threads that share a job: ``FOURFOLD_THREADS``, or up to eight within every limit."""
    return asked_threads() or min(usable_cores(), _MOST_THREADS)


@cache
def _pool() -> Executor:
    # Even this import fails once Python has begun to shut down.
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(thread_count() - 1, thread_name_prefix="fourfold")


if hasattr(os, "register_at_fork"):
    # A child inherits the pool without its threads, and may be given limits of its own.
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=thread_count.cache_clear)


def in_parallel(function: Callable[[T], R], items: Sequence[T], worth_it: bool = True) -> list[R]:
    """Apply `function` to each item on the pool, and return the results in order.

    The caller works too and never waits for a thread that has not begun, so calls may nest
    and may come from many threads at once. Work that is not `worth_it` stays on this thread.
    """
    if len(items) < 2 or not worth_it or thread_count() < 2:
        return [function(item) for item in items]
    results: dict[int, R] = {}
    waiting = list(reversed(range(len(items))))

    def work() -> None:
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(items[index])
        finally:
            waiting.clear()

    # Our own futures, since a `submit` that fails to start a thread leaves its task in the queue.
    helpers: list[Future[None]] = [Future() for _ in range(min(thread_count(), len(items)) - 1)]
    # A cancelled task stays in the queue while the pool is busy, and must not keep arrays alive.
    task = [work]
    # With no thread to be had, as after the main one has ended, the caller does it all.
    with suppress(RuntimeError):
        for helper in helpers:
            _pool().submit(copy_context().run, _fulfil, helper, task)
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        task.clear()
    return [results[index] for index in range(len(items))]


def _fulfil(future: Future[None], task: list[Callable[[], None]]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            task[0]()
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)


def chunks(span: slice, size: int) -> list[slice]:
    """Cut a span into parts of exactly `size`, and a shorter last one."""
    return [slice(at, min(at + size, span.stop)) for at in range(span.start, span.stop, size)]


def blocks(length: int, at_least: int) -> list[slice]:
    """Cut ``range(length)`` into as many even parts of this size as fit, and at least one."""
    return spans(length, at_least, most=length)


def spans(length: int, at_least: int = 1 << 17, most: int = 16) -> list[slice]:
    """Cut ``range(length)`` into even parts.

    The cuts do not depend on the number of threads, so neither does a sum over the parts.
    """
    if length < 2 * at_least or most < 2:
        return [slice(0, length)]
    parts = min(length // at_least, most)
    cuts = [length * part // parts for part in range(parts + 1)]
    return [slice(start, stop) for start, stop in pairwise(cuts)]
