"""Placement at random, within the same constraints as any other."""

from dataclasses import replace
from typing import Any

import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from ..covariance.covariance import Covariance
from ..covariance.elimination import Live
from ..covariance.structure import Cell, Part, Slot
from ..problem import Problem
from .criterion import Criterion, prepared


class RandomPlacement(Criterion):
    """Each site's merit is a ticket, drawn once."""

    name = "random"
    diminishing = True

    seed: Int[ArrayLike, ""] = 0
    tickets: Float[Array, " n"] = prepared()

    def prepare(self, covariance: Covariance, problem: Problem) -> Criterion:
        tickets = 1 + np.random.default_rng(np.ravel(self.seed)).random(len(problem.allowed))
        return replace(self, matrix=covariance.matrix, tickets=covariance.layout.put(tickets))

    def start(self, slots: int) -> None:
        return None

    def merits(self, state: None, part: Part) -> Array:
        return part.of(self.tickets)

    def add(self, state: None, slot: Slot, cell: Cell, live: Live) -> tuple[Any, Array]:
        return None, self.tickets[cell]
