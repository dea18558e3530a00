"""`information` and `pair_information`: stepwise information, estimated over many pairs."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..checks import by_name, check_integer
from ..errors import InputError
from ..files import check_writable
from ..maxcut.algorithms import ALGORITHMS, Algorithm, resolve_algorithm
from ..maxcut.inputs import Graphs
from ..runtime import backend, memory
from ..runtime.hosts import from_all_hosts
from ..runtime.precision import with_x64
from .pairs.noise import NoiseFunction
from .pairs.sources import MeasuredPairs, NoisyPairs, Pairs
from .pairs.streams import is_own
from .saved.long_runs import claim_file, run_and_save
from .saved.resuming import PLANNED_TRIALS, require_same, saved_options, study_to_resume
from .statistics.record import DISJOINT, STEPS
from .statistics.tally import MAX_CHUNK, Tally
from .stepwise import Design
from .study import Study, common_settings
from .trials import Estimator, chunk_size, estimate, running_tallies

Algorithms: TypeAlias = (
    "str | Algorithm | Sequence[str | Algorithm] | Mapping[str, str | Algorithm]"
)


@dataclass(frozen=True)
class _Options:
    """The options of `information` that a saved study records, with their defaults."""

    noise: str | NoiseFunction = "gaussian"
    levels: ArrayLike | None = None
    algorithms: Algorithms | None = None
    trials: int = 1000
    seed: int = 0
    chance: bool = True
    shuffle: bool = False
    keep_missing: bool = True
    coins: str = "own"
    ties: str = "shared"
    per_pair: bool = False


@with_x64
def information(
    master: Graphs,
    noise: str | NoiseFunction | None = None,
    levels: ArrayLike | None = None,
    algorithms: Algorithms | None = None,
    trials: int | None = None,
    seed: int | None = None,
    chance: bool | None = None,
    *,
    shuffle: bool | None = None,
    keep_missing: bool | None = None,
    coins: str | None = None,
    ties: str | None = None,
    per_pair: bool | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    chunk: int | None = None,
) -> Study:
    """Measure how many bits greedy MaxCut algorithms extract from a noisy graph, at each step.

    Each algorithm runs on two noisy copies of a master graph, and leaves the cuts C' and C'' open
    out of all cuts C. Its information is the mean of log2(|C| |C' & C''| / (|C'| |C''|)) over such
    pairs. The numbers depend on the seed alone, not on the chunk size, the devices or the hosts.

    An option that is left as None takes its default, or on resuming the value in the file.

    Args:
        master: a graph in any form that `cut` takes, or a list of graphs of one size.
        noise: `gaussian`, the default, `reversal`, or a JAX function of a key, an (n, n) graph and
            a level.
        levels: the strengths of the noise, which share their random draws. By default there is
            one: a fifth of the mean weight, or 0.65 for reversal.
        algorithms: names or functions, or a dict of them by name. By default, all five.
        trials: the number of pairs of each master, by default 1000.
        seed: fixes every random draw. By default it is 0.
        chance: also measure with the second graph's vertices shuffled, which `excess` needs. It is
            on by default.
        shuffle: take the vertices in a random order, which each pair shares. It is off by default.
        keep_missing: leave edges of weight 0 at 0, as is the default.
        coins: `own`, the default, or `shared` by the two runs of a pair.
        ties: `shared`, the default, where both runs prefer the earlier vertex, or `own`.
        per_pair: also keep each pair's values. It is off by default.
        out: a file to which the study is saved as it runs.
        resume: go on from what `out` holds, up to `trials` in all. Noise and algorithms that are
            your own functions must be given again.
        chunk: the number of pairs that are solved at once.

    Returns:
        The study, with its figures by algorithm and level.

    Raises:
        InputError: if a graph or an option is not valid, if `out` exists and is not to be resumed,
            or if it holds a study with other settings than those given.
        TooLarge: if the work does not fit in memory.

    Example:
        Without noise, the last step tells which of the 63 cuts of 7 vertices it is.

        >>> from jaxgreedy import gaussian_graph
        >>> study = information(gaussian_graph(7), levels=[0], algorithms="sg", trials=2)
        >>> round(2 ** study.content["sg"][0])
        63
    """
    arguments: dict[str, Any] = {
        "noise": noise,
        "levels": levels,
        "algorithms": algorithms,
        "trials": trials,
        "seed": seed,
        "chance": chance,
        "shuffle": shuffle,
        "keep_missing": keep_missing,
        "coins": coins,
        "ties": ties,
        "per_pair": per_pair,
    }
    given = {name: value for name, value in arguments.items() if value is not None}
    if out is not None:
        return _run_with_file(master, given, chunk, Path(out), resume)
    if resume:
        raise InputError("to resume, name the study's file with out (--out)")
    options = _Options(**given)
    source, estimator, settings = _plan_noisy(master, options, chunk)
    tally = estimate(source, estimator, source.count_pairs(options.trials), settings["per_pair"])
    return Study(tally, settings, backend.device_name())


@with_x64
def pair_information(
    first: Graphs,
    second: Graphs,
    algorithms: Algorithms | None = None,
    seed: int = 0,
    chance: bool = True,
    *,
    shuffle: bool = False,
    coins: str = "own",
    ties: str = "shared",
    per_pair: bool = False,
) -> Study:
    """Measure the same information as `information`, on pairs of graphs that you have measured.

    Args:
        first: the first graph of each pair: a graph, a stack or a list, as `cut` takes them.
        second: the second graph of each. Vertices with names are matched by name.
        algorithms: names or functions, or a dict of them by name. By default, all five.
        seed: fixes the coins and the shuffles.
        chance: also measure with the second graph's vertices shuffled, which `excess` needs.
        shuffle: take the vertices in a random order, which each pair shares.
        coins: `own`, or `shared` by the two runs of a pair.
        ties: `shared`, where both runs prefer the earlier vertex, or `own`.
        per_pair: also keep each pair's values.

    Returns:
        A study with one level, numbered 0.

    Raises:
        InputError: if the graphs differ in number, in size or in their vertices' names.

    Example:
        >>> from jaxgreedy import gaussian_graph
        >>> study = pair_information(gaussian_graph(7), 2 * gaussian_graph(7), "sg")
        >>> round(2 ** study.content["sg"][0])
        63
    """
    source = MeasuredPairs(first, second, seed)
    pairs = len(source.first)
    options = _Options(
        algorithms=algorithms,
        chance=chance,
        shuffle=shuffle,
        coins=coins,
        ties=ties,
        per_pair=per_pair,
    )
    estimator, settings = _plan(source, pairs, options)
    tally = estimate(source, estimator, pairs, settings["per_pair"])
    return Study(tally, settings, backend.device_name())


def _run_with_file(
    master: Graphs, given: dict[str, Any], chunk: int | None, path: Path, resume: bool
) -> Study:
    """Begin or resume a study, and save it as it runs."""
    check_writable(path)
    with claim_file(path):
        earlier = study_to_resume(path, resume)
        saved = {} if earlier is None else saved_options(path, earlier, vars(_Options()), given)
        options = _Options(**saved | given)
        source, estimator, settings = _plan_noisy(master, options, chunk)
        pairs = source.count_pairs(options.trials)
        # A function can change and keep its name, so the first pair's bits are a setting too.
        first_bits = estimate(source, estimator, 1).moments()[0, :, :, :DISJOINT, STEPS]
        settings["fingerprint"] = _digest(first_bits.astype(np.int64))
        if earlier is not None:
            require_same(path, earlier, settings, pairs)
        settings[PLANNED_TRIALS] = pairs // source.masters

        device = backend.device_name()
        if earlier is None:
            study = Study(Tally(masters=source.masters), settings, device)
        else:
            study = replace(earlier, settings=settings, device=device)
        if len(set(from_all_hosts(study.pairs).tolist())) > 1:
            raise InputError(f"the hosts see different contents in {path}: put it on a shared disk")
        tallies = running_tallies(source, estimator, pairs, study.tally, settings["per_pair"])
        with closing(tallies):
            return run_and_save(tallies, study, path)


def _plan_noisy(
    master: Graphs, options: _Options, chunk: int | None
) -> tuple[NoisyPairs, Estimator, dict[str, Any]]:
    """Return the source of noisy pairs, along with what `_plan` returns for it."""
    keep_missing = bool(options.keep_missing)
    source = NoisyPairs(master, options.noise, options.levels, options.seed, keep_missing)
    estimator, settings = _plan(source, source.count_pairs(options.trials), options, chunk)
    settings |= {"keep_missing": keep_missing, "master": _digest(source.weights)}
    return source, estimator, settings


def _plan(
    source: Pairs, pairs: int, options: _Options, chunk: int | None = None
) -> tuple[Estimator, dict[str, Any]]:
    """Check the options, and return the stepwise estimator and the study's settings."""
    n = source.n
    wanted = ALGORITHMS if options.algorithms is None else options.algorithms
    algorithms = by_name("algorithm", wanted, resolve_algorithm)
    design = Design(
        names=tuple(algorithms),
        algorithms=tuple(algorithms.values()),
        chance=bool(options.chance),
        shuffle=bool(options.shuffle),
        own_coins=is_own("coins", options.coins),
        own_ties=is_own("ties", options.ties),
    )
    size = chunk_size(n * n) if chunk is None else check_integer("chunk", chunk, 1, MAX_CHUNK)
    if options.per_pair:
        kept = 80 * pairs * len(source.levels) * len(algorithms) * (n + 3)
        memory.require(kept, f"keeping the values of {pairs:,} pairs", "take fewer pairs or levels")
    settings = common_settings(source, algorithms, design.chance) | {
        "shuffle": design.shuffle,
        "coins": options.coins.lower(),
        "ties": options.ties.lower(),
        "per_pair": bool(options.per_pair),
    }
    return Estimator(design.records, size, design.memory(n, source.single)), settings


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]
