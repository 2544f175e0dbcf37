"""Turn plain loops into machine code on first use, and keep that code on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, update_wrapper
from threading import Lock, Thread, local
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from fourfold.kernels import internals

P = ParamSpec("P")
R = TypeVar("R")

# About as many array elements as Python gets through while Numba is being imported.
_INTERPRETED_ELEMENTS = 600_000
# A call with more than this fraction of them is a sign of many more to come.
_LARGE_CALL = 1 / 12


@dataclass
class _ShortRun:
    elements_left: int
    largest_call: float
    on_compile: Callable[[], None]
    warming: Thread | None = None


_short_run: _ShortRun | None = None
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_registering = Lock()
_this_thread = local()


@contextmanager
def short_run(
    on_compile: Callable[[], None] = lambda: None, elements: int = _INTERPRETED_ELEMENTS
) -> Iterator[None]:
    """Run kernels uncompiled until they have seen so many elements that Numba would pay.

    This suits a process that does one job and exits. `on_compile` is called before each
    compilation that the cache on disk could not spare.
    """
    global _short_run
    before, _short_run = _short_run, _ShortRun(elements, elements * _LARGE_CALL, on_compile)
    try:
        yield
    finally:
        _short_run = before


def warm_up() -> None:
    """In a `short_run` that is about to read many rows, load Numba on a thread meanwhile."""
    if _short_run is not None and _short_run.warming is None:
        warming = Thread(target=_load_numba, name="fourfold-warm-up")
        # No thread can start while Python shuts down.
        with suppress(RuntimeError):
            warming.start()
            _short_run.warming = warming


def _load_numba() -> None:
    # Whatever fails here fails again where the first kernel can report it.
    with suppress(Exception):
        internals.start_runtime()


def _announce_compiling() -> None:
    if _short_run is not None:
        _short_run.on_compile()


class Kernel(Generic[P, R]):
    """A loop over arrays that runs without the GIL once compiled.

    It must give the same answer as plain Python, so widen narrow values by hand
    (``np.float64(x)``, ``np.int64(x)``). It may call only `prefetch` and `step` functions of its
    own file: the cache notices no change elsewhere. It must not raise: a call that fails is taken
    for one that never began, and is made again through plain `njit`.
    """

    def __init__(self, function: Callable[P, R], reorder_sums: bool = False) -> None:
        update_wrapper(self, function)
        self._function: Any = function
        self._options: dict[str, Any] = {
            "nogil": True,
            "error_model": "numpy",
            "no_cfunc_wrapper": True,
            "fastmath": {"reassoc", "nsz"} if reorder_sums else False,
        }
        self._dispatcher: Any = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if _short_run is not None:
            work = sum(arg.size for arg in args if isinstance(arg, np.ndarray))
            if work <= min(_short_run.elements_left, _short_run.largest_call):
                _short_run.elements_left -= work
                with np.errstate(all="ignore"):
                    return self._function(*args)
            # Small calls stay uncompiled for a while: each kernel costs time to load or build.
            _short_run.elements_left = min(_short_run.elements_left, _INTERPRETED_ELEMENTS // 20)
        try:
            return (self._dispatcher or self._load())(*args)
        except MemoryError:
            raise
        except Exception:
            # This Numba's private parts may have changed. Any other fault is raised again.
            return self._run_plain(args)

    def _load(self) -> Any:
        if _short_run is not None and _short_run.warming is not None:
            _short_run.warming.join()
        _register_steps()
        loaded = internals.cached_dispatcher(self._function, self._options, _announce_compiling)
        self._dispatcher = loaded
        return loaded

    def _run_plain(self, args: tuple[Any, ...]) -> R:
        import numba

        plain = numba.njit(**self._options)(self._function)

        def run(*args: Any) -> R:
            _this_thread.is_plain = True
            try:
                return plain(*args)
            finally:
                _this_thread.is_plain = False

        result = run(*args)
        self._dispatcher = run
        return result


def _register_steps() -> None:
    from numba.extending import register_jitable

    with _registering:
        _teach_prefetch()
        while _unregistered:
            function, options = _unregistered.pop()
            register_jitable(error_model="numpy", forceinline=True, **options)(function)


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Mark a loop for compilation, with its arithmetic kept in the order written."""
    return Kernel(function)


def summing_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """Mark a loop whose sums may be reordered, which lets them use SIMD. NaN still spreads."""
    return Kernel(function, reorder_sums=True)


def step(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a plain function that kernels of the same file call."""
    _unregistered.append((function, {}))
    return function


def exact_step(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a `step` whose arithmetic stays as written even inside a `summing_kernel`."""
    _unregistered.append((function, {"fastmath": False}))
    return function


def fused_step(function: Callable[P, R]) -> Callable[P, R]:
    """Mark an `exact_step` in which a product and a sum may be rounded together."""
    _unregistered.append((function, {"fastmath": {"contract"}}))
    return function


def prefetch(array: Any, index: Any) -> None:
    """Say in a kernel that this entry of a contiguous vector will soon be used.

    A processor overlaps plain scattered reads by itself, but waits for each scattered write.
    """


@cache
def _teach_prefetch() -> None:
    try:
        internals.teach_prefetch(prefetch, lambda: not getattr(_this_thread, "is_plain", False))
    except Exception:
        step(prefetch)
