"""Greedy MaxCut: the five algorithms of Bian, Gronskiy and Buhmann (2015)."""
