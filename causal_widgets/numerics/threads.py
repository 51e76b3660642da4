"""Thread counts. Work is split into tasks that each use one thread, so results never depend on
how many threads there are."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0


def thread_count() -> int:
    """The usable cores, or fewer if OMP_NUM_THREADS or NUMBA_NUM_THREADS says so."""
    from joblib import cpu_count

    settings = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([cpu_count(), *(int(text) for text in settings if text.isdigit())]))


def threads_for(tasks: int) -> int:
    """How many threads to give some tasks of like size.

    Five tasks on two threads leave a core idle for the last; on three threads, the cores share
    the odd one. That is done only when all the cores are ours anyway.
    """
    from joblib import cpu_count

    threads = thread_count()
    return threads + (tasks % threads if threads == cpu_count() and tasks < 4 * threads else 0)


@cache
def _pools(module: str) -> ThreadpoolController:
    import_module(module)  # a controller sees only the libraries that are loaded
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread. The setting is process-wide, so the last user restores it."""
    global _blas_users
    with _lock:
        if not _blas_users:
            _blas_limit.enter_context(_pools("scipy.linalg").limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


def serial_openmp() -> AbstractContextManager[object]:
    """Keep scikit-learn's compiled loops on the calling thread."""
    return _pools("sklearn.ensemble").select(user_api="openmp").limit(limits=1)
