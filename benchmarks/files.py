"""Reading users' files."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import jaxgreedy as jg

from .harness import Row, seconds, timed


def rows() -> Iterator[Row]:
    """Time a long table of 2,000 days at 500 stations, against parsing its text alone."""
    days = pd.date_range("2000-01-01", periods=2000).strftime("%Y-%m-%d")
    index = pd.MultiIndex.from_product(
        [days, [f"S{i:04}" for i in range(500)]], names=["date", "station"]
    )
    values = np.random.default_rng(0).normal(12, 5, len(index)).round(3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.csv"
        pd.Series(values, index, name="value").to_csv(path)
        ours = timed(lambda: jg.io.read_stations(None, path))[0]
        theirs = timed(lambda: pd.read_csv(path))[0]
    measured = f"{seconds(ours)} against {seconds(theirs)}: {ours / theirs:.2g}x the time"
    yield Row("A long CSV of a million rows, against `pandas.read_csv`", measured)
