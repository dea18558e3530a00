"""python -m benchmarks.h100 [--kernels] [WORD ...]: the cases whose names hold one of the words.

It needs JAX's CUDA plugin, which `python3 scripts/run.py gpu-compile` installs, and no card. It
exits non-zero if a budget is passed.
"""

import os
import sys
from collections.abc import Iterator

# These must be set before JAX starts. With no card, XLA would warn of how it will sort.
os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import jax

from .cases import CASES, Case
from .rehearsal import Kernel, Rehearsal, rehearse

_GUARDED = 2**26  # A job of fewer bytes need not ask whether it fits.
_LIKE = 1.2  # A batch's launches a step, as a multiple of one problem's.
_HEADS = "Kernels", "Most a turn", "Launches", "Host waits", "Copies", "Peak MB", "Estimate MB"


def main(arguments: list[str]) -> int:
    words, faults = [word for word in arguments if word != "--kernels"], []
    print(f"Compiled for an H100 by jax {jax.__version__}, and not run.\n")
    print("| Work |", " | ".join(_HEADS), "|\n" + "|---" * (len(_HEADS) + 1) + "|")
    for name, case in CASES.items():
        if words and not any(word in name for word in words):
            continue
        found = rehearse(case.job, case.stretch or {}, case.until)
        for small, large in (case.stretch or {}).items():
            found.estimate *= (large / small) ** 2
        print(_row(name, found.kernels, found.estimate, whole=not case.until), flush=True)
        if "--kernels" in arguments and found.kernels:
            print(*(_row(f"  {k.name} x{k.calls}", [k], 0, True) for k in found.kernels), sep="\n")
        faults += [f"{name}: {fault}" for fault in _faults(case, found)]
    print("", *faults or ["Every budget holds."], sep="\n")
    return bool(faults)


def _row(name: str, kernels: list[Kernel], estimate: float, whole: bool) -> str:
    counts = [kernel.counts for kernel in kernels if kernel.counts]
    if not counts:
        return f"| {name} | {'failed' if kernels else 'on the CPU'} |" + " |" * (len(_HEADS) - 1)
    cells = (
        len(kernels),
        max(one.step for one in counts) or "",
        _launches(kernels) if whole else "",
        sum(one.waits for one in counts),
        sum(one.copies for one in counts),
        round(max(one.peak for one in counts) / 1e6),
        round(estimate / 1e6) if estimate else "",
    )
    return f"| {name} | {' | '.join(cell if cell == '' else f'{cell:,}' for cell in cells)} |"


def _launches(kernels: list[Kernel]) -> int:
    return sum(kernel.calls * kernel.counts.launches for kernel in kernels if kernel.counts)


def _most_a_turn(found: Rehearsal) -> int:
    return max(kernel.counts.step for kernel in found.kernels if kernel.counts)


def _faults(case: Case, found: Rehearsal) -> Iterator[str]:
    if case.on_host == bool(found.kernels):
        yield f"it should {'not ' * case.on_host}have used the GPU"
    for kernel in found.kernels:
        if not kernel.counts:
            yield f"{kernel.name} does not compile: {kernel.error}"
        elif kernel.counts.step_waits:
            yield f"{kernel.name} waits for the host at every step"
        elif kernel.counts.tf32:
            yield f"{kernel.name} has a float32 product that may round to TF32"
    peak = max((kernel.counts.peak for kernel in found.kernels if kernel.counts), default=0)
    least = 0 if case.in_groups else 1 / 3
    if max(peak, found.estimate) > _GUARDED and not least <= peak / max(found.estimate, 1) <= 1:
        yield f"its peak is {peak / 1e6:,.0f} MB, and its estimate {found.estimate / 1e6:,.0f} MB"
    if case.like:
        ours, theirs = _most_a_turn(found), _most_a_turn(rehearse(CASES[case.like].job, {}))
        if ours > _LIKE * theirs:
            yield f"{ours} launches a step, against {theirs} for {case.like}"
    pairs = max((kernel.pairs for kernel in found.kernels), default=0)
    for what, count in {"launches": _launches(found.kernels), "pairs": pairs, "peak": peak}.items():
        if (budget := getattr(case, what)) is not None and count > budget:
            yield f"{what} {count:,}, against a budget of {budget:,.0f}"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
