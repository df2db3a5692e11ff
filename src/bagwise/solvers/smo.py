"""The compiled passes of the SVM solver; `svm.py` states the problem and drives them.

With β = α∘y and the residual F = y − Kβ, a step raises one β_i and lowers one β_j. β_i can
*rise* if it is positive and below its cap, or negative with α_i > 0. β_j can *fall* if it is
positive with α_j > 0, or negative in a group that has room or that also holds i. The solution
is optimal when no such pair has F_i > F_j.

The loops over all variables have no branches, so that they vectorise. Non-negative float32
values sort as their bits do, so an arg-max is one integer maximum over keys that carry the
index in their low bits.
"""

import numpy as np

from bagwise.solvers.jit import jit

MAX_WORKING_SET = 4096
_INDEX_BITS = MAX_WORKING_SET - 1
_FULL = 1e-11
"""A group is full when this share of its cap is left, which is rounding."""


@jit
def measure_violations(
    scores: np.ndarray,
    points: np.ndarray,
    signs: np.ndarray,
    alpha: np.ndarray,
    offsets: np.ndarray,
    caps: np.ndarray,
    residuals: np.ndarray,
    room: np.ndarray,
    rise: np.ndarray,
    fall: np.ndarray,
    is_free: np.ndarray,
) -> tuple[float, int, int]:
    """Give the largest violation F_i − F_j and its pair, and fill the last five arguments.

    `rise` and `fall` are each variable's violation with its best partner. `is_free` marks the
    variables that are not held at a bound.
    """
    high, low, top, bottom = -np.inf, np.inf, 0, 0
    for group in range(len(caps)):
        left = caps[group]
        for v in range(offsets[group], offsets[group + 1]):
            left -= alpha[v]
        room[group] = left if left > _FULL * caps[group] else 0.0
        for v in range(offsets[group], offsets[group + 1]):
            residual = signs[v] - scores[points[v]]
            residuals[v] = residual
            if residual > high and (room[group] if signs[v] > 0 else alpha[v]) > 0:
                high, top = residual, v
            if residual < low and (alpha[v] if signs[v] > 0 else room[group]) > 0:
                low, bottom = residual, v

    gap = high - low
    for group in range(len(caps)):
        first, stop, has_room = offsets[group], offsets[group + 1], room[group] > 0
        if stop - first == 1:
            can_rise = has_room if signs[first] > 0 else alpha[first] > 0
            can_fall = alpha[first] > 0 if signs[first] > 0 else has_room
            rise[first] = residuals[first] - low if can_rise else -np.inf
            fall[first] = high - residuals[first] if can_fall else -np.inf
            is_free[first] = can_rise and can_fall
            continue
        inner_high, inner_top, inner_bottom, n_active = -np.inf, first, first, 0
        for v in range(first, stop):
            if residuals[v] < residuals[inner_bottom]:
                inner_bottom = v
            if alpha[v] > 0:
                n_active += 1
                if residuals[v] > inner_high:
                    inner_high, inner_top = residuals[v], v
        inner_gap = inner_high - residuals[inner_bottom]
        if inner_gap > gap:
            gap, top, bottom = inner_gap, inner_top, inner_bottom
        for v in range(first, stop):
            is_active = alpha[v] > 0
            rise[v] = residuals[v] - min(low, residuals[inner_bottom]) if is_active else -np.inf
            fall[v] = (high if has_room else inner_high) - residuals[v]
            is_free[v] = is_active and (has_room or n_active > 1 or inner_gap > 0)
        if fall[inner_bottom] > 0:
            # Each group's worst goes first, so that one large bag cannot fill the working set.
            fall[inner_bottom] += 2 * gap
    return gap, top, bottom


