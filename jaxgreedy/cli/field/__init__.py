"""`jaxgreedy place` and `jaxgreedy retire`, the two commands that work on a model of a field.

Both read their files (`inputs`), build a model (`model`) and look up the sites that the options
name (`sites`). Only `commands` and `options` are imported for `--help`.
"""
