"""A model's covariance in a form that the loop can use. Each solver is one file.

`structure` says what the loop asks of a matrix, and `covariance` what the drivers ask.
"""
