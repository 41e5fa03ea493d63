"""One-to-one pairing among the pairs that passed a gate."""

import numpy as np
from numpy.typing import NDArray

PAIRS_AT_ONCE = 1000


def near_pairs(first: NDArray, second: NDArray, radius: NDArray | float) -> tuple[NDArray, NDArray]:
    """The indices of every point of `first` and of `second` that lie within `radius` (of each of `first`)."""
    from scipy.spatial import KDTree

    near = KDTree(second).query_ball_point(first, radius)
    counts = [len(each) for each in near]
    return np.repeat(np.arange(len(first)), counts), np.concatenate([[], *near]).astype(int)


def best_pairing(first: NDArray, second: NDArray, gain: NDArray) -> NDArray:
    """Of the pairs (`first[i]`, `second[i]`), the `i` that have the greatest sum of `gain` and use nothing twice."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    pairs = np.flatnonzero(gain > 0)
    if not len(pairs):
        return pairs
    # The solver's time grows with the square of what it is given, so groups that share nothing are solved apart.
    row, col = first[pairs], second[pairs] + first.max() + 1
    group = connected_components(csr_array((gain[pairs], (row, col)), (col.max() + 1,) * 2), directed=False)[1][row]
    part = (np.cumsum(np.bincount(group)) // PAIRS_AT_ONCE)[group]
    order = np.argsort(part, kind="stable")
    parts = np.split(pairs[order], np.flatnonzero(np.diff(part[order])) + 1)
    return np.sort(np.concatenate([each[_solved(first[each], second[each], gain[each])] for each in parts]))


def _solved(first: NDArray, second: NDArray, gain: NDArray) -> NDArray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    row, col = (np.unique(each, return_inverse=True)[1] for each in (first, second))
    rows, cols, top = row.max() + 1, col.max() + 1, gain.max() + 1
    alone = np.arange(rows)  # each has a column of its own, in which it stays unpaired
    costs = csr_array((np.r_[top - gain, np.full(rows, top)], (np.r_[row, alone], np.r_[col, cols + alone])))
    return np.asarray(min_weight_full_bipartite_matching(costs)[1][row] == col)
