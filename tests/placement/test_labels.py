"""Whatever is given site by site is aligned by its labels, or refused."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxgreedy as jg
from jaxgreedy.placement.sites.labels import align_values
from jaxgreedy.placement.sites.subsets import find_sites
from jaxgreedy.placement.sites.weights import mean_weights

LAT, LON = np.array([-20.0, -10, 0, 10, 20]), np.array([330.0, 340, 350, 0, 10])
RANDOM = np.random.default_rng(0)
FIELD = xr.DataArray(
    RANDOM.normal(size=(30, 5, 5)).cumsum(axis=1).cumsum(axis=2),
    {"time": np.arange(30), "latitude": LAT, "longitude": LON},
)
SOME = FIELD.isel(time=0, drop=True) > FIELD.isel(time=0).median()


def reworded(field):
    """The same field as other programs would hold it."""
    return [
        field,
        field.sortby("latitude", ascending=False),
        field.transpose(..., "longitude", "latitude"),
        field.rename(latitude="Lat", longitude="lng"),
        field.assign_coords(longitude=np.float32((LON + 180) % 360 - 180 + 1e-5)).sortby(
            "longitude"
        ),
    ]


def offered(model, candidates, **options):
    """All the candidates, which a budget for every site makes `place` take."""
    plan = jg.place(model, None, "entropy", candidates, costs=1, budget=1000, **options)
    return sorted(plan.indices)


@pytest.fixture(scope="module")
def gridded():
    return jg.empirical(FIELD, noise=0.1)


@pytest.fixture
def stations():
    table = pd.DataFrame(np.random.default_rng(1).random((12, 2)), columns=["x", "y"])
    return table.assign(cost=np.arange(12.0) + 1).set_axis(range(1, 13))


def process(sites):
    return jg.GaussianProcess(sites, jg.Matern32(0.3), 0.1)


@pytest.mark.parametrize(
    "mask",
    [
        *reworded(SOME),
        SOME.astype(int),
        xr.where(SOME, 1, np.nan),
        SOME.to_pandas().T,
        SOME.to_series().sample(frac=1, random_state=0),
        SOME.to_numpy().astype(int),
        SOME.to_numpy().ravel().astype(int).tolist(),
        SOME.to_numpy().astype(float),
    ],
)
def test_a_mask_means_the_same_in_every_form(gridded, mask):
    assert offered(gridded, mask) == np.flatnonzero(SOME).tolist()


def test_a_mask_may_have_one_axis_or_cover_a_region(gridded):
    north = (FIELD.latitude > 2).sortby("latitude", ascending=False)
    region = xr.ones_like(SOME).sel(latitude=[20, 10])
    assert offered(gridded, north) == offered(gridded, region) == list(range(15, 25))


@pytest.mark.parametrize(
    "mask",
    [
        SOME.assign_coords(latitude=LAT + 5),
        SOME.assign_coords(latitude=LAT + 10),
        SOME.rename(latitude="a", longitude="b").drop_vars(["a", "b"]),
        SOME.expand_dims(depth=[0, 10]),
        pd.Series(True, [f"s{i}" for i in range(25)]),
        [0, 1, 1, 0],
    ],
)
def test_a_mask_of_other_sites_is_refused(gridded, mask):
    with pytest.raises(jg.InputError, match="candidates"):
        jg.place(gridded, 1, candidates=mask)


def test_costs_masks_means_and_readings_are_aligned_alike(gridded):
    costs = 1 + abs(FIELD.isel(time=1, drop=True))
    plain = jg.place(gridded, costs=costs.to_numpy(), budget=8)
    for given in reworded(costs):
        assert jg.place(gridded, costs=given, budget=8).indices.tolist() == plain.indices.tolist()
        mean = jg.GaussianProcess(gridded.sites, jg.RBF(900), 0.1, given).mean
        np.testing.assert_allclose(mean, costs.to_numpy().ravel())
    for given in reworded(SOME):
        assert (jg.Grid(LON, LAT, mask=given, geographic=True).mask == SOME.to_numpy().T).all()
    seen = FIELD.to_numpy().reshape(30, 25)[:, [3, 17]]
    for given in reworded(FIELD):
        np.testing.assert_allclose(jg.empirical(given, 0.1, gridded.sites).mean, gridded.mean)
        mean = jg.predict(gridded, [3, 17], given)[0].to_numpy().reshape(30, 25)
        np.testing.assert_allclose(mean, jg.predict(gridded, [3, 17], seen)[0])


def test_axes_and_columns_keep_their_meaning_in_any_order():
    assert jg.Grid(FIELD.latitude, FIELD.longitude / 4, geographic=True).axis_names == (
        "lat",
        "lon",
    )
    table = pd.DataFrame({"lat": [50.0, 51], "lon": [8.0, 9]})
    assert jg.Points(table, geographic=True).describe(np.array([0]))["lat"] == pytest.approx([50])
    matrix = pd.DataFrame(np.diag([1.0, 2, 3]), list("abc"), list("abc"))
    assert jg.place(matrix.loc[list("cab")], 1, "entropy").sites == ["c"]


def test_unnamed_axes_are_matched_by_their_values_if_those_settle_it():
    model = process(jg.Grid(LON, LAT))
    assert offered(model, SOME) == np.flatnonzero(SOME.T).tolist()
    with pytest.raises(jg.InputError, match="cannot match"):
        offered(process(jg.Grid(LAT, LAT)), SOME.assign_coords(longitude=LAT))


def test_a_curvilinear_grid_is_matched_by_position():
    lon, lat = np.meshgrid(LON / 10, LAT) + RANDOM.random((2, 5, 5))
    field = xr.DataArray(
        FIELD.to_numpy(), {"lon": (("j", "i"), lon), "lat": (("j", "i"), lat)}, ("time", "j", "i")
    )
    model, mask = jg.empirical(field, 0.1), field[0] > 0
    for given in (mask.T, mask[::-1], mask.T.reset_coords(drop=True)):
        assert offered(model, given) == np.flatnonzero(mask).tolist()


@pytest.mark.parametrize("form", ["index", "named index", "column"])
def test_whole_numbers_from_a_table_are_labels(stations, form):
    table = stations if form == "index" else stations.rename_axis("station")
    table = table.reset_index() if form == "column" else table
    model, grid = process(table), jg.Grid(np.linspace(0, 1, 4), np.linspace(0, 1, 5))
    for existing in (table.index, table.get("station", table.index), table):
        plan = jg.place(model.extend(grid), 2, existing=existing)
        assert plan.existing.tolist() == list(range(12))
    shuffled = table.sample(frac=1, random_state=0)
    assert offered(model, shuffled.cost > 9) == [9, 10, 11]
    assert offered(model, {10: True, 11: False}) == [9]
    assert offered(model, table.index[table.cost > 9]) == [9, 10, 11]
    assert jg.place(model, costs=shuffled.cost, budget=1).sites == [1]
    plan = jg.place(model, 3)
    for again in (plan.sites, plan.indices, plan.to_frame()["index"], plan.to_frame()["id"]):
        assert jg.place(model, 1, existing=again).existing.tolist() == plan.indices.tolist()


def test_readings_are_joined_on_whole_number_ids(stations):
    readings = pd.DataFrame(RANDOM.normal(size=(20, 12)), columns=stations.index)
    model = jg.empirical(readings[stations.index[::-1]], 0.1, stations[["x", "y"]])
    np.testing.assert_allclose(model.mean, readings.mean())
    mean = jg.predict(model, [0, 4], readings[[5, 1]])[0]
    np.testing.assert_allclose(mean[[1, 5]], readings[[1, 5]])
    with pytest.raises(jg.InputError, match="no site has the id 'a'"):
        jg.predict(model, [0, 4], readings[[5, 1]].set_axis(["a", "b"], axis=1))


def test_after_extend_a_mask_fits_the_grid_and_existing_takes_coordinates(stations):
    x, y = np.linspace(0, 1, 4), np.linspace(0, 1, 5)
    land = np.ones((4, 5), bool)
    land[0, 0] = False
    model = process(stations).extend(jg.Grid(x, y, mask=land))
    east = np.broadcast_to(x[:, None] > 0.9, (4, 5))
    for mask in (east, xr.DataArray(east.T, {"y": y, "x": x}).sortby("x", ascending=False)):
        assert offered(model, mask) == list(range(12 + 14, 12 + 19))
    at = [stations.loc[3, ["x", "y"]].tolist(), [0.98, 0.51]]
    for existing in (at, pd.DataFrame(at, columns=["x", "y"])[["y", "x"]]):
        assert jg.place(model, 1, existing=existing).existing.tolist() == [2, 12 + 16]
    with pytest.raises(jg.InputError, match=r"no site at \(3, 3\)"):
        jg.place(model, 1, existing=[[3.0, 3.0]])


def test_coordinates_on_the_earth_may_come_in_either_order_unless_both_fit(gridded):
    for at in ([[339, 19]], [[20, 340]], pd.DataFrame({"lon": [340], "lat": [20]})):
        assert jg.place(gridded, 1, existing=at).existing.tolist() == [21]
    with pytest.raises(jg.InputError, match="either column"):
        jg.place(gridded, 1, existing=[[10, 0]])


def test_a_label_that_comes_twice_is_refused():
    costs = pd.Series([1, 2, 3], ["a", "b", "a"])
    with pytest.raises(jg.InputError, match="site a is repeated"):
        align_values(jg.Points([0, 1], ["a", "b"]), "costs", costs)


def test_a_station_is_met_exactly_and_a_curvilinear_cell_anywhere():
    corners, near_last = [[0, 0], [0, 10], [10, 0], [10, 10]], [[8, 9]]
    assert find_sites(jg.Points(corners), "existing", [[10.001, 10]]).tolist() == [3]
    assert find_sites(jg.Points(corners, shape=(2, 2)), "existing", near_last).tolist() == [3]
    with pytest.raises(jg.InputError, match=r"no site at \(8, 9\)"):
        find_sites(jg.Points(corners), "existing", near_last)


def test_two_values_at_one_position_give_its_site_neither():
    coords = {"x": ("cell", [1.0, 1, 5]), "y": ("cell", [2.0, 2, 6])}
    with pytest.raises(jg.InputError, match="not the sites'"):
        align_values(jg.Points([[1, 2], [5, 6]]), "costs", xr.DataArray([7, 8, 9], coords, "cell"))


def test_a_fine_map_of_weights_is_averaged_over_each_cell():
    pixels = np.arange(6) - 1.0
    towns = xr.DataArray(np.zeros((6, 6)), {"x": pixels, "y": pixels})
    towns[0, 0], towns[5, 3] = 1, 3  # Neither is the pixel at its cell's centre.
    weights = mean_weights(jg.Grid([0, 3], [0, 3]), np.arange(4), towns)
    np.testing.assert_allclose(weights, [0.25, 0, 0, 0.75])


@pytest.mark.parametrize("mask", [None, [True, False], np.eye(2, dtype=bool), np.eye(2)])
def test_a_mask_in_the_place_of_an_axis_is_refused(mask):
    with pytest.raises(jg.InputError, match="as mask="):
        jg.Grid([0, 1], [0, 1], mask)
