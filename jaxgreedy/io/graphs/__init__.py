"""Graphs and QUBO matrices.

`reader` is the front door, and recognises the format. `edge_lists` parses those that are tables,
and `formats` those that have a grammar of their own. Both give the `Edges` of `edges`.
"""
