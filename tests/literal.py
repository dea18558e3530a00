"""The papers' formulas and the slides' algorithms, written as plainly as possible."""

from itertools import combinations, product

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels

import jaxgreedy as jg

SMOOTHNESS = {jg.Matern12: 0.5, jg.Matern32: 1.5, jg.Matern52: 2.5, jg.RBF: np.inf}


def kernel_matrix(kernel, points):
    """Of (n, d) points, with scikit-learn's kernels."""
    if type(kernel) in SMOOTHNESS:
        return kernel.variance * kernels.Matern(kernel.length, nu=SMOOTHNESS[type(kernel)])(points)
    parts = [kernel_matrix(part, points) for part in kernel.parts]
    if type(kernel).__name__ == "Sum":
        return np.sum(parts, axis=0)
    return getattr(kernel, "factor", 1) * np.prod(parts, axis=0)


def covariance(model):
    """Of the noisy readings on a model's support."""
    points = model.sites.positions(model.support).T
    noise = model.noise * np.eye(len(points))
    if isinstance(model, jg.GaussianProcess):
        return kernel_matrix(model.kernel, points) + noise
    C = model.factor.T @ model.factor + np.diag(model.unseen)
    if not hasattr(model, "blend"):
        return C + noise
    noise = noise + model.own * np.eye(len(points))
    (a, taper, length, scale), r, d = model.blend, cdist(points, points), np.sqrt(C.diagonal())
    return (
        scale * ((1 - a) * C * np.exp(-r / taper) + a * np.outer(d, d) * np.exp(-r / length))
        + noise
    )


def log_likelihood(S, record):
    """Of a (time, site) record with mean 0 and NaN for gaps."""
    total = 0.0
    for row in record:
        seen = ~np.isnan(row)
        among, values = S[np.ix_(seen, seen)], row[seen]
        total -= np.linalg.slogdet(2 * np.pi * among)[1] + values @ np.linalg.solve(among, values)
    return total / 2


def variance(S, y, given):
    given = list(given)
    return S[y, y] - S[y, given] @ np.linalg.solve(S[np.ix_(given, given)], S[given, y])


def variance_ratio(S, y, chosen):
    rest = [z for z in range(len(S)) if z != y and z not in chosen]
    return variance(S, y, chosen) / variance(S, y, rest)


def entropy(S, sites):
    sites = list(sites)
    return np.linalg.slogdet(2 * np.pi * np.e * S[np.ix_(sites, sites)])[1] / 2


def mi(S, sites):
    rest = [z for z in range(len(S)) if z not in set(sites)]
    return entropy(S, sites) + entropy(S, rest) - entropy(S, range(len(S)))


def variance_removed(S, sites, noise=0.0, weights=None):
    sites = list(sites)
    cross = (S - noise * np.eye(len(S)))[sites]
    return np.average(
        (cross * np.linalg.solve(S[np.ix_(sites, sites)], cross)).sum(axis=0), weights=weights
    )


def value(criterion, S, sites, noise=0.0):
    if criterion == "variance":
        return variance_removed(S, sites, noise)
    return {"mi": mi, "entropy": entropy}[criterion](S, sites)


def random_covariance(random, n):
    factor = random.normal(size=(random.integers(1, 2 * n), n)) * random.lognormal(size=n)
    return factor.T @ factor + random.lognormal(-2, 2) * np.eye(n)


def cut_value(W, side):
    return sum(W[i][j] for i, j in combinations(range(len(W)), 2) if side[i] != side[j])


def labelling(W, name, coins=None):
    """The (vertex, side) of each step."""
    n, S, T = len(W), set(), set(range(len(W)))
    steps = []

    def cut(vertices):
        return cut_value(W, [v in vertices for v in range(n)])

    def decide(v, side):
        S.add(v) if side else T.remove(v)
        steps.append((v, bool(side)))

    if name in ("sg", "sg3"):
        i, j = max(combinations(range(n), 2), key=lambda pair: W[pair])
        decide(i, True)
        decide(j, False)
    while left := sorted(T - S):
        lead = {
            v: sum(W[v, u] for u in S) - sum(W[v, u] for u in range(n) if u not in T) for v in left
        }
        v = max(left, key=lambda v: abs(lead[v])) if name == "sg3" else left[0]
        a, b = cut(S | {v}) - cut(S), cut(T - {v}) - cut(T)
        if name == "rdgreedy":
            a, b = max(a, 0), max(b, 0)
            decide(v, coins[v] < (a / (a + b) if a + b else 1))
        else:
            decide(v, a >= b)
    return steps


def contraction(W):
    """The super vertices after each step."""
    groups = [[v] for v in range(len(W))]
    history = [groups]
    while len(groups) > 2:
        a, b = min(combinations(groups, 2), key=lambda pair: W[np.ix_(*pair)].sum())
        groups = [a + b if group is a else group for group in groups if group is not b]
        history.append(groups)
    return [*history, groups]


def all_cuts(n):
    return [(True, *rest) for rest in product((True, False), repeat=n - 1) if not all(rest)]


def open_cuts(W, name, coins=None):
    """The approximation set of each step, by trying every cut."""
    cuts = all_cuts(len(W))
    if name == "ec":
        return [
            {c for c in cuts if all(len({c[v] for v in group}) == 1 for group in groups)}
            for groups in contraction(W)
        ]
    steps = labelling(W, name, coins)
    return [
        {c for c in cuts if len({c[v] == side for v, side in steps[: t + 1]}) == 1}
        for t in range(len(W))
    ]


def bits(first, second, n):
    shared = len(first & second)
    return np.log2((2 ** (n - 1) - 1) * shared / (len(first) * len(second))) if shared else 0.0


def random_graph(random, n, kind):
    """Weights are multiples of 2^-10, so that sums are exact in any order."""
    weights = {
        "real": lambda: random.integers(1, 2**20, (n, n)) / 2**10,
        "tied": lambda: random.integers(0, 3, (n, n)),
        "signed": lambda: random.integers(-3, 4, (n, n)),
        "sparse": lambda: random.integers(-2, 6, (n, n)) * (random.random((n, n)) < 3 / n),
        "negative": lambda: -random.integers(0, 3, (n, n)),
        "empty": lambda: np.zeros((n, n)),
    }[kind]()
    upper = np.triu(weights, 1).astype(float)
    return upper + upper.T


GRAPH_KINDS = ("real", "tied", "signed", "sparse", "negative", "empty")
ALGORITHMS = ("d2greedy", "rdgreedy", "sg", "sg3", "ec")
