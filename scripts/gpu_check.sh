#!/usr/bin/env bash
# Checks and times the package on a GPU, and prints each result as it comes. It needs no network.
#
#   scripts/gpu_check.sh quick    the main checks and timings, in under five minutes
#   scripts/gpu_check.sh tests    the whole test suite; what needs a missing package is skipped
#   scripts/gpu_check.sh          both, in that order
#
# PYTHON names an interpreter that has JAX for CUDA, pytest, pytest-xdist and hypothesis.
set -uo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
export PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
status=0

run_tests() {
    # The processes share the card and the cores, so none may claim either in advance.
    XLA_PYTHON_CLIENT_PREALLOCATE=false OMP_NUM_THREADS=1 \
        $python -m pytest -v -rfEs --tb=short -n auto --maxprocesses 14 "$@" || status=1
}

quick() {
    run_tests tests/test_devices.py
    $python -m benchmarks gpu || status=1
}

$python -c "import jax; print(jax.devices('gpu'))" || exit 1
case ${1:-all} in
    quick) quick ;;
    tests) run_tests ;;
    all) quick; run_tests ;;
    *) echo "usage: $0 [quick|tests]" >&2; exit 2 ;;
esac
exit $status
