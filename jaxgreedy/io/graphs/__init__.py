"""Graphs and QUBO matrices."""
