"""Approximation set coding: the information content of MaxCut algorithms (Bian et al. 2015).

The modules here say what is counted on a pair of graphs, and `counting` has the rules. `trials` is
their one driver: `pairs` draws the graphs, `statistics` sums the counts, and `saved` stores them.
"""
