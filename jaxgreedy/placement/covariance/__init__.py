"""Covariance structures, one a file. `elimination` says what each must supply."""