@jit
def optimise(
    gram: np.ndarray,
    slots: np.ndarray,
    chosen: np.ndarray,
    all_residuals: np.ndarray,
    all_signs: np.ndarray,
    all_groups: np.ndarray,
    all_alpha: np.ndarray,
    room: np.ndarray,
    scratch: np.ndarray,
    tol: float,
    max_steps: int,
) -> int:
    """Take SMO steps among the `chosen` variables, in place, until none violates by `tol`.

    `chosen` is sorted, and ``gram[slots[s], slots[t]]`` is the kernel between its members s and
    t. Returns the number of steps.
    """
    n = len(chosen)
    rows = scratch[: n * n].reshape(n, n)
    has_row = np.zeros(n, np.bool_)
    residuals, diagonal = np.empty(n, gram.dtype), np.empty(n, gram.dtype)
    can_rise, can_fall = np.empty(n, gram.dtype), np.empty(n, gram.dtype)
    alpha, signs = np.empty(n), np.empty(n)
    groups, firsts, stops = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    shared, n_shared = np.empty(n, np.int64), 0
    # Scalars pass through here to take the kernel's precision; float64 would halve the speed.
    narrow = np.empty(3, gram.dtype)
    narrow[2] = 1e-12

    for t in range(n):
        v = chosen[t]
        alpha[t], signs[t], groups[t] = all_alpha[v], all_signs[v], all_groups[v]
        diagonal[t] = gram[slots[t], slots[t]]
        firsts[t] = firsts[t - 1] if t > 0 and groups[t] == groups[t - 1] else t
        if firsts[t] == t - 1:
            shared[n_shared] = t - 1
            n_shared += 1
    i, high = 0, -np.inf
    for t in range(n - 1, -1, -1):
        stops[t] = stops[t + 1] if t < n - 1 and groups[t] == groups[t + 1] else t + 1
        _mark(t, signs[t], alpha[t], room[groups[t]], can_rise, can_fall)
        if can_rise[t] and all_residuals[chosen[t]] > high:
            i, high = t, all_residuals[chosen[t]]
    if high == -np.inf:
        return 0
    for t in range(n):
        residuals[t] = all_residuals[chosen[t]] - high

    # Steps between groups alternate with sweeps for steps within each full group.
    steps, sweep, steps_at_sweep, gap, top = 0, n_shared, -1, np.inf, i
    sweep_interval = 8 + n_shared
    while steps < max_steps:
        if sweep < n_shared:
            first = shared[sweep]
            sweep += 1
            if room[groups[first]] > 0:
                continue
            i, j = _pair_within(first, stops[first], residuals, alpha)
            if residuals[i] - residuals[j] <= max(tol, 0.5 * gap):
                continue
            _gather(i, gram, slots, rows, has_row)
        else:
            i = top
            _gather(i, gram, slots, rows, has_row)
            j, gap = _best_partner(i, rows[i], residuals, diagonal, can_fall, narrow[2])
            if gap <= tol or (n_shared and steps - steps_at_sweep >= sweep_interval):
                if steps == steps_at_sweep:
                    break
                sweep, steps_at_sweep = 0, steps
                continue
        _gather(j, gram, slots, rows, has_row)

        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * rows[i, j], 1e-12)
        step = (np.float64(residuals[i]) - residuals[j]) / curvature
        group_i, group_j = groups[i], groups[j]
        step = min(step, room[group_i] if signs[i] > 0 else alpha[i])
        if group_i != group_j:
            step = min(step, alpha[j] if signs[j] > 0 else room[group_j])
        for t, change in ((i, signs[i] * step), (j, -signs[j] * step)):
            alpha[t] = _snap(alpha[t] + change, change)
            group, was_full = groups[t], room[groups[t]] == 0
            if group_i != group_j:
                room[group] = _snap(room[group] - change, -change)
            whole_group = was_full != (room[group] == 0)
            for member in range(firsts[t], stops[t]) if whole_group else range(t, t + 1):
                _mark(member, signs[member], alpha[member], room[group], can_rise, can_fall)

        # Only differences of residuals matter. Holding F_j at 0 keeps them precise in float32.
        narrow[0] = step
        narrow[1] = residuals[j] - step * (rows[i, j] - rows[j, j])
        top = _update(rows[i], rows[j], narrow[0], narrow[1], residuals, can_rise, j)
        steps += 1

    for t in range(n):
        all_alpha[chosen[t]] = alpha[t]
    return steps


@jit
def _mark(
    t: int, sign: float, alpha: float, room: float, can_rise: np.ndarray, can_fall: np.ndarray
) -> None:
    can_rise[t] = (room if sign > 0 else alpha) > 0
    can_fall[t] = (alpha if sign > 0 else room) > 0


@jit
def _snap(value: float, change: float) -> float:
    """Zero, if all that a decrease left is rounding."""
    return 0.0 if value <= -1e-12 * change else value


@jit
def _gather(
    t: int, gram: np.ndarray, slots: np.ndarray, rows: np.ndarray, has_row: np.ndarray
) -> None:
    """Copy a variable's kernel row next to the others, the first time that it is needed."""
    if not has_row[t]:
        has_row[t] = True
        source, target = gram[slots[t]], rows[t]
        for s in range(len(slots)):
            target[s] = source[np.uint64(slots[s])]


@jit
def _pair_within(
    first: int, stop: int, residuals: np.ndarray, alpha: np.ndarray
) -> tuple[int, int]:
    i, j = -1, first
    for t in range(first, stop):
        if alpha[t] > 0 and (i < 0 or residuals[t] > residuals[i]):
            i = t
        if residuals[t] < residuals[j]:
            j = t
    return j if i < 0 else i, j


@jit
def _key(value: float, index: int) -> np.int32:
    return np.int32((np.float32(value).view(np.int32) & ~_INDEX_BITS) | np.int32(index))


@jit
def _best_partner(
    i: int,
    row: np.ndarray,
    residuals: np.ndarray,
    diagonal: np.ndarray,
    can_fall: np.ndarray,
    least_curvature: float,
) -> tuple[int, float]:
    """The j that gains most with i (Fan, Chen and Lin 2005), and the largest violation with i."""
    residual, own = residuals[i], diagonal[i]
    best, widest = np.int32(0), np.int32(0)
    for t in range(len(residuals)):
        slope = (residual - residuals[t]) * can_fall[t]
        curvature = own + diagonal[t] - row[t] - row[t]
        curvature = curvature if curvature > least_curvature else least_curvature
        best = max(best, _key(slope * abs(slope) / curvature, t))
        widest = max(widest, np.float32(slope).view(np.int32))
    return best & _INDEX_BITS, float(np.int32(widest).view(np.float32))  # type: ignore[return-value]


@jit
def _update(
    row_i: np.ndarray,
    row_j: np.ndarray,
    step: float,
    shift: float,
    residuals: np.ndarray,
    can_rise: np.ndarray,
    j: int,
) -> int:
    """Apply a step to the residuals, and find the highest that can rise, which j now can."""
    best = np.int32(0)
    for t in range(len(residuals)):
        residual = residuals[t] - (step * (row_i[t] - row_j[t]) + shift)
        residuals[t] = residual
        best = max(best, _key(residual * can_rise[t], t))
    return int(best & _INDEX_BITS) if best > _INDEX_BITS else j
