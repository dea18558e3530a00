"""MaxCut by the five greedy algorithms of Bian, Gronskiy and Buhmann (2015), and by annealing.

The front doors are `cut` and `quadratic`. The pure kernels are in `double_greedy`, `contraction`
and `anneal`. The packages `greedy` and `annealing` run them on users' graphs.
"""
