"""Timings and quality figures, beside peers and baselines. Run `python -m benchmarks`."""
