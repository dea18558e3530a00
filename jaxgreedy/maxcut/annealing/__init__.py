"""Simulated annealing, and the semidefinite relaxation, which sweeps the same coloured graph."""
