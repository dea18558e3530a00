"""On many sites the loop works a tile at a time. It must find what the plain loop finds."""

import numpy as np
import pytest

import jaxgreedy as jg
from jaxgreedy.placement.covariance import kronecker, local
from tests import literal

AXIS = np.linspace(0, 1, 64)
UNEVEN = np.sort(np.r_[np.random.default_rng(0).random(70) * 0.4, np.linspace(0.7, 1, 40)])
SEA = np.hypot(*np.meshgrid(AXIS - 0.3, AXIS)) > 0.3
COSTS = np.random.default_rng(0).uniform(1, 2, (64, 64))
MODELS = {
    "grid": jg.GaussianProcess(jg.Grid(AXIS, AXIS), jg.RBF(0.25), 0.1),
    "uneven": jg.GaussianProcess(jg.Grid(UNEVEN, AXIS), jg.RBF([0.12, 0.02], 3.0), 1e-5),
    "solid": jg.GaussianProcess(jg.Grid(AXIS[::8], AXIS, AXIS[::8]), jg.RBF(0.4), 0.01),
    "masked": jg.GaussianProcess(jg.Grid(AXIS, AXIS, mask=SEA), jg.Matern32(0.1), 0.1),
    "all ties": jg.GaussianProcess(jg.Grid(AXIS, AXIS, mask=SEA), jg.Matern52(0.003), 0.1),
}


@pytest.fixture
def in_tiles(monkeypatch):
    def place(model, *arguments, **options):
        solver = "kronecker" if model.sites.mask is None else "local"
        with monkeypatch.context() as patch:
            patch.setattr(kronecker, "TILED", 0)
            patch.setattr(kronecker, "_SLAB", 256)
            patch.setattr(local, "TILED", 0)
            tiled = jg.place(model, *arguments, solver=solver, **options)
        return tiled, jg.place(model, *arguments, solver=solver, **options)

    return place


@pytest.mark.parametrize(
    ("name", "k", "options"),
    [
        ("grid", 40, {}),
        ("grid", 30, {"existing": [5, 999], "costs": COSTS, "budget": 30, "spacing": 0.1}),
        ("uneven", 40, {}),
        ("solid", 30, {"criterion": "entropy"}),
        ("masked", 300, {"existing": [4000]}),
        ("all ties", 40, {"criterion": "entropy"}),
    ],
)
def test_lazy_evaluation_gives_the_eager_picks(in_tiles, name, k, options):
    lazy, eager = in_tiles(MODELS[name], k, **options)
    assert lazy.indices.tolist() == eager.indices.tolist()
    np.testing.assert_allclose(lazy.gains, eager.gains, atol=1e-8)
    assert eager.upper_bound - 1e-5 <= lazy.upper_bound < np.inf


def test_variance_read_from_the_nodes_is_the_variance_at_the_cells(in_tiles):
    tiled, plain = in_tiles(MODELS["grid"], 12, "variance")
    assert tiled.indices.tolist() == plain.indices.tolist()
    S = literal.covariance(MODELS["grid"])
    assert tiled.value == pytest.approx(literal.variance_removed(S, tiled.indices, 0.1), abs=1e-11)


@pytest.mark.parametrize(("name", "criterion"), [("grid", "variance"), ("masked", "entropy")])
def test_near_swaps_do_as_well_as_trying_them_all(in_tiles, name, criterion):
    tiled, plain = in_tiles(MODELS[name], 12, criterion, refine=True)
    greedy = jg.place(MODELS[name], 12, criterion).value
    assert tiled.value - greedy > 0.8 * (plain.value - greedy) > 0


def test_predicting_in_tiles(monkeypatch):
    model, chosen = MODELS["masked"], MODELS["masked"].support[[3, 500, 2000]]
    plain = jg.predict(model, chosen, [1.0, -2.0, 0.5])
    monkeypatch.setattr(local, "TILED", 0)
    np.testing.assert_allclose(jg.predict(model, chosen, [1.0, -2.0, 0.5]), plain, atol=1e-12)
