"""Spreading work that releases the interpreter's lock, as NumPy's and Arrow's does, over the cores."""

import os
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def threads() -> int:
    """The cores that this process may run on, up to as many as pay."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def in_threads(work: Callable[[Item], Result], items: Collection[Item], worth: bool = True) -> list[Result]:
    """`[work(item) for item in items]`. Of several errors, that of the first item is raised."""
    workers = min(len(items), threads()) if worth else 1
    if workers < 2:
        return list(map(work, items))
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def alongside(consume: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Consumes the items in order, each while the next is being made."""
    with ThreadPoolExecutor(1) as pool:
        pending = None
        for item in items:
            if pending:
                pending.result()
            pending = pool.submit(consume, item)
        if pending:
            pending.result()
