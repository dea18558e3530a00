"""Sensor placement by greedy mutual information (Krause, Singh and Guestrin 2008)."""
