"""Placement at random, within the same constraints as any other."""

from dataclasses import replace

import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from ..covariance.covariance import Covariance
from ..covariance.elimination import Live
from ..covariance.structure import Cell, Part, Slot
from ..problem import Problem
from .criterion import Criterion, prepared


class RandomPlacement(Criterion):
    """Each site's merit is a random number, drawn once."""

    name = "random"
    diminishing = True

    seed: Int[ArrayLike, ""] = 0
    draws: Float[Array, " n"] = prepared()

    def prepare(self, covariance: Covariance, problem: Problem) -> Criterion:
        draws = 1 + np.random.default_rng(np.ravel(self.seed)).random(len(problem.allowed))
        return replace(self, matrix=covariance.matrix, draws=covariance.layout.put(draws))

    def start(self, slots: int) -> None:
        return None

    def merits(self, state: None, part: Part) -> Array:
        return part.of(self.draws)

    def add(self, state: None, slot: Slot, cell: Cell, live: Live) -> tuple[None, Array]:
        return None, self.draws[cell]
