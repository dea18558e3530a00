"""netCDF files as models and archives write them."""

import numpy as np
import pytest
import xarray as xr

import jaxgreedy as jg
from jaxgreedy.placement.sites.readings import as_readings

netCDF4 = pytest.importorskip("netCDF4")

VALUES = np.random.default_rng(0).normal(280, 3, (6, 2, 3)).round(2)
LAT, LON = np.meshgrid([40.0, 42], [118.0, 119, 120], indexing="ij")
NORTH, EAST, DAYS = (
    {"units": "degrees_north"},
    {"units": "degrees_east"},
    {"units": "days since 2000-01-01"},
)
TIME = "time", np.arange(6.0), DAYS
FLAT = VALUES.reshape(6, 6)
STATIONS = {"lon": ("n", LON.ravel(), EAST), "lat": ("n", LAT.ravel(), NORTH)}


def grid(values=VALUES):
    coords = {"time": TIME, "lat": ("lat", LAT[:, 0], NORTH), "lon": ("lon", LON[0], EAST)}
    return xr.Dataset({"t": (("time", "lat", "lon"), values)}, coords)


@pytest.fixture
def read(tmp_path):
    def read(*datasets, **options):
        for i, dataset in enumerate(datasets):
            dataset.to_netcdf(tmp_path / f"{i}.nc")
        return jg.io.read_field([tmp_path / f"{i}.nc" for i in range(len(datasets))], **options)

    return read


def check(field, expected=FLAT):
    values, sites = as_readings(field)
    np.testing.assert_allclose(values, expected, rtol=1e-6)
    np.testing.assert_allclose(
        sites.coordinates(np.arange(6))[list(sites.lon_lat)], [LON.ravel(), LAT.ravel()]
    )


def in_radians(name, degrees):
    return "n", np.radians(degrees.ravel()), {"standard_name": name, "units": "radian"}


