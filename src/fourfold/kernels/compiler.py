"""Turn plain loops into machine code on first use, and keep that code on disk."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial, update_wrapper
from threading import Thread
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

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
_unregistered: list[tuple[Callable[..., Any], dict[str, bool]]] = []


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
        _short_run.warming = Thread(target=_load_numba, name="fourfold-warm-up")
        _short_run.warming.start()


def _load_numba() -> None:
    # Whatever fails here fails again where the first kernel can report it.
    with suppress(Exception):
        _start_runtime()


def _start_runtime() -> None:
    from numba.core.registry import cpu_target
    from numba.core.runtime.nrt import rtsys

    rtsys.initialize(cpu_target.target_context)


def _add_from_cache(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """Load cached code without Numba's own way, which first imports all that compiling needs."""
    # The method is private. Without it, `compile` finds the same code 0.3 s later.
    with suppress(AttributeError):
        _start_runtime()
        if found := dispatcher._cache._load_overload(signature, dispatcher.targetctx):
            dispatcher.add_overload(found)


class Kernel(Generic[P, R]):
    """A loop over arrays that runs without the GIL once compiled.

    It must give the same answer as plain Python, so widen narrow values by hand
    (``np.float64(x)``, ``np.int64(x)``). It may call only `prefetch` and `step` functions of its
    own file: the cache notices no change elsewhere.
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
        return (self._dispatcher or self._load())(*args)

    def _load(self) -> Any:
        if _short_run is not None and _short_run.warming is not None:
            _short_run.warming.join()
        import numba
        from numba.core.compiler_lock import global_compiler_lock
        from numba.extending import register_jitable

        with global_compiler_lock:
            _teach_prefetch()
            while _unregistered:
                function, options = _unregistered.pop()
                register_jitable(error_model="numpy", forceinline=True, **options)(function)
        dispatcher = numba.njit(**self._options)(self._function)
        dispatcher.compile = partial(self._compile, dispatcher)
        self._dispatcher = dispatcher
        return dispatcher

    def _compile(self, dispatcher: Any, signature: tuple[Any, ...]) -> Any:
        import numba
        from numba.core import event
        from numba.core.compiler_lock import global_compiler_lock

        class Announcer(event.Listener):
            def on_start(self, _: Any) -> None:
                if _short_run is not None:
                    _short_run.on_compile()

            def on_end(self, _: Any) -> None:
                pass

        # Numba numbers a function's cache files in order of arrival, so two processes that
        # compile different signatures at once can swap them. A name for each signature cannot.
        source = self._function
        named = FunctionType(source.__code__, source.__globals__, source.__name__)
        named.__qualname__ += f"_{zlib.crc32(repr(signature).encode()):08x}"
        with global_compiler_lock, event.install_listener("numba:compile", Announcer()):
            if signature not in dispatcher.overloads:
                try:
                    single = numba.njit(cache=True, **self._options)(named)
                    _add_from_cache(single, signature)
                    single.compile(signature)
                except numba.NumbaError:
                    raise
                except Exception:
                    # The cache is read-only, full or damaged. It only ever saves time.
                    single = numba.njit(**self._options)(named)
                    single.compile(signature)
                dispatcher.add_overload(single.overloads[signature])
            return dispatcher.overloads[signature].entry_point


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


def prefetch(array: Any, index: Any) -> None:
    """Say in a kernel that this entry of a contiguous vector will soon be used.

    A processor overlaps plain scattered reads by itself, but waits for each scattered write.
    """


@cache
def _teach_prefetch() -> None:
    from llvmlite import ir
    from numba import void
    from numba.core.types import Array, Integer
    from numba.extending import lower_builtin, type_callable

    type_callable(prefetch)(lambda _: lambda array, index: void)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(start, [args[1]]), ir.IntType(8).as_pointer())
        # For reading, into every level of the cache, of data.
        options = [ir.IntType(32)(option) for option in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [x.type for x in (address, *options)])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *options])
        return context.get_dummy_value()

    lower_builtin(prefetch, Array, Integer)(lower)
