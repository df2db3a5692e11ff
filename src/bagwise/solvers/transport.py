"""Exact optimal transport between uniform weights, for many pairs of bags at once.

For an m × n matrix of costs c, with m ≥ n, the problem is

    minimise Σ c_ij f_ij   subject to   f ≥ 0,   Σ_j f_ij = 1/m,   Σ_i f_ij = 1/n.

The method is the network simplex. A basis is a spanning tree of the rows and columns, in which
column j is node j and row i is node n + i. Three things are particular to this solver:

- It works in integers, so it needs no tolerance. Costs are rounded to 47 bits of the largest,
  which bounds the error of the result by 2⁻⁴⁷ of that cost.
- Each row supplies a crumb more than its share, and column 0 takes all the crumbs (Orden's
  perturbation). No arc of any basis is then empty, every pivot gains, and none can cycle.
- Only columns keep a price, since a row's follows from its parent's. A pivot thus takes time in
  proportion to the smaller bag, however large the other.

Indices are unsigned, which spares each access Numba's test for a negative one.
"""

from typing import Any

import numpy as np

from bagwise.solvers.jit import jit

MAX_SIZE = 2**14
"""With more rows or columns, a price could overflow."""

_COST_UNITS = 2.0**47
_FLOW_BITS = 20
"""A unit of flow is 2²⁰ crumbs, so that all crumbs together round to nothing."""
_FAR = 2**62
_CANCELLED = 1e-4
"""A squared distance below this share of ‖x‖² + ‖z‖² has lost four digits or more."""
_index: Any = np.uint64


@jit
def distances_from_products(
    products: np.ndarray, left_norms: np.ndarray, right_norms: np.ndarray
) -> int:
    """Turn each x·z into ‖x − z‖ in place, given the squared norms.

    Where cancellation would spoil the result, it writes −1. It returns how often it did.
    """
    n_spoilt = 0
    for i in range(products.shape[0]):
        left_norm = left_norms[i]
        for j in range(products.shape[1]):
            norms = left_norm + right_norms[j]
            squared = norms - 2 * products[i, j]
            is_spoilt = squared < _CANCELLED * norms
            distance = np.sqrt(abs(squared))
            products[i, j] = -1.0 if is_spoilt else distance
            n_spoilt += is_spoilt
    return n_spoilt


def solve_pairs(
    costs: np.ndarray, left_offsets: np.ndarray, right_offsets: np.ndarray, out: np.ndarray
) -> int:
    """Fill each NaN in `out` with the least cost of transport between that pair of bags.

    Parameters
    ----------
    costs : float64 array of shape (n_left_instances, n_right_instances)
        Finite and not negative.
    left_offsets, right_offsets : arrays of shape (n_left + 1,) and (n_right + 1,)
        They cut the rows and the columns of `costs` into bags of 1 to `MAX_SIZE` instances.
    out : contiguous float64 array of shape (n_left, n_right)

    Returns
    -------
    int
        The number of pivots made.
    """
    m, n = int(np.diff(left_offsets).max()), int(np.diff(right_offsets).max())
    return _solve_pairs(
        costs.ravel(),
        left_offsets,
        right_offsets,
        out,
        np.empty(m * n, np.int64),
        np.empty((5, m + n), np.uint32),
        np.empty((3, m + n), np.int64),
    )


