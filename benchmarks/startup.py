"""Whole commands, the first time and again, beside starting JAX."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from .harness import DATA, Row, seconds, timed

PM10 = "DATA/fields/pm10_stations.csv --readings DATA/fields/pm10_readings.csv"
COLORADO = PM10.replace("pm10", "colorado")
LINES = [
    "place --grid 30x30 -k 10",
    "place --grid 1000x1000 --length 0.03 -k 100",
    "place --grid 30x30 -k 10 --compare",
    "place --grid 300x300 -k 50 --compare",
    f"place {PM10} -k 10",
    "place DATA/fields/ostia_monthly.nc -k 20",
    f"retire {PM10} --close 30%",
    f"retire {COLORADO} --close 30%",
    "cut DATA/graphs/G22",
    "cut DATA/graphs/G14 --sweeps 1000 --bound",
    "cut DATA/graphs/G81 --sweeps 1000 --bound",
    "asc --trials 100",
    "asc --trials 1000",
    "asc --masters 20 --trials 1000 --compare ec,sg3",
    "asc DATA/graphs/G14 --trials 100",
]


def rows() -> Iterator[Row]:
    """Time each line, leaving out those that need published data if there is none."""
    _, starting_jax = _time_cold_and_warm("-c", "import jax; jax.devices()")
    yield Row("starting JAX", seconds(starting_jax))
    _, showing_help = _time_cold_and_warm("-m", "jaxgreedy", "--help")
    yield Row("`--help`", seconds(showing_help))
    for line in LINES:
        if DATA or "DATA" not in line:
            cold, warm = _time_cold_and_warm("-m", "jaxgreedy", *line.split())
            yield Row(f"`{line.replace('DATA/', '')}`", f"{seconds(cold)}, then {seconds(warm)}")


def _time_cold_and_warm(*arguments: str) -> tuple[float, float]:
    """Time Python with an empty compilation cache, and then with what that run left in it."""
    command = [sys.executable, *(word.replace("DATA", str(DATA)) for word in arguments)]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        run = partial(subprocess.run, command, env=environment, capture_output=True, check=True)
        cold, _ = timed(run, 1, warm=False)
        warm, _ = timed(run, 2, warm=False)
    return cold, warm
