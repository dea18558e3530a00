"""Information against step, noise, gamma and beta.

In every picture chance is dashed, and a band reaches two standard errors to each side.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..asc.channel import Transmission
from ..asc.gamma import GammaStudy
from ..asc.gibbs import GibbsStudy
from ..asc.profiles import Profile
from ..asc.samples import SampledStudy
from ..asc.study import Study
from ..errors import InputError
from ..maxcut.algorithms import ALGORITHMS
from .axes import prepare_axes

Names = str | Iterable[str]

_BAND = 2  # The standard errors that a band reaches to each side.
_MAX_DOTTED = 24  # A curve of more points than this is drawn without a dot at each.
_CHANCE_GREY = "0.3"
_BEYOND_CHANCE = "information beyond chance (bits)"
_NOISE_LABELS = {
    "gaussian": "noise, standard deviation (units of weight)",
    "reversal": "noise, probability that an edge is reversed",
}


class _Curves(NamedTuple):
    """A quantity's label, and for each algorithm its values, with one row a noise level."""

    label: str
    mean: Mapping[str, np.ndarray]
    stderr: Mapping[str, np.ndarray] | None
    chance: Mapping[str, np.ndarray] | None = None


def excess(
    study: Study,
    ax: Axes | None = None,
    level: float | None = None,
    algorithms: Names | None = None,
) -> Axes:
    """Plot the bits beyond chance: against the noise, or at one level against the step.

    Args:
        study: the result of `information` or `sampled_information`.
        ax: the axes to draw on; by default, those of a new figure.
        level: the noise level at which to show every step. It is not needed if the study has one.
        algorithms: the name or names of those to show; by default, all.

    Returns:
        The axes.

    Raises:
        InputError: if the study was run without chance, or lacks the level or an algorithm.

    >>> import jaxgreedy as jg
    >>> study = jg.information(jg.gaussian_graph(8), levels=[0, 25], algorithms=["ec"], trials=2)
    >>> jg.plot.excess(study, level=25).get_xlabel()
    'step t'
    """
    if not (study.excess and study.excess_bits):
        raise InputError("the excess needs chance, and this study was run without it")
    if level is None and (len(study.levels) > 1 or isinstance(study, SampledStudy)):
        curves = _Curves(_BEYOND_CHANCE, study.excess, study.excess_stderr)
        ax = _against_level(study, curves, ax, algorithms)
    else:
        curves = _Curves(_BEYOND_CHANCE, study.excess_bits, study.excess_bits_stderr)
        ax = _against_step(study, curves, ax, algorithms, level)
    ax.axhline(0, color=_CHANCE_GREY, linestyle="--", linewidth=1)
    _add_legend(ax, with_chance=True)
    return ax


def steps(
    study: Study,
    ax: Axes | None = None,
    level: float | None = None,
    algorithms: Names | None = None,
) -> Axes:
    """Plot the stepwise information of each algorithm at one noise level, beside chance.

    Args:
        study: the result of `information`.
        ax: the axes to draw on; by default, those of a new figure.
        level: one of the study's noise levels; by default, its last.
        algorithms: the name or names of those to show; by default, all.

    Returns:
        The axes.

    Raises:
        InputError: if the study lacks the level or an algorithm.

    >>> import jaxgreedy as jg
    >>> study = jg.information(jg.gaussian_graph(8), levels=[0, 25], algorithms=["ec"], trials=2)
    >>> jg.plot.steps(study).get_title()
    'gaussian noise, level 25'
    """
    curves = _Curves("stepwise information (bits)", study.bits, study.stderr, study.chance_bits)
    ax = _against_step(study, curves, ax, algorithms, level)
    _add_legend(ax, with_chance=curves.chance is not None)
    return ax


def content(study: Study, ax: Axes | None = None, algorithms: Names | None = None) -> Axes:
    """Plot the information content of each algorithm against the noise level, beside chance.

    Args:
        study: the result of `information` or `sampled_information`.
        ax: the axes to draw on; by default, those of a new figure.
        algorithms: the name or names of those to show; by default, all.

    Returns:
        The axes.

    Raises:
        InputError: if the study lacks an algorithm.

    >>> import jaxgreedy as jg
    >>> study = jg.information(jg.gaussian_graph(8), levels=[0, 25], algorithms=["ec"], trials=2)
    >>> [text.get_text() for text in jg.plot.content(study).get_legend().texts]
    ['ec', 'chance']
    """
    curves = _Curves(
        "information content (bits)", study.content, study.content_stderr, study.chance
    )
    ax = _against_level(study, curves, ax, algorithms)
    _add_legend(ax, with_chance=curves.chance is not None)
    return ax


def gamma(study: GammaStudy, ax: Axes | None = None) -> Axes:
    """Plot the exact problem's information against gamma, the width of its approximation sets.

    Args:
        study: the result of `gamma_information`.
        ax: the axes to draw on; by default, those of a new figure.

    Returns:
        The axes.

    >>> import jaxgreedy as jg
    >>> triangle = [[0, 1, 3], [1, 0, 2], [3, 2, 0]]
    >>> jg.plot.gamma(jg.gamma_information(triangle, level=0, gammas=[0, 1])).get_xlabel()
    'gamma (units of weight)'
    """
    return _against_parameter(study, ax, "gamma (units of weight)", "all cuts within gamma")


