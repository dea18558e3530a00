"""Where a field can be measured, and how what users give site by site is aligned with that.

Each module imports only those that come before it here:

- `names`, `axis_marks`, `crs`, `sphere`, `twins` and `packing` work on plain names and arrays.
- `base` has `Sites`. `gis` lays geometries over them, and `points` and `joined` are two kinds.
- `dimensions` interprets a DataArray. `lookup` finds the site at a position, `matching` finds a
  DataArray's cell for each site, and `labels` aligns any values with the sites.
- `grid` is the third kind of sites. It comes this late because its mask is aligned by `labels`.
- `readings`, `subsets`, `covariates` and `weights` each take one kind of argument from the user.

A site's *index* is its number among all sites, from 0 in C order. Its *id* is the user's name for
it. Its *coordinates* are the user's own, and its *position* is a point in Euclidean space. A *cell*
is an element of a DataArray.
"""
