"""ASC with Gaussian noise in threaded Numba: scalar loops, cached row minima and union-find."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from .asc_numpy import NAMES

D2GREEDY, RDGREEDY, SG, SG3, EC = range(5)
FAR = np.float32(1e30)
compiled = numba.njit(nogil=True, fastmath=True, error_model="numpy")


def information(master: np.ndarray, sigma: float, trials: int, seed: int = 0) -> dict:
    """For each algorithm, the mean bits at each step for the pair and for chance: (2, n)."""
    threads = numba.get_num_threads()
    shares = [len(part) for part in np.array_split(range(trials), threads)]

    def run(random: np.random.Generator, share: int) -> np.ndarray:
        return _trials(master.astype(np.float32), np.float32(sigma), share, random)

    with ThreadPoolExecutor(threads) as pool:
        totals = sum(pool.map(run, np.random.default_rng(seed).spawn(threads), shares))
    return dict(zip(NAMES, totals / trials, strict=True))


@compiled
def _trials(master, sigma, trials, random):
    n = len(master)
    totals, graphs = np.zeros((5, 2, n)), np.zeros((3, n, n), np.float32)
    when, side = np.empty((3, n), np.int32), np.empty((3, n), np.bool_)
    merges = np.empty((3, n, 2), np.int32)
    less_one = np.log2(1 - 0.5 ** np.maximum(np.arange(n + 1), 1))
    for _ in range(trials):
        for g in range(2):
            for i in range(n):
                for j in range(i):
                    weight = master[i, j] + sigma * np.float32(random.standard_normal())
                    graphs[g, i, j] = graphs[g, j, i] = max(weight, np.float32(0))
        order, coins = random.permutation(n), random.random(n)
        for i in range(n):
            for j in range(n):
                graphs[2, i, j] = graphs[1, order[i], order[j]]
        heaviest = [_heaviest(graphs[g]) for g in range(3)]
        for kind in range(4):
            for g in range(3):
                _label(graphs[g], kind, heaviest[g], coins, when[g], side[g])
            for g in (1, 2):
                _labelling_bits(when[0], side[0], when[g], side[g], less_one, totals[kind, g - 1])
        for g in range(3):
            _contract(graphs[g].copy(), merges[g])
        for g in (1, 2):
            _contraction_bits(merges[0], merges[g], less_one, totals[EC, g - 1])
    return totals


@compiled
def _heaviest(graph):
    best, pair = np.float32(-1), (0, 1)
    for i in range(len(graph)):
        for j in range(i + 1, len(graph)):
            if graph[i, j] > best:
                best, pair = graph[i, j], (i, j)
    return pair


@compiled
def _label(graph, kind, seeds, coins, when, sides):
    n = len(graph)
    lead, after = np.zeros(n, np.float32), 0
    when[:] = n
    for t in range(n):
        seeded = kind >= SG and t < 2
        if seeded:
            v = seeds[t]
        elif kind == SG3:
            best, v = np.float32(-1), 0
            for u in range(n):
                if when[u] == n and abs(lead[u]) > best:
                    best, v = abs(lead[u]), u
        else:
            while when[after] < n:
                after += 1
            v = after
        side = t == 0 if seeded else lead[v] <= 0
        row = graph[v]
        if kind == RDGREEDY:
            later = row[v:].sum()
            add, drop = max(later - lead[v], 0), max(later + lead[v], 0)
            side = drop == 0 or coins[v] * (add + drop) < add
        sign = np.float32(1 if side else -1)
        for u in range(n):
            lead[u] += sign * row[u]
        when[v], sides[v] = t, side


@compiled
def _lightest(row, start):
    least, where = FAR, -1
    for u in range(start, len(row)):
        if row[u] < least:
            least, where = row[u], u
    return least, where


@compiled
def _contract(weights, merges):
    n = len(weights)
    low, partner = np.empty(n, np.float32), np.empty(n, np.int32)
    for v in range(n):
        low[v], partner[v] = _lightest(weights[v], v + 1)
    for t in range(n - 2):
        i = _lightest(low, 0)[1]
        j = partner[i]
        merges[t, 0], merges[t, 1] = i, j
        for u in range(n):
            weights[i, u] += weights[j, u]
        for u in range(n):
            weights[u, i] = weights[i, u]
        weights[:, j] = FAR
        low[j], partner[j] = FAR, -1
        for u in range(j):
            if partner[u] == i or partner[u] == j:
                low[u], partner[u] = _lightest(weights[u], u + 1)


@compiled
def _labelling_bits(when_a, side_a, when_b, side_b, less_one, total):
    n = len(when_a)
    clash, arrivals = np.full(6, n), np.zeros(n, np.int32)
    for v in range(n):
        same = int(side_a[v] == side_b[v])
        clash[same] = min(clash[same], max(when_a[v], when_b[v]))
        clash[2 + side_a[v]] = min(clash[2 + side_a[v]], when_a[v])
        clash[4 + side_b[v]] = min(clash[4 + side_b[v]], when_b[v])
        arrivals[min(when_a[v], when_b[v])] += 1
    free = n
    for t in range(max(clash[0], clash[1])):
        free -= arrivals[t]
        lone_a, lone_b = t < max(clash[2], clash[3]), t < max(clash[4], clash[5])
        power, lone = free + (t < min(clash[0], clash[1])), lone_a and lone_b
        if power or not lone:
            sizes = 2 * (n - 1 - t) + (int(lone_a) + int(lone_b)) * less_one[n - 1 - t]
            total[t] += n - 1 + less_one[n - 1] + power + lone * less_one[power] - sizes


@compiled
def _find(parent, v):
    while parent[v] != v:
        parent[v] = parent[parent[v]]
        v = parent[v]
    return v


@compiled
def _contraction_bits(first, second, less_one, total):
    n = len(first)
    parent, components = np.arange(n), n
    for t in range(1, n):
        if t <= n - 2:
            for merges in (first, second):
                a, b = _find(parent, merges[t - 1, 0]), _find(parent, merges[t - 1, 1])
                parent[b] = a
                components -= a != b
        if components == 1:
            break
        size, shared = max(n - t, 2) - 1, components - 1
        total[t] += (
            n - 1 + less_one[n - 1] + shared + less_one[shared] - 2 * (size + less_one[size])
        )
