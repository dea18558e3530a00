import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

import jaxgreedy as jg
from jaxgreedy.placement.sites.readings import as_readings

netCDF4 = pytest.importorskip("netCDF4")

IRIS = Path(pytest.importorskip("iris_sample_data").path)
S = np.array([[2, 0.5, 0.25], [0.5, 1, 0], [0.25, 0, 3]])


def save_field(path, form="NETCDF4", names=("sst",)):
    """Stored (lon, time, lat), packed, with time running backwards on a 360-day calendar."""
    with netCDF4.Dataset(path, "w", format=form) as file:
        axes = {
            "i": ([350, 0, 20], "degrees_east"),
            "n": ([60, 30, 0, -30], "days since 2000-02-30"),
            "j": ([10, -5], "degrees_north"),
        }
        for name, (values, units) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name).setncatts({"units": units, "calendar": "360_day"})
            file[name][:] = values
        for name in names:
            variable = file.createVariable(name, "i2", ("i", "n", "j"))
            variable.setncatts({"scale_factor": 0.5, "valid_max": np.int16(1000)})
            variable[:2] = np.arange(16).reshape(2, 4, 2)
            variable[0, 0, 0] = 600


def test_cf_conventions(tmp_path):
    save_field(tmp_path / "f.nc")
    values, sites = as_readings(jg.io.read_field(tmp_path / "f.nc"))
    assert sites.axis_names == ("lon", "lat") and sites.mask.tolist() == [[True] * 2] * 2 + [
        [False] * 2
    ]
    np.testing.assert_array_equal(
        values[:, :3], [[6, 7, 14], [4, 5, 12], [2, 3, 10], [np.nan, 1, 8]]
    )


def test_several_variables_are_listed(tmp_path):
    save_field(tmp_path / "f.nc", names=("sst", "salt"))
    with pytest.raises(jg.InputError, match="`variable` from sst, salt"):
        jg.io.read_field(tmp_path / "f.nc")
    assert jg.io.read_field(tmp_path / "f.nc", "salt").name == "salt"


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_truncated_field_is_refused(tmp_path, form):
    save_field(path := tmp_path / "f.nc", form)
    assert jg.io.read_field(path).size == 24
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(jg.InputError, match=r"f\.nc.*cut short"):
        jg.io.read_field(path)


@pytest.mark.parametrize(
    ("name", "times", "cells", "axes"),
    [
        ("ostia_monthly.nc", 54, 5721, ("lat", "lon")),
        ("A1B_north_america.nc", 240, 37 * 49, ("lat", "lon")),
        ("rotated_pole.nc", 1, 22 * 36, ("grid_latitude", "grid_longitude")),
        ("orca2_votemper.nc", 1, 16431, ("lon", "lat")),
    ],
)
def test_the_iris_samples(name, times, cells, axes):
    values, sites = as_readings(jg.io.read_field(IRIS / name))
    assert (len(values), np.isfinite(values[0]).sum(), sites.axis_names) == (times, cells, axes)


def test_covariances_in_every_form(tmp_path):
    np.save(tmp_path / "a.npy", S)
    np.savez(tmp_path / "b.npz", cov=S, mean=np.zeros(3))
    scipy.io.savemat(tmp_path / "c.mat", {"S": S, "n": 3})
    np.savetxt(tmp_path / "d.txt", S)
    named = pd.DataFrame(S, ["1", "2", "007"], ["1", "2", "007"])
    named.to_csv(tmp_path / "e.csv", sep=";", decimal=",")
    named.to_csv(tmp_path / "f.csv", index=False)
    named.to_csv(tmp_path / "g.csv", index_label="id")
    for path in tmp_path.iterdir():
        model = jg.io.read_covariance(path)
        np.testing.assert_array_equal(model.matrix, S)
        assert model.sites.ids == (["1", "2", "007"] if path.suffix == ".csv" else None)


def test_a_header_alone_is_no_covariance(file):
    with pytest.raises(jg.InputError, match="line 1: a matrix needs more"):
        jg.io.read_covariance(file("a,b,c\n"))


def test_nothing_is_unpickled(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    trap = np.full((2, 2), Touches())
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "b.npz", trap)
    (tmp_path / "c.npy").write_bytes(pickle.dumps(trap))
    for name in ("a.npy", "b.npz", "c.npy"):
        for read in (jg.io.read_covariance, jg.io.read_graphs):
            with pytest.raises(jg.InputError, match=name):
                read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_header_that_claims_too_much_is_refused(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)}
        )
    with pytest.raises(jg.TooLarge, match="needs about"):
        jg.io.read_covariance(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("name", "shape"), [("ozone", (89, 153)), ("pm10", (365, 69)), ("wind", (6574, 12))]
)
def test_published_station_records(data, name, shape):
    stations = jg.io.read_stations(
        *(data / f"fields/{name}_{part}.csv" for part in ("stations", "readings"))
    )
    assert stations.readings.shape == shape
    assert len(jg.place(jg.empirical(stations.readings, sites=stations.sites), 5).sites) == 5