@jit
def _solve_pairs(
    costs: np.ndarray,
    left_offsets: np.ndarray,
    right_offsets: np.ndarray,
    out: np.ndarray,
    rounded: np.ndarray,
    links: np.ndarray,
    amounts: np.ndarray,
) -> int:
    # For each node: its parent, and the flow and cost on the arc to it.
    parent, flow, arc_cost = links[0], amounts[0], amounts[1]
    # For each column: its price and depth. In `order`, a column comes after its ancestors.
    price, depth, order, spare, is_placed = amounts[2], links[1], links[2], links[3], links[4]
    is_placed[:] = 0
    width = right_offsets[-1]
    n_pivots = 0
    for left in range(out.shape[0]):
        for right in range(out.shape[1]):
            if not np.isnan(out[left, right]):
                continue
            corner = left_offsets[left] * width + right_offsets[right]
            m, row_step = left_offsets[left + 1] - left_offsets[left], width
            n, column_step = right_offsets[right + 1] - right_offsets[right], 1
            if m < n:
                m, n, row_step, column_step = n, m, column_step, row_step
            _round_costs(costs, corner, row_step, column_step, m, n, rounded, price)
            _first_tree(rounded, m, n, parent, flow, arc_cost, price, order)
            row = 0
            while True:
                _set_prices(n, parent, arc_cost, order, price, depth)
                i, j, row = _entering_arc(rounded, m, n, row, parent, arc_cost, price)
                if i < 0:
                    break
                cost = rounded[_index(i * n + j)]
                lowest = _pivot(_index(n + i), _index(j), cost, parent, flow, arc_cost, depth)
                _reorder(lowest, n, parent, order, spare, is_placed)
                n_pivots += 1
            out[left, right] = _total_cost(costs, corner, row_step, column_step, m, n, parent, flow)
    return n_pivots


@jit
def _round_costs(
    costs: np.ndarray,
    corner: int,
    row_step: int,
    column_step: int,
    m: int,
    n: int,
    rounded: np.ndarray,
    price: np.ndarray,
) -> None:
    """Copy one pair's costs as integers, and price each column at its mean cost."""
    largest = 1e-200
    for i in range(m):
        for j in range(n):
            largest = max(largest, costs[_index(corner + i * row_step + j * column_step)])
    scale = _COST_UNITS / largest
    for j in range(n):
        price[j] = 0
    for i in range(m):
        for j in range(n):
            cost = np.int64(scale * costs[_index(corner + i * row_step + j * column_step)])
            rounded[_index(i * n + j)] = cost
            price[j] += cost
    for j in range(n):
        price[j] = np.int64(price[j] * (1 / m))


@jit
def _first_tree(
    rounded: np.ndarray,
    m: int,
    n: int,
    parent: np.ndarray,
    flow: np.ndarray,
    arc_cost: np.ndarray,
    price: np.ndarray,
    order: np.ndarray,
) -> None:
    """Let each row in turn fill the open columns that are cheapest for it, given their prices.

    Each shipment uses up a row or a column, which becomes the child of the other. The column
    that is filled last is the root, and its own parent.
    """
    for j in range(n):
        flow[j] = m << _FLOW_BITS
    flow[0] += m
    n_open = n
    for i in range(m):
        supply = (n << _FLOW_BITS) + 1
        while True:
            least, column = _FAR, _index(0)
            for j in range(n):
                reduced = rounded[_index(i * n + j)] - price[j]
                column = _index(j) if reduced < least else column
                least = min(least, reduced)
            cost = rounded[_index(i * n) + column]
            if supply <= flow[column]:
                row = _index(n + i)
                parent[row], flow[row], arc_cost[row] = column, supply, cost
                flow[column] -= supply
                break
            supply -= flow[column]
            parent[column], arc_cost[column], price[column] = n + i, cost, -_FAR
            n_open -= 1
            order[_index(n_open)] = column
    order[0] = parent[column] = column


@jit
def _set_prices(
    n: int,
    parent: np.ndarray,
    arc_cost: np.ndarray,
    order: np.ndarray,
    price: np.ndarray,
    depth: np.ndarray,
) -> None:
    """Price the columns so that each row is indifferent between those that it supplies."""
    price[order[0]] = depth[order[0]] = 0
    for position in range(1, n):
        column = order[_index(position)]
        row = parent[column]
        above = parent[row]
        price[column] = price[above] + arc_cost[column] - arc_cost[row]
        depth[column] = depth[above] + 1


