"""Spread boosters over workers, show their progress, and stop them on Ctrl-C."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

T = TypeVar("T")


def count_threads(n_jobs: int | None) -> int:
    """None means every core, or the share that an outer pool of processes has left to this one."""
    if n_jobs is None:
        share = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, min(cpu_count(), int(share))) if share.isdigit() else cpu_count()
    return min(cpu_count(), n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs))


@cache
def native_pools() -> ThreadpoolController:
    """The BLAS libraries alone: restoring a limit writes to every library of its controller."""
    return ThreadpoolController().select(user_api="blas")


class OneBlasThread:
    """Hold BLAS to one thread, since a sum that it splits would depend on their number.

    OpenBLAS has one limit for the whole process, so fits that overlap would each put back the
    limit that another had set. Instead the first sets it and the last lifts it. threadpoolctl lets
    only the thread that set a limit lift it, so a thread of its own does both.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                held, self._done = threading.Event(), threading.Event()
                self._keeper = threading.Thread(
                    target=self._keep, args=(held, self._done), name="modalit-blas", daemon=True
                )
                self._keeper.start()
                try:
                    held.wait()
                except BaseException:  # Ctrl-C
                    self._done.set()
                    raise
            self._users += 1

    @staticmethod
    def _keep(held: threading.Event, done: threading.Event) -> None:
        try:
            with native_pools().limit(limits=1):
                held.set()
                done.wait()
        finally:
            held.set()

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._done.set()
                self._keeper.join()


ONE_BLAS_THREAD = OneBlasThread()


def spread(function: Callable[..., T], jobs: Sequence[tuple[Any, ...]], workers: int) -> list[T]:
    """Call `function(*job)` for each job: in threads, or on the joblib backend the user has set."""
    n_jobs = max(workers, effective_n_jobs(None))
    with ONE_BLAS_THREAD, native_pools().limit(limits=1):  # MKL has a limit for each thread
        pool = Parallel(n_jobs=min(n_jobs, max(1, len(jobs))), prefer="threads", batch_size=1)
        return pool(delayed(function)(*job) for job in jobs)


class Progress:
    """Counts the rounds of one fit. After `close`, a thread that still counts is stopped."""

    def __init__(self, verbose: bool = False) -> None:
        self.closed, self._lock, self._bar = False, threading.Lock(), None
        if verbose:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=0, desc="ModaBoost", unit=" rounds")

    def expect(self, rounds: int) -> None:
        """Announce rounds to come, or with a negative number withdraw some."""
        if self._bar is not None:
            with self._lock:
                self._bar.total += rounds

    def tick(self) -> None:
        if self.closed:
            raise InterruptedError("The fit was stopped.")
        if self._bar is not None:
            with self._lock:
                self._bar.update()

    def close(self) -> None:
        self.closed = True
        if self._bar is not None:
            self._bar.total = self._bar.n
            self._bar.close()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Progress, ()  # another process has no bar to move
