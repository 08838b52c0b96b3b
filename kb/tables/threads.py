"""Spreading Arrow's work over the cores. It releases the interpreter's lock."""

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")


def threads() -> int:
    return min(int(pa.cpu_count()), 4)


def in_threads(work: Callable[[Item], Result], items: Collection[Item], worth: bool = True) -> list[Result]:
    """`[work(item) for item in items]`. Of several errors, that of the first item is raised."""
    if not worth or len(items) < 2 or threads() < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(work, items))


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
