"""Carrying out `jaxgreedy retire`, and reporting it."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jaxgreedy as jg

from ...errors import InputError
from ...io.output import check_format, write
from ...placement.retire import Closures
from ..common import show
from .inputs import check_files, read_inputs
from .model import ModelBuilder
from .options import RetireOptions
from .sites import SiteResolver


class Quota(NamedTuple):
    """How many stations to close: a number, or a percentage of the network."""

    amount: float
    is_percentage: bool

    def out_of(self, stations: int) -> int:
        """Return the number to close in a network of so many stations."""
        return round(self.amount / 100 * stations if self.is_percentage else self.amount)


def run(options: RetireOptions) -> None:
    """Read the files, build the model, choose the closures and write the result."""
    constraints, output = options.constraints, options.output
    check_files(options)
    if (options.close is None) == (constraints.savings is None):
        raise InputError("give either --close, how many stations to close, or --savings")
    quota = None if options.close is None else _parse_quota(options.close)
    inputs = read_inputs(options)
    model = ModelBuilder(options.model, inputs).build()
    if output.out is not None:
        check_format(output.out, model.sites)

    sites = SiteResolver(inputs, model)
    existing = sites.existing(constraints.existing, default_to_reporting=True)
    if existing is None:  # With no record, every listed site is a station.
        existing = sites.all_listed()
    keep = () if constraints.keep is None else sites.named("--keep", constraints.keep)
    costs = sites.costs(constraints.costs)
    if constraints.savings is not None and costs is None:
        raise InputError("--savings needs each station's cost, in a column or from --costs")
    closures = jg.retire(
        model,
        existing,
        None if quota is None else quota.out_of(len(existing)),
        keep=keep,
        costs=costs,
        savings=constraints.savings,
        weights=sites.weights(constraints.weights),
        solver=constraints.solver,
    )

    if output.out is not None:
        write(closures, output.out)
    show(closures, output.as_json)
    if output.plot is not None:
        _draw(closures, output.plot, inputs.unit)


def _parse_quota(text: str) -> Quota:
    if count := re.fullmatch(r"\d{1,9}", text.strip()):
        return Quota(int(count[0]), is_percentage=False)
    if percentage := re.fullmatch(r"(\d+\.?\d*)\s*%", text.strip()):
        return Quota(float(percentage[1]), is_percentage=True)
    raise InputError(f"--close takes a number such as 20 or a share such as 30%, not {text!r}")


def _draw(closures: Closures, path: Path, unit: str) -> None:
    from ... import plot
    from ...plot.axes import save
    from ...plot.projection import is_wide

    panels = [partial(draw, closures, unit=unit) for draw in (plot.closures, plot.losses)]
    save(path, panels, banner=is_wide(closures.model))
