"""The options that name sites, or give each a value. They overrule the table's columns."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from ..errors import InputError
from ..io.tables.stations import read_stations
from ..placement.models.model import Model
from ..placement.sites.joined import Joined
from ..placement.sites.labels import per_site
from ..placement.sites.readings import last_stretch
from ..placement.sites.subsets import find
from .common import refuse_thousands, tell
from .field_inputs import Inputs, file_in


class Naming:
    def __init__(self, given: SimpleNamespace, inputs: Inputs, model: Model) -> None:
        self.given, self.inputs, self.model = given, inputs, model
        sites = model.sites
        self.listed = len(sites.parts[0].unmasked) if isinstance(sites, Joined) else sites.size

    def sites(self, option: str, column: np.ndarray | None = None) -> np.ndarray | None:
        text, sites, support = getattr(self.given, option), self.model.sites, self.model.support
        if text is None:
            if column is None:
                return None
            return np.flatnonzero(per_site(sites, option, self.inputs.labelled(column)) == 1)
        if text.lower() in ("all", "none"):
            return support[support < self.listed * (text.lower() == "all")]
        if (named := file_in(text)) and text not in (sites.ids or ()):
            return np.unique(find(sites, f"--{option}", read_stations(named[0]).sites))
        names = [name.strip() for name in text.split(",")]
        if sites.ids:
            return find(sites, f"--{option}", names)
        if not all(name.isdecimal() and len(name) < 19 for name in names):
            raise InputError(f"--{option} takes site indices separated by commas, not {text!r}")
        refuse_thousands(f"--{option}", text)
        return np.array([int(name) for name in names])

    def existing(self, live_by_default: bool) -> np.ndarray | None:
        existing, readings = self.sites("existing", self.inputs.existing), self.inputs.readings
        if existing is None and live_by_default and (existing := self.model.reporting) is not None:
            when = "stretch" if readings is None else f"{last_stretch(len(readings)):,} times"
            tell(
                f"existing: the {len(existing):,} of {self.listed:,} stations that have a reading "
                f"in the record's last {when}; --existing names others"
            )
        return existing

    def candidates(self) -> np.ndarray | None:
        """The table's column says nothing against the cells of a grid."""
        candidates = self.sites("candidates", self.inputs.candidates)
        if self.given.candidates is None and candidates is not None:
            return np.append(candidates, np.arange(self.listed, self.model.sites.size))
        return candidates

    def costs(self) -> Any:
        """Where a map has none for a station, the table's column may."""
        sites, column, text = self.model.sites, self.inputs.costs, self.given.costs
        costs = None if column is None else per_site(sites, "costs", self.inputs.labelled(column))
        if text is None:
            return costs
        given = per_site(sites, "--costs", self.inputs.per_site("--costs", text), reach=0.5)
        return given if costs is None else np.where(np.isnan(given), costs, given)

    def weights(self) -> Any:
        text = self.given.weights
        return None if text is None else self.inputs.per_site("--weights", text)
