"""The solvers: ways to hold a model's covariance so that the greedy loop can use it.

`selector` chooses among the four, which are `kronecker`, `lowrank`, `dense` and `local`. Each gives
the drivers a `Covariance`, and the loop a `Structure`, on which `elimination` is the incremental
Cholesky step. `posterior` conditions on a given set of sensors.
"""
