"""Share independent pieces of work between the calling thread and some helpers."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of nearly equal length, at most `size`. Never none."""
    count = max(1, -(-length // size))
    return [slice(length * k // count, length * (k + 1) // count) for k in range(count)]


@cache
def helpers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork. They start on demand."""
    return ThreadPoolExecutor(max(4, os.cpu_count() or 1), "modalit")


def offer_to_helpers(work: Callable[[], None], count: int) -> list[Future[None]]:
    """Python closes every pool when the main thread returns. Other threads then work alone."""
    offers = []
    try:
        for _ in range(count):
            offers.append(helpers(os.getpid()).submit(work))
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
    return offers


def for_each(function: Callable[[Any], T], items: Sequence[Any], threads: int) -> list[T]:
    """`[function(item) for item in items]`, on up to `threads` threads, starting in order."""
    if threads == 1 or len(items) == 1:
        return [function(item) for item in items]
    waiting, results = deque(enumerate(items)), {}

    def work() -> None:
        while True:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            results[index] = function(item)

    try:
        offers = offer_to_helpers(work, min(threads, len(items)) - 1)
        work()
        for offer in offers:
            if not offer.cancel():  # a helper that has not begun is no longer needed
                offer.result()
    finally:
        waiting.clear()  # after Ctrl-C or an error, helpers take nothing more
    return [results[index] for index in range(len(items))]
