"""Compiling one kernel for an H100, and counting what XLA made of it."""

import math
import re
from dataclasses import dataclass, field
from functools import cache

import jax
from jax.experimental import topologies

MEMORY = 84_942_979_072
POOL = MEMORY * 3 // 4  # JAX's share of it, by default.
_DESCRIPTION = f"""
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
dnn_version_info {{ major: 9 minor: 12 }}
gpu_device_info {{
  name: "NVIDIA H100 80GB HBM3" driver_version: "13.0.0" runtime_version: "13.0.0"
  cuda_compute_capability {{ major: 9 feature_extension: ACCELERATED_FEATURES }}
  core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472 l2_cache_size: 52428800
  device_memory_size: {MEMORY} memory_bandwidth: 3352320000000
}}
"""
_NO_LAUNCH = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "after-all"}
_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) .*\{\n((?: .*\n)*)\}", re.M)
_INSTRUCTION = re.compile(r"^ +(?:ROOT )?%(\S+) = (.+?) ([a-z][a-z-]*)\((.*)$", re.M)
_LARGE = 2**20  # A copy of more bytes is counted.


@dataclass
class Counts:
    """What one call does. A library call, such as a Cholesky factorisation, is one kernel."""

    launches: int = 0
    step: int = 0  # The most kernels in one turn of an outermost loop.
    waits: int = 0  # Loops of unknown length and branches, each of which asks the host.
    step_waits: int = 0  # Those that ask at every turn of a loop.
    copies: int = 0  # Copies of arrays over a megabyte, inside loops.
    tf32: int = 0  # Products in float32 that may round to TF32.
    peak: int = 0  # The most bytes in use.
    text: str = field(default="", repr=False)


@cache
def _card() -> jax.sharding.Sharding:
    topology = topologies.get_topology_desc(
        platform="cuda", target_config=_DESCRIPTION, topology="1x1x1"
    )
    return jax.sharding.SingleDeviceSharding(topology.devices[0])


def compiled(kernel, args: tuple, kwargs: dict, stretch: dict[int, int]) -> Counts:
    """Compile a call for the card, and count it. `stretch` replaces some arrays' lengths."""

    def on_card(leaf):
        if not hasattr(leaf, "dtype"):
            return leaf
        shape = [stretch.get(length, length) for length in leaf.shape]
        weak = getattr(leaf, "weak_type", False)
        return jax.ShapeDtypeStruct(shape, leaf.dtype, sharding=_card(), weak_type=weak)

    args, kwargs = jax.tree.map(on_card, (args, kwargs))
    code = kernel.lower(*args, **kwargs).compile()
    counts, sizes = count(code.as_text()), code.memory_analysis()
    counts.peak = sizes.argument_size_in_bytes + sizes.temp_size_in_bytes
    counts.peak += sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    return counts


def count(text: str) -> Counts:
    """Count the launches, waits and copies in scheduled HLO."""
    bodies = {"" if entry else name: body for entry, name, body in _COMPUTATION.findall(text)}
    counts = Counts(text=text)

    def launches(computation: str, depth: int) -> int:
        total = 0
        for name, shape, operation, rest in _INSTRUCTION.findall(bodies[computation]):
            if operation == "while":
                turns = re.search(r'"known_trip_count":\{"n":"(\d+)"', rest)
                step = launches(re.search(r"body=%([\w.-]+)", rest)[1], depth + 1)
                counts.step = counts.step if depth else max(counts.step, step)
                counts.waits += not turns
                counts.step_waits += not turns
                total += step * (int(turns[1]) if turns else 1)
            elif operation in ("conditional", "call"):
                called = [part for part in re.findall(r"%([\w.-]+)", rest) if part in bodies]
                total += max(launches(part, depth) for part in called)
                counts.waits += operation == "conditional"
                counts.step_waits += operation == "conditional" and depth > 0
            elif operation not in _NO_LAUNCH:
                total += 1
                counts.copies += depth > 0 and "copy" in name and _bytes(shape) > _LARGE
        return total

    counts.launches = launches("", 0)
    products = re.findall(r"= \(?f32\[.*(?: dot\(|custom_call_target=\"__cublas).*", text)
    counts.tf32 = sum("highest" not in product.lower() for product in products)
    return counts


def _bytes(shape: str) -> int:
    arrays = re.findall(r"\b[a-z]+(\d*)\[([\d,]+)\]", shape)
    return sum(int(bits or 8) // 8 * math.prod(map(int, axes.split(","))) for bits, axes in arrays)
