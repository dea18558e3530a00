"""How pairs of graphs are drawn: master graphs, noise, and the random streams of a trial."""
