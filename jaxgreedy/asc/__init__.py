"""Approximation set coding: the information content of MaxCut algorithms (Bian et al. 2015)."""
