"""Sensor placement by greedy mutual information (Krause, Singh and Guestrin 2008).

The modules here are the front doors. Under them are these layers, each of which imports only those
after it: `search`, `criteria`, `bounds`, `covariance`, `problem`, `learning`, `models`, `gaussian`
and `sites`.
"""
