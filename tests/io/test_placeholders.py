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
