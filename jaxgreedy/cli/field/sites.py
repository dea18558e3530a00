"""The options that name sites, or give each a value. They overrule the site table's columns."""

import numpy as np

from ...errors import InputError
from ...io.tables.stations import read_stations
from ...placement.models.model import Model
from ...placement.sites.joined import Joined
from ...placement.sites.labels import PerSite, align_values
from ...placement.sites.readings import last_stretch
from ...placement.sites.subsets import find_sites
from ..common import refuse_thousands, tell
from .inputs import Inputs
from .values import find_file, is_whole_number

COST_MAP_REACH = 0.5  # A site takes a cost only from the cell that it lies in, as in `place`.


class SiteResolver:
    """Turns the text of an option into a model's site indices, or into a value for each site.

    Attributes:
        listed: the number of sites that the files list. Those that `--grid` adds come after them.
    """

    def __init__(self, inputs: Inputs, model: Model) -> None:
        self.inputs = inputs
        self.model = model
        sites = model.sites
        self.listed = len(sites.parts[0].unmasked) if isinstance(sites, Joined) else sites.size

    @property
    def has_added_grid(self) -> bool:
        """Whether the model has new sites besides the stations."""
        return self.listed < self.model.sites.size

    def all_listed(self) -> np.ndarray:
        """Return the indices of all the listed sites that the model covers."""
        return self.model.support[self.model.support < self.listed]

    def named(self, flag: str, text: str) -> np.ndarray:
        """Return the sites that an option gives as all, none, a file of points, ids or indices."""
        sites = self.model.sites
        if text.lower() == "all":
            return self.all_listed()
        if text.lower() == "none":
            return np.array([], int)
        file = find_file(text)
        if file and text not in (sites.ids or ()):
            return np.unique(find_sites(sites, flag, read_stations(file.path).sites))
        names = [name.strip() for name in text.split(",")]
        if sites.ids:
            return find_sites(sites, flag, names)
        if not all(map(is_whole_number, names)):
            raise InputError(f"{flag} takes site indices separated by commas, not {text!r}")
        refuse_thousands(flag, text)
        return np.array([int(name) for name in names])

    def existing(self, text: str | None, *, default_to_reporting: bool) -> np.ndarray | None:
        """Return the sensors already built: by `--existing`, else by the table's column.

        Failing both, they may be the stations that still reported when the record ended.
        """
        if text is not None:
            return self.named("--existing", text)
        if self.inputs.existing is not None:
            return self._marked("existing", self.inputs.existing)
        reporting, readings = self.model.reporting, self.inputs.readings
        if not default_to_reporting or reporting is None:
            return None
        when = "stretch" if readings is None else f"{last_stretch(len(readings)):,} times"
        tell(
            f"existing: the {len(reporting):,} of {self.listed:,} stations that have a reading "
            f"in the record's last {when}; --existing names others"
        )
        return reporting

    def candidates(self, text: str | None) -> np.ndarray | None:
        """Return where sensors may go: by `--candidates`, else by the table's column."""
        if text is not None:
            return self.named("--candidates", text)
        if self.inputs.candidates is None:
            return None
        # The column speaks only of the listed sites, so the cells of an added grid stay allowed.
        added = np.arange(self.listed, self.model.sites.size)
        return np.append(self._marked("candidates", self.inputs.candidates), added)

    def costs(self, text: str | None) -> np.ndarray | None:
        """Return each site's cost: by `--costs`, and by the table's column where that has none."""
        sites, column = self.model.sites, self.inputs.costs
        listed = None if column is None else align_values(sites, "costs", self.inputs.by_id(column))
        if text is None:
            return listed
        values = self.inputs.resolve("--costs", text)
        given = align_values(sites, "--costs", values, reach=COST_MAP_REACH)
        return given if listed is None else np.where(np.isnan(given), listed, given)

    def weights(self, text: str | None) -> PerSite | None:
        """Return how much accuracy matters at each site, by `--weights`."""
        return None if text is None else self.inputs.resolve("--weights", text)

    def _marked(self, what: str, column: np.ndarray) -> np.ndarray:
        """Return the indices at which a column of the site table says yes."""
        return np.flatnonzero(align_values(self.model.sites, what, self.inputs.by_id(column)) == 1)
