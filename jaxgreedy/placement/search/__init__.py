"""Ways of choosing sensors.

A `Strategy` changes a `Network` one step at a time: `greedy`, `lazy` and `swaps`. `steps` compiles
any of them into a loop, and `driver` runs those loops for a problem.
"""