def gibbs(study: GibbsStudy, ax: Axes | None = None) -> Axes:
    """Plot the agreement of two Gibbs posteriors against beta, the inverse temperature.

    At a large beta it falls far below 0, and that part is cut off.

    Args:
        study: the result of `gibbs_information`.
        ax: the axes to draw on; by default, those of a new figure.

    Returns:
        The axes.

    >>> import jaxgreedy as jg
    >>> triangle = [[0, 1, 3], [1, 0, 2], [3, 2, 0]]
    >>> jg.plot.gibbs(jg.gibbs_information(triangle, level=0, betas=[0, 50])).get_xlabel()
    'beta (per unit of weight)'
    """
    ax = _against_parameter(study, ax, "beta (per unit of weight)", "Gibbs posteriors")
    top = max((study.bits + _BAND * study.stderr).max(), study.chance, 0.1)
    ax.set_ylim(-0.1 * top, 1.05 * top)
    return ax


def error_rate(result: Transmission, ax: Axes | None = None) -> Axes:
    """Plot the decoder's error rate against the code's rate, beside that of guessing.

    Args:
        result: the result of `transmit`.
        ax: the axes to draw on; by default, those of a new figure.

    Returns:
        The axes.

    >>> import jaxgreedy as jg
    >>> sent = jg.transmit(jg.gaussian_graph(8), level=0, rate=2, trials=2, step=3)
    >>> [text.get_text() for text in jg.plot.error_rate(sent).get_legend().texts]
    ['ec, step 3', 'chance']
    """
    ax = prepare_axes(ax, "rate (bits a message)", "error rate (share of messages)")
    label, guessing = f"{result.algorithm}, step {result.step}", result.table()["guessing"]
    _draw_curve(ax, label, "C4", result.rates, result.error, result.stderr, guessing)
    ax.set_ylim(0, 1)
    _add_legend(ax, with_chance=True)
    return ax


def _against_step(
    study: Study, curves: _Curves, ax: Axes | None, algorithms: Names | None, level: float | None
) -> Axes:
    wanted = study.levels[-1] if level is None else level
    matches = np.flatnonzero(np.isclose(study.levels, wanted, atol=0))
    if not len(matches):
        raise InputError(f"the study has no level {level}: it has {study.levels.tolist()}")
    row = matches[-1]
    ax = prepare_axes(ax, "step t", curves.label)
    for name in _chosen_algorithms(study, algorithms):
        mean, stderr, chance = _take(curves, name, row)
        _draw_curve(ax, name, _colour(study, name), np.arange(len(mean)), mean, stderr, chance)
    ax.set_title(f"{study.settings['noise']} noise, level {study.levels[row]:g}", parse_math=False)
    return ax


def _against_level(
    study: Study, curves: _Curves, ax: Axes | None, algorithms: Names | None
) -> Axes:
    ax = prepare_axes(ax, _NOISE_LABELS.get(study.settings["noise"], "noise level"), curves.label)
    rows = np.argsort(study.levels)
    for name in _chosen_algorithms(study, algorithms):
        _draw_curve(ax, name, _colour(study, name), study.levels[rows], *_take(curves, name, rows))
    return ax


def _against_parameter(study: Profile, ax: Axes | None, parameter: str, label: str) -> Axes:
    ax = prepare_axes(ax, parameter, "information (bits)")
    values = study.values
    ax.plot(values, study.table()["excess"], color="C3", linewidth=3, label="beyond chance")
    _draw_curve(ax, label, "black", values, study.bits, study.stderr, study.chance_bits)
    if values[-1] > 0:  # The scale is logarithmic, with a short linear part that lets 0 show.
        ax.set_xscale("symlog", linthresh=values[values > 0][0], linscale=0.6)
        ax.set_xlim(left=values[0])
    _add_legend(ax, with_chance=True)
    return ax


def _take(
    curves: _Curves, name: str, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Return one algorithm's mean, standard error and chance, at one level or several."""
    stderr = None if curves.stderr is None else curves.stderr[name][rows]
    chance = None if curves.chance is None else curves.chance[name][rows]
    return curves.mean[name][rows], stderr, chance


def _chosen_algorithms(study: Study, algorithms: Names | None) -> list[str]:
    names = [algorithms] if isinstance(algorithms, str) else list(algorithms or study.bits)
    study.require(*names)
    return names


def _colour(study: Study, name: str) -> str:
    """Return an algorithm's colour. The built-in ones keep theirs from one picture to the next."""
    others = [other for other in study.bits if other not in ALGORITHMS]
    return f"C{[*ALGORITHMS, *others].index(name)}"


def _draw_curve(
    ax: Axes,
    label: str,
    colour: str,
    x: np.ndarray,
    y: np.ndarray,
    stderr: np.ndarray | None,
    chance: np.ndarray | None,
) -> None:
    ax.plot(x, y, color=colour, marker="." if len(x) <= _MAX_DOTTED else "", label=label)
    if stderr is not None:
        reach = _BAND * stderr
        ax.fill_between(x, y - reach, y + reach, color=colour, alpha=0.2, linewidth=0)
    if chance is not None:
        dash = "_" if len(x) == 1 else ""  # A line through one point would not show.
        ax.plot(x, chance, "--", color=colour, linewidth=1, marker=dash)


def _add_legend(ax: Axes, *, with_chance: bool) -> None:
    """Add a legend, in which one grey entry stands for the chance of every algorithm."""
    handles, _ = ax.get_legend_handles_labels()
    if with_chance:
        dashed = Line2D([], [], color=_CHANCE_GREY, linestyle="--", linewidth=1, label="chance")
        handles.append(dashed)
    ax.legend(handles=handles)
