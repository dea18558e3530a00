"""The docstrings' examples that need optional libraries, and so are skipped as doctests."""

import doctest
import inspect

import pytest

import jaxgreedy as jg


@pytest.mark.parametrize(
    ("reader", "library"),
    [("read_field", "netCDF4"), ("read_map", "netCDF4"), ("read_region", "geopandas")],
)
def test_a_readers_example_runs(reader, library):
    pytest.importorskip(library)
    function = getattr(jg.io, reader)
    text = inspect.getdoc(function).replace("# doctest: +SKIP", "")
    example = doctest.DocTestParser().get_doctest(text, dict(function.__globals__), reader, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed
