"""Models from readings: `empirical` and `fit`."""
