"""The fall in the field's mean posterior variance, which is also known as A-optimality."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float

from ...runtime.compiled import jit
from ..bounds.spectral import spectral_bound
from ..covariance.covariance import Covariance
from ..covariance.elimination import Change, Live
from ..covariance.posterior import Posterior
from ..covariance.structure import Cell, Eliminated, Part, Slot, Structure
from ..covariance.traced import Traced
from ..problem import Problem
from .criterion import Criterion, prepared


class VarianceState(NamedTuple):
    """The covariance's elimination, and for each y the weighted mean over z of R[z,y]^2."""

    s: Eliminated
    mean_squares: Float[Array, " nodes"]


class VarianceReduction(Criterion):
    """gain(y | A) = the weighted mean over z of R[z,y]^2 / s[y].

    R is the field's covariance K given A. A sensor takes the outer square of one column c from R,
    so the mean squares change by a term that needs only one product with K.
    """

    name, quantity, unit = "variance", "Mean variance removed", "squared units"
    uses, weighted = "products", True

    quadrature: Float[Array, " nodes"] = prepared()
    nugget: Float[Array, " n"] | None = prepared()  # K is the structure plus this diagonal.

    def prepare(self, covariance: Covariance, problem: Problem) -> Criterion:
        layout, nugget = covariance.layout, covariance.nugget
        return replace(
            self,
            matrix=covariance.matrix,
            quadrature=_quadrature(covariance.structure, layout.to_cells(problem.site_weights)),
            nugget=layout.put(nugget) if np.any(nugget) else None,
        )

    def prepare_traced(self, covariance: Traced, site_weights: Array) -> Criterion:
        """Do as `prepare` does, inside a kernel."""
        return replace(self, matrix=covariance.matrix, quadrature=site_weights)

    def start(self, slots: int) -> VarianceState:
        structure = self.matrix.structure
        mean_squares = structure.row_squares(self.quadrature)
        if self.nugget is not None:
            mean_squares += self.quadrature * self.nugget * (2 * structure.diagonal() + self.nugget)
        return VarianceState(self.matrix.start(slots), mean_squares)

    def merits(self, state: VarianceState, part: Part) -> Array:
        mean_squares = self.matrix.structure.read(state.mean_squares, part)
        return abs(mean_squares / self.matrix.left(state.s, part))  # Rounding can flip either sign.

    def add(
        self, state: VarianceState, slot: Slot, cell: Cell, live: Live
    ) -> tuple[VarianceState, Array]:
        s, change = self.matrix.add(state.s, slot, cell, live)
        column, product, gain = self._products(s, change)
        return VarianceState(s, state.mean_squares - column * (2 * product + gain * column)), gain

    def release(self, state: VarianceState, slot: Slot) -> VarianceState:
        s, change = self.matrix.release(state.s, slot)
        column, product, gain = self._products(s, change)
        return VarianceState(s, state.mean_squares + column * (2 * product - gain * column))

    def _products(self, s: Eliminated, change: Change) -> tuple[Array, Array, Array]:
        """Return the change's column c, R W c and c' W c, for the site weights W and the new R."""
        column = self._with_nugget(s, change.column, change.weights)
        weighted = self.quadrature * column
        prior, at_sensors = self.matrix.structure.times(s, change.weights, weighted)
        if self.nugget is not None:
            prior += self.nugget * weighted
            at_sensors = prior[s.cells]
        weights = self.matrix.regress(s, at_sensors)[0]
        explained = self._with_nugget(s, self.matrix.combine(s, weights), weights)
        return column, prior - explained, change.weights @ at_sensors

    def _with_nugget(self, s: Eliminated, column: Array, weights: Array) -> Array:
        """Turn a combination of the structure's columns into the same combination of K's."""
        if self.nugget is None:
            return column
        return column.at[s.cells].add(self.nugget[s.cells] * weights)

    # The rest is optional.

    def gains(self, covariance: Covariance, problem: Problem, rows: np.ndarray) -> np.ndarray:
        posterior = Posterior(covariance, rows)
        return posterior.explained(posterior.whitening(), problem.site_weights)[1]

    def ceilings(self, covariance: Covariance, problem: Problem) -> np.ndarray:
        model, weights = problem.model, problem.site_weights
        prior = weights @ covariance.field_variances()
        if (eigenvalues := covariance.spectrum(weights)) is None:
            return np.full(problem.sensors, prior)
        eigenvalues = np.pad(eigenvalues, (0, problem.sensors)) + np.max(model.nugget * weights)
        noise = np.min(model.sensor_noise * weights)
        return np.minimum(prior, spectral_bound(eigenvalues, noise, problem.sensors))


@jit
def _quadrature(structure: Structure, site_weights: Float[Array, " n"]) -> Float[Array, " nodes"]:
    return structure.quadrature(site_weights)
