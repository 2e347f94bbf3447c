"""Regression models. Only `fitting` and `inference` load statsmodels and scipy."""
