"""The models of a field, as data: their sites, their mean and their covariance."""
