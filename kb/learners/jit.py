"""Compiling the learners' inner loops with Numba, and spreading them over the cores.

Numba's cache watches only the file that defines a kernel, so a kernel and all that it calls share one file.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from kb.arrays import Codes
from kb.engine.threads import in_threads
from kb.progress import log

F = TypeVar("F", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Numba compiles an `inner` function again for each type of argument, and each literal is a type of its own.
# Passing `wide(n)` makes every whole number an int64, so that it compiles once.
wide = cast(Callable[[Any], int], np.int64)

NO_LIMIT = 2**31

# In cells:
_WORTH_THREADS = 1 << 14  # less work is not worth handing to other threads
_JOB_SIZE = 1 << 22  # one call of a kernel, during which Ctrl-C is not heard

# Division by zero gives inf or nan, as in NumPy: the check that raises would slow every loop.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def as_limit(option: int | None) -> int:
    """An upper limit that may be absent or huge, as a number that fits a kernel's integers."""
    return NO_LIMIT if option is None else min(option, NO_LIMIT)


def kernel(function: F) -> F:
    """Compiles a function on its first call and keeps the result on disk. It runs without the GIL."""
    return _compiled_and_cached(function, _OPTIONS)


def lean_kernel(function: F) -> F:
    """A kernel that creates no array, and so passes arrays on without counting references."""
    return _compiled_and_cached(function, _OPTIONS | {"_nrt": False})


def summing_kernel(function: F) -> F:
    """A kernel that may add floats in any order, and so several at a time. The last bits vary by machine."""
    return _compiled_and_cached(function, _OPTIONS | {"fastmath": {"reassoc"}})


def inner(function: F) -> F:
    """A function that only kernels call. It has no entry from Python, so it compiles sooner."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """An `inner` function that is always inlined, for work so small that the cost of a call shows."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def pasted(function: F) -> F:
    """A large part of one kernel, called in one place. As `inner`, all that it calls would compile twice."""
    return cast(F, numba.njit(function, inline="always"))


def _compiled_and_cached(function: F, options: dict[str, object]) -> F:
    compiled = numba.njit(function, **options)
    try:
        compiled.enable_caching()
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        _CompilingNotice.advice = "set NUMBA_CACHE_DIR to a writable folder to do this only once"
    return cast(F, compiled)


class _CompilingNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. Numba sends this event only when the cache has no answer."""

    told = False
    advice = "later runs start sooner"

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith("kb."):
            self.told = True
            log.info("Compiling inner loops for this machine; %s.", self.advice)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilingNotice())


def cores() -> int:
    """How many threads to use: the cores that this process may run on, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`in_threads`, on as many threads as a learner may use."""
    return in_threads(work, items, count=cores())


def spread(work: Callable[[Codes], None], columns: Codes, effort: int) -> None:
    """Calls `work` with shares of the columns. `effort` is about how many cells it visits in all."""
    jobs = 1
    if effort >= _WORTH_THREADS:  # two jobs for each core even out columns of unequal cost
        jobs = min(max(effort // _JOB_SIZE, 2 * cores()), len(columns))
    parallel_map(work, [columns[job::jobs].copy() for job in range(jobs)])
