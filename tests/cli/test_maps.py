"""Maps as people hold them, from Python and from the command line."""

import json
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxgreedy as jg
from tests import literal

geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
pytest.importorskip("rioxarray")
pytest.importorskip("netCDF4")

UTM = "EPSG:25832"
REGION = geopandas.GeoDataFrame(geometry=[shapely.box(8.2, 50.2, 8.8, 50.8)], crs=4326)
LAKE = geopandas.GeoDataFrame(geometry=[shapely.box(8.4, 50.0, 8.6, 51.0)], crs=4326)


def height(lon, lat):
    return 500 + 400 * np.sin(9 * lon) * np.cos(7 * lat)


def raster(values, crs=UTM):
    """A north-up map of a function of longitude and latitude."""
    x, y = np.linspace(4.2e5, 5.1e5, 90), np.linspace(5.67e6, 5.52e6, 120)
    at = geopandas.GeoSeries.from_xy(*map(np.ravel, np.meshgrid(x, y)), crs=crs).to_crs(4326)
    cells = values(at.x, at.y).to_numpy(float).reshape(120, 90)
    return xr.DataArray(cells, {"y": y, "x": x}).rio.write_crs(crs)


@pytest.fixture
def stations(tmp_path):
    random = np.random.default_rng(0)
    lon, lat = np.add(random.random((2, 30)), [[8], [50]])
    table = {"id": [f"0{i}" for i in range(30)], "elevation": height(lon, lat), "cost": 1 + lon % 1}
    points = geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(lon, lat), crs=4326)
    S = literal.covariance(jg.GaussianProcess(np.c_[lon, lat], jg.Matern32(0.4), 0.05))
    values = random.normal(size=(80, 30)) @ np.linalg.cholesky(S).T - 0.01 * height(lon, lat)
    pd.DataFrame(values, columns=table["id"]).to_csv(tmp_path / "r.csv", index_label="time")
    return points


def in_degrees(path):
    return np.array(
        [f["geometry"]["coordinates"] for f in json.loads(path.read_text())["features"]]
    )


@pytest.mark.parametrize(("ending", "crs"), [("geojson", 4326), ("gpkg", UTM), ("shp", UTM)])
def test_a_network_is_extended_inside_polygons_in_any_system(
    command, stations, tmp_path, monkeypatch, ending, crs
):
    monkeypatch.chdir(tmp_path)
    stations.to_crs(crs).to_file(f"stations.{ending}")
    REGION.to_crs(3857).to_file(f"region.{ending}")
    LAKE.to_file("lake.geojson")
    raster(height).rio.to_raster("height.tif")
    raster(lambda lon, lat: 1.0 * (lat > 50.5)).rio.to_raster("people.tif")
    status, found, err = command(
        *f"place stations.{ending} --readings r.csv --kernel matern32 --grid 20x20 -k 4".split(),
        *f"--within region.{ending} --outside lake.geojson".split(),
        *shlex.split("--covariate=elevation=height.tif --criterion variance --weights people.tif"),
        *shlex.split("--out plan.geojson --save-model m.nc --json"),
    )
    assert status == 0 and "unused:" not in err, err
    lon, lat = in_degrees(tmp_path / "plan.geojson").T
    assert len(found["existing"]) == 30 and (lat > 50.45).all() and (lat < 50.81).all()
    assert (abs(lon - 8.5) > 0.1).all() and (abs(lon - 8.5) < 0.31).all()
    means = jg.load_model("m.nc").mean[found["indices"]]
    np.testing.assert_allclose(means, -0.01 * height(lon, lat), atol=0.6)

    options = shlex.split("--close 30% --keep 00,01 --out closed.geojson --plot c.png --json")
    status, closed, err = command("retire", "--model", "m.nc", *options)
    assert status == 0 and len(closed["closed"]) == 9 and {0, 1} <= set(closed["kept"]), err
    at = stations.geometry.iloc[closed["closed"]]
    np.testing.assert_allclose(
        in_degrees(tmp_path / "closed.geojson"), np.c_[at.x, at.y], atol=1e-6
    )


