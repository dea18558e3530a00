"""Coordinate systems are converted or refused, and never mixed."""

import json

import numpy as np
import pytest
import xarray as xr

import jaxgreedy as jg

UTM = "EPSG:25832"
DEGREES = jg.Grid([8.9, 9.0, 9.1], [50.0, 50.1], geographic=True)


@pytest.mark.parametrize("method", ["on", "extend"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (DEGREES, jg.Grid([0, 1], [0, 1])),
        (jg.Grid([0, 1], [0, 1]), DEGREES),
        (jg.Grid([0, 1], [0, 1]), np.eye(3)),
    ],
)
def test_sites_of_another_kind_are_refused(old, new, method):
    with pytest.raises(jg.InputError, match="the new sites have the axes"):
        getattr(jg.GaussianProcess(old, jg.RBF(10), 0.1), method)(new)


def test_degrees_are_carried_into_a_projected_model():
    pytest.importorskip("pyproj")
    model = jg.GaussianProcess(jg.Points([[5e5, 5.54e6]], crs=UTM), jg.RBF(2e4), 0.1)
    mask, noise = np.arange(6).reshape(3, 2) > 0, np.arange(1.0, 7).reshape(3, 2)
    grid = jg.Grid(*DEGREES.axes, mask=mask, geographic=True)
    moved = model.on(grid, noise=noise)
    # The zone's central meridian is 9 E, and the meridian arc to 50 N is 5,540,847 m.
    expected = [5e5, 0.9996 * 5_540_847]
    np.testing.assert_allclose(moved.sites.coordinates(np.array([2])).ravel(), expected, atol=1)
    np.testing.assert_allclose(moved.noise, noise[mask])
    extended = model.extend(grid)
    np.testing.assert_allclose(extended.sites.coordinates(np.array([2])).ravel(), expected, atol=1)


def test_two_spellings_of_one_system_keep_a_grid_a_grid():
    pyproj = pytest.importorskip("pyproj")
    model = jg.GaussianProcess(jg.Points([[5e5, 5.54e6]], crs=UTM), jg.RBF(2e4), 0.1)
    grid = jg.Grid([5e5, 5.1e5], [5.5e6, 5.51e6])
    grid.crs = pyproj.CRS(UTM).to_cf()
    assert jg.place(model.on(grid), 1).solver == "kronecker"


def test_axes_follow_their_names_through_two_moves():
    model = jg.GaussianProcess(jg.Grid([0, 1], [0, 1]), jg.RBF([1.0, 5.0]), 0.1)
    turned = jg.Points([[0, 0], [3, 0]], axis_names=["y", "x"])
    for moved in (model.on(turned), model.on(turned).on(turned)):
        assert jg.predict(moved, [0], [1.1])[0][1] == pytest.approx(np.exp(-((3 / 5) ** 2) / 2))


TRANSVERSE = {
    "grid_mapping_name": "transverse_mercator",
    "scale_factor_at_central_meridian": 0.9996,
    "longitude_of_central_meridian": 9.0,
    "latitude_of_projection_origin": 0.0,
    "false_northing": 0.0,
}
GOES_EAST = {
    "grid_mapping_name": "geostationary",
    "perspective_point_height": 35786023.0,
    "semi_major_axis": 6378137.0,
    "semi_minor_axis": 6356752.31414,
    "latitude_of_projection_origin": 0.0,
    "longitude_of_projection_origin": -75.0,
    "sweep_angle_axis": "x",
}


@pytest.mark.parametrize(
    ("mapping", "units", "x", "y", "expected"),
    [
        (TRANSVERSE | {"false_easting": 5e5}, "m", 5e5, 5538630.7, [9, 50]),
        (TRANSVERSE | {"false_easting": 500.0}, "km", 500, 5538.6307, [9, 50]),
        (TRANSVERSE | {"false_easting": 1e6}, "ft", 1e6, 5538630.7 / 0.3048, [9, 50]),
        (GOES_EAST, "rad", -0.024052, 0.095340, [-84.690932, 33.846162]),  # NOAA's worked example
    ],
)
def test_a_grid_mapping_is_in_its_axes_units(mapping, units, x, y, expected, tmp_path):
    pytest.importorskip("pyproj")
    coords = {n: (n, [at, at * 1.001], {"units": units}) for n, at in (("x", x), ("y", y))}
    readings = np.random.default_rng(0).normal(size=(9, 2, 2))
    field = xr.DataArray(readings, coords | {"crs": ((), 0, mapping)}, ("time", "y", "x"))
    plan = jg.place(jg.empirical(field, localise=False), 1, candidates=[0])
    jg.io.write(plan, tmp_path / "plan.geojson")
    (feature,) = json.loads((tmp_path / "plan.geojson").read_text())["features"]
    np.testing.assert_allclose(feature["geometry"]["coordinates"], expected, atol=1e-4)


def test_a_polygon_across_the_date_line_must_say_which_way_it_goes():
    shapely = pytest.importorskip("shapely")
    sites = jg.Points([[lon, -17] for lon in (170, 177, -178, -170)], geographic=True)
    model = jg.GaussianProcess(sites, jg.RBF(600), 0.1)
    with pytest.raises(jg.InputError, match="write -175 as 185"):
        jg.place(model, 2, within=shapely.box(175, -21, -175, -13))
    cut = shapely.box(175, -21, 180, -13) | shapely.box(-180, -21, -175, -13)
    for region in (cut, shapely.box(175, -21, 185, -13)):
        assert sorted(jg.place(model, 2, within=region).indices) == [1, 2]
    assert len(jg.place(model, 4, within=shapely.box(-180, -90, 180, 0)).indices) == 4
