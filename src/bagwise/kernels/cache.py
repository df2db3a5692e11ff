"""Matrices between bags, remembered by content so that a search need not compute them again.

A search clones its estimator and scales each fold anew for every candidate, so nothing but the
numbers themselves shows that two fits have the same bags.
"""

import hashlib
import os
from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from bagwise.bags import Bags

MAX_BYTES = 2**28
"""The least recently used matrices go when all of them together take more."""
_ENTRY_BYTES = 2**12
"""Charged for each matrix besides its numbers, which bounds the number of tiny ones."""


class _Cache:
    def __init__(self) -> None:
        self.matrices: OrderedDict[Hashable, np.ndarray] = OrderedDict()
        self.n_bytes = 0
        self.lock = Lock()
        self.key_locks: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()

    def get(self, key: Hashable, compute: Callable[[], np.ndarray]) -> np.ndarray:
        with self.lock:
            key_lock = self.key_locks.setdefault(key, Lock())
        # Threads that want the same matrix wait for the first; others do not.
        with key_lock:
            with self.lock:
                if key in self.matrices:
                    self.matrices.move_to_end(key)
                    return self.matrices[key]
            matrix = compute()
            matrix.flags.writeable = False
            if matrix.nbytes + _ENTRY_BYTES <= MAX_BYTES:
                self._add(key, matrix)
            return matrix

    def _add(self, key: Hashable, matrix: np.ndarray) -> None:
        with self.lock:
            self.matrices[key] = matrix
            self.n_bytes += matrix.nbytes + _ENTRY_BYTES
            while self.n_bytes > MAX_BYTES:
                self.n_bytes -= self.matrices.popitem(last=False)[1].nbytes + _ENTRY_BYTES


_cache = _Cache()


def remembered(compute: Callable[[], np.ndarray], *depends_on: Any) -> np.ndarray:
    """``compute()`` as a read-only array, or its last result for equal bags and settings.

    Estimators name themselves in `depends_on`, so that none is timed on another's work.
    """
    key = tuple(_digest(part) if isinstance(part, Bags) else part for part in depends_on)
    return _cache.get(key, compute)


def clear_cache() -> None:
    """Forget the distances and kernels that `MILDMS` and `SetKernelSVM` have computed.

    They keep up to 256 MiB in each process. Call this to free the memory, or before timing a fit
    or a prediction on bags that the process has met before.
    """
    global _cache
    _cache = _Cache()


if hasattr(os, "register_at_fork"):  # A child could inherit a lock that no thread will release.
    os.register_at_fork(after_in_child=clear_cache)


def _digest(bags: Bags) -> Hashable:
    instances = bags.instances
    arrays = [instances]
    if sparse.issparse(instances):
        arrays = [instances.indptr, instances.indices, instances.data]
    digest = hashlib.sha256()
    for array in (bags.offsets, *arrays):
        digest.update(f"{array.dtype}{array.shape}".encode())
        for rows in gen_batches(len(array), 2**14) if len(array) else ():
            digest.update(np.ascontiguousarray(array[rows]).data)
    return instances.shape, digest.digest()
