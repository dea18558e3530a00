"""The fall in the field's mean posterior variance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float

from ...runtime.compiled import jit
from ..bounds.spectral import spectral
from ..covariance.covariance import Covariance
from ..covariance.elimination import Change, Live
from ..covariance.posterior import Posterior
from ..covariance.structure import Cell, Eliminated, Part, Slot, Structure
from ..problem import Problem
from .criterion import Criterion, prepared


class Explained(NamedTuple):
    s: Eliminated
    reach: Float[Array, " nodes"]  # the mean over z of R[z,y]^2


class VarianceReduction(Criterion):
    """gain(y | A) = mean over z of R[z,y]^2 / s[y].

    R is the field's covariance K given A. A sensor takes the outer square of one column from R.
    """

    name, quantity, unit = "variance", "Mean variance removed", "squared units"
    uses, weighted, covering = "products", True, True

    quadrature: Float[Array, " nodes"] = prepared()
    nugget: Float[Array, " n"] | None = prepared()  # K is the structure plus this diagonal

    def view(self, covariance: Covariance, problem: Problem) -> Covariance:
        return covariance.for_variance(problem)

    def prepare(self, covariance: Covariance, problem: Problem) -> Criterion:
        layout, nugget = covariance.layout, covariance.nugget
        return replace(
            self,
            matrix=covariance.matrix,
            quadrature=_quadrature(covariance.structure, layout.lay(problem.site_weights)),
            nugget=layout.put(nugget) if np.any(nugget) else None,
        )

    def gains(self, covariance: Covariance, problem: Problem, places: np.ndarray) -> np.ndarray:
        posterior = Posterior(covariance, places)
        return posterior.explained(posterior.root(), problem.site_weights)[1]

    def ceilings(self, covariance: Covariance, problem: Problem) -> np.ndarray:
        model, share = problem.model, problem.site_weights
        whole = share @ covariance.field_variances()
        if (eigenvalues := covariance.spectrum(share)) is None:
            return np.full(problem.sensors, whole)
        eigenvalues = np.pad(eigenvalues, (0, problem.sensors)) + np.max(model.nugget * share)
        noise = np.min(model.sensor_noise * share)
        return np.minimum(whole, spectral(eigenvalues, noise, problem.sensors))

    def start(self, slots: int) -> Explained:
        structure = self.matrix.structure
        reach = structure.row_squares(self.quadrature)
        if self.nugget is not None:
            reach += self.quadrature * self.nugget * (2 * structure.diagonal() + self.nugget)
        return Explained(self.matrix.start(slots), reach)

    def merits(self, state: Explained, part: Part) -> Array:
        reach = self.matrix.structure.read(state.reach, part)
        return abs(reach / self.matrix.left(state.s, part))  # rounding can take either below 0

    def add(self, state: Explained, slot: Slot, cell: Cell, live: Live) -> tuple[Explained, Array]:
        s, change = self.matrix.add(state.s, slot, cell, live)
        column, through, gain = self._products(s, change)
        return Explained(s, state.reach - column * (2 * through + gain * column)), gain

    def release(self, state: Explained, slot: Slot) -> Explained:
        s, change = self.matrix.release(state.s, slot)
        column, through, gain = self._products(s, change)
        return Explained(s, state.reach + column * (2 * through - gain * column))

    def _products(self, s: Eliminated, change: Change) -> tuple[Array, Array, Array]:
        """The change's column c of K, then R W c and c' W c, for the shares W and the new R."""
        column = self._of_field(s, change.column, change.weights)
        weighted = self.quadrature * column
        prior, at_sensors = self.matrix.structure.times(s, change.weights, weighted)
        if self.nugget is not None:
            prior += self.nugget * weighted
            at_sensors = prior[s.cells]
        weights = self.matrix.regress(s, at_sensors)[0]
        known = self._of_field(s, self.matrix.combine(s, weights), weights)
        return column, prior - known, change.weights @ at_sensors

    def _of_field(self, s: Eliminated, column: Array, weights: Array) -> Array:
        if self.nugget is None:
            return column
        return column.at[s.cells].add(self.nugget[s.cells] * weights)


@jit
def _quadrature(structure: Structure, share: Float[Array, " n"]) -> Float[Array, " nodes"]:
    return structure.quadrature(share)
