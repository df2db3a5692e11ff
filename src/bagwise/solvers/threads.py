"""Threads whose number cannot change a result.

BLAS rounds differently with each number of threads, and an alternating search can turn a last
digit into another local minimum. So while a fit runs, BLAS gets one thread, and the threads that
it had share out tiles of a fixed size. Limits such as OMP_NUM_THREADS still apply.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


class _Loan:
    """BLAS's limit holds for the whole process, so concurrent fits share one loan."""

    lock = Lock()
    n_borrowers = 0
    pool: ThreadPoolExecutor | None = None
    undo = ExitStack()


@contextmanager
def borrowed_threads() -> Iterator[None]:
    """Within this, BLAS runs on the calling thread, and `map_tiles` has its other threads."""
    with _Loan.lock:
        if _Loan.n_borrowers == 0:
            n_threads = max((each.num_threads for each in _blas().lib_controllers), default=1)
            _Loan.undo.enter_context(_blas().limit(limits=1))
            if n_threads > 1:
                _Loan.pool = _Loan.undo.enter_context(ThreadPoolExecutor(n_threads))
        _Loan.n_borrowers += 1
    try:
        yield
    finally:
        with _Loan.lock:
            _Loan.n_borrowers -= 1
            if _Loan.n_borrowers == 0:
                _Loan.pool = None
                _Loan.undo.close()


def map_tiles(function: Callable[[slice], Result], length: int, tile: int) -> list[Result]:
    """Call `function` on even slices of at most `tile`, in borrowed threads if there are any."""
    count = -(-length // max(tile, 1))
    tiles = [slice(length * k // count, length * (k + 1) // count) for k in range(count)]
    pool = _Loan.pool
    return list(map(function, tiles) if pool is None or count < 2 else pool.map(function, tiles))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
