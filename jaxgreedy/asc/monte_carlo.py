"""`information` and `pair_information`: stepwise information, estimated over many pairs."""

import hashlib
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import by_name, check_integer
from ..errors import InputError
from ..files import check_writable
from ..maxcut.algorithms import ALGORITHMS, named
from ..runtime import backend, memory
from ..runtime.precision import with_x64
from . import saved
from .layout import DISJOINT, STEPS
from .long_runs import claimed, saving
from .measure import Design
from .pairs import MeasuredPairs, NoisyPairs, Pairs
from .streams import own
from .study import Study, settings_of
from .tally import MAX_CHUNK, Tally
from .trials import Estimator, chunk_size, estimate, from_all_hosts, tallies


@with_x64
def information(
    master: Any,
    noise: Any = "gaussian",
    levels: Any = None,
    algorithms: Any = None,
    trials: int = 1000,
    seed: int = 0,
    chance: bool = True,
    *,
    shuffle: bool = False,
    keep_missing: bool | None = None,
    coins: str | None = None,
    ties: str = "shared",
    per_pair: bool = False,
    out: str | Path | None = None,
    resume: bool = False,
    chunk: int | None = None,
) -> Study:
    """E[log2(|C| |shared| / (|C'| |C''|))] at each step, over noisy pairs of a master graph.

    The numbers depend on the seed alone, not on the chunk size, the devices or the hosts.

    Args:
        master: a graph in any form that `cut` takes, or a list of them, all of one size.
        noise: `gaussian`, `reversal`, or a JAX function of a key, an (n, n) graph and a level.
        levels: by default a fifth of the mean weight, or 0.65. They share their random draws.
        algorithms: names or functions, or a dict of them by name. By default, all five.
        trials: the number of pairs of each master.
        chance: also measure with the second graph's vertices shuffled, which `excess` needs.
        shuffle: take the vertices in a random order, which each pair shares.
        keep_missing: leave edges of weight 0 at 0, as is the default.
        coins: `own`, the default, or `shared` by the two runs of a pair.
        ties: `shared`, where both runs prefer the earlier vertex, or `own`.
        per_pair: also keep each pair's values.
        out: a file to which the study is saved as it runs.
        resume: go on from what `out` holds, up to `trials` in all.
        chunk: the number of pairs solved at once.

    >>> from jaxgreedy import gaussian_graph
    >>> study = information(gaussian_graph(8), levels=[0], algorithms=["ec"], trials=2)
    >>> round(float(2 ** study.content["ec"][0]))
    127
    """
    if out is None and resume:
        raise InputError("to resume, name the study's file with out (--out)")

    def prepare(version_1: bool) -> tuple[NoisyPairs, Estimator, dict[str, Any]]:
        """A study that version 1 began goes on under the defaults of that time."""
        keep = not version_1 if keep_missing is None else bool(keep_missing)
        tossed = ("shared" if version_1 else "own") if coins is None else coins
        source = NoisyPairs(master, noise, levels, seed, keep, scaled=not version_1)
        options = chance, shuffle, tossed, ties, per_pair, chunk
        estimator, settings = _stepwise(source, source.total(trials), algorithms, *options)
        settings |= {"keep_missing": keep, "master": _digest(source.weights)}
        return source, estimator, settings

    if out is None:
        source, estimator, settings = prepare(False)
        tally = estimate(source, estimator, source.total(trials), bool(per_pair))
        return Study(tally, settings, backend.device_name())

    check_writable(path := Path(out))
    with claimed(path):
        earlier = saved.earlier(path, resume)
        source, estimator, settings = prepare(earlier is not None and earlier.tally.groups is None)
        pairs, tally = source.total(trials), Tally(masters=source.masters)
        # A function can change and keep its name, so the first pair's bits are a setting too.
        first = estimate(source, estimator, 1).moments()[0, :, :, :DISJOINT, STEPS]
        settings["fingerprint"] = _digest(first.astype(np.int64))
        if earlier is not None:
            saved.require_same(path, earlier, settings, pairs)
            tally = earlier.tally
        if len(set(from_all_hosts(tally.pairs).tolist())) > 1:
            raise InputError(f"the hosts see different contents in {path}: put it on a shared disk")
        with closing(tallies(source, estimator, pairs, tally, bool(per_pair))) as later:
            return saving(later, Study(tally, settings, backend.device_name()), path)


@with_x64
def pair_information(
    first: Any,
    second: Any,
    algorithms: Any = None,
    seed: int = 0,
    chance: bool = True,
    *,
    shuffle: bool = False,
    coins: str = "own",
    ties: str = "shared",
    per_pair: bool = False,
) -> Study:
    """The same for measured pairs. The study has one level, numbered 0.

    `first` and `second` are each a graph, a stack or a list, as `cut` takes them. Vertices with
    names are matched by name.
    """
    source = MeasuredPairs(first, second, seed)
    pairs, options = len(source.first), (chance, shuffle, coins, ties, per_pair, None)
    estimator, settings = _stepwise(source, pairs, algorithms, *options)
    tally = estimate(source, estimator, pairs, bool(per_pair))
    return Study(tally, settings, backend.device_name())


def _stepwise(
    source: Pairs,
    pairs: int,
    algorithms: Any,
    chance: bool,
    shuffle: bool,
    coins: str,
    ties: str,
    per_pair: bool,
    chunk: int | None,
) -> tuple[Estimator, dict[str, Any]]:
    chosen = by_name("algorithm", ALGORITHMS if algorithms is None else algorithms, named)
    n = source.n
    options = bool(chance), bool(shuffle), own("coins", coins), own("ties", ties)
    design = Design(tuple(chosen), tuple(chosen.values()), *options)
    size = chunk_size(n * n) if chunk is None else check_integer("chunk", chunk, 1, MAX_CHUNK)
    if per_pair:
        kept = 80 * pairs * len(source.levels) * len(chosen) * (n + 3)
        memory.require(kept, f"keeping the values of {pairs:,} pairs", "take fewer pairs or levels")
    settings = settings_of(source, chosen, chance) | {
        "shuffle": bool(shuffle),
        "coins": coins.lower(),
        "ties": ties.lower(),
        "per_pair": bool(per_pair),
    }
    return Estimator(design.records, size, design.memory(n, source.single)), settings


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]
