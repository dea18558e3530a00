"""`information` and `pair_information`: stepwise information, estimated over many pairs."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np

from .. import runtime
from ..errors import InputError, symmetric, whole
from ..files import check_writable, exclusively
from ..maxcut.algorithms import ALGORITHMS, Algorithm, named
from ..maxcut.inputs import require_dense
from . import saved
from .measure import Design, Measured, measure
from .noise import COPIES, MAX_VERTICES, NOISES
from .pairs import MAX_TRIALS, NoisyPairs, require_finite
from .study import Study
from .tally import MAX_CHUNK, NOTHING, Tally
from .trials import all_trials, chunk_size, from_all_hosts, run_trials

_SAVE_EVERY = 1.0  # seconds


@runtime.precise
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
    keep_missing: bool = False,
    out: str | Path | None = None,
    resume: bool = False,
    chunk: int | None = None,
) -> Study:
    """E[log2(|C| |shared| / (|C'| |C''|))] at each step, over noisy pairs of a master graph.

    The numbers depend on the seed alone, not on the chunk size, the devices or the hosts.

    Args:
        master: one graph, in any form that `cut` takes.
        noise: `gaussian`, `reversal`, or a JAX function of a key, an (n, n) graph and a level.
        levels: by default the slides' own, 125 or 0.65. All levels share their random draws.
        algorithms: names or functions, or a dict of them by name. By default, all five.
        chance: also measure the content with the second graph's vertices shuffled.
        shuffle: take the vertices in a random order, which each pair shares.
        keep_missing: leave edges of weight 0 at 0.
        out: a file to which the study is saved as it runs.
        resume: go on from what `out` holds, up to `trials` in all.
        chunk: the number of pairs solved at once.

    >>> from jaxgreedy import gaussian_graph
    >>> study = information(gaussian_graph(8), levels=[0], algorithms=["ec"], trials=2)
    >>> round(float(2 ** study.content["ec"][0]))
    127
    """
    source = NoisyPairs(master, noise, levels, seed, keep_missing)
    chosen, n = _algorithms(algorithms), source.n
    trials = whole("trials", trials, 1, MAX_TRIALS)
    size = chunk_size(n * n) if chunk is None else whole("chunk", chunk, 1, MAX_CHUNK)
    require_dense(n, COPIES * size)
    settings = _settings(n, source.noise.name, source.levels, chosen, seed, chance, shuffle)
    settings |= {"keep_missing": bool(keep_missing), "master": _digest(source.weights)}
    design = Design(tuple(chosen.values()), bool(shuffle), bool(chance))

    def work(numbers: np.ndarray, counted: np.ndarray) -> np.ndarray:
        draws, sums = source.draw(numbers), []
        pairs: tuple[Any, ...]
        for level in source.levels:
            if source.noise in NOISES.values():
                pairs = source.noise, draws, source.at(level)
            else:  # a user's function cannot run inside the native loop
                pairs = None, source.graphs(draws, level), ()
            measured = measure(design, *pairs, source.key, numbers, counted)
            sums.append(_sums(chosen, runtime.checkpoint(measured)))
        return np.stack(sums, axis=1)

    if out is None:
        if resume:
            raise InputError("to resume, name the study's file with out (--out)")
        return Study.of(all_trials(work, trials, size, n), settings, runtime.device_name())

    check_writable(path := Path(out))
    with _claimed(path):
        # A function can change and keep its name, so the first trial's numbers are a setting too.
        first = np.arange(size, dtype=np.uint32), np.arange(size) == 0
        (sums,) = runtime.in_parallel(lambda trial: work(*trial), [first], 0)
        settings["fingerprint"] = _digest(sums[0, ..., :n])
        tally = saved.starting_point(path, settings, trials, resume) or NOTHING
        if len(set(from_all_hosts(tally.trials).tolist())) > 1:
            raise InputError(f"the hosts see different contents in {path}: put it on a shared disk")
        with closing(run_trials(work, tally, trials, size, n)) as tallies:
            tally = _saving(tallies, tally, path, settings)
    return Study.of(tally, settings, runtime.device_name())


@runtime.precise
def pair_information(
    first: Any,
    second: Any,
    algorithms: Any = None,
    seed: int = 0,
    chance: bool = True,
    *,
    shuffle: bool = False,
) -> Study:
    """The same for measured pairs, each (pairs, n, n). The study has one level, numbered 0."""
    first, second = symmetric("first", first), symmetric("second", second)
    if first.shape != second.shape:
        raise InputError(f"the two stacks differ in shape: {first.shape} and {second.shape}")
    n = whole("the number of vertices", first.shape[-1], 2, MAX_VERTICES)
    require_dense(n, COPIES)
    first, second = first.reshape(-1, n, n), second.reshape(-1, n, n)
    chosen, key = _algorithms(algorithms), runtime.random_key(seed)
    design = Design(tuple(chosen.values()), bool(shuffle), bool(chance))

    def work(numbers: np.ndarray, counted: np.ndarray) -> np.ndarray:
        rows = numbers % len(first)
        pairs = np.stack([first[rows], second[rows]], axis=1) * ~np.eye(n, dtype=bool)
        return _sums(chosen, measure(design, None, pairs, (), key, numbers, counted))[:, None]

    settings = _settings(n, "measured", [0], chosen, seed, chance, shuffle)
    return Study.of(
        all_trials(work, len(first), chunk_size(n * n), n), settings, runtime.device_name()
    )


def _algorithms(given: Any) -> dict[str, Algorithm]:
    if isinstance(given, Mapping):
        pairs = [(str(name), named(algorithm)[1]) for name, algorithm in given.items()]
    elif isinstance(given, str) or callable(given):
        pairs = [named(given)]
    else:
        pairs = [named(algorithm) for algorithm in (ALGORITHMS if given is None else given)]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError("give one algorithm or more, each under a name of its own")
    return dict(pairs)


def _settings(
    n: int,
    noise: str,
    levels: Any,
    algorithms: Iterable[str],
    seed: int,
    chance: bool,
    shuffle: bool,
) -> dict[str, Any]:
    return {
        "vertices": n,
        "noise": noise,
        "levels": [float(level) for level in levels],
        "algorithms": list(algorithms),
        "seed": int(seed),
        "chance": bool(chance),
        "shuffle": bool(shuffle),
    }


def _sums(algorithms: dict[str, Algorithm], measured: Measured) -> np.ndarray:
    sums, finite, valid = jax.device_get(measured)
    require_finite(finite)
    if not valid.all():
        raise InputError(
            f"{list(algorithms)[valid.argmin()]} gave steps that cannot be counted: it must label "
            "each vertex once, or merge two different super vertices each time"
        )
    return sums


@contextmanager
def _claimed(path: Path) -> Iterator[None]:
    """The first host holds the file for all of them, and they all stop if it cannot."""
    with ExitStack() as stack:
        refusal = None
        if jax.process_index() == 0:
            try:
                stack.enter_context(exclusively(path))
            except (InputError, OSError) as error:
                refusal = error
        if from_all_hosts(refusal is not None).any():
            raise refusal or InputError(f"the first host cannot have {path} to itself")
        yield


def _saving(tallies: Iterable[Tally], tally: Tally, path: Path, settings: dict[str, Any]) -> Tally:
    """Run to the end, saving now and then, and last of all whatever stops the run."""
    due, written = 0.0, tally.trials

    def save() -> None:
        if jax.process_index() == 0 and tally.trials > written:
            saved.write(path, saved.Saved(settings, tally, runtime.device_name()))

    try:
        for tally in tallies:
            if (start := time.monotonic()) >= due:
                save()
                written = tally.trials
                due = start + max(_SAVE_EVERY, 20 * (time.monotonic() - start))
    finally:
        save()
    return tally


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]
