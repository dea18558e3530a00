"""Information against step, noise and gamma. Chance is dashed; bands are two standard errors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..asc.channel import Transmission
from ..asc.gamma import GammaStudy
from ..asc.study import Study
from ..errors import InputError
from ..maxcut.algorithms import ALGORITHMS
from .axes import labelled

_LEVELS = {
    "gaussian": "noise, standard deviation (units of weight)",
    "reversal": "noise, probability that an edge is reversed",
}


def steps(
    study: Study, ax: Axes | None = None, level: float | None = None, algorithms: Any = None
) -> Axes:
    """Stepwise information at one level, by default the study's last."""
    rows = (
        [len(study.levels) - 1]
        if level is None
        else np.flatnonzero(np.isclose(study.levels, level))
    )
    if not len(rows):
        raise InputError(f"the study has no level {level}: it has {study.levels.tolist()}")
    row, ax = rows[0], labelled(ax, "step t", "stepwise information (bits)")
    for name in algorithms or study.bits:
        chance = study.chance_bits and study.chance_bits[name][row]
        bits = study.bits[name][row]
        _band(
            ax,
            np.arange(len(bits)),
            bits,
            study.stderr[name][row],
            chance,
            name,
            _colour(study, name),
        )
    ax.set_title(f"{study.settings['noise']} noise, level {study.levels[row]:g}", parse_math=False)
    return _legend(ax, study.chance_bits is not None)


def content(study: Study, ax: Axes | None = None, algorithms: Any = None) -> Axes:
    """Information content against the noise level."""
    ax = labelled(
        ax, _LEVELS.get(study.settings["noise"], "noise level"), "information content (bits)"
    )
    order, chance = np.argsort(study.levels), study.chance
    for name in algorithms or study.bits:
        bits, stderr = study.content[name][order], study.content_stderr[name][order]
        _band(
            ax,
            study.levels[order],
            bits,
            stderr,
            chance and chance[name][order],
            name,
            _colour(study, name),
        )
    return _legend(ax, chance is not None)


def gamma(study: GammaStudy, ax: Axes | None = None) -> Axes:
    """The exact problem's information against the width of its approximation sets."""
    ax = labelled(ax, "gamma (units of weight)", "information (bits)")
    _band(
        ax,
        study.gammas,
        study.bits,
        study.stderr,
        study.chance_bits,
        "all cuts within gamma",
        "black",
    )
    if study.gammas[-1] > 0:
        ax.set_xscale("symlog", linthresh=study.gammas[study.gammas > 0][0], linscale=0.6)
        ax.set_xlim(left=study.gammas[0])
    return _legend(ax, True)


def error_rate(result: Transmission, ax: Axes | None = None) -> Axes:
    """The decoder's error rate against the code's rate."""
    ax = labelled(ax, "rate (bits a message)", "error rate (share of messages)")
    label = f"{result.algorithm}, step {result.step}"
    _band(ax, result.rates, result.error, result.stderr, result.table()["guessing"], label, "C4")
    ax.set_ylim(0, 1)
    return _legend(ax, True)


def _colour(study: Study, name: str) -> str:
    """An algorithm keeps its colour from one picture to the next."""
    return f"C{list(dict.fromkeys([*ALGORITHMS, *study.bits])).index(name)}"


def _band(ax: Axes, x: Any, y: Any, stderr: Any, chance: Any, label: str, colour: str) -> None:
    few = len(x) < 25
    ax.plot(x, y, color=colour, marker="." * few, label=label)
    ax.fill_between(x, y - 2 * stderr, y + 2 * stderr, color=colour, alpha=0.2, linewidth=0)
    if chance is not None:
        ax.plot(x, chance, "--", color=colour, linewidth=1, marker="_" * (len(x) == 1))


def _legend(ax: Axes, chance: bool) -> Axes:
    handles = ax.get_legend_handles_labels()[0]
    ax.legend(
        handles=handles
        + [Line2D([], [], color="0.3", linestyle="--", linewidth=1, label="chance")] * chance
    )
    return ax