def test_the_command_compares_and_closes_to_save_a_sum(command, stations, tmp_path):
    stations.to_file(path := tmp_path / "s.gpkg")
    files = path, "--readings", tmp_path / "r.csv", "--json"
    _, found, err = command("place", *files, "-k", 5, "--compare", "--plot", tmp_path / "c.png")
    assert (
        min(found["error"], key=found["error"].get) == "variance" and "'elevation' is unused" in err
    )
    closed = command("retire", *files, "--savings", 6)[1]
    assert (
        closed["saved"][-1] == pytest.approx(stations.cost[closed["closed"]].sum())
        and closed["saved"][-1] >= 6
    )


def test_python_takes_frames_and_geometries(stations):
    grid = jg.Grid(np.linspace(4.3e5, 5e5, 15), np.linspace(5.54e6, 5.65e6, 15), crs=UTM)
    model = jg.GaussianProcess(grid, jg.Matern32(20_000), 0.1)
    inner = stations[stations.within(REGION.geometry[0])].geometry
    plan = jg.place(model, 3, existing=inner, within=REGION, outside=LAKE.to_crs(UTM).geometry[0])
    picks = geopandas.GeoSeries.from_xy(*plan.sites.T, crs=UTM).to_crs(4326)
    assert picks.within(REGION.geometry[0].difference(LAKE.geometry[0])).all()
    built = geopandas.GeoSeries.from_xy(*grid.coordinates(plan.existing), crs=UTM)
    assert inner.to_crs(UTM).distance(built.union_all()).max() < 5000
    costs = raster(lambda lon, lat: 1 + 9.0 * (lon < 8.7))
    on_earth = jg.GaussianProcess(stations[["id", "geometry"]], jg.Matern32(20), 0.1)
    assert (stations.geometry.x[jg.place(on_earth, costs=costs, budget=3).indices] > 8.69).all()


def test_degrees_are_never_laid_over_unknown_coordinates(command, tmp_path):
    table = pd.DataFrame({"id": list("abc"), "x": [4.6e5, 4.7e5, 4e5], "y": [5.59e6, 5.6e6, 5.6e6]})
    table.to_csv(sites := tmp_path / "s.csv", index=False)
    REGION.to_file(region := tmp_path / "r.geojson")
    options = "place", sites, "--length", 1e4, "-k", 2, "--within", region, "--json"
    assert "coordinate system is unknown" in command(*options)[2]
    assert sorted(command(*options, "--crs", UTM)[1]["sites"]) == ["a", "b"]


def test_a_region_across_the_seam_of_a_globe():
    globe = jg.Grid(np.arange(0, 360, 10), [0, 10], geographic=True)
    plan = jg.place(
        jg.GaussianProcess(globe, jg.RBF(500), 0.1), 3, within=shapely.box(-15, 5, 15, 15)
    )
    assert sorted(plan.sites[:, 0]) == pytest.approx([0, 10, 350])


def test_a_grid_mapping_in_km_gives_true_positions(command, tmp_path):
    values = np.random.default_rng(0).normal(size=(9, 2, 3))
    coords = {
        "y": ("y", [5590.0, 5600], {"units": "km"}),
        "x": ("x", [460.0, 470, 480], {"units": "km"}),
    }
    field = xr.DataArray(values, coords, ("time", "y", "x"), "v").rio.write_crs(UTM)
    field.to_netcdf(tmp_path / "f.nc")
    found = command("place", tmp_path / "f.nc", "-k", 2, "--out", tmp_path / "p.geojson", "--json")[
        1
    ]
    at = geopandas.GeoSeries.from_xy(*1000 * np.array(found["sites"]).T[::-1], crs=UTM).to_crs(4326)
    np.testing.assert_allclose(in_degrees(tmp_path / "p.geojson"), np.c_[at.x, at.y], atol=1e-6)


def test_without_the_extra_the_error_names_it(command, file, monkeypatch):
    monkeypatch.setitem(sys.modules, "geopandas", None)
    status, _, err = command("place", "--grid", "5x5", "-k", 1, "--within", file("{}", "r.geojson"))
    assert status == 1 and "[gis]" in err
