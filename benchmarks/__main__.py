"""python -m benchmarks [SUITE ...]: print a Markdown table for each suite, by default for all."""

import importlib
import os
import platform
import sys

import jax

SUITES = (
    "placement",
    "batches",
    "quality",
    "models",
    "design",
    "cuts",
    "annealing",
    "asc",
    "files",
    "startup",
    "survey",
    "gpu",
)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SUITES):
        sys.exit(f"no suite is named {unknown.pop()}: choose from {', '.join(SUITES)}")
    versions = f"jax {jax.__version__}, Python {platform.python_version()}"
    device = jax.devices()[0].device_kind
    print(f"{device}, {os.cpu_count()} cores; {versions}")
    for name in names or SUITES:
        print(f"\n## {name}\n\n| Work | Measured |\n|---|---|")
        try:
            for work, measured in importlib.import_module(f"benchmarks.{name}").rows():
                print(f"| {work} | {measured} |", flush=True)
        except ModuleNotFoundError as error:
            print(f"| the rest | skipped: {error.name} is missing; install the `bench` extra |")


if __name__ == "__main__":
    main(sys.argv[1:])
