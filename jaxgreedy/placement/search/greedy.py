"""The greedy loop, for every criterion, structure and constraint."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from ...selection import first, ordered, unordered
from ..bounds.hadamard import best_case
from ..criteria.criterion import Criterion, Relaxation
from .rules import Rules

TIE = 2e-10  # merits this near, in ratio, are gains within 1e-10 nats


class Search(NamedTuple):
    """Slots fill from the left, existing sensors first. The last slot stays free."""

    state: Any  # the criterion's own
    sites: Int[Array, " slots"]  # n in a free slot
    gains: Float[Array, " slots"]
    filled: Int[Array, ""]
    spent: Float[Array, ""]
    crowded: Int[Array, " n"]  # how many sensors rule each site out
    nearest: Float[Array, " n"] | None  # squared distance to the nearest sensor
    bounds: Float[Array, " k"]  # on the value with 1, 2 .. k new sensors


def greedy(criterion: Criterion, rules: Rules, k: int) -> Search:
    """Choose k sensors. Pure, for `jit` and `vmap`; `place` runs the same steps in chunks."""
    search = start(criterion, rules, existing=0, k=k)
    search = advance(criterion, rules, search, jnp.full(k + 1, -1), k, steps=k, certified=True)
    return certify(criterion, rules, search)


def start(criterion: Criterion, rules: Rules, existing: int, k: int) -> Search:
    n, slots = len(rules.allowed), existing + k + 1
    return Search(
        state=criterion.start(slots),
        sites=jnp.full(slots, n, int),
        gains=jnp.zeros(slots),
        filled=jnp.zeros((), int),
        spent=jnp.zeros(()),
        crowded=jnp.zeros(n, jnp.int16),
        nearest=jnp.full(n, jnp.inf, float) if rules.axes else None,
        bounds=jnp.full(k, jnp.inf, float),
    )


def advance(
    criterion: Criterion,
    rules: Rules,
    search: Search,
    forced: Int[Array, " slots"],
    until: int,
    steps: int,
    certified: bool,
) -> Search:
    """Take `steps` steps. One does nothing once `until` slots are full, or if no site is open.

    A slot takes its `forced` site, or the best one where that is -1.
    """

    def step(search: Search, _: None) -> tuple[Search, None]:
        slot, free_choice = search.filled, forced[search.filled] < 0
        if certified:
            tighter = certify(criterion, rules, search).bounds
            search = search._replace(bounds=jnp.where(free_choice, tighter, search.bounds))
        merits = criterion.merits(search.state)
        worth = merits
        if rules.costs is not None:
            worth = jnp.where(rules.per_cost, rules.per_unit_cost(criterion.gain(merits)), merits)
        best, found = pick(worth, rules.open(search.crowded, search.spent), search.nearest)
        site = jnp.where(free_choice, best, forced[slot])
        gain = criterion.gain(merits[site])
        if rules.costs is not None:  # money is not spent to make things worse
            found &= gain > 0
        live = (found | ~free_choice) & (slot < until) & jnp.isfinite(gain)

        nearest = search.nearest
        if nearest is not None:
            nearest = jnp.where(live, jnp.minimum(nearest, rules.squared_distances(site)), nearest)
        return Search(
            state=criterion.add(search.state, slot, site, live),
            sites=search.sites.at[slot].set(jnp.where(live, site, len(merits))),
            gains=search.gains.at[slot].set(jnp.where(live, gain, 0)),
            filled=slot + live.astype(int),
            spent=search.spent + jnp.where(live, rules.cost(site), 0),
            crowded=rules.crowd(search.crowded, site, live),
            nearest=nearest,
            bounds=search.bounds,
        ), None

    return lax.scan(step, search, length=steps)[0]


def pick(
    merits: Float[Array, " n"], open: Bool[Array, " n"], nearest: Float[Array, " n"] | None
) -> tuple[Int[Array, ""], Bool[Array, ""]]:
    """The best open site, and whether there is one. Ties go to the farthest, then the first."""
    n = len(merits)
    width = next((width for width in range(2048, 63, -1) if n % width == 0), n)
    tiles = jax.tree.map(lambda x: x.reshape(-1, width), (merits, open, nearest))
    top = _maxima(*tiles[:2]).max()

    def room(merits: Array, open: Array, nearest: Array | None) -> tuple[Array, Array]:
        tied = open & (merits >= top * (1 - TIE))
        return (jnp.ones_like(merits) if nearest is None else nearest), tied

    # The second pass finds the winner's tile, so only that tile needs a third.
    farthest = _maxima(*room(*tiles))
    enough = farthest.max() * (1 - TIE)
    tile = first(farthest >= enough)
    distances, tied = room(*jax.tree.map(lambda x: x[tile], tiles))
    return (tile * width + first(tied & (distances >= enough))).astype(int), top >= 0


def _maxima(values: Float[Array, "tiles width"], where: Bool[Array, "tiles width"]) -> Array:
    """Each row's largest marked value, or -1. As integers, the reduction fuses with its inputs."""
    return unordered(jnp.where(where, ordered(values), ordered(jnp.array(-1.0))).max(axis=1))


def certify(criterion: Criterion, rules: Rules, search: Search, online: bool = False) -> Search:
    """Tighten the bounds with the sensors placed so far.

    `online` adds the bound from the true gains. It holds only for sensors that every plan has.
    """
    relaxations = criterion.relaxations(search.state, search.sites)
    if online:
        relaxations.append(Relaxation(search.gains.sum(), criterion.merits(search.state)))
    eligible = rules.allowed.at[search.sites].set(False, mode="drop")
    bounds = search.bounds
    for relaxation in relaxations:
        bounds = jnp.minimum(bounds, best_case(criterion, rules, relaxation, eligible, len(bounds)))
    return search._replace(bounds=bounds)
