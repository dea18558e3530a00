"""The mathematics of Gaussian processes, as pure JAX functions that know nothing of sites."""
