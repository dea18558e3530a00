"""What a placement maximises. A criterion keeps every site's gain current as sensors come and go.

Gains are compared as merits, which rise with the gain and spare the loop n logarithms a step.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from ...runtime import Pytree
from ..covariance.elimination import Change, Eliminated, Shifted, Site
from ..covariance.local import LocalPrecision

CRITERIA = ("mi", "entropy", "variance")


class Relaxation(NamedTuple):
    """No k more sensors are worth more than `base` plus the k largest gains of these merits."""

    base: Float[Array, ""]
    merits: Float[Array, " n"]


class Criterion(Pytree):
    def start(self, slots: int) -> Any:
        raise NotImplementedError

    def add(self, state: Any, slot: Site, site: Site, live: Bool[Array, ""]) -> Any:
        raise NotImplementedError

    def release(self, state: Any, slot: Site, site: Site) -> Any:
        raise NotImplementedError

    def merits(self, state: Any) -> Float[Array, " n"]:
        raise NotImplementedError

    def gain(self, merit: Array) -> Array:
        return jnp.log(merit) / 2

    def relaxations(self, state: Any, sites: Int[Array, " slots"]) -> list[Relaxation]:
        """Bounds that hold at any prefix. A free slot's site is n."""
        return []


class MutualInformation(Criterion):
    """Algorithm 1 of Krause et al. (2008): gain(y | A) = 1/2 log(s[y] p[y]).

    s[y] is the variance of y given A, and 1 / p[y] its variance given all else. They are the
    diagonals of the covariance S and of its inverse P, once A is eliminated from each.
    """

    covariance: Shifted
    precision: Shifted | LocalPrecision
    variances: Float[Array, " n"]  # the diagonal of S
    precisions: Float[Array, " n"]  # that of P, or an upper bound on it

    def start(self, slots: int) -> Any:
        return self.covariance.start(slots), self.precision.start(slots)

    def add(self, state: Any, slot: Site, site: Site, live: Array) -> Any:
        s, _ = self.covariance.add(state[0], slot, site, live)
        p, _ = self.precision.add(state[1], slot, site, live)
        return s, p

    def release(self, state: Any, slot: Site, site: Site) -> Any:
        s, _ = self.covariance.release(state[0], slot, site)
        p, _ = self.precision.release(state[1], slot, site)
        return s, p

    def merits(self, state: Any) -> Array:
        s, p = state
        return s.diagonal * p.diagonal

    def relaxations(self, state: Any, sites: Array) -> list[Relaxation]:
        """Hadamard's inequality on either determinant leaves a monotone submodular function."""
        return [
            Relaxation(
                (kept.logdet + jnp.log(other.at[sites].get(mode="fill", fill_value=1)).sum()) / 2,
                kept.diagonal * other,
            )
            for kept, other in zip(state, (self.precisions, self.variances), strict=True)
            if isinstance(kept, Eliminated)
        ]


class Entropy(Criterion):
    """gain(y | A) = 1/2 log(s[y] / floor): the entropy that y adds, less a constant.

    No s[y] falls below `floor`, so the criterion is monotone in any units.
    """

    covariance: Shifted
    floor: float

    def start(self, slots: int) -> Eliminated:
        return self.covariance.start(slots)

    def add(self, state: Eliminated, slot: Site, site: Site, live: Array) -> Eliminated:
        return self.covariance.add(state, slot, site, live)[0]

    def release(self, state: Eliminated, slot: Site, site: Site) -> Eliminated:
        return self.covariance.release(state, slot, site)[0]

    def merits(self, state: Eliminated) -> Array:
        return state.diagonal / self.floor

    def relaxations(self, state: Eliminated, sites: Array) -> list[Relaxation]:
        floors = jnp.where(sites < len(state.diagonal), jnp.log(self.floor), 0).sum()
        return [Relaxation((state.logdet - floors) / 2, self.merits(state))]


class Explained(NamedTuple):
    s: Eliminated
    reach: Float[Array, " n"]  # the mean over z of R[z,y]^2
    sites: Int[Array, " slots"]


class VarianceReduction(Criterion):
    """gain(y | A) = mean over z of R[z,y]^2 / s[y]: the fall in the field's mean variance.

    R is the field's covariance K given A. A sensor takes the outer square of one column from R.
    """

    covariance: Shifted
    own: Float[Array, " n"]  # K is the covariance's structure plus this diagonal
    share: Float[Array, " n"]  # each site's weight in the mean
    reach: Float[Array, " n"]  # before any sensor

    def start(self, slots: int) -> Explained:
        return Explained(self.covariance.start(slots), self.reach.copy(), jnp.zeros(slots, int))

    def add(self, state: Explained, slot: Site, site: Site, live: Array) -> Explained:
        s, change = self.covariance.add(state.s, slot, site, live)
        state = Explained(s, state.reach, state.sites.at[slot].set(site))
        return state._replace(reach=state.reach - self._lost(state, change))

    def release(self, state: Explained, slot: Site, site: Site) -> Explained:
        s, change = self.covariance.release(state.s, slot, site)
        state = state._replace(s=s)
        column = self._field(state, change)
        gained = self._lost(state, change) - 2 * column**2 * (self.share @ column**2)
        return state._replace(reach=state.reach + gained)

    def merits(self, state: Explained) -> Array:
        return abs(state.reach) / state.s.diagonal  # rounding can take a spent reach below 0

    def gain(self, merit: Array) -> Array:
        return merit

    def _field(self, state: Explained, change: Change) -> Array:
        return change.column.at[state.sites].add(self.own[state.sites] * change.weights)

    def _lost(self, state: Explained, change: Change) -> Array:
        """The reach under R + c c' less that under R, for the state's R and the change's c."""
        structure, root = self.covariance.structure, state.s.root
        column = self._field(state, change)
        weighted = self.share * column
        prior = structure.times(weighted) + self.own * weighted
        weights = (root @ prior[state.sites]) @ root
        known = self._field(state, Change(structure.combine(state.s.columns, weights), weights))
        return 2 * column * (prior - known) + column**2 * (weighted @ column)


class Lottery(Criterion):
    """Fixed merits. With random ones, greedy places at random within the constraints."""

    tickets: Float[Array, " n"]

    def start(self, slots: int) -> None:
        return None

    def add(self, state: None, slot: Site, site: Site, live: Array) -> None:
        return None

    def merits(self, state: None) -> Array:
        return self.tickets

    def gain(self, merit: Array) -> Array:
        return merit
