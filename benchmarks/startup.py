"""Whole commands, the first time and again, beside starting JAX."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from .harness import DATA, Row, seconds, timed

SMALL = ["place --grid 30x30 -k 10", "asc --trials 100"]
WITH_DATA = [
    "place DATA/fields/ostia_monthly.nc -k 20",
    "place DATA/fields/pm10_stations.csv --readings DATA/fields/pm10_readings.csv -k 10",
    "cut DATA/graphs/G22",
]
LARGE = ["place --grid 1000x1000 --length 0.03 -k 100", "asc --trials 1000"]


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:

        def time(*arguments: str, repeats: int) -> float:
            environment = os.environ | {"XDG_CACHE_HOME": cache}
            command = [sys.executable, *(a.replace("DATA", str(DATA)) for a in arguments)]
            return timed(
                lambda: subprocess.run(command, env=environment, capture_output=True, check=True),
                repeats,
                warm=False,
            )[0]

        jax = time("-c", "import jax; jax.devices()", repeats=3)
        yield Row("starting JAX", seconds(jax))
        yield Row("`--help`", seconds(time("-m", "jaxgreedy", "--help", repeats=3)))
        for line in SMALL + WITH_DATA * bool(DATA) + LARGE:
            first, again = (time("-m", "jaxgreedy", *line.split(), repeats=n) for n in (1, 2))
            measured = (
                f"first {seconds(first)}, then {seconds(again)}: {again / jax:.2f}x starting JAX"
            )
            most = 4.2 if "fields" in line else 2.5  # learning a model may take as long again
            yield Row(
                f"`{line}`", measured, *(() if line in LARGE else (f"{most}x", again < most * jax))
            )