WRF = "Time", "south_north", "west_east"
FORMS = {
    "axes of other names": xr.Dataset(
        {
            "t": (("time", "latitude", "longitude"), VALUES),
            "la": ("latitude", LAT[:, 0], NORTH),
            "lo": ("longitude", LON[0], EAST),
        }
    ),
    "unlinked positions": xr.Dataset({"t": (("time", "n"), FLAT), **STATIONS}),
    "positions at every time": xr.Dataset(
        {"t": (WRF, VALUES), "XLAT": (WRF, [LAT] * 6, NORTH), "XLONG": (WRF, [LON] * 6, EAST)}
    ),
    "radians": xr.Dataset(
        {"t": (("time", "n"), FLAT)},
        {"a": in_radians("longitude", LON), "b": in_radians("latitude", LAT)},
    ),
    "a date of building": xr.Dataset(
        {"t": (("n", "time"), FLAT.T)},
        {"built": ("n", np.arange(6), DAYS), "time": TIME, **STATIONS},
    ),
    "two versions": xr.concat(
        [grid().where(grid().time < 4), grid().where(grid().time >= 4)], "expver"
    ),
    "each station's own times": xr.Dataset(
        {"t": (("n", "obs"), [np.roll(FLAT[:, s], s) for s in range(6)])},
        {"time": (("n", "obs"), [np.roll(np.arange(6), s) for s in range(6)], DAYS), **STATIONS},
    ),
    "contiguous ragged": xr.Dataset(
        {
            "t": ("obs", FLAT.T.ravel()),
            "size": ("n", [6] * 6, {"sample_dimension": "obs"}),
            "time": ("obs", np.tile(np.arange(6), 6), DAYS),
            **STATIONS,
        }
    ),
    "indexed ragged": xr.Dataset(
        {
            "t": ("obs", FLAT.ravel()),
            "of": ("obs", np.tile(np.arange(6), 6), {"instance_dimension": "n"}),
            "time": ("obs", np.repeat(np.arange(6), 6), DAYS),
            **STATIONS,
        }
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_record(read, form):
    check(field := read(FORMS[form]))
    assert "6 sites by 6 times" in field.attrs["summary"]


def test_several_files_make_one_record(read):
    whole = grid()
    check(read(whole.isel(time=[4, 5]), whole.isel(time=[0, 1, 2]), whole.isel(time=[3])))
    check(read(*(whole.isel(time=t) for t in range(6))))
    check(read(*(whole.isel(lat=i, lon=[j]) for i in range(2) for j in range(3))))
    check(read(whole, whole + 2, repeats="mean"), FLAT + 1)
    with pytest.raises(jg.InputError, match="`repeats`"):
        read(whole, whole + 2)
    with pytest.raises(jg.InputError, match=r"1\.nc: its sites are not those of"):
        read(whole, whole.assign_coords(lon=LON[0] + 1))


def test_other_dimensions(read):
    members = xr.concat([grid(), grid() + 1], "member").assign_coords(member=[10, 20])
    with pytest.raises(jg.InputError, match="`select` member=VALUE, one of 10, 20"):
        read(members)
    check(read(members, select={"member": 20}), FLAT + 1)
    assert read(members, select={"member": "all"}).size == 72
    levels = grid().rename(time="p").assign_coords(p=("p", np.arange(6), {"units": "hPa"}))
    assert as_readings(read(levels))[0].shape == (1, 36)


def test_masks(read):
    sea = LON > 118
    expected = np.where(sea.ravel(), FLAT, np.nan)
    for mask in sea, ~sea:
        check(read(grid(VALUES * sea).assign(mask_rho=(("lat", "lon"), 1.0 * mask))), expected)
    basins = grid().assign(basin=(("lat", "lon"), 3 - sea))
    check(read(basins, variable="t", mask="basin=2"), expected)
    check(read(grid().assign(mask=(("lat", "lon"), 1 * sea))))


def test_packing_fills_and_groups(tmp_path):
    grid().drop_vars("t").to_netcdf(path := tmp_path / "f.nc")
    with netCDF4.Dataset(path, "a") as file:
        packed = file.createGroup("PRODUCT").createVariable("packed", "i2", ("time", "lat", "lon"))
        packed[:] = np.rint(100 * (VALUES - 280))
        packed.setncatts({"scale_factor": 0.01, "add_offset": 280.0, "valid_range": [150.0, 350.0]})
        single = file.createVariable("single", "f4", ("time", "lat", "lon"))
        single[:] = np.where(VALUES > 284, -77.7, VALUES)
        single.setncatts({"missing_value": -77.7})
    check(jg.io.read_field(path, "packed"))
    check(jg.io.read_field(path, "PRODUCT/packed"))
    check(jg.io.read_field(path, "single"), np.where(FLAT > 284, np.nan, FLAT))


def test_only_true_positions_are_on_the_earth(read):
    assert as_readings(read(grid().drop_vars(["lat", "lon"])))[1].lon_lat is None
    plane = grid().drop_vars(["lat", "lon"]).rename(lat="y", lon="x")
    plane = plane.assign_coords(y=[0, 1e4], x=[0, 1e4, 2e4], lat=((), 50, NORTH), lon=((), 3, EAST))
    assert as_readings(read(plane))[1].axis_names == ("y", "x")
    pole = {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0}
    rotated = grid().assign(
        pole=((), 0, pole | {"grid_mapping_name": "rotated_latitude_longitude"})
    )
    rotated = rotated.assign_coords(lat=[0.0, -23.375], lon=[0.0, -28.375, 5])
    rotated.t.attrs["grid_mapping"] = "pole"
    where = as_readings(read(rotated))[1].coordinates(np.array([0, 4])).T
    np.testing.assert_allclose(where, [[18, 50.75], [-10.0639, 21.9878]], atol=1e-4)


def test_ids_come_from_their_role(read):
    names = "n", list("abcdef"), {"cf_role": "timeseries_id"}
    field = read(FORMS["unlinked positions"].assign(label=names))
    assert as_readings(field)[1].ids == list("abcdef")
