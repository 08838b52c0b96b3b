"""Spreading work over the cores. It pays only for work that releases the GIL: NumPy, Arrow and kernels."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # for work on tables, more do not pay


def threads() -> int:
    """How many threads work on a table: one for each core that this process may run on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], worth: bool = True, *, count: int | None = None
) -> list[Result]:
    """`[work(item) for item in items]`, on `count` threads, or on this one alone if it is not `worth` more.

    Items start in order, so put long ones first. After an error no further item starts, and of several errors
    that of the first item is raised. The calling thread works too, so calls may nest, and Ctrl-C waits only
    for the items under way.
    """
    if not worth:
        return list(map(work, items))
    count = count or threads()
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def work_through() -> None:
        while taken := _take(waiting):
            position, item = taken
            try:
                results[position] = work(item)
            except Exception as error:
                errors[position] = error
                waiting.clear()

    others = [_pool(count - 1).submit(work_through) for _ in range(min(count, len(waiting)) - 1)]
    try:
        work_through()
    finally:
        waiting.clear()
        # Waiting for one that has not started could deadlock, when every thread is in a nested call.
        started = [other for other in others if not other.cancel()]
        wait(started)
    for other in started:
        other.result()
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(results))]


def ahead(
    work: Callable[[Item], Result], items: Iterable[Item], count: int = 1
) -> Generator[Result, None, None]:
    """`map(work, items)`, with the next `count` results made on as many threads while this one is used."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(count) as workers:
        for item in items:
            pending.append(workers.submit(work, item))
            if len(pending) > count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def alongside(consume: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Consumes the items in order, each while the next is being made."""
    for _ in ahead(consume, items):
        pass


def _take(waiting: deque[Item]) -> Item | None:
    """Another thread may take the last item between a test for emptiness and `popleft`."""
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, thread_name_prefix="kb")


if hasattr(os, "register_at_fork"):  # a forked child inherits the pool but none of its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
