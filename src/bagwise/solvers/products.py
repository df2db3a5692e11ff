"""Compiled products on chosen rows, where NumPy and SciPy would first copy those rows."""

import numpy as np

from bagwise.solvers.jit import jit


@jit
def add_rows(
    total: np.ndarray, rows: np.ndarray, slots: np.ndarray, coef: np.ndarray, first: int, stop: int
) -> None:
    """``total += coef @ rows[slots]`` over the columns `first` to `stop`, summed in float64."""
    part, whole = total[first:stop], len(slots) // 4 * 4
    for s in range(0, whole, 4):
        a, b = rows[slots[s], first:stop], rows[slots[s + 1], first:stop]
        c, d = rows[slots[s + 2], first:stop], rows[slots[s + 3], first:stop]
        p, q, r, u = coef[s], coef[s + 1], coef[s + 2], coef[s + 3]
        for t in range(len(part)):
            part[t] += (p * a[t] + q * b[t]) + (r * c[t] + u * d[t])
    for s in range(whole, len(slots)):
        a, p = rows[slots[s], first:stop], coef[s]
        for t in range(len(part)):
            part[t] += p * a[t]


@jit
def add_sparse_rows(
    total: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    rows: np.ndarray,
    coef: np.ndarray,
) -> None:
    """``total += coef @ X[rows]``, for X in CSR."""
    for s in range(len(rows)):
        for k in range(indptr[rows[s]], indptr[rows[s] + 1]):
            total[indices[k]] += coef[s] * data[k]


@jit
def sparse_dots(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    n_features: int,
    left: np.ndarray,
    right: np.ndarray,
    out: np.ndarray,
) -> None:
    """``out = X[left] @ X[right].T``, for X in CSR, through an index of `right` by feature."""
    ends = np.zeros(n_features + 2, np.int64)
    for row in right:
        for k in range(indptr[row], indptr[row + 1]):
            ends[indices[k] + 2] += 1
    for feature in range(n_features):
        ends[feature + 2] += ends[feature + 1]
    owners, values = np.empty(ends[-1], np.uint32), np.empty(ends[-1], out.dtype)
    for t in range(len(right)):
        for k in range(indptr[right[t]], indptr[right[t] + 1]):
            place = ends[indices[k] + 1]
            owners[place], values[place] = t, data[k]
            ends[indices[k] + 1] += 1
    for s in range(len(left)):
        target = out[s]
        target[:] = 0
        for k in range(indptr[left[s]], indptr[left[s] + 1]):
            for place in range(np.uint64(ends[indices[k]]), np.uint64(ends[indices[k] + 1])):
                target[owners[place]] += data[k] * values[place]


@jit
def rbf_from_dots(dots: np.ndarray, gamma: float, left: np.ndarray, right: np.ndarray) -> None:
    """Turn float32 x·z into exp(−γ‖x − z‖²), in place, given each side's γ‖x‖².

    NumPy would need five passes, and the C library's exp does not vectorise. Here exp(x) is
    2^n exp(r), with n put straight into a float's exponent and a series for the small r.
    """
    single = np.float32
    scale = single(2 * gamma)
    for s in range(len(left)):
        row, own = dots[s], left[s]
        for t in range(len(right)):
            x = scale * row[t] - own - right[t]
            x = x if x > single(-40) else single(-40)
            x = x if x < single(0) else single(0)
            n = np.rint(x * single(1 / np.log(2)))
            r = x - n * single(np.log(2))
            tail = single(1 / 24) + r * (single(1 / 120) + r * single(1 / 720))
            head = single(0.5) + r * single(1 / 6)
            series = single(1) + r + (r * r) * (head + (r * r) * tail)
            row[t] = series * np.int32((np.int32(n) + 127) << 23).view(np.float32)
