"""Numbers that stand for an unknown position, or for no value in a map."""

import numpy as np
import pytest
import xarray as xr

import jaxgreedy as jg


def test_several_stations_at_zero_have_no_position_but_one_buoy_may(file):
    text = "id,lon,lat\na,3,0\nb,0,50\nbuoy,0,0\n"
    assert jg.io.read_stations(file(text)).sites.ids == ["a", "b", "buoy"]
    with pytest.warns(UserWarning, match="left out 2"):
        found = jg.io.read_stations(file(text + "c,+000.000,+00.000\n"))
    assert found.sites.ids == ["a", "b"]


@pytest.mark.filterwarnings("ignore:.*took -999 as a gap")
@pytest.mark.parametrize(("other", "gaps"), [(20.0, 1), (-1500.0, 0)])
def test_a_code_in_a_map_is_a_gap_unless_it_may_be_a_depth(tmp_path, other, gaps):
    axes = {"y": [0.0, 1.0], "x": [0.0, 1.0]}
    xr.DataArray([[-999, other], [5, 7]], axes, name="height").to_netcdf(tmp_path / "map.nc")
    assert np.isnan(jg.io.read_map(tmp_path / "map.nc")).sum() == gaps


@pytest.mark.filterwarnings("ignore:.*as gaps")
def test_codes_are_found_in_a_large_field_even_among_its_values(tmp_path):
    values = np.random.default_rng(0).normal(0, 2000, (4, 100, 100)).astype(np.float32)
    values[0, 0, 1:4], values[1, 5, 7:9] = (-999, -99.9, 5), 1e5
    axes = {"time": range(4), "y": np.arange(100.0), "x": np.arange(100.0)}
    xr.DataArray(values, axes, name="depth").to_netcdf(path := tmp_path / "field.nc")
    with pytest.raises(jg.InputError, match="100000 comes 2 time"):
        jg.io.read_field(path)
    assert np.isnan(jg.io.read_field(path, gap=[1e5, 5])).sum() == 5