@jit
def _entering_arc(
    rounded: np.ndarray,
    m: int,
    n: int,
    row: int,
    parent: np.ndarray,
    arc_cost: np.ndarray,
    price: np.ndarray,
) -> tuple[int, int, int]:
    """Search blocks of rows, from `row` on, for the arc that saves most.

    It gives the arc's row and column, or −1 if the tree is optimal, and the row to go on from.
    """
    best_saving, best_row, best_least = 0, -1, 0
    for n_searched in range(1, m + 1):
        least = _FAR
        for j in range(n):
            least = min(least, rounded[_index(row * n + j)] - price[j])
        node = _index(n + row)
        saving = arc_cost[node] - price[parent[node]] - least
        best_row = row if saving > best_saving else best_row
        best_least = least if saving > best_saving else best_least
        best_saving = max(best_saving, saving)
        row = row + 1 if row + 1 < m else 0
        if n_searched % 8 == 0 and best_saving > 0:
            break
    column = 0
    if best_saving > 0:
        for j in range(n):
            is_least = rounded[_index(best_row * n + j)] - price[j] == best_least
            column = max(column, j if is_least else 0)
    return best_row, column, row


@jit
def _pivot(
    row: Any,
    column: Any,
    cost: int,
    parent: np.ndarray,
    flow: np.ndarray,
    arc_cost: np.ndarray,
    depth: np.ndarray,
) -> Any:
    """Bring an arc into the tree, and drop the one that this empties. Gives the node cut off."""
    # The cycle closes where the paths from the arc's ends meet, which may be at a row.
    one, one_below = _index(parent[row]), row
    other, other_below = column, column
    while one != other:
        if depth[one] > depth[other]:
            one_below = _index(parent[one])
            one = _index(parent[one_below])
        else:
            other_below = _index(parent[other])
            other = _index(parent[other_below])
    apex = one_below if one_below == other_below else one

    # From either end, the first arc and every second one after it lose flow.
    amount, cut, inside = _FAR, row, row
    for end in (row, column):
        node = end
        while node != apex:
            if flow[node] < amount:
                amount, cut, inside = flow[node], node, end
            node = _index(parent[node])
            if node != apex:
                node = _index(parent[node])
    for end in (row, column):
        node, change = end, -amount
        while node != apex:
            flow[node] += change
            node, change = _index(parent[node]), -change

    # The part cut off now hangs from the new arc, so the path between the two turns round.
    node, above = inside, column if inside == row else row
    while above != cut:
        below = _index(parent[node])
        parent[node] = above
        flow[node], amount = amount, flow[node]
        arc_cost[node], cost = cost, arc_cost[node]
        node, above = below, node
    return cut


@jit
def _reorder(
    lowest: Any,
    n: int,
    parent: np.ndarray,
    order: np.ndarray,
    spare: np.ndarray,
    is_placed: np.ndarray,
) -> None:
    """Move the columns from the root down to `lowest` to the front; no others changed parent."""
    column = lowest if lowest < _index(n) else _index(parent[lowest])
    n_moved = 0
    while not is_placed[column]:
        is_placed[column] = 1
        spare[_index(n_moved)] = column
        n_moved += 1
        column = _index(parent[parent[column]])
    free = n - 1
    for position in range(n - 1, 0, -1):
        column = order[_index(position)]
        order[_index(free)] = column
        free -= 1 - is_placed[column]
    for position in range(n_moved):
        column = spare[_index(n_moved - 1 - position)]
        order[position] = column
        is_placed[column] = 0


@jit
def _total_cost(
    costs: np.ndarray,
    corner: int,
    row_step: int,
    column_step: int,
    m: int,
    n: int,
    parent: np.ndarray,
    flow: np.ndarray,
) -> float:
    """The cost of the tree's flow, without the crumbs and with the costs as they were given."""
    half = 1 << (_FLOW_BITS - 1)
    total = 0.0
    for i in range(m):
        row = _index(n + i)
        cost = costs[_index(corner + i * row_step + parent[row] * column_step)]
        total += ((flow[row] + half) >> _FLOW_BITS) * cost
    for j in range(n):
        if parent[j] != j:
            cost = costs[_index(corner + (parent[j] - n) * row_step + j * column_step)]
            total += ((flow[j] + half) >> _FLOW_BITS) * cost
    return total / (m * n)
